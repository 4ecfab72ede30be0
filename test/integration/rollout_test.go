package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"meshd/test/internal/manual"
	"meshd/test/internal/testbed"
)

// A leaving is what members revoke says.
type leaving struct {
	Name, Role, Was  string
	Tickets, Passes  []string
	Lapsed, Returned []struct{ ID string }
	Relays           bool
}

// waitBroken waits until doctor --team finds just these machines broken, and exits to match.
func waitBroken(c *testbed.Cluster, admin *testbed.Node, want ...string) {
	c.Wait("the broken machines are "+strings.Join(want, ", "), func() bool {
		r := admin.Run("doctor", "--team", "--json")
		machines := testbed.Decode[struct {
			Machines []struct {
				Name, State string
				Health      struct{ Hooks []json.RawMessage }
			}
		}](r).Machines
		var broken []string
		for _, m := range machines {
			if len(m.Health.Hooks) == 0 {
				return false
			}
			if m.State == "broken" {
				broken = append(broken, m.Name)
			}
		}
		return len(machines) > 0 && slices.Equal(broken, want) && r.Code == min(len(want), 1)
	})
}

func TestATeamOfFiveThroughRollOutABadMachineAndALeaver(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	invite := testbed.JSON[struct{ ID, Ticket string }](ana, "invite", "--role", "steer", "--uses", "30", "--expires", "7d")
	team := []*testbed.Node{ana}
	for _, name := range []string{"ben", "cy", "dee", "kim"} {
		n := c.Node(name)
		n.Must("join", invite.Ticket, "--name", name)
		n.Start("--relay=" + strconv.FormatBool(name == "ben"))
		team = append(team, n)
	}
	ben, cy, dee, kim := team[1], team[2], team[3], team[4]
	agents := map[*testbed.Node]*testbed.Agent{}
	for _, n := range team {
		putFile(t, n.Home+"/.claude/settings.json", "{}")
		n.Must("setup")
		agents[n] = n.Claude("on-"+n.Name, "")
	}
	c.WaitConnected()
	putFile(t, ana.Home+"/rules.toml", manual.Read(t, "docs/starter-rules.toml"))
	ana.Steer("rules", "apply", "rules.toml")
	for n, agent := range agents {
		wantWords(t, n.Name+"'s force push", agent.TryShell("git push --force"), "force")
	}
	waitBroken(c, ana)

	// Two machines go bad, and the admin sees it without sending a steer.
	settings := filepath.Join(dee.Home, ".claude", "settings.json")
	good, err := os.ReadFile(settings)
	if err != nil {
		t.Fatal(err)
	}
	cy.Must("uninstall")
	putFile(t, settings, strings.Replace(string(good), "{", `{"disableAllHooks":true,`, 1))
	waitBroken(c, ana, "cy", "dee")
	wantWords(t, "dee's own doctor", dee.Run("doctor").Stdout, "disableAllHooks")
	cy.Must("setup")
	putFile(t, settings, string(good))
	waitBroken(c, ana)

	// Ben has made a pass and a ticket, frozen one thing and ended a pause. He leaves while Ana sleeps.
	ana.Must("members", "set", "kim", "admin")
	ana.Must("members", "set", "ben", "admin")
	waitForRole(c, "ben", "admin", ben)
	passFrom(ben)
	bensTicket := ben.Invite("admin")
	ana.Must("members", "set", "ben", "steer")
	waitForRole(c, "ben", "steer", team...)
	c.Wait("kim knows of the pass", func() bool { return strings.Contains(kim.Must("members").Stdout, "a pass") })
	pause := kim.Steer("pause", "cy", "until kim says")
	ben.Steer("resume", "cy")
	veto := ben.Steer("veto", "all", "ben's freeze", "--command", "make deploy")
	allow := ben.Steer("allow", "dee", "--rule", veto.ID[:8], "--command", "make deploy once")
	c.Wait("kim has ben's allow", func() bool {
		return slices.ContainsFunc(kim.Log(), func(l testbed.Line) bool { return l.ID == allow.ID })
	})
	c.Wait("kim has ben's veto", func() bool { return agents[kim].TryShell("make deploy") != "" })
	ana.Stop()

	roster := kim.ReadFile("edits.jsonl")
	foreseen := testbed.JSON[leaving](kim, "members", "revoke", "ben", "--dry-run")
	want := leaving{"ben", "revoked", "steer", []string{invite.ID}, []string{"ci"}, []struct{ ID string }{{veto.ID}, {allow.ID}}, []struct{ ID string }{{pause.ID}}, true}
	if diff := cmp.Diff(want, foreseen); diff != "" {
		t.Errorf("the dry run: -want +got:\n%s", diff)
	}
	wantWords(t, "the dry run", kim.Must("members", "revoke", "ben", "--dry-run").Stdout, "nothing has changed", invite.ID, "passes that end: ci", "make deploy")
	if kim.ReadFile("edits.jsonl") != roster || agents[kim].TryShell("make deploy") == "" {
		t.Error("the dry run has changed something")
	}
	if diff := cmp.Diff(want, testbed.JSON[leaving](kim, "members", "revoke", "ben")); diff != "" {
		t.Errorf("the revocation: -want +got:\n%s", diff)
	}
	agents[cy].WaitPaused()
	c.Wait("ben's veto lapses", func() bool { return agents[dee].TryShell("make deploy") == "" })

	ana.Start()
	stay := []*testbed.Node{ana, cy, dee, kim}
	waitForRoster(c, "ana:admin cy:steer dee:steer kim:admin", stay...)
	again := c.Node("again")
	wantFailure(t, again.Run("join", invite.Ticket, "--name", "ben"), "was revoked")
	wantFailure(t, again.Run("join", bensTicket, "--name", "ben"), "inviter")
	if r := ana.Run("members", "--json"); strings.Contains(r.Stdout, `"guest"`) {
		t.Errorf("the pass is left: %v", r)
	}
	c.WaitConnected(stay...)
	waitBroken(c, ana)
	if stop := ana.Steer("stop", "all"); len(stop.Machines) != len(stay) {
		t.Errorf("the stop went to %+v", stop.Machines)
	}
}

func TestALeaverWhoReachesTheTicketsMakerFirstIsOutAgain(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, ben := c.Found("ana"), c.Node("ben")
	kim := c.Join(ana, "kim", "admin")
	ticket := ana.Invite("steer", "--uses", "30")
	ben.Must("join", ticket, "--name", "ben")
	waitForRole(c, "ben", "steer", kim)
	ana.Stop()
	kim.Stop()
	kim.Must("members", "revoke", "ben")

	ana.Start()
	back := c.Node("back")
	back.Must("join", ticket, "--name", "back")
	back.Start()
	agent := ana.Claude("on-ana", "")
	back.Send("pause", "all")
	agent.WaitPaused()
	kim.Start()
	waitForRoster(c, "ana:admin kim:admin", ana, kim)
	agent.WaitFree()
	c.Wait("the leaver is told", func() bool { return back.Status().Role == "revoked" })
	wantWords(t, "members", ana.Must("members").Stdout, "back: it is out")
	ana.Must("members", "revoke", "back")
	if out := ana.Run("doctor", "--team").Stdout; strings.Contains(out, "back") {
		t.Errorf("once it is revoked: %s", out)
	}
}

func TestAMemberWhomTheRevokerHadNotHeardOfIsNamedAndCanBeLetIn(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, dee := c.Found("ana"), c.Node("dee")
	kim := c.Join(ana, "kim", "admin")
	ticket := ana.Invite("steer", "--uses", "30")
	c.Node("ben").Must("join", ticket, "--name", "ben")
	waitForRole(c, "ben", "steer", kim)
	kim.Stop()
	dee.Must("join", ticket, "--name", "dee")
	dee.Start()
	agent := dee.Claude("on-dee", "")
	wantWords(t, "the revocation", kim.Must("members", "revoke", "ben").Stdout, "has yet to hear of them")
	kim.Start()
	waitForRoster(c, "ana:admin kim:admin", ana, kim)
	c.Wait("dee is told", func() bool { return dee.Status().Role == "revoked" })

	var mend []string
	for _, admin := range []*testbed.Node{ana, kim} {
		c.Wait(admin.Name+" is told", func() bool {
			r := admin.Run("doctor", "--team")
			mend = regexp.MustCompile(`dee +it is out.*\n.*meshd (members set \w+ steer)`).FindStringSubmatch(r.Stdout)
			return mend != nil && r.Code == 1
		})
	}
	kim.Must(strings.Fields(mend[1])...)
	waitForRoster(c, "ana:admin dee:steer kim:admin", ana, kim, dee)
	ana.Send("pause", "dee")
	agent.WaitPaused()

	dee.Must("leave")
	c.Wait("one who leaves is not left out", func() bool { return strings.Contains(ana.Run("doctor", "--team").Stdout, "has left the team") })
}
