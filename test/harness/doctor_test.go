package harness

import (
	"os"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// A change replaces some text in a file, or with no old text makes the file.
type change struct{ file, old, text string }

// A setting is what somebody did to a working harness, and whether a pause holds after it.
type setting struct {
	holds   bool
	changes []change
}

func breaks(changes ...change) setting   { return setting{false, changes} }
func harmless(changes ...change) setting { return setting{true, changes} }

// firstKey puts text at the start of a file's JSON object.
func firstKey(file, text string) change { return change{file, "{", "{" + text} }
func newFile(name, text string) change  { return change{name, "", text} }

func (d *desk) apply(changes []change) (undo func()) {
	d.Helper()
	var steps []func()
	for _, c := range changes {
		if c.old == "" {
			d.put(c.file, c.text)
			steps = append(steps, func() { d.check(os.Remove(d.path(c.file))) })
			continue
		}
		before := d.get(c.file)
		d.edit(c.file, c.old, c.text)
		steps = append(steps, func() { d.put(c.file, before) })
	}
	return func() {
		for _, step := range slices.Backward(steps) {
			step()
		}
	}
}

type finding struct{ Check, State, Text, Mend string }

// diagnose runs doctor in the project, and returns the state of its last finding about the harness.
func (d *desk) diagnose() (state string, findings []finding) {
	d.Helper()
	for _, f := range testbed.Decode[struct{ Findings []finding }](d.ben.Run("doctor", "--json", "--project", d.project)).Findings {
		if f.Check == d.harness.meshdName {
			state, findings = f.State, append(findings, f)
		}
	}
	return state, findings
}

// pauseHolds starts a session, and reports whether its tool call is refused.
func (d *desk) pauseHolds() bool {
	d.Helper()
	a, file := d.headless(), d.newFile("tried")
	a.do(d.touch(file))
	a.request.Answer(model.Call{})
	return !exists(file)
}

func TestDoctorSaysOKOnlyIfAPauseHolds(t *testing.T) {
	inEach(t, harnesses(), func(d *desk) {
		if state, findings := d.diagnose(); state != "pending" || strings.Contains(findings[0].Mend, "send a prompt") == d.harness.firesAtLaunch {
			d.Errorf("before the hook has fired: %+v", findings)
		}
		d.trustHooks()
		d.ana.Steer("pause", "all", "--also-new")
		for _, s := range append([]setting{harmless()}, d.harness.settings...) {
			undo := d.apply(s.changes)
			holds := d.pauseHolds()
			if state, findings := d.diagnose(); holds != s.holds || (state == "ok") != holds {
				d.Errorf("after %q a pause holds: %v, want %v; doctor finds %+v", s.changes, holds, s.holds, findings)
			}
			undo()
		}
	})
}
