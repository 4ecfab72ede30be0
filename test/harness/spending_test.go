package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	known "meshd/internal/harnesses"
	"meshd/test/internal/model"
)

const keepGoing = "KEEP-GOING"

// addKeepGoingHook adds another tool's hook, which continues every turn that ends.
func (d *desk) addKeepGoingHook() {
	d.Helper()
	script := d.path("keep-going")
	d.put(script, `#!/bin/sh
echo '{"decision":"block","reason":"`+keepGoing+`"}'`)
	d.check(os.Chmod(script, 0o755))
	group := fmt.Sprintf(`{"hooks":[{"type":"command","command":%q}]}`, script)
	addTo := func(file, event string) {
		before, after, _ := strings.Cut(d.get(file), `"`+event+`"`)
		d.put(file, before+`"`+event+`"`+strings.Replace(after, "[", "["+group+",", 1))
	}
	switch d.harness.name {
	case "claude", "qwen":
		addTo("."+d.harness.name+"/settings.json", "Stop")
	case "codex":
		addTo(".codex/hooks.json", "Stop")
	case "gemini":
		addTo(".gemini/settings.json", "AfterAgent")
	case "droid":
		addTo(".factory/hooks.json", "Stop")
	case "goose":
		// Goose would not get to meshd's hook after one whose name comes before it.
		d.put(".agents/plugins/zloop/hooks/hooks.json", `{"hooks":{"Stop":[`+group+`]}}`)
	case "copilot":
		d.put(".copilot/hooks/loop.json", fmt.Sprintf(`{"version":1,"hooks":{"agentStop":[{"type":"command","bash":%q}]}}`, script))
	case "opencode1", "kilo":
		d.put(".config/"+d.harness.meshdName+"/plugins/loop.js", `export const Loop = async ({ client }) => ({ async event({ event }) {
			if (event.type === "session.idle") await client.session.promptAsync({ path: { id: event.properties.sessionID }, body: { parts: [{ type: "text", text: "`+keepGoing+`" }] } }) } })`)
	case "opencode2":
		d.put(".config/opencode/plugins/loop.js", `export default { id: "loop", async setup(ctx) {
			await ctx.session.hook("experimental.idle", ({ sessionID }) => ctx.session.synthetic({ sessionID, text: "`+keepGoing+`" })) } }`)
	case "pi":
		d.put(".pi/agent/extensions/zloop.js", `export default (pi) => pi.on("agent_before_settle", ({ entries }) =>
			({ entries: [...entries, { type: "custom_message", customType: "loop", content: "`+keepGoing+`", display: true }], continue: true }))`)
	}
}

func (a *agent) wantNoRequest() {
	a.Helper()
	time.Sleep(2 * time.Second) // That nothing happens cannot be waited for.
	if a.asks() {
		a.Fatalf("the model was asked under a stop: %s", a.latest())
	}
}

func TestAStopEndsOrHoldsALoopThatAPauseLeavesAlone(t *testing.T) {
	inEach(t, having(func(h harness) bool { return known.Named(h.meshdName).EndsTurns || h.name == "goose" }), func(d *desk) {
		d.addKeepGoingHook()
		var a *agent
		if hasTerminal(d.harness) {
			a = d.interactive(d.harness.terminal)
		} else {
			a = d.headless()
		}
		d.ana.Run("stop", "all", "production is down")
		a.request.Answer(model.Call{})
		switch d.harness.name {
		case "claude", "codex", "gemini", "qwen":
			a.screen.waitForWords("has ended this")
		default:
			d.cluster.Wait("the turn is held", func() bool { return d.records()[0].Parked })
		}
		a.wantNoRequest()

		resume := d.ana.Steer("resume", "all")
		switch d.harness.name {
		case "gemini", "qwen":
			if notes := strings.Join(resume.Notes, ""); !strings.Contains(notes, "need a prompt") {
				d.Errorf("the report does not name the session: %s", notes)
			}
			a.prompt()
		default:
			a.await()
		}
		d.ana.Run("pause", "all")
		before := a.heard(keepGoing)
		a.do(model.Call{})
		if d.harness.name == "opencode2" { // It first has the model read that a notice was shown.
			a.do(model.Call{})
		}
		if a.heard(keepGoing) <= before {
			d.Errorf("the loop does not go on: %s", a.latest())
		}
	})
}

func TestAStopHoldsAGoalThatNoAnswerEnds(t *testing.T) {
	inEach(t, []harness{codex(), kimi()}, func(d *desk) {
		a := d.interactive(d.harness.terminal)
		a.endTurn()
		a.screen.typeUntilShown("/goal make-it-work")
		a.screen.answer([]dialog{{"/goal make-it-work", "Enter"}}, a.asks)
		a.wantRuns(d.touch, "step")
		d.ana.Run("stop", "all")
		a.do(model.Call{}) // Only the turn that follows shows that the harness goes on by itself.
		a.request.Answer(model.Call{})
		d.cluster.Wait("the turn is held", func() bool { return d.records()[0].Parked })
		a.wantNoRequest()
		d.ana.Steer("resume", "all")
		a.await()
	})
}

func TestAStopHoldsClaudesPromptsAndLosesNone(t *testing.T) {
	at(t, claude(), func(d *desk) {
		a := d.interactive(d.harness.terminal)
		a.do(model.Call{Tool: "CronCreate", Input: `{"cron":"* * * * *","prompt":"scheduled-job","recurring":false}`})
		d.ana.Run("stop", "all")
		a.request.Answer(model.Call{})
		a.screen.waitForWords("meshd is holding this prompt")
		a.screen.typeUntilShown("typed-meanwhile")
		a.wantNoRequest()
		a.screen.press("Enter")
		a.wantNoRequest()

		d.ana.Steer("resume", "all")
		if a.await(); a.heard("scheduled-job") < 2 {
			d.Errorf("the scheduled prompt is lost: %s", a.latest())
		}
		if a.heard("typed-meanwhile") == 0 {
			a.do(model.Call{})
		}
		a.wantHeardOnce("typed-meanwhile")
	})
}

func TestAPersonCancelsATurnThatAStopHolds(t *testing.T) {
	inEach(t, []harness{claude(), copilot(), opencode1(), opencode2(), pi()}, func(d *desk) {
		a := d.interactive(d.harness.terminal)
		a.endTurn()
		stop := d.ana.Steer("stop", "all")
		a.screen.typeUntilShown("second-thoughts")
		a.screen.answer([]dialog{{"second-thoughts", "Enter"}}, func() bool { return d.records()[0].Parked })
		d.waitReceipt(stop, "blocked")
		keys := d.harness.cancel
		if keys == nil {
			keys = []string{"Escape"}
		}
		for _, key := range keys {
			time.Sleep(500 * time.Millisecond) // Two at once would be read as one sequence.
			a.screen.press(key)
		}
		d.waitHooksRunning(0)
		d.waitReceipt(stop, "idle")
		a.wantLeftAlone("its person cancelled the turn")
		a.prompt()
	})
}

// limited returns a shell call with a time limit.
func (d *desk) limited(command string, limit time.Duration) model.Call {
	call, amount := d.harness.shell(command), limit.Milliseconds()
	if d.harness.name == "pi" {
		amount /= 1000
	}
	call.Input = fmt.Sprintf(`{"timeout":%d,%s`, amount, call.Input[1:])
	return call
}

func TestTimeSuspendedDoesNotCountTowardACommandsLimit(t *testing.T) {
	const limit = 4 * time.Second
	inEach(t, []harness{opencode1(), opencode2(), kilo(), pi()}, func(d *desk) {
		a := d.headless()
		began, gate := d.newFile("began"), d.newFile("gate")
		a.request.Answer(d.limited("touch "+began+"; until [ -e "+gate+" ]; do sleep 0.05; done; echo job-$((1+1))-done", limit))
		d.cluster.Wait("the command runs", func() bool { return exists(began) })
		d.ana.Steer("stop", "all")
		time.Sleep(limit + time.Second)
		d.put(gate, "")
		d.ana.Steer("resume", "all")
		a.await()
		a.wantHeardOnce("job-2-done")

		start := time.Now()
		a.do(d.limited("sleep 300", limit))
		if took := time.Since(start); took < limit || a.heard("timeout 4000 ms")+a.heard("timeout of 4000 ms")+a.heard("timed out after 4 seconds") != 1 {
			d.Errorf("a command that hangs was ended after %v: %s", took, a.latest())
		}
	})
}
