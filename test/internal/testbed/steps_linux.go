package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SpawnUntil starts a local command, and kills it as soon as it has made so many steps. A step is a
// system call that has made, written, renamed or removed a file, or sent a signal. Only those count
// whose path contains within. The programs that the command starts are left alone.
func (n *Node) SpawnUntil(c Command, steps int, within string) *Process {
	n.t.Helper()
	p := n.newProcess(n.prepare(c))
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	started := make(chan error)
	go func() {
		defer close(p.done)
		runtime.LockOSThread() // Only the thread that has started a process can trace it.
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		if started <- err; err != nil {
			return
		}
		p.code, err = trace(p.PID(), func(step string) (kill bool) {
			if !strings.Contains(step, within) {
				return false
			}
			if steps--; steps == 0 {
				n.t.Logf("%s is killed after %s", p.title, step)
			}
			return steps == 0
		})
		if err != nil {
			n.t.Errorf("tracing %s: %v", p.title, err)
			_ = p.cmd.Process.Kill()
		}
		_ = p.cmd.Wait() // Its exit is known, and this waits for its output.
	}()
	if err := <-started; errors.Is(err, syscall.EPERM) {
		Lacks(n.t, RequireTools, fmt.Errorf("processes cannot be traced here: %w", err))
	} else {
		n.check(err)
	}
	n.spawned = append(n.spawned, p)
	return p
}

// trace follows the threads of a process that has just been started, and returns its exit code.
func trace(pid int, after func(step string) (kill bool)) (code int, err error) {
	const options = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_EXITKILL
	begun := map[int]string{}
	for first := true; ; first = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		var signal syscall.Signal
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return -1, err
		case !status.Stopped() && thread == pid:
			return status.ExitStatus(), nil
		case !status.Stopped():
			continue
		case first:
			if err := unix.PtraceSetOptions(pid, options); err != nil {
				return -1, err
			}
		case status.StopSignal() == unix.SIGTRAP|0x80:
			if call := callOf(thread); call.op == unix.PTRACE_SYSCALL_INFO_ENTRY {
				begun[thread] = call.step(thread)
			} else if call.op == unix.PTRACE_SYSCALL_INFO_EXIT && call.number >= 0 && begun[thread] != "" && after(begun[thread]) {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		case status.StopSignal() != unix.SIGTRAP && status.StopSignal() != unix.SIGSTOP: // Those two announce a new thread.
			signal = status.StopSignal()
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // The thread may have been killed.
	}
}

// A systemCall is the kernel's ptrace_syscall_info. At a call's exit, number has its result.
type systemCall struct {
	op     uint8
	_      [23]byte
	number int64
	args   [6]int64
}

// callOf returns the zero call for a thread that has been killed.
func callOf(thread int) (call systemCall) {
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	return call
}

// step describes what a call is about to do, or returns "" if that is no step.
func (c systemCall) step(thread int) string {
	switch c.number {
	case unix.SYS_OPENAT:
		if c.args[2]&unix.O_CREAT == 0 {
			return ""
		}
		path := textAt(thread, c.args[1])
		if _, err := os.Stat(path); err != nil || c.args[2]&unix.O_TRUNC != 0 {
			return "creating " + path
		}
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_FCHMOD, unix.SYS_FCHOWN:
		// Go's runtime wakes its own threads through a file with no inode.
		if path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, c.args[0])); !strings.HasPrefix(path, "anon_inode:") {
			return "changing " + path
		}
	case unix.SYS_TRUNCATE:
		return "cutting " + textAt(thread, c.args[0])
	case unix.SYS_FCHMODAT, unix.SYS_FCHOWNAT:
		return "changing " + textAt(thread, c.args[1])
	case unix.SYS_MKDIRAT:
		return "creating " + textAt(thread, c.args[1])
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		return "renaming " + textAt(thread, c.args[1])
	case unix.SYS_UNLINKAT:
		return "removing " + textAt(thread, c.args[1])
	case unix.SYS_KILL, unix.SYS_PIDFD_SEND_SIGNAL:
		if c.args[1] != 0 {
			return "sending " + unix.SignalName(syscall.Signal(c.args[1]))
		}
	}
	return ""
}

// textAt reads a string from a thread's memory.
func textAt(thread int, address int64) string {
	room := make([]byte, 512)
	n, _ := unix.PtracePeekData(thread, uintptr(address), room) // It may end before the room does.
	text, _, _ := bytes.Cut(room[:n], []byte{0})
	return string(text)
}
