package simulation

import (
	"maps"
	"time"

	"meshd/internal/config"
	"meshd/internal/index"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// A guest obeys by a pass. Any member may be its host, and sends it all that it holds.
type guest struct {
	*fixture.Machine
	pass    membership.Pass
	revoked bool
}

func (w *world) addGuest() {
	founder := w.machines[0]
	w.guest = &guest{Machine: fixture.New(w.t, "guest", func() time.Time { return w.now })}
	founder.Change(func(t *team.Team) (err error) {
		w.guest.pass, err = t.AddPass("ci", nil, w.now)
		return err
	})
	w.guest.Change(func(t *team.Team) error { return t.Visit(w.guest.pass) })
	w.guest.Share(config.Team)
}

func (g *guest) passKey() membership.Key { return membership.KeyOf(g.pass.Key) }

func (w *world) guestActs(host *member) {
	g, founder := w.guest, w.machines[0]
	switch n := w.rand.IntN(20); {
	case n == 0 && !g.revoked:
		w.note("the pass is revoked")
		g.revoked = true
		founder.Change(func(t *team.Team) error {
			_, err := t.Change(team.Change{Member: "ci", Role: membership.Revoked}, w.now)
			return err
		})
	case n < 5:
		// No member may store this, which check would see.
		pause := steer.Message{Order: steer.Order{Kind: steer.Pause}, Grant: pick(w, w.edits...).id.String(), MS: w.now.UnixMilli()}
		l, err := line.Sign(pick(w, g.pass.Key, g.Team().Private()), g.pass.Collective, pause, false)
		w.must(err)
		w.note("the guest tries to steer")
		w.gossip(packet{from: host, lines: [][]byte{l.Raw}})
	default:
		w.visit(host)
	}
}

// visit has a host brief the guest, and returns the pauses and vetoes that are then in force there.
func (w *world) visit(host *member) map[string]bool {
	g, key := w.guest, w.guest.Team().Key()
	w.note("the guest visits " + host.name)
	if g.Team().Roster().Name(g.passKey()) != "" || host.roster().Hosts(key, g.passKey(), g.pass.Visa(key)) {
		g.Learn(host.roster().Edits()...)
	}
	var raws [][]byte
	for _, h := range host.Lines() {
		if !h.LocalOnly && (status.Peer{Guest: &status.Visit{Pass: g.passKey()}}).Addressed(h, key) {
			raws = append(raws, h.Raw)
		}
	}
	g.Offer(raws...)
	g.Must(g.Round(w.t.Context()))
	steers, err := index.OpenSteers(g.Store, w.now)
	w.must(err)
	defer steers.Close()
	j, counting := w.judgeOf(key, g.Team().Roster(), w.now), map[string]bool{}
	for _, l := range steers.All() {
		w.checkRole("the guest", j, l)
		counting[l.ID] = true
		w.saw(sawGuestHold, w.sent[l.ID].To.Node == g.passKey().String())
	}
	return counting
}

// checkGuest holds once all agree: every live pause that is addressed to the guest counts there, or none if its pass has ended.
func (w *world) checkGuest() {
	founder := w.machines[0]
	counting, j := w.visit(founder), w.judgeOf(w.guest.Team().Key(), founder.roster(), w.now)
	if w.guest.revoked {
		maps.DeleteFunc(counting, func(id string, _ bool) bool { return w.sent[id].Kind.Traits().Ends })
		if len(counting) > 0 {
			w.t.Fatalf("%d steers count on a guest whose pass was revoked", len(counting))
		}
		return
	}
	for _, h := range founder.Lines() {
		_, sure := j.role(&h.Message)
		addressed := !h.LocalOnly && (h.To.Node == "" || h.To.Node == w.guest.passKey().String())
		there := w.guest.Line(h.Hash)
		if sure && addressed && h.Kind == steer.Pause && w.now.UnixMilli() < h.Expires() && !counting[h.ID] && (there == nil || !there.Lifted) {
			w.t.Fatalf("the %s does not count on the guest", describe(&h.Message))
		}
	}
}
