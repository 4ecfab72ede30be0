package harness

import (
	"os"
	"strings"
	"testing"

	adapter "meshd/internal/harness"
	known "meshd/internal/harnesses"
)

// recordHook has each input of the hook noted, and returns a function that reads them as the hook does.
func (d *desk) recordHook() func() []adapter.Event {
	log := d.path("hook-inputs")
	d.put(log, "")
	d.check(os.Rename(sealedHook, sealedHook+".real"))
	d.put(sealedHook, `#!/bin/bash
input=$(cat)
echo "$*"$'\t'"${input//$'\n'/}" >>`+log+`
exec `+sealedHook+`.real "$@" <<<"$input"`)
	d.check(os.Chmod(sealedHook, 0o755))
	return func() (events []adapter.Event) {
		for line := range strings.Lines(d.get(log)) {
			args, input, _ := strings.Cut(line, "\t")
			name, event := d.harness.meshdName, args[strings.LastIndex(args, " ")+1:]
			if event == "generic" {
				name = event
			}
			if e, err := known.Parse(name, event, input, func(string) string { return "" }); err == nil {
				events = append(events, e)
			}
		}
		return events
	}
}

func TestACallToAServerIsKnownAsOneAndItsEndIsReported(t *testing.T) {
	inEach(t, harnesses(), func(d *desk) {
		events := d.recordHook()
		a := d.headless()
		a.reachServer()
		a.wantRuns(d.touch, "own")
		before := len(events())
		a.do(d.harness.mcp("/no/such/folder/file"))
		d.cluster.Wait("the hook hears of the end of the call that failed", func() bool {
			open := map[string]bool{}
			for _, e := range events()[before:] {
				if e.Phase == adapter.PreTool && e.Server || e.Phase == adapter.PostTool && open[e.Call] {
					open[e.Call] = e.Phase == adapter.PreTool
				}
			}
			for _, isOpen := range open {
				return !isOpen || d.harness.serverFailsSilently
			}
			return false
		})
		for _, e := range events() {
			if e.Phase == adapter.PreTool && e.Server != strings.HasSuffix(e.Tool, "ping") {
				d.Errorf("%s is taken for a server's tool: %t", e.Tool, e.Server)
			}
		}
	})
}
