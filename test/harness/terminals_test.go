package harness

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// open starts the terminal UI with no prompt, and waits until it takes one.
func (d *desk) open() *agent {
	d.Helper()
	a := d.newAgent()
	command := slices.DeleteFunc(slices.Clone(d.harness.terminal), func(arg string) bool { return arg == "-i" || arg == "--prompt" })
	a.screen = d.openTerminal(command)
	a.screen.typeUntilShown(a.task)
	return a
}

// typeUntilShown types into a UI that may not be listening yet.
func (t *terminal) typeUntilShown(text string) {
	t.Helper()
	var typed time.Time
	t.answer(t.harness.dialogs, func() bool {
		screen := t.text()
		atDialog := slices.ContainsFunc(t.harness.dialogs, func(d dialog) bool { return strings.Contains(screen, d.text) })
		shown := strings.Contains(screen, text)
		if !shown && !atDialog && screen != "" && time.Since(typed) > 3*time.Second {
			t.press("-l", text)
			typed = time.Now()
		}
		return shown
	})
}

// submit sends the first prompt. A UI that is still starting may lose what was typed.
func (a *agent) submit() {
	a.Helper()
	seen := time.Now()
	a.screen.answer([]dialog{{a.task, "Enter"}}, func() bool {
		if strings.Contains(a.screen.text(), a.task) {
			seen = time.Now()
		} else if time.Since(seen) > 5*time.Second {
			a.screen.typeUntilShown(a.task)
		}
		return a.asks()
	})
}

// renew types a command that gives the terminal a new session, and prompts that.
func (a *agent) renew(command string) *agent {
	a.Helper()
	a.screen.typeUntilShown(command)
	time.Sleep(time.Second) // A UI takes an Enter that follows at once for part of a paste.
	a.screen.press("Enter")
	time.Sleep(2 * time.Second) // None says when it is done, and each drops what is typed meanwhile.
	next := a.newAgent()
	next.screen = a.screen
	next.screen.typeUntilShown(next.task)
	next.submit()
	return next
}

func TestAPauseFollowsTheTerminal(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.renewals != nil }), func(d *desk) {
		if trust := d.harness.trustUnprompted; trust != nil {
			trust(d)
		}
		a := d.open()
		if m := d.ana.Steer("pause", "all", "before the first prompt").Machine("ben"); m.Unguarded != 0 {
			d.Errorf("a false alarm: %+v", m)
		}
		a.submit()
		a.wantRefused(d.touch, "paused", "before the first prompt")
		d.ana.Steer("resume", "all")
		a.wantRuns(d.touch, "resumed")

		first := d.ben.Sessions()[0].ID
		d.ben.Steer("pause", first, "this one session")
		for _, command := range d.harness.renewals {
			a.endTurn()
			known := len(testbed.JSON[[]testbed.Session](d.ben, "sessions", "--all"))
			a = a.renew(command)
			a.wantRefused(d.touch, "renewed", "this one session")
			if len(testbed.JSON[[]testbed.Session](d.ben, "sessions", "--all")) <= known {
				d.Errorf("%s gave no new session", command)
			}
		}
		if m := d.ana.Steer("pause", "all").Machine("ben"); m.Warning != "" {
			d.Errorf("a false alarm: %+v", m)
		}
		// A session of a server's is in doubt if an older terminal is open in its folder.
		d.project = d.path("other-project")
		d.check(os.Mkdir(d.project, 0o700))
		d.env = slices.Concat(d.env, []string{"PWD=" + d.project}, d.harness.trustAnyFolder)
		d.run("git", "init", "--quiet")
		d.headless().wantRuns(d.touch, "launched-later")
	})
}

func TestAKilledRunHasEnded(t *testing.T) {
	inEach(t, having(func(h harness) bool { return !h.outlivesKill && !h.isFork }), func(d *desk) {
		a := d.headless()
		a.wantRuns(d.touch, "before")
		pause := d.ana.Steer("pause", "all")
		d.check(syscall.Kill(-a.pid, syscall.SIGKILL))
		d.ana.Must("receipts", pause.ID, "--watch")
		if got := d.ben.Sessions(); len(got) != 0 {
			d.Errorf("still listed: %+v", got)
		}
	})
}

func TestAnAgentWithNoHookIsUnguarded(t *testing.T) {
	inEach(t, harnesses(), func(d *desk) {
		d.ben.Must("uninstall")
		d.headless().wantRuns(d.touch, "unhooked")
		d.wantUnguarded(1)
		d.ben.Must("install", d.harness.meshdName)
		d.wantUnguarded(1)
	})
}

func (d *desk) wantUnguarded(n int) {
	d.Helper()
	if r := d.ana.Run("pause", "all", "--json", "--timeout", "30s"); r.Code != 3 || testbed.Decode[testbed.Report](r).Machine("ben").Unguarded != n {
		d.Errorf("want %d unguarded in %v\n%s", n, r, d.ben.Run("doctor").Stdout)
	}
}

func TestASessionWorksWhileItsBackgroundSubagentDoes(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.backgroundSubagents }), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		sub := a.delegate()
		a.await()
		// The tell is handed over at the stop, and shows that the hook has seen one.
		tellAtAStop(a)
		a.request.Answer(model.Call{})
		a.request = nil
		time.Sleep(2 * time.Second) // Nothing tells of the second stop.
		if got := d.ben.Sessions()[0].State; got != "working" {
			d.Errorf("the session is %s", got)
		}
		sub.request.Answer(model.Call{})
		a.endTurn()
	})
}
