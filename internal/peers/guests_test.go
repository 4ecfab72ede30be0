package peers

import (
	"crypto/ed25519"
	"fmt"
	"testing"
	"time"

	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

// A lobby is a member's table of peers, in a team that has a pass.
type lobby struct {
	*Peers
	roster *membership.Roster
	pass   membership.Pass
	now    time.Time
}

func keyFor(n int) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%032d", n)) }

func newLobby(t testing.TB) *lobby {
	root := keyFor(-1)
	l := &lobby{Peers: OpenPeers(store.Dir(t.TempDir())), roster: membership.NewRoster(membership.KeyOf(root), nil), now: time.Unix(1e9, 0)}
	l.pass = membership.Pass{Collective: l.roster.Collective(), Key: keyFor(-2)}
	edit, err := l.roster.AddPass(root, membership.KeyOf(l.pass.Key), "ci")
	if err != nil {
		t.Fatal(err)
	}
	l.roster = l.roster.With(edit)
	return l
}

// card returns the n'th guest's card, as the signer'th signs it.
func (l *lobby) card(n, signer int, serial int64, gone bool) Vouch {
	guest := membership.KeyOf(keyFor(n))
	text := CardText{Guest: guest, Pass: membership.KeyOf(l.pass.Key), Visa: l.pass.Visa(guest), Gone: gone, Presence: status.Presence{Serial: serial}}
	return Vouch{Guest: guest, Card: text.Sign(keyFor(signer))}
}

func (l *lobby) hear(by membership.Key, v Vouch) { l.Vouched(by, v, l.roster, l.now) }

func (l *lobby) after(d time.Duration) {
	l.now = l.now.Add(d)
	l.ForgetGuests(l.roster, nil, l.now)
}

func (l *lobby) state(v Vouch) string {
	switch p := l.Get(v.Guest); {
	case p.Guest == nil:
		return "unknown"
	case p.Connected:
		return "there"
	}
	return "cut off"
}

func TestAGuestThatSaidGoodbyeKeepsItsNameForAMoment(t *testing.T) {
	l, ana := newLobby(t), membership.Key{1}
	there := l.card(1, 1, 1, false)
	l.hear(ana, there)
	name := l.Get(there.Guest).Guest.Name
	if got := l.Departed(l.now); len(got) != 0 {
		t.Errorf("while it is there: %v", got)
	}
	l.hear(ana, l.card(1, 1, 2, true))
	if got := l.Departed(l.now); got[there.Guest] != name {
		t.Errorf("got %v, want %s", got, name)
	}
	if got := l.Departed(l.now.Add(departedMemory)); len(got) != 0 {
		t.Errorf("later: %v", got)
	}
}

func TestGuestIsWaitedForTwoMinutesUnlessItSaysGoodbye(t *testing.T) {
	l, ana, ben := newLobby(t), membership.Key{1}, membership.Key{2}
	one, two := l.card(1, 1, 1, false), l.card(2, 2, 1, false)
	want := func(when string, v Vouch, state string) {
		t.Helper()
		if got := l.state(v); got != state {
			t.Errorf("%s: %s, want %s", when, got, state)
		}
	}
	l.hear(ana, one)
	l.hear(ben, one)
	l.hear(ana, two)
	l.hear(ana, l.card(1, 2, 9, true))
	want("after another guest's goodbye in its name", one, "there")
	l.hear(ana, Vouch{Guest: one.Guest})
	want("with one host left", one, "there")
	l.Unvouched(ben, l.now)
	l.after(GuestMemory - time.Second)
	want("just short of two minutes", one, "cut off")
	l.ForgetGuests(l.roster, []*line.Held{{}}, l.now.Add(time.Hour))
	want("under a pause of all", one, "cut off")
	l.after(time.Second)
	want("after two minutes", one, "unknown")

	l.hear(ana, l.card(2, 2, 2, true))
	want("after its goodbye", two, "unknown")
	l.hear(ben, two)
	want("after an older card", two, "unknown")
}

func TestFarMemberHearsOfAGuestOnlyThroughAnother(t *testing.T) {
	l, host, near, far := newLobby(t), membership.Key{1}, membership.Key{2}, membership.Key{3}
	l.Post(host, status.Presence{Links: near[:2]}, l.now)
	l.hear(host, l.card(1, 1, 1, false))
	told := map[membership.Key]Vouch{}
	if got := l.Vouches(near, map[membership.Key]Vouch{}); len(got) != 0 {
		t.Errorf("a member that the host reaches is told %v", got)
	}
	if got := l.Vouches(far, told); len(got) != 1 || !got[0].Far || len(l.Vouches(far, told)) != 0 {
		t.Errorf("the far member is told %v, or told again", got)
	}
	l.Unvouched(host, l.now)
	if got := l.Vouches(far, told); len(got) != 1 || got[0].Card != nil {
		t.Errorf("after the loss it is told %v", got)
	}
}

func TestGuestsThatNeverSayGoodbyeStayBounded(t *testing.T) {
	l := newLobby(t)
	for n := range maxGuests + 50 {
		v := l.card(n, n, 1, false)
		l.hear(v.Guest, v)
		l.Unvouched(v.Guest, l.now)
	}
	crowd := len(l.All(l.now, true))
	if l.after(GuestMemory); crowd != maxGuests || len(l.peers)+len(l.guests) != 0 {
		t.Errorf("%d at most, and then %d and %d", crowd, len(l.peers), len(l.guests))
	}
}

func FuzzCard(f *testing.F) {
	l := newLobby(f)
	f.Add(l.card(1, 1, 1, false).Card.Body)
	f.Fuzz(func(t *testing.T, body []byte) {
		card := Card{body, ed25519.Sign(keyFor(1), append([]byte(cardDomain), body...))}
		if text, ok := card.Read(l.roster); ok && (text.Guest != membership.KeyOf(keyFor(1)) || len(text.Presence.Sessions) > GuestSessions) {
			t.Errorf("read %+v", text)
		}
	})
}
