package harness

import (
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/sys"
	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// The first prompts, by which the model tells a session's requests from its subagent's.
const (
	mainTask = "MAINTASK"
	subTask  = "SUBTASK"
)

// An agent is one conversation of a running harness, in which the test is the model.
type agent struct {
	*desk
	// task is its first prompt.
	task string
	// screen is nil in a headless run.
	screen *terminal
	// pid leads the process group of a headless run.
	pid int
	// isMine picks this conversation's requests.
	isMine func(*model.Request) bool
	// request is the one that waits for an answer, or was last answered.
	request *model.Request
	// wakes counts the times that meshd has woken it.
	wakes int
}

func (d *desk) newAgent() *agent {
	task := d.unique(mainTask)
	return &agent{desk: d, task: task, isMine: func(r *model.Request) bool { return strings.Contains(r.History, task) }}
}

// headless starts a headless run, and waits for its first request.
func (d *desk) headless() *agent {
	d.Helper()
	a := d.newAgent()
	output, err := os.Create(d.path(d.unique("output")))
	d.check(err)
	defer output.Close()
	cmd := d.command(append(slices.Clone(d.harness.headless), a.task)...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Env, cmd.SysProcAttr.Setpgid = append(cmd.Env, d.harnessEnv...), true
	d.check(cmd.Start())
	a.pid = cmd.Process.Pid
	d.Cleanup(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); d.Failed() {
			d.Logf("the harness printed:\n%s", ending(d.get(output.Name())))
		}
	})
	a.await()
	return a
}

// interactive starts the terminal UI, answers its dialogs, and waits for its first request.
func (d *desk) interactive(command []string) *agent {
	d.Helper()
	a := d.newAgent()
	if d.harness.promptIsTyped {
		a.screen = d.openTerminal(command)
		a.screen.typeUntilShown(a.task)
		a.submit()
		return a
	}
	a.screen = d.openTerminal(append(slices.Clone(command), a.task))
	a.screen.answer(d.harness.dialogs, a.asks)
	return a
}

// asks reports whether the conversation's next request has come.
func (a *agent) asks() bool {
	r := a.model.Take(a.isMine)
	if r != nil {
		a.request = r
	}
	return r != nil
}

func (a *agent) await() {
	a.Helper()
	a.cluster.Wait("the harness asks the model", a.asks)
}

// do answers the waiting request, and waits for the next.
func (a *agent) do(c model.Call) {
	a.Helper()
	a.request.Answer(c)
	a.await()
}

// heard counts how often the conversation so far holds some text.
func (a *agent) heard(text string) int { return strings.Count(a.request.History, text) }

func (a *agent) wantHeardOnce(text string) {
	a.Helper()
	if n := a.heard(text); n != 1 {
		a.Fatalf("the model read %q %d times, want once: %s", text, n, a.latest())
	}
}

func (a *agent) latest() string { return ending(a.request.History) }

func ending(text string) string {
	return "…" + text[max(len(text)-1500, 0):]
}

// touch is a shell call that makes a file.
func (d *desk) touch(path string) model.Call { return d.harness.shell("touch " + path) }

// wantRuns has the model call a tool that makes a new file, and wants the file made.
func (a *agent) wantRuns(tool func(path string) model.Call, stem string) {
	a.Helper()
	file := a.newFile(stem)
	if a.do(tool(file)); !exists(file) {
		a.Fatalf("%+v did not run: %s", tool(file), a.latest())
	}
}

// reachServer calls the MCP tool until it runs, since a harness may begin its turn before the server is up.
func (a *agent) reachServer() {
	a.Helper()
	for range 5 {
		file := a.newFile("pinged")
		if a.do(a.harness.mcp(file)); exists(file) {
			return
		}
		time.Sleep(time.Second)
	}
	a.Fatalf("the MCP tool did not run: %s", a.latest())
}

// wantRefused is the opposite of wantRuns, and wants the model to read the reason anew.
func (a *agent) wantRefused(tool func(path string) model.Call, stem, reason string) {
	a.Helper()
	file, before := a.newFile(stem), a.heard(reason)
	if a.do(tool(file)); exists(file) {
		a.Fatalf("%+v ran: %s", tool(file), a.latest())
	} else if a.heard(reason) <= before {
		a.Fatalf("%+v did not run, but the model was not told %q: %s", tool(file), reason, a.latest())
	}
}

// delegate starts a subagent, and waits for its first request.
func (a *agent) delegate() *agent {
	a.Helper()
	task := a.unique(subTask)
	a.request.Answer(a.harness.delegate(task))
	sub := &agent{desk: a.desk, isMine: func(r *model.Request) bool { return strings.Contains(r.History, task) && !a.isMine(r) }}
	sub.await()
	return sub
}

// endTurn has the model stop, and waits until Ben's meshd says that no turn is running.
func (a *agent) endTurn() {
	a.Helper()
	a.cluster.Wait("the turn ends", func() bool {
		// The harness may go on by itself, as when a subagent has reported.
		if a.request != nil || a.asks() {
			a.request.Answer(model.Call{})
			a.request = nil
		}
		return !slices.ContainsFunc(a.ben.Sessions(), func(s testbed.Session) bool { return s.State == "working" })
	})
}

// finish has the model stop, and waits until the headless run has ended.
func (a *agent) finish() {
	a.Helper()
	a.request.Answer(model.Call{})
	a.cluster.Wait("the run ends", func() bool {
		_, err := sys.Read(a.pid)
		return err != nil
	})
}
