package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// patience bounds any one step that should take far less.
const patience = 3 * time.Minute

// lab is one run of the tool: its programs, its folder and its processes.
type lab struct {
	options
	report
	root      string
	processes []*process
}

// pick returns the value for a full run or that for a quick one.
func pick[T any](l *lab, full, quick T) T {
	if l.quick {
		return quick
	}
	return full
}

// build makes all programs the same way, and meshd's from its own module.
func (l *lab) build(ctx context.Context) error {
	fmt.Fprintln(os.Stderr, "bench: building")
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	link := "-ldflags=-s -w"
	if l.profiles != "" { // Workers then stand in for daemons, and a command asks only a daemon of its own version.
		link += " -X meshd/internal/version.release=profiled"
	}
	for dir, packages := range map[string][]string{
		"../..": {"./cmd/meshd", "./cmd/meshd-hook"},
		".":     {"./empty", "./worker", "github.com/nats-io/nats-server/v2"},
	} {
		cmd := exec.CommandContext(ctx, "go", append([]string{"build", link, "-o", l.root + "/bin/"}, packages...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOTMPDIR="+l.root)
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s\nhint: run it as go run -C test/bench", err, out)
		}
	}
	// Otherwise the first nodes to wait for the disk would wait for the programs too.
	syscall.Sync()
	return nil
}

// folder makes a folder that lasts until clear.
func (l *lab) folder() (string, error) {
	if err := os.MkdirAll(l.root+"/run", 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(l.root+"/run", "")
}

// clear ends every process and removes their folders.
func (l *lab) clear() error {
	errs := make([]error, len(l.processes))
	var stops sync.WaitGroup
	for i, p := range l.processes {
		stops.Go(func() { errs[i] = p.stop() })
	}
	stops.Wait()
	l.processes = nil
	return errors.Join(append(errs, os.RemoveAll(l.root+"/run"))...)
}

// program prepares a built program that sees nothing of the user's and dies with the tool.
func (l *lab) program(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(l.root, "bin", name), args...)
	cmd.Dir, cmd.Env = l.root, []string{"HOME=" + l.root}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return cmd
}

// timed runs a program to its end. The pipes are made and the input is written
// beforehand, so that the tool's own work does not water a ratio down.
func (l *lab) timed(ctx context.Context, input []byte, name string, args ...string) (out []byte, took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := l.program(ctx, name, args...)
	stdin, err1 := cmd.StdinPipe()
	stdout, err2 := cmd.StdoutPipe()
	stderr, err3 := cmd.StderrPipe()
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, 0, err
	}
	_, err = stdin.Write(input)
	if err := errors.Join(err, stdin.Close()); err != nil {
		return nil, 0, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, 0, err
	}
	out, _ = io.ReadAll(stdout)
	complaint, _ := io.ReadAll(stderr)
	err = cmd.Wait()
	if took = time.Since(began); err != nil {
		err = fmt.Errorf("%s %.120q: %w\n%s%.1000s", name, args, err, complaint, out)
	}
	return out, took, err
}

// A process is a program that runs until it is stopped.
type process struct {
	cmd *exec.Cmd
	log string
	// ended is closed once it has exited.
	ended   chan struct{}
	stopped bool
}

func (l *lab) start(cmd *exec.Cmd) (*process, error) {
	dir, err := l.folder()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(dir + "/log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Whatever the status, an exit that was not asked for is reported by gone.
		close(p.ended)
	}()
	l.processes = append(l.processes, p)
	return p, nil
}

// gone returns an error, with the end of its log, if the process has exited.
func (p *process) gone() error {
	select {
	case <-p.ended:
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s ended early (%v): %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, bytes.TrimSpace(log[max(0, len(log)-2000):]))
	default:
		return nil
	}
}

func (p *process) stop() error {
	if p.stopped {
		return nil
	}
	p.stopped = true
	if err := p.gone(); err != nil {
		return err
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.ended:
		return nil
	case <-time.After(30 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.ended
		return fmt.Errorf("%s did not stop when told to", filepath.Base(p.cmd.Path))
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
