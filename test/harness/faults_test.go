package harness

import (
	"os"
	"slices"
	"testing"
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

func TestTellDoesNotWidenPermissions(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.readOnly != nil && !h.isFork }), func(d *desk) {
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
