//go:build unix

package child

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"meshd/internal/sys"
)

// Interrupt ends this process by SIGINT. Only then does a shell take Ctrl-C to be meant for its loop or script too.
func Interrupt() {
	// No signal ends the first process of a container.
	if os.Getpid() != 1 {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // Another thread may be the one to get it.
	}
}

// Run runs a command to its end.
// The command stays in this process's group, so the terminal and job control reach it by themselves.
// A request to end goes first to cancel, with the command's id. That reports whether it has killed the command.
func Run(args, env []string, stdin io.Reader, stdout, stderr io.Writer, cancel func(pid int) bool) (End, error) {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM} {
		// One that is ignored, as under nohup, stays so for the command.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	// The command dies with the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = env, stdin, stdout, stderr, dieWithParent()
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return End{Status: notFound}, fmt.Errorf("%s: command not found", args[0])
	} else if err != nil {
		return End{Status: cannotRun}, fmt.Errorf("cannot run %s: %w", args[0], cmp.Or(errors.Unwrap(err), err))
	}
	done := make(chan syscall.WaitStatus, 1)
	go func() { done <- await(cmd.Process.Pid) }()
	var cancelledBy syscall.Signal
	for {
		select {
		case s := <-signals:
			if asksToEnd(s) && cancel(cmd.Process.Pid) {
				cancelledBy, _ = s.(syscall.Signal)
			} else {
				pass(cmd.Process, s)
			}
		case ended := <-done:
			_ = cmd.Wait() // It finds no process, and waits for the output.
			if ended.Signaled() {
				by := cmp.Or(cancelledBy, ended.Signal())
				return End{bySignal + int(by), by == syscall.SIGINT}, nil
			}
			return End{Status: ended.ExitStatus()}, nil
		}
	}
}

// await returns how a child has ended.
func await(pid int) (status syscall.WaitStatus) {
	whom := pid
	if os.Getpid() == 1 {
		whom = -1 // The first process of a container inherits its orphans.
	}
	for {
		got, err := syscall.Wait4(whom, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR) || err == nil && got != pid:
		case err != nil:
			return syscall.WaitStatus(syscall.SIGKILL)
		case status.Exited() || status.Signaled():
			return status
		case status.StopSignal() == syscall.SIGTSTP:
			follow(pid)
		}
	}
}

// follow gives the terminal back to the shell, if the command has read Ctrl-Z as a key and suspended only itself.
func follow(pid int) {
	// If the terminal has suspended both, both run again by the end of this.
	time.Sleep(100 * time.Millisecond)
	if now, err := sys.Read(pid); err == nil && now.Stopped && inForeground() {
		_ = syscall.Kill(os.Getpid(), syscall.SIGTSTP)
	}
}

func pass(p *os.Process, s os.Signal) {
	// The terminal has sent its own to the whole group, and a second Ctrl-C means more than one.
	if typed := s == syscall.SIGINT || s == syscall.SIGQUIT; !typed || !inForeground() {
		_ = p.Signal(s)
	}
	// A command that job control has suspended would never act on a request to end.
	if now, err := sys.Read(p.Pid); err == nil && now.Stopped && asksToEnd(s) {
		_ = p.Signal(syscall.SIGCONT)
	}
}

func asksToEnd(s os.Signal) bool {
	return s == syscall.SIGINT || s == syscall.SIGTERM || s == syscall.SIGHUP
}

func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
