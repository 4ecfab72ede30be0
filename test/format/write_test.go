package format

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

var write = flag.String("write", "", "a new `folder` to write today's format to")

func TestWriteFixture(t *testing.T) {
	if *write == "" {
		t.Skip("needs -write")
	}
	must(t, os.Mkdir(*write, 0o755))
	now := noon()
	ana, ben, cy := newTeam(t, &now)
	send := func(from *fixture.Machine, o steer.Order) *line.Held {
		now = now.Add(time.Second)
		sent, err := from.Send(t.Context(), o)
		if must(t, err); from != ana {
			hear(ana, sent[0].Raw)
		}
		return sent[0]
	}
	for _, e := range []event{{Session: "free", Cwd: "/src/shop"}, {Session: "held", Lane: "OPS-152/build", Cwd: "/src/shop"}, {Session: "private", Cwd: "/home/ana/personal"}} {
		e.Event = "start"
		fire(ana, e)
	}
	send(ben, steer.Order{Kind: steer.Pause, Text: "deploying"})
	send(ben, steer.Order{Kind: steer.Resume, Text: "deployed"})
	send(ben, steer.Order{Kind: steer.Pause, To: steer.Address{Lane: "OPS-152/build"}, Text: "the build is broken", Park: true, ForMS: (2 * time.Hour).Milliseconds()})
	freeze := send(ana, steer.Order{Kind: steer.Veto, Text: "release freeze", Commands: []string{"git push*"}, Paths: []string{"migrations/**"}})
	lifted := send(ben, steer.Order{Kind: steer.Veto, Text: "no shell", Tools: []string{"Bash"}})
	send(ben, steer.Order{Kind: steer.Lift, Lifts: lifted.ID})
	send(cy, steer.Order{Kind: steer.Pause, Text: "a member's", AlsoNew: true})
	send(cy, steer.Order{Kind: steer.Tell, To: steer.Address{Lane: "OPS-152/review"}, Text: "check the retry logic"})
	send(cy, steer.Order{Kind: steer.Tell, Text: "lunch at one: café"})
	fire(ana, event{Event: "prompt", Session: "free"})
	fire(ana, event{Event: "pre-tool", Session: "held", Tool: "Read"})
	send(ana, steer.Order{Kind: steer.Tell, To: steer.Address{Node: steer.Here, Session: "free"}, Text: "not shown yet"})

	must(t, peers.OpenReceipts(ana.Store).Put(peers.Signed{Node: ben.Team().Key(), Receipt: status.Receipt{
		ID: freeze.ID, State: admission.Confirmed, Reached: true, Sessions: []status.SessionState{{ID: "bens", State: status.Shown}},
	}}))
	peers := peers.OpenPeers(ana.Store)
	peers.Post(ben.Team().Key(), status.Presence{Version: "0.1.0", Clock: now.UnixMilli(), Sessions: []status.Announced{{ID: "bens"}}}, now)
	must(t, peers.Save(ana.Store, status.Network{Peers: peers.All(now, false)}, now))
	must(t, os.CopyFS(*write+"/store", os.DirFS(string(ana.Store))))

	// Lines as a later version might write them.
	self, _ := ana.Shared().Member(ben.Team().Key())
	var later []byte
	for _, fields := range []string{
		`"v":1,"class":"steer","kind":"pause","to":"all","text":"from the future","also_new":true, "urgency": {"Level":1.50,"by":["\u0061"]}`,
		`"v":1,"class":"steer","kind":"throttle","to":{"gpu":true},"text":[]`,
		`"v":1,"class":"bulk","kind":"attachment"`,
		`"v":2,"class":"steer","kind":"resume","to":"all"`,
	} {
		now = now.Add(time.Second)
		object := fmt.Appendf(nil, `{%s,"node":"%s","grant":"%s","ms":%d}`, fields, self.Key, self.Grant, now.UnixMilli())
		later = append(append(later, line.Seal(ben.Team().Private(), ana.Shared().Collective(), object)...), '\n')
	}
	must(t, os.WriteFile(*write+"/later.jsonl", later, 0o644))
}

// newTeam returns an admin with an open invite, a steerer and a member. An observer has joined too.
func newTeam(t *testing.T, now *time.Time) (ana, ben, cy *fixture.Machine) {
	start := func(name string) *fixture.Machine {
		m := fixture.New(t, name, func() time.Time { return *now })
		m.WriteFile(store.Config, "share = \"team\"\nprivate_paths = [\"~/personal\"]\naccept_tells = \"members\"\n")
		m.Options.Home = "/home/ana"
		m.Restart()
		return m
	}
	ana, ben, cy = start("ana"), start("ben"), start("cy")
	ana.Found()
	ana.Admit(ben, membership.Steer, 1)
	ana.Admit(cy, membership.Member, 1)
	ana.Admit(start("oz"), membership.Observe, 3)
	return ana, ben, cy
}
