package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// stopAndResume stops a command in mid-run, and wants it and its agent to go on afterwards.
func stopAndResume(a *agent) {
	a.reachServer()
	ticks, gate := a.newFile("ticks"), a.newFile("gate")
	count := func() int64 {
		info, _ := os.Stat(ticks)
		if info == nil {
			return 0
		}
		return info.Size()
	}
	a.put(a.project+"/hammer", fmt.Sprintf("#!/bin/sh\nfor i in `seq 2000`; do echo >>%s; [ -e %s ] && break; sleep 0.02; done; echo hammer-is-$((1+1))-done\n", ticks, gate))
	a.check(os.Chmod(a.project+"/hammer", 0o755))
	a.request.Answer(a.harness.shell("./hammer"))
	a.cluster.Wait("ben's sessions show the command", func() bool {
		running := a.ben.Sessions()[0].Running
		return count() > 0 && len(running) == 1 && running[0].Program == "hammer"
	})

	stop := a.ana.Steer("stop", "all", "production is down")
	before := count()
	time.Sleep(time.Second) // That nothing happens cannot be waited for.
	if s := stop.Sessions[0]; count() != before || s.Suspended == 0 || stop.Machine("ben").Warning != "" {
		a.Fatalf("%d more ticks under the report %+v", count()-before, stop)
	}
	// What is suspended is the command alone.
	for line := range strings.Lines(a.run("ps", "-eo", "stat,args")) {
		if strings.HasPrefix(line, "T") && (strings.Contains(line, mcpArgument) || strings.Contains(line, a.task)) {
			a.Errorf("suspended: %s", line)
		}
	}

	a.ana.Steer("resume", "all")
	a.cluster.Wait("the command goes on", func() bool { return count() > before })
	a.put(gate, "")
	a.await()
	if a.heard("hammer-is-2-done") == 0 {
		a.Errorf("the agent did not get the command's output: %s", a.latest())
	}
	a.wantRuns(a.touch, "afterwards")
	a.wantRuns(a.harness.mcp, "pinged")
}

func TestStopSuspendsARunningCommand(t *testing.T) {
	alwaysInEach(t, harnesses(), func(d *desk) { stopAndResume(d.headless()) })
}

func TestStopSuspendsARunningCommandAsOnMacOS(t *testing.T) {
	inEach(t, having(isLatest), func(d *desk) { stopAndResume(d.headless()) })
}
