package mesh

import (
	"slices"
	"testing"

	"meshd/membership"
)

func (n *node) learnsOfRevocation(of *node) {
	n.t.Helper()
	eventually(n.t, n.name+" knows that "+of.name+" is revoked", func() bool { return n.Roster().Revoked(of.key) })
}

func TestRevokedNodeIsToldAndCutOff(t *testing.T) {
	onFakeClock(t, 3, func(t *testing.T, n []*node) {
		startAll(n)
		admin, other, out := n[0], n[1], n[2]
		admin.change(admin.private, out, membership.Revoked, nil)
		other.learnsOfRevocation(out)
		admin.say("after")
		admin.change(admin.private, other, membership.Observe, nil)
		out.say("from outside")
		out.learnsOfRevocation(out)
		eventually(t, "it is disconnected", func() bool { return len(out.Peers()) == 0 && !admin.sees(out) && !other.sees(out) })
		other.gets(admin, "after")
		eventually(t, "the demotion spreads", func() bool {
			e, _ := other.Roster().Member(other.key)
			return e.Role == membership.Observe
		})
		if e, _ := out.Roster().Member(other.key); e.Role != membership.Steer || out.has(admin, "after") {
			t.Error("the revoked node got something newer than its revocation")
		}
		if admin.offers.Load() != 0 {
			t.Error("the revoked node's line was offered")
		}
	})
}

func TestNodeRevokedWhileOfflineGetsOnlyItsProof(t *testing.T) {
	onFakeClock(t, 3, func(t *testing.T, n []*node) {
		admin, other, out := n[0].start(), n[1], n[2]
		admin.change(admin.private, out, membership.Revoked, nil)
		admin.change(admin.private, other, membership.Observe, nil)
		admin.say("after")
		out.knows(admin).start()
		out.learnsOfRevocation(out)
		eventually(t, "it gives up", func() bool { return len(out.host.swarm.Conns()) == 0 })
		if e, _ := out.Roster().Member(other.key); e.Role != membership.Steer || out.count() > 0 || len(out.story(admin)) > 0 {
			t.Error("the revoked node got more than its proof")
		}
	})
}

func TestNewcomerConvincesASleeperAfterTheInviterHasGone(t *testing.T) {
	t.Parallel()
	tm, n := running(t, 2)
	admin, sleeper := n[0], n[1]
	sleeper.cfg.Listen = sleeper.Addrs()
	check(t, sleeper.Close())
	newcomer := tm.outsider("new")
	check(t, newcomer.join(admin.ticket(goodSecret)))
	check(t, admin.Close())
	newcomer.start().say("hello")
	sleeper.start().gets(newcomer, "hello")
}

func TestLineThatOutranItsAuthorsGrantArrives(t *testing.T) {
	t.Parallel()
	tm, n := newTeam(t, 2)
	hub, late := n[0].start(), n[1]
	late.cfg.Announce = []string{nowhere}
	connected(hub, late.knows(hub).start())
	newcomer := tm.outsider("new")
	newcomer.cfg.Announce = []string{nowhere}
	newcomer.write("early")
	check(t, newcomer.join(hub.ticket(goodSecret)))
	hub.store(newcomer.line("early"))
	hub.RosterChanged()
	newcomer.start()
	late.gets(newcomer, "early")
}

func TestRecoverySpreadsAfterAThiefRevokedEveryone(t *testing.T) {
	t.Parallel()
	tm, n := newTeam(t, 4)
	thief, rescuer, rest := n[0], n[1], n[1:]
	n[3].cfg.Announce = []string{nowhere} // must call on the rescuer by itself
	for i, o := range n {
		o.knows(n[:i]...).start()
	}
	connected(n...)
	honest := thief.Roster().Edits()
	for _, o := range rest {
		thief.change(thief.private, o, membership.Revoked, nil)
	}
	for _, o := range rest {
		o.learnsOfRevocation(o)
		check(t, o.AddEdits(t.Context(), thief.Roster().Edits()))
		o.RosterChanged()
	}
	eventually(t, "all are apart", func() bool {
		return !slices.ContainsFunc(n, func(o *node) bool { return len(o.Peers()) > 0 })
	})
	for _, o := range rest {
		_, budget := o.allowance(thief.key)
		budget.SetLimit(0) // as if the thief had used it all up
		budget.SetBurst(1)
		budget.Allow()
	}

	rescuer.change(tm.root, thief, membership.Revoked, func(e membership.Edit) bool {
		return !slices.ContainsFunc(honest, func(h membership.Edit) bool { return h.ID() == e.ID() })
	})
	connected(rescuer, n[2])
	n[3].dialAll(everything, false) // its next try would come within refusedRedial
	connected(rest...)
	for _, o := range rest {
		o.learnsOfRevocation(thief)
	}
}
