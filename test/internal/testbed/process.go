package testbed

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Command is a run of one of the programs.
type Command struct {
	// Program is [Meshd], the default, or [MeshdHook].
	Program string
	Args    []string
	Stdin   string
	// Terminal, if set, is the standard input and output.
	Terminal *os.File
	// Env adds to HOME and MESHD_HOME, or overrides them.
	Env []string
	// As, on a machine with a network namespace, is the user and group to run as, if not root.
	As int
}

// Result is how a command ended. Code is -1 if a signal ended it.
type Result struct {
	Stdout, Stderr string
	Code           int

	t     testing.TB
	title string
}

// String describes the outcome for a failure's message.
func (r Result) String() string {
	return fmt.Sprintf("%s: exit %d\nstdout: %s\nstderr: %s", r.title, r.Code, tail(r.Stdout), tail(r.Stderr))
}

// Process is a command that was started.
type Process struct {
	t              testing.TB
	title          string
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
	code           int
}

// Spawn starts a command and does not wait for it.
func (n *Node) Spawn(c Command) *Process {
	n.t.Helper()
	p := n.launch(n.prepare(c))
	n.spawned = append(n.spawned, p)
	return p
}

func (n *Node) prepare(c Command) (*exec.Cmd, string) {
	program := cmp.Or(c.Program, Meshd)
	title := fmt.Sprintf("%s %.200s", program, strings.Join(c.Args, " "))
	cmd := n.machine.command(program, c.Args, append(n.env(), c.Env...))
	if id := strconv.Itoa(c.As); c.As != 0 {
		cmd.Args = slices.Insert(cmd.Args, 1, "--setuid", id, "--setgid", id) // for nsenter
	}
	cmd.Stdin = strings.NewReader(c.Stdin)
	if c.Terminal != nil {
		cmd.Stdin, cmd.Stdout = c.Terminal, c.Terminal
	}
	return cmd, title
}

func (n *Node) newProcess(cmd *exec.Cmd, title string) *Process {
	p := &Process{t: n.t, title: title + " (on " + n.Name + ")", cmd: cmd, done: make(chan struct{})}
	cmd.Stderr, cmd.WaitDelay = &p.stderr, patience
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	return p
}

func (n *Node) launch(cmd *exec.Cmd, title string) *Process {
	n.t.Helper()
	p := n.newProcess(cmd, title)
	n.check(cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // The exit code tells.
		p.code = cmd.ProcessState.ExitCode()
	}()
	return p
}

// Wait returns the outcome, and fails the test if the process does not end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Fatalf("%s did not end in %v\n%s", p.title, patience, tail(p.stderr.String()))
	}
	return Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.code, t: p.t, title: p.title}
}

// PID returns a local process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done reports whether the process has ended.
func (p *Process) Done() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has printed there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal signals a local process.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatal(err)
	}
}

// Kill ends a local process with SIGKILL, unless it has ended. One in a
// container is only abandoned, and ends with the container.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.String()
}
