package mesh

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	ma "github.com/multiformats/go-multiaddr"
)

func TestJoinSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	tm, n := running(t, 1)
	joiner := tm.outsider("new")
	err := joiner.join(n[0].ticket("wrong"))
	if !errors.Is(err, errRefused) || !strings.HasSuffix(err.Error(), "no such  invite") {
		t.Errorf("with a wrong secret: %q", err)
	}
	ticket := n[0].ticket(goodSecret)
	ticket.Collective = joiner.key
	if err := joiner.join(ticket); err == nil || errors.Is(err, errRefused) || errors.Is(err, errUnreachable) {
		t.Errorf("with another collective's ticket: %v", err)
	}
	check(t, n[0].Close())
	err = joiner.join(ticket)
	if !errors.Is(err, errUnreachable) || !strings.Contains(err.Error(), path.Base(ticket.Addrs[0])+" (connection refused)\nhint: ") {
		t.Errorf("with the inviter gone: %v", err)
	}
}

func TestMembersJoinAndTalkThroughARelay(t *testing.T) {
	t.Parallel()
	tm, n := newTeam(t, 2)
	admin, relay, newcomer := n[0], n[1], tm.outsider("new")
	relay.cfg.Relay = true
	admin.cfg.Announce, newcomer.cfg.Announce = []string{nowhere}, []string{nowhere}
	admin.knows(relay.start()).start()
	eventually(t, "the admin has a place on the relay", func() bool { return len(admin.Addrs()) > 1 })
	check(t, newcomer.join(admin.ticket(goodSecret)))
	connected(admin, relay, newcomer.start())
	if i := slices.IndexFunc(admin.Peers(), func(p Peer) bool { return p.Relayed }); i < 0 || admin.Peers()[i].Key != newcomer.key {
		t.Errorf("peers = %v, want the newcomer relayed", admin.Peers())
	}
	// This is more than a relay carries by default.
	note := strings.Repeat("x", maxNote)
	sent := 0
	eventually(t, "a note arrives", func() bool {
		// If both dialled, the second connection replaces the first.
		if now := ups(newcomer.story(admin)); now > sent && newcomer.Tell(t.Context(), admin.key, []byte(note)) == nil {
			sent = now
		}
		return slices.Contains(admin.story(newcomer), note)
	})
	admin.say("through")
	newcomer.gets(admin, "through")
}

func TestRelayedMembersPunchThroughToADirectConnection(t *testing.T) {
	t.Parallel()
	_, n := newTeam(t, 3)
	relay, a, b := n[0], n[1], n[2]
	relay.cfg.Relay, relay.cfg.Listen = true, []string{anyQUIC}
	relay.start()
	for _, o := range n[1:] {
		// Only what the relay sees of them says where they are.
		o.cfg.Listen, o.cfg.Announce = []string{anyQUIC}, []string{nowhere}
		o.cfg.outside = func(a ma.Multiaddr) bool { return isQUIC(a) }
		o.knows(relay).start()
	}
	eventually(t, "both go direct", func() bool {
		return a.sees(b) && b.sees(a) && !slices.ContainsFunc(append(a.Peers(), b.Peers()...), func(p Peer) bool { return p.Relayed })
	})
	check(t, relay.Close())
	a.say("direct")
	b.gets(a, "direct")
}
