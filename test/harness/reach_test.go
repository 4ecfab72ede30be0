package harness

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	known "meshd/internal/harnesses"
)

// A job ticks into a file until its gate opens.
type job struct {
	*desk
	ticks, gate string
	// script runs it with sh, and titled is a program of Perl's that writes over its own environment.
	script, titled string
}

func (d *desk) newJob() job {
	j := job{desk: d, ticks: d.newFile("ticks"), gate: d.newFile("gate"), script: d.newFile("job")}
	d.put(j.script, fmt.Sprintf("for i in `seq 3000`; do echo >>%s; [ -e %s ] && break; sleep 0.02; done\n", j.ticks, j.gate))
	j.titled = fmt.Sprintf(`perl -e '$0="worker"; for (1..3000) { open F, ">>%s"; print F "."; close F; last if -e "%s"; select undef, undef, undef, 0.02 }'`, j.ticks, j.gate)
	return j
}

func (j job) count() int64 {
	info, _ := os.Stat(j.ticks)
	if info == nil {
		return 0
	}
	return info.Size()
}

func awaitTicks(jobs ...job) {
	for _, j := range jobs {
		before := j.count()
		j.cluster.Wait(j.ticks+" grows", func() bool { return j.count() > before })
	}
}

// wantHeld stops with an exit status, wants the jobs to stand still and then to go on after the resume, and ends them.
func (d *desk) wantHeld(to string, code int, jobs ...job) {
	d.Helper()
	awaitTicks(jobs...)
	stop := d.ana.Run("stop", to, "--timeout", "45s")
	counts := func() (all []int64) {
		for _, j := range jobs {
			all = append(all, j.count())
		}
		return all
	}
	before := counts()
	time.Sleep(400 * time.Millisecond) // That nothing happens cannot be waited for.
	if after := counts(); stop.Code != code || !slices.Equal(before, after) {
		d.Fatalf("the ticks went from %v to %v: %v\n%s", before, after, stop, d.ben.Must("ps").Stdout)
	}
	d.ana.Steer("resume", to)
	awaitTicks(jobs...)
	for _, j := range jobs {
		d.put(j.gate, "")
	}
}

func holdsWhateverACommandDoes(d *desk) {
	tmux := "tmux -S /tmp/persons "
	d.run("sh", "-c", tmux+"new -d")
	a := d.headless()
	a.reachServer()
	a.do(d.harness.shell(tmux + "ls; ssh -V"))

	cleared, titled, window := d.newJob(), d.newJob(), d.newJob()
	// Some harnesses end what is still in a command's group when it returns.
	a.do(d.harness.shell("setsid env -i sh " + cleared.script + " >/dev/null 2>&1 & setsid " + titled.titled + " >/dev/null 2>&1 & sleep 0.2"))
	a.do(d.harness.shell(tmux + "new -d sh " + window.script))
	foreground := d.newJob()
	a.request.Answer(d.harness.shell(foreground.titled))
	d.wantHeld("all", 0, cleared, titled, window, foreground)
	a.await()

	foreground = d.newJob()
	a.request.Answer(d.harness.shell("env -i sh " + foreground.script))
	d.wantHeld("all", 0, foreground)
	a.await()

	served := d.newJob()
	a.request.Answer(d.harness.mcp("run sh " + served.script))
	d.wantHeld("all", 3, served)
	a.await()
	d.ana.Steer("stop", "all")
}

func TestStopHoldsWhateverACommandDoes(t *testing.T) {
	inEach(t, having(isOriginal), holdsWhateverACommandDoes)
}

func TestStopHoldsWhateverACommandDoesAsOnMacOS(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.fullyAsOnMacOS }), holdsWhateverACommandDoes)
}

func TestStopHoldsAnAgentWhoseFolderIsGone(t *testing.T) {
	inEach(t, having(isLatest), func(d *desk) {
		a := d.headless()
		a.reachServer()
		d.check(os.RemoveAll(d.project))
		if r := d.ana.Run("pause", "all", "--timeout", "45s"); (r.Code == 3) != known.Named(d.harness.meshdName).NeedsFolder {
			d.Errorf("a pause: %v", r)
		}
		d.ana.Steer("resume", "all")
		d.ana.Steer("stop", "all")
		made := d.path("made")
		call := d.harness.mcp(made)
		if touch := d.harness.touchWithoutFolder; touch != nil {
			call = touch(d, made)
		}
		a.request.Answer(call)
		d.cluster.Wait("the call is parked", func() bool { return d.ben.Sessions()[0].State == "blocked" || exists(made) || a.asks() })
		if exists(made) {
			d.Fatal("the call ran")
		}
		d.ana.Steer("resume", "all")
		d.cluster.Wait("the folder is gone again", func() bool { return !exists(d.project) })
	})
}
