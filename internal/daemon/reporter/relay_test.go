package reporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/admission"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
)

// In these, the first member is connected to the others, and they not to each other.

func TestAReceiptTravelsThroughAnotherMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "hub", "ana", "ben")
		hub, ana, ben := team[0], team[1], team[2]
		ben.hook("prompt", "s")
		pause := ana.send(pauseAll(), hub, ben)
		ana.wantReceipt(pause, ben, "confirmed", "s working")
		ben.hook("pre-tool", "s")
		pass(time.Second)
		ana.wantReceipt(pause, ben, "confirmed", "s blocked")
		if !ana.Peers.All(time.Now(), true, ana.ledger.Membership().Peers()...)[ben.key].Indirect {
			t.Error("ana does not know that ben is within reach")
		}
	})
}

func TestAReceiptWaitsWithAnotherMemberForASenderThatIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "hub", "ana", "ben")
		hub, ana, ben := team[0], team[1], team[2]
		disconnect(hub, ana)
		pause := ana.send(pauseAll(), hub, ben)
		pass(time.Minute)
		disconnect(hub, ben)
		connect(hub, ana)
		ana.wantReceipt(pause, ben, "confirmed")
	})
}

func TestAnyMemberGetsTheWholeReportButNothingPrivate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben", "cy")
		ana, ben, cy := team[0], team[1], team[2]
		ana.configure(`private_paths = ["/src"]`)
		ana.hook("start", "private")
		cy.hook("start", "s")
		pause := ana.send(pauseAll(), ben, cy)
		pass(time.Second)
		disconnect(ana, cy)
		ben.Follow(pause.ID, false)
		ben.wantReceipt(pause, ana, "confirmed")
		ben.wantReceipt(pause, cy, "confirmed", "s working")
	})
}

func TestARelayedReceiptNeedsItsMachinesSignatureAndALaterDate(t *testing.T) {
	team := newTeam(t, "ana", "ben", "cy")
	ana, ben, cy := team[0], team[1], team[2]
	pause, collective := ana.send(pauseAll()), ana.ledger.Shared().Collective()
	signed := func(by *member, collective membership.Key, state admission.State, clock int64) string {
		return string(note{Relayed: []peers.Signed{peers.Sign(by.ledger.Team().Private(), collective, status.Receipt{ID: pause.ID, State: state, Clock: clock})}}.encode())
	}
	ana.Note(cy.key, []byte(signed(ben, collective, admission.Refused, 2)))
	for name, body := range map[string]string{
		"an older one":    signed(ben, collective, admission.Confirmed, 1),
		"another's":       strings.Replace(signed(cy, collective, admission.Confirmed, 3), cy.key.String(), ben.key.String(), 1),
		"an altered one":  strings.Replace(signed(ben, collective, admission.Deferred, 3), "deferred", "confirmed", 1),
		"another team's":  signed(ben, membership.Key{1}, admission.Confirmed, 3),
		"an unsigned one": fmt.Sprintf(`{"relayed":[{"node":"%s","id":%q,"state":"confirmed","clock":3}]}`, ben.key, pause.ID),
	} {
		ana.Note(cy.key, []byte(body))
		if r, _ := ana.Receipts.Get(pause.ID, ben.key); r.State != admission.Refused {
			t.Fatalf("after %s, ben's receipt is %q", name, r.State)
		}
	}
}

func TestAClockThatTurnsSlowIsMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.hook("start", "s")
		ana.slow.Store(int64(10 * time.Minute))
		pause := ana.send(steer.Order{Kind: steer.Pause, ForMS: (5 * time.Minute).Milliseconds()}, ben)
		pass(time.Second)
		ana.wantReceipt(pause, ben, "confirmed", "s working")
		ben.host.Restart()
		for _, want := range []bool{true, false} {
			pass(4 * time.Minute)
			if refusal, _ := ben.host.Hook(`{"event":"pre-tool","session":"s"}`, "generic"); (refusal != "") != want {
				t.Errorf("the hook says %q", refusal)
			}
		}
	})
}

func TestLostReceiptForAPauseArrivesThroughAnotherMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben", "cy")
		ana, ben, cy := team[0], team[1], team[2]
		connect(ben, cy)
		pass(time.Minute)
		ben.set(func() { ben.lossy = ana })
		pause := ana.send(pauseAll(), ben, cy)
		ana.wantReceipt(pause, ben, "pending")
		pass(spareWait)
		ana.wantReceipt(pause, ben, "confirmed")
	})
}
