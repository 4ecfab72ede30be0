package integration

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func historyOn(n *testbed.Node, event string) []testbed.Happening {
	return slices.DeleteFunc(testbed.JSON[[]testbed.Happening](n, "history"), func(h testbed.Happening) bool { return h.Event != event })
}

func TestTheWholeIncident(t *testing.T) {
	c, ana, ben := pair(t)
	cy := c.Join(ana, "cy", "member")
	c.WaitConnected()
	cy.WriteFile("../notify", "#!/bin/sh\n/bin/cat >>\"$1\"\n")
	if err := os.Chmod(cy.Home+"/notify", 0o700); err != nil {
		t.Fatal(err)
	}
	cy.WriteFile("config.toml", fmt.Sprintf(`notify = ["~/notify", %q]`, cy.Home+"/notices"))
	for _, n := range []*testbed.Node{ben, cy} {
		n.Must("install", "claude")
		n.Status()
	}
	quiet, build := atWork(ben, "quiet")
	culprit := cy.Launch("claude", "shop")
	culprit.Fire("SessionStart", "culprit")
	for range 30 {
		culprit.Fire("PostToolUse", "culprit")
	}
	loop := culprit.Start(commandOf("culprit"), "tail -f /dev/null --pid=$$ secret-argument; true", true)

	// Find it.
	c.Wait("ana sees what the culprit does", func() bool {
		return slices.ContainsFunc(ana.Sessions(), func(s testbed.Session) bool {
			return s.ID == "culprit" && s.Calls == 30 && len(s.Running) == 1 && s.Running[0].Program == "tail"
		}) && len(ana.Sessions()) == 2
	})
	top := ana.Must("top").Stdout
	if strings.Index(top, "culprit") > strings.Index(top, "quiet") || strings.Contains(top+ana.ReadFile("daemon/presence.json"), "secret-argument") {
		t.Errorf("want the culprit first, and no argument:\n%s", top)
	}

	// Stop it.
	pause := ana.Steer("pause", "culprit")
	wantWords(t, "the notes", strings.Join(pause.Notes, "\n"), "meshd stop culprit@cy")
	wantState(t, "running", loop)
	ana.Steer("lift", pause.ID)
	all := ben.Steer("stop", "all", "production is down")
	wantState(t, "suspended", loop, build)
	if all.Session("culprit").Suspended != 2 {
		t.Errorf("got %+v", all)
	}
	fresh := cy.Launch("claude", "shop")
	fresh.Fire("SessionStart", "fresh")
	for range 3 {
		wantWords(t, "the answer", fresh.Fire("PreToolUse", "fresh", `"tool_name":"Bash","tool_input":{"command":"psql secret-dsn"}`), "deny")
	}
	approved := culprit.Start(commandOf("culprit"), hammer, false)
	waitState(t, "suspended", approved)

	// Carry on, but for the culprit.
	ana.Steer("stop", "culprit", "this is the one")
	ana.Steer("lift", all.ID)
	wantState(t, "running", build)
	wantState(t, "suspended", loop, approved)
	if quiet.Refused("quiet") || !culprit.Refused("culprit") {
		t.Error("the lift freed the wrong session")
	}
	cy.Steer("stop", "culprit", "--kill")
	wantState(t, "gone", loop, approved)

	// Review it, after a crash and after its sender has gone.
	c.Wait("cy is told of the stop and its end", func() bool { return strings.Count(cy.ReadFile("../notices"), `"line":"`+all.ID) == 2 })
	cy.Kill()
	cy.Start()
	c.WaitConnected()
	ben.Stop()
	wantWords(t, "the warning", ana.Must("history").Stderr, "lacks the part of ben")
	ana.Must("members", "revoke", "ben")
	for event, want := range map[string]testbed.Happening{
		"sent":      {Machine: "ben", Kind: "stop", Text: "production is down", Line: all.ID},
		"ended":     {Kind: "stop", How: "lifted", By: "ana", Line: all.ID},
		"blocked":   {Machine: "cy", Session: "fresh", Tool: "Bash", Count: 3, Line: all.ID},
		"suspended": {Machine: "cy", Session: "culprit", Line: all.ID},
		"killed":    {Machine: "cy", Session: "culprit"},
		"member":    {To: "ben", Kind: "revoked"},
	} {
		got := slices.DeleteFunc(historyOn(ana, event), func(h testbed.Happening) bool { return !hasAllOf(h, want) })
		if len(got) != 1 || event == "sent" && !strings.Contains(got[0].Signed, `"sig":`) {
			t.Errorf("want one %s event like %+v in %+v", event, want, historyOn(ana, event))
		}
	}
	if there, own := ana.Must("history", "--json").Stdout, cy.Must("history").Stdout; strings.Contains(there, "secret-dsn") || !strings.Contains(own, "secret-dsn") {
		t.Errorf("the blocked command is to be on cy alone:\n%s\n%s", there, own)
	}
}

// hasAllOf reports whether an event has each field that is set in another.
func hasAllOf(got, want testbed.Happening) bool {
	g, w := reflect.ValueOf(got), reflect.ValueOf(want)
	for i := range w.NumField() {
		if !w.Field(i).IsZero() && !w.Field(i).Equal(g.Field(i)) {
			return false
		}
	}
	return true
}

func TestHistoryKeepsWhatIsPrivateAtHome(t *testing.T) {
	_, ana, ben := pair(t)
	ben.WriteFile("config.toml", `private_paths = ["/personal"]`)
	ben.Steer("pause", "here", "my own words", "--also-new")
	ben.Generic(testbed.Event{Event: "pre-tool", Session: "diary", Cwd: "/personal"})
	wantWords(t, "the owner's history", ben.Must("history").Stdout, "my own words", "diary")
	if r := ana.Must("history", "--json"); strings.Contains(r.Stdout, "my own words") || strings.Contains(r.Stdout, "diary") || r.Stderr != "" {
		t.Error(r)
	}
}

func TestHistoryFollowsAndNeedsNoDaemon(t *testing.T) {
	n := alone(t)
	wantResult(t, n.Run("pause", "here", "first", "--for", "1ms"), 1, "expired")
	follow := n.Spawn(testbed.Command{Args: []string{"history", "--follow", "--json"}})
	c := testbed.Local(t, programs)
	c.Wait("the expiry is printed", func() bool { return strings.Contains(follow.Stdout(), `"how":"expired"`) })
	n.Steer("pause", "here", "second")
	n.Steer("resume", "here")
	c.Wait("the resume is printed", func() bool { return strings.Contains(follow.Stdout(), `"how":"resumed"`) })
	if got := follow.Stdout(); strings.Count(got, "\n") != 5 {
		t.Errorf("want three steers and two ends, each once:\n%s", got)
	}
}
