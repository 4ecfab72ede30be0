//go:build unix

package sys

import (
	"os"
	"os/exec"
	"syscall"
)

// The signals that a program may want to catch or ignore, besides [os.Interrupt].
const (
	Termination = syscall.SIGTERM
	Hangup      = syscall.SIGHUP
	BrokenPipe  = syscall.SIGPIPE
)

// Suspend keeps the process from running until [ID.Continue].
func (id ID) Suspend() error { return id.Signal(syscall.SIGSTOP) }

// Continue lets a suspended process run again.
func (id ID) Continue() error { return id.Signal(syscall.SIGCONT) }

// Terminate asks the process to end.
func (id ID) Terminate() error { return id.Signal(syscall.SIGTERM) }

// Kill ends the process at once.
func (id ID) Kill() error { return id.Signal(syscall.SIGKILL) }

// Signal signals the process, and never another that has taken its number.
func (id ID) Signal(signal syscall.Signal) error {
	if id.PID <= 1 {
		return os.ErrProcessDone
	}
	// On Linux this holds on to the process, so the check that follows stays true.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if p, err := Read(id.PID); err != nil || p.ID != id {
		return os.ErrProcessDone
	}
	return handle.Signal(signal)
}

// Detach sets up a command to outlive this process, its group and its terminal.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// KillGroupOnCancel sets up a command so that the end of its context also kills what it has started.
func KillGroupOnCancel(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
