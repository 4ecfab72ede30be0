package web

import (
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestWhatNeedsAPersonComesFirstOnAPhone(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	tm.ana.WriteFile("../rules.toml", `rule = [{name = "runaway", repeats = 4, reason = "it is going in circles"}, {name = "deploy", commands = ["helm upgrade"], action = "ask"}]`)
	tm.ana.Steer("rules", "apply", tm.ana.Home+"/rules.toml")
	b := open(t, tm.serveByDaemon(t))
	fail := func(times int) {
		for range times {
			tm.ben.Hook(`{"event":"post-tool","session":"82671e3d","cwd":"/work/billing","tool":"shell","command":"make","failed":true,"result":"no"}`, "generic")
		}
	}
	tm.ana.Generic(testbed.Event{Event: "start", Session: "4f1c9a07", Cwd: "/work/shop"})
	tm.ana.Hook(`{"event":"start","session":"5e884898","cwd":"/work/shop","tokens":48000}`, "generic")
	fail(3)
	b.waitText("#attention", "82671e3d@ben", "has repeated itself 3 times")
	fail(1)
	tm.cy.Hook(`{"event":"dialog","session":"c05b7e64","cwd":"/work/website","needs":"question","tokens":1250000}`, "generic")
	tm.cy.Spawn(testbed.Command{Program: testbed.MeshdHook, Args: []string{"generic", "--timeout", "10m"}, Stdin: `{"event":"pre-tool","session":"d3b07384","command":"helm upgrade shop"}`})
	b.waitText("#attention li:first-child", "c05b7e64@cy", "needs a person: question", "tokens 1.25M")
	b.waitText("#attention li:last-child", "82671e3d@ben", "reached the limit runaway", "ago", "it is going in circles")
	b.waitText("#requests", "helm upgrade shop")
	b.waitText("#sessions", "4f1c9a07@ana", "tokens unknown", "tokens 48k")
	b.waitText("h1", "Not everything is stopped")
	order := eval[string](b, `[...document.querySelectorAll('.list')].sort((a, b) => a.offsetTop - b.offsetTop).map((e) => e.querySelector('ul').id).join(' ')`)
	if !strings.HasPrefix(order, "requests attention ") || !eval[bool](b, `document.querySelector('#requests li').getBoundingClientRect().bottom < innerHeight`) {
		t.Errorf("the lists come as %q, or the request is not on the first screen", order)
	}
	b.look("attention")

	t.Log("a session is resumed from its limit, but not from a stop that came meanwhile")
	const resume = `[aria-label="Let the session 82671e3d@ben go on"]`
	b.click(resume)
	stop := tm.ana.Steer("stop", "ben")
	b.click("#go")
	b.waitText("#error", "nothing was sent")
	b.click("#cancel")
	tm.ana.Steer("lift", stop.ID)
	b.waitText("#outcome", "confirmed the lift")
	b.confirm(resume)
	b.waitText("h1", free)
	if refusal := tm.ben.Generic(testbed.Event{Event: "pre-tool", Session: "82671e3d"}).Deny; refusal != "" {
		t.Error(refusal)
	}

	t.Log("a machine's card says that its hook is off")
	tm.ben.Must("install", "claude")
	tm.ben.WriteFile("../.claude/settings.json", "{}")
	b.waitText("#machines .alert", "the hook for claude is not installed")
}
