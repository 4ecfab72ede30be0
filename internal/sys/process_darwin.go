package sys

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The states of sys/proc.h.
const (
	stopped = 4
	zombie  = 5
)

// realm is empty: a start is in microseconds since 1970, and there are no namespaces.
func realm() (ID, error) { return ID{}, nil }

func fromKernel(info *unix.KinfoProc) Process {
	return Process{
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

// Env returns its environment, or nil if that cannot be read.
func (p Process) Env() Env {
	_, env := p.words()
	return env
}

// Cwd returns the folder in which it was started, as its shell gave it.
func (p Process) Cwd() string { return p.Env().Get("PWD") }
