package testbed

import (
	"errors"
	"io/fs"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// machine is where a node's programs run and its files are.
type machine interface {
	home() string
	command(program string, args, env []string) *exec.Cmd
	daemon(args, env []string) *exec.Cmd
	// listen returns the flags that say where the next daemon listens, given what the earlier ones logged.
	listen(log string) []string
	pid(daemon *Process) (int, error)
	signal(daemon *Process, sig syscall.Signal) error
	read(path string) ([]byte, error)
	write(path string, data []byte) error
}

// Node is one machine of a cluster.
type Node struct {
	// Home and Store are paths on the machine.
	Name, Home, Store string
	// RecoveryKey is set on the node that [Cluster.Found] made.
	RecoveryKey string

	t       testing.TB
	cluster *Cluster
	machine machine
	daemon  *Process
	frozen  bool
	// daemons are all that were started, and spawned the other processes.
	daemons, spawned []*Process
}

// Start runs the daemon with the flags, and waits until it answers. A local one
// listens on loopback, on the port that it had before, unless the flags have --listen.
func (n *Node) Start(flags ...string) {
	n.t.Helper()
	if n.daemon != nil {
		n.t.Fatalf("%s's daemon is running already", n.Name)
	}
	args := append([]string{"run", "--verbose"}, flags...)
	if !slices.Contains(flags, "--listen") {
		args = append(args, n.machine.listen(n.Logs())...)
	}
	p := n.launch(n.machine.daemon(args, n.env()), "meshd "+strings.Join(args, " "))
	n.daemon, n.daemons = p, append(n.daemons, p)
	n.cluster.Wait(n.Name+"'s daemon starts", func() bool {
		if p.Done() {
			n.t.Fatalf("the daemon ended: %v", p.Wait())
		}
		return strings.Contains(p.stderr.String(), "msg=running")
	})
}

// Stop ends the daemon with SIGTERM, and wants a clean exit.
func (n *Node) Stop() {
	n.t.Helper()
	if r := n.end(syscall.SIGTERM); r.Code != 0 {
		n.t.Fatalf("%s's daemon exited with %d when told to stop", n.Name, r.Code)
	}
}

// Kill ends the daemon with SIGKILL.
func (n *Node) Kill() { n.t.Helper(); n.end(syscall.SIGKILL) }

// Freeze stops the daemon with its connections open, as a laptop's sleep does.
// In a container nothing else runs either until [Node.Thaw].
func (n *Node) Freeze() { n.t.Helper(); n.signal(syscall.SIGSTOP) }

// Thaw undoes [Node.Freeze].
func (n *Node) Thaw() { n.t.Helper(); n.signal(syscall.SIGCONT) }

func (n *Node) running() *Process {
	n.t.Helper()
	if n.daemon == nil {
		n.t.Fatalf("%s has no daemon", n.Name)
	}
	return n.daemon
}

func (n *Node) signal(sig syscall.Signal) {
	n.t.Helper()
	n.check(n.machine.signal(n.running(), sig))
	n.frozen = sig == syscall.SIGSTOP
}

func (n *Node) end(sig syscall.Signal) Result {
	n.t.Helper()
	n.signal(sig)
	r := n.daemon.Wait()
	n.daemon = nil
	return r
}

// PID returns the daemon's process id on its machine.
func (n *Node) PID() int {
	n.t.Helper()
	pid, err := n.machine.pid(n.running())
	n.check(err)
	return pid
}

// Logs returns what the node's daemons have logged.
func (n *Node) Logs() string {
	var log strings.Builder
	for _, p := range n.daemons {
		log.WriteString("$ " + p.title + "\n" + p.stderr.String())
	}
	return log.String()
}

// ReadFile returns a file of the store, or nothing if there is no such file.
func (n *Node) ReadFile(name string) string {
	n.t.Helper()
	data, err := n.machine.read(path.Join(n.Store, name))
	if !errors.Is(err, fs.ErrNotExist) {
		n.check(err)
	}
	return string(data)
}

// WriteFile overwrites a file of the store.
func (n *Node) WriteFile(name, text string) {
	n.t.Helper()
	n.check(n.machine.write(path.Join(n.Store, name), []byte(text)))
}

func (n *Node) env() []string { return []string{"HOME=" + n.Home, "MESHD_HOME=" + n.Store} }

func (n *Node) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatalf("%s: %v", n.Name, err)
	}
}

func (n *Node) close() {
	if n.daemon != nil && n.daemon.Done() {
		n.t.Errorf("%s's daemon ended by itself", n.Name)
	}
	if n.frozen {
		// Some engines cannot remove a paused container.
		_ = n.machine.signal(n.daemon, syscall.SIGCONT)
	}
	for _, p := range slices.Concat(n.spawned, n.daemons) {
		p.Kill()
	}
	if n.t.Failed() && len(n.daemons) > 0 {
		n.t.Logf("the end of %s's log:\n%s", n.Name, tail(n.Logs()))
	}
}
