package format

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/presence"
	"meshd/internal/receipt"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

var write = flag.String("write", "", "a new `folder` to write today's format to")

func TestWriteFixture(t *testing.T) {
	if *write == "" {
		t.Skip("needs -write")
	}
	must(t, os.Mkdir(*write, 0o755))
	ana, ben, cy := newTeam(t)
	send := func(from *machine, o steer.Order) *ledger.Held {
		*ana.now = ana.now.Add(time.Second)
		sent, err := from.Send(t.Context(), o)
		if must(t, err); from != ana {
			ana.hear(sent[0].Raw)
		}
		return sent[0]
	}
	for _, e := range []event{{Session: "free", Cwd: "/src/shop"}, {Session: "held", Lane: "OPS-152/build", Cwd: "/src/shop"}, {Session: "private", Cwd: "/home/ana/personal"}} {
		e.Event = "start"
		ana.hook(e)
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
	ana.hook(event{Event: "prompt", Session: "free"})
	ana.hook(event{Event: "pre-tool", Session: "held", Tool: "Read"})
	send(ana, steer.Order{Kind: steer.Tell, To: steer.Address{Node: steer.Here, Session: "free"}, Text: "not shown yet"})

	must(t, receipt.OpenBox(ana.dir).Put(ben.Team().Key(), []receipt.Receipt{
		{ID: freeze.ID, State: admission.Confirmed, Reached: true, Sessions: []receipt.Session{{ID: "bens", State: receipt.Shown}}},
	}))
	board := presence.NewBoard(ana.dir)
	board.Post(ben.Team().Key(), presence.Snapshot{Version: "0.1.0", Clock: ana.now.UnixMilli(), Sessions: []presence.Session{{ID: "bens"}}}, *ana.now)
	must(t, board.Save(ana.dir, presence.View{Peers: board.Peers(*ana.now, false)}, *ana.now))
	must(t, os.CopyFS(*write+"/store", os.DirFS(string(ana.dir))))

	// Lines as a later version might write them.
	self, _ := ana.Shared().Member(ben.Team().Key())
	var later []byte
	for _, fields := range []string{
		`"v":1,"class":"steer","kind":"pause","to":"all","text":"from the future","also_new":true, "urgency": {"Level":1.50,"by":["\u0061"]}`,
		`"v":1,"class":"steer","kind":"throttle","to":{"gpu":true},"text":[]`,
		`"v":1,"class":"bulk","kind":"attachment"`,
		`"v":2,"class":"steer","kind":"resume","to":"all"`,
	} {
		*ana.now = ana.now.Add(time.Second)
		object := fmt.Appendf(nil, `{%s,"node":"%s","grant":"%s","ms":%d}`, fields, self.Key, self.Grant, ana.now.UnixMilli())
		later = append(append(later, line.Seal(ben.Team().Private(), ana.Shared().Collective(), object)...), '\n')
	}
	must(t, os.WriteFile(*write+"/later.jsonl", later, 0o644))
}

// newTeam returns an admin with an open invite, a steerer and a member. An observer has joined too.
func newTeam(t *testing.T) (ana, ben, cy *machine) {
	now := noon()
	start := func(name string, enter func(*team.Team) error) *machine {
		m := &machine{t: t, dir: store.Dir(t.TempDir()), now: &now}
		_, err := ledger.Create(t.Context(), m.dir, name)
		must(t, err)
		must(t, store.Replace(m.dir.Path(store.Config), []byte("share = \"team\"\nprivate_paths = [\"~/personal\"]\naccept_tells = \"members\"\n")))
		must(t, m.open())
		must(t, m.Edit(t.Context(), enter))
		return m
	}
	ana = start("ana", func(t *team.Team) error {
		_, err := t.Found("acme", "ana", now)
		return err
	})
	join := func(name string, role membership.Role, uses int) *machine {
		return start(name, func(joiner *team.Team) error {
			_, ticket, err := ana.Team().Invite(role, 24*time.Hour, uses, nil, now)
			must(t, err)
			edits, err := ana.Team().Redeem(joiner.Key(), ticket.Secret, name, now)
			must(t, err)
			return joiner.Enter(ticket, edits, now)
		})
	}
	ben, cy = join("ben", membership.Steer, 1), join("cy", membership.Member, 1)
	join("oz", membership.Observe, 3)
	must(t, ana.Sync(t.Context()))
	return ana, ben, cy
}
