package harness

import (
	"strings"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

func TestGuestNeedsNoSetup(t *testing.T) {
	inEach(t, harnesses(), func(d *desk) {
		d.ben.Must("uninstall")
		d.ben.Must("leave")
		d.env = append(d.env, "MESHD_PASS="+testbed.JSON[struct{ Pass string }](d.ana, "pass", "ci").Pass)
		d.harness.headless = append([]string{sealedPrograms + "/meshd", "exec", "--require-team", "--"}, d.harness.headless...)
		a := d.headless()
		a.wantRuns(d.touch, "before")
		d.cluster.Wait("the harness is listed once", func() bool {
			s := d.ana.Sessions()
			return len(s) == 1 && strings.HasPrefix(s[0].Machine, "ci/") && s[0].Harness != "exec"
		})
		d.ana.Steer("pause", "all", "for the guest")
		a.wantRefused(d.touch, "paused", "for the guest")
		d.ana.Steer("resume", "ci")
		a.wantRuns(d.touch, "after")
	})
}

func TestAConversationUnderExecOutlastsTheRun(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.runsInMirror }), func(d *desk) {
		d.ben.Must("uninstall")
		d.harness.headless = append([]string{sealedPrograms + "/meshd", "exec", "--"}, d.harness.headless...)
		a := d.headless()
		a.wantRuns(d.touch, "before")
		a.request.Answer(model.Call{})
		d.cluster.Wait("the conversation is in the home", func() bool {
			return d.command("grep", "-rqF", "--exclude=output-*", a.task, d.ben.Home).Run() == nil
		})
	})
}
