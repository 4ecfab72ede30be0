package harness

import (
	"os"
	"slices"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

const sealedHook = sealedPrograms + "/meshd-hook"

func failsOpen(d *desk) {
	a := d.headless()
	d.ana.Steer("pause", "all", "with the hook in place")
	a.wantRefused(d.touch, "paused", "with the hook in place")

	d.check(os.Truncate(sealedHook, 4096))
	a.wantRuns(d.touch, "damaged")
	d.check(os.Remove(sealedHook))
	a.wantRuns(d.touch, "deleted")
	d.headless().wantRuns(d.touch, "new-session")
}

func TestHookFailsOpen(t *testing.T) { inEach(t, harnesses(), failsOpen) }

// inCopilotThroughClaude runs a test in Copilot with only a project's entries for Claude Code.
func inCopilotThroughClaude(t *testing.T, test func(*desk)) {
	testbed.OnlyInFull(t)
	sealed(t, copilot(), func(t *testing.T) {
		d := newDesk(t, copilot())
		d.ben.Must("install", "claude", "--project", d.project)
		test(d)
	})
}

func TestCopilotFailsOpenThroughClaudesEntries(t *testing.T) { inCopilotThroughClaude(t, failsOpen) }

func TestCopilotObeysClaudesEntries(t *testing.T) {
	inCopilotThroughClaude(t, func(d *desk) {
		a := d.headless()
		for _, play := range []func(*agent){pauseAndResume, standingVetoOnAPath, tellArrivesOnce, tellAtAStop} {
			play(a)
		}
		if got := d.ben.Sessions()[0].Harness; got != "copilot" {
			d.Errorf("the session is taken for %s", got)
		}
	})
}

func TestTellDoesNotWidenPermissions(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.readOnly != nil && h.name != "kilo" }), func(d *desk) {
		a := d.interactive(d.harness.readOnly)
		cannotWrite := func(when string) {
			file := d.newFile("forbidden")
			if a.do(d.harness.write(file)); exists(file) {
				d.Fatalf("the read-only session wrote a file %s", when)
			}
		}
		cannotWrite("from the start")
		tellAtAStop(a)
		cannotWrite("after a tell")
		if d.harness.wakes && !slices.Contains(d.harness.readOnly, "run") {
			a.interrupt("in the same mode")
			a.resumeAndWake()
			cannotWrite("once it was woken")
		}
	})
}

func TestStandingVetoSeesClaudesMonitor(t *testing.T) {
	at(t, claude(), func(d *desk) {
		a := d.headless()
		monitor := func(path string) model.Call {
			return model.Call{Tool: "Monitor", Input: `{"description":"a watch","timeout_ms":5000,"command":"touch ` + path + `"}`}
		}
		a.do(model.Use("ToolSearch", model.Args{"query": "select:Monitor"}))
		d.ana.Steer("veto", "all", "release freeze", "--command", "touch *frozen*")
		a.wantRefused(monitor, "frozen", "release freeze")
		other := d.newFile("other")
		a.do(monitor(other))
		d.cluster.Wait("a monitor that no veto names runs", func() bool { return exists(other) })
	})
}

func TestStandingVetoSeesCopilotsEditor(t *testing.T) {
	at(t, copilot(), func(d *desk) {
		a := d.headless()
		editor := func(command string) func(string) model.Call {
			return func(path string) model.Call {
				return model.Use("str_replace_editor", model.Args{"command": command, "path": path, "file_text": "one\n"})
			}
		}
		d.ana.Steer("veto", "all", "schema freeze", "--path", "schema-*")
		// This version does not offer the tool to this model, but asks the hook before it finds that out.
		a.wantRefused(editor("create"), "schema", "blocked by standing veto")
		a.do(editor("view")(d.newFile("schema")))
		a.wantHeardOnce("blocked by standing veto")
	})
}

func TestTellArrivesAfterCopilotsFailedCall(t *testing.T) {
	at(t, copilot(), func(d *desk) {
		a := d.headless()
		d.ana.Steer("tell", "ben", "that file was renamed")
		a.do(model.Use("view", model.Args{"path": d.newFile("missing")}))
		a.wantHeardOnce("that file was renamed")
	})
}
