package sys

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The states of sys/proc.h.
const (
	stopped = 4
	zombie  = 5
)

// KnowsBusy reports whether the system says which processes are asleep.
const KnowsBusy = false

// noDevice is the terminal of a process that has none.
const noDevice = -1

// realm is empty: a start is in microseconds since 1970, and there are no namespaces.
func realm() (ID, error) { return ID{}, nil }

func fromKernel(info *unix.KinfoProc) Process {
	session, _ := unix.Getsid(int(info.Proc.P_pid)) // It fails only for a process that has ended.
	return Process{
		Session: session, Terminal: info.Eproc.Tdev != noDevice, User: int(info.Eproc.Ucred.Uid),
		ID:     ID{PID: int(info.Proc.P_pid), Start: info.Proc.P_starttime.Nano() / 1000},
		Parent: int(info.Eproc.Ppid), Group: int(info.Eproc.Pgid),
		Name: unix.ByteSliceToString(info.Proc.P_comm[:]), Stopped: info.Proc.P_stat == stopped,
		Foreign: int(info.Eproc.Ucred.Uid) != os.Getuid(),
	}
}

// Read returns one process. One that has ended and waits for its parent does not exist.
func Read(pid int) (Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	// The kernel has nothing to say of a number that is not in use, which reads as EIO.
	if errors.Is(err, syscall.EIO) || err == nil && info.Proc.P_stat == zombie {
		return Process{}, fs.ErrNotExist
	} else if err != nil {
		return Process{}, err
	}
	return fromKernel(info), nil
}

// All returns every process that can be seen.
func All() (processes []Process) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if all[i].Proc.P_stat != zombie {
			processes = append(processes, fromKernel(&all[i]))
		}
	}
	return processes
}

// Numbers returns the number of every process that can be seen.
func Numbers() (pids []int) {
	for _, p := range All() {
		pids = append(pids, p.PID)
	}
	return pids
}

// Age returns how long the process has run.
func (p Process) Age() time.Duration { return max(0, time.Since(time.UnixMicro(p.Start))) }

// words reads argc, the program's path, padding, the arguments, and then the environment.
func (p Process) words() (args, env []string) {
	raw, err := unix.SysctlRaw("kern.procargs2", p.PID)
	if err != nil || len(raw) < 4 {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := fields(strings.TrimLeft(rest, "\x00"))
	argc := min(int(binary.NativeEndian.Uint32(raw)), len(words))
	return words[:argc], words[argc:]
}

// Args returns its command line, or nil if that cannot be read.
func (p Process) Args() []string {
	args, _ := p.words()
	return args
}

// describe fills a buffer from proc_info(2), with one of the structures of sys/proc_info.h.
func (p Process) describe(flavour uintptr, buffer []byte) (ok bool) {
	const pidInfo = 2
	//nolint:staticcheck // The call has no wrapper but in C.
	_, _, failure := unix.Syscall6(unix.SYS_PROC_INFO, pidInfo, uintptr(p.PID), flavour, 0, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
	return failure == 0
}

// Cwd returns its folder, or "".
func (p Process) Cwd() string {
	const vnodePaths, pathAt, pathSize = 9, 152, 1024
	paths := make([]byte, 2*(pathAt+pathSize))
	if !p.describe(vnodePaths, paths) {
		return ""
	}
	return unix.ByteSliceToString(paths[pathAt : pathAt+pathSize])
}

// Waits reports whether it may sleep until a child ends. macOS does not say where a process sleeps.
func (p Process) Waits() bool { return true }

// Piped reports whether its standard input is a pipe or a socket.
func (p Process) Piped() bool {
	const listDescriptors, socket, pipe = 1, 2, 6
	// Each entry is a descriptor and its type. The kernel may list them in either order.
	list := make([]byte, 8*1024)
	p.describe(listDescriptors, list)
	for entry := range slices.Chunk(list, 8) {
		if kind := binary.NativeEndian.Uint32(entry[4:]); binary.NativeEndian.Uint32(entry) == 0 {
			return kind == socket || kind == pipe
		}
	}
	return false
}
