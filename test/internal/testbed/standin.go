package testbed

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"meshd/internal/sys"

	"github.com/google/renameio/v2"
)

// standInScript runs each line of its input as shell text, and then prints an end mark.
const standInScript = "#!/bin/sh\nwhile IFS= read -r line; do eval \"$line\" </dev/null; printf '\\036'; done\n"

// A StandIn is a real process that goes by a harness's name and does as the
// test says. It has the node's home, by which meshd tells it from every other.
type StandIn struct {
	Node *Node
	PID  int

	cmd *exec.Cmd
	in  io.Writer
	out *bufio.Reader
}

// Launch starts a stand-in for a harness on a local machine, in a folder under its home.
func (n *Node) Launch(harness, folder string, args ...string) *StandIn {
	n.t.Helper()
	script, dir := filepath.Join(n.Home, "stand-ins", harness), filepath.Join(n.Home, folder)
	n.check(errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(filepath.Dir(script), 0o700), renameio.WriteFile(script, []byte(standInScript), 0o700)))
	cmd := exec.Command("/bin/sh", append([]string{script}, args...)...)
	cmd.Dir, cmd.Env = dir, append(n.env(), "PATH="+n.cluster.programs.Dir+":/usr/bin:/bin")
	in, err := cmd.StdinPipe()
	n.check(err)
	out, err := cmd.StdoutPipe()
	n.check(errors.Join(err, cmd.Start()))
	s := &StandIn{Node: n, PID: cmd.Process.Pid, cmd: cmd, in: in, out: bufio.NewReader(out)}
	n.t.Cleanup(s.Kill)
	// A process's start is known only to 10 ms.
	s.Do("sleep 0.02")
	return s
}

// Kill ends the stand-in with no word to its hook.
func (s *StandIn) Kill() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// Do runs one line of shell text in the stand-in, and returns what it prints.
func (s *StandIn) Do(text string) string {
	s.Node.t.Helper()
	_, err := io.WriteString(s.in, text+"\n")
	s.Node.check(err)
	out, err := s.out.ReadString('\036')
	s.Node.check(err)
	return strings.TrimSuffix(out, "\036")
}

// Fire runs the hook for an event in Claude Code's form, with further members of its JSON, and returns what that prints.
func (s *StandIn) Fire(event, session string, members ...string) string {
	s.Node.t.Helper()
	input := strings.Join(append(members, fmt.Sprintf(`"hook_event_name":%q,"session_id":%q,"cwd":%q`, event, session, s.cmd.Dir)), ",")
	return s.Do(fmt.Sprintf(`printf %%s '{%s}' | sh -c 'meshd-hook %s || true'`, input, filepath.Base(s.cmd.Args[1])))
}

// Refused reports whether a tool call of the session's is refused.
func (s *StandIn) Refused(session string) bool {
	s.Node.t.Helper()
	return strings.Contains(s.Fire("PreToolUse", session, `"tool_name":"Read"`), "deny")
}

// A Child is a process that a stand-in has started.
type Child struct{ sys.ID }

// Start runs shell text under the stand-in, with more variables, in a process
// group that ends with the test. An orphan loses its parent at once, as after nohup.
func (s *StandIn) Start(variables, text string, orphan bool) Child {
	s.Node.t.Helper()
	start := fmt.Sprintf(`env %s setsid sh -c '%s' >/dev/null 2>&1 & echo $!`, variables, text)
	if orphan {
		start = "(" + start + ")"
	}
	pid, err := strconv.Atoi(strings.TrimSpace(s.Do(start)))
	s.Node.check(err)
	var p sys.Process
	s.Node.cluster.Wait("the child leads its group", func() bool {
		p, err = sys.Read(pid)
		return err != nil || p.Group == pid && p.Name != "setsid"
	})
	s.Node.check(err)
	s.Node.t.Cleanup(func() {
		if !p.Gone() {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		}
	})
	return Child{p.ID}
}

// State is running, suspended or gone.
func (c Child) State() string {
	switch p, err := sys.Read(c.PID); {
	case err != nil || p.ID != c.ID:
		return "gone"
	case p.Stopped:
		return "suspended"
	}
	return "running"
}
