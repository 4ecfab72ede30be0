// Package child runs a command as if there were nothing between it and the shell.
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
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"meshd/internal/process"
)

// The exit statuses of a shell.
const (
	cannotRun = 126
	notFound  = 127
	bySignal  = 128
)

// Run runs a command to its end, and returns the status that a shell would give.
// The command stays in this process's group, so the terminal and job control reach it by themselves.
func Run(args, env []string, stdin io.Reader, stdout, stderr io.Writer) (status int, err error) {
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
		return notFound, fmt.Errorf("%s: command not found", args[0])
	} else if err != nil {
		return cannotRun, fmt.Errorf("cannot run %s: %w", args[0], cmp.Or(errors.Unwrap(err), err))
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			pass(cmd.Process, s)
		case <-done:
			if ended, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && ended.Signaled() {
				return bySignal + int(ended.Signal()), nil
			}
			return cmd.ProcessState.ExitCode(), nil
		}
	}
}

func pass(p *os.Process, s os.Signal) {
	// The terminal has sent its own to the whole group, and a second Ctrl-C means more than one.
	if typed := s == syscall.SIGINT || s == syscall.SIGQUIT; !typed || !inForeground() {
		_ = p.Signal(s)
	}
	// A suspended command would never act on a request to end. If it lives on, the stop suspends it again.
	if now, err := process.Read(p.Pid); err == nil && now.Stopped && slices.Contains([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}, s) {
		_ = p.Signal(syscall.SIGCONT)
	}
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
