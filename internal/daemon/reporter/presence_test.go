package reporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/steer"
)

func TestBusyMachineIsAnnouncedOnceASecondAndItsLastChangeWithinTwo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.drain()
		var want []string
		for i := range 100 {
			pass(70 * time.Millisecond)
			ben.hook("start", fmt.Sprint(i))
			want = append(want, fmt.Sprint(i, " working"))
		}
		pass(2 * time.Second)
		ana.wantSessions(ben, want...)
		_, times := ben.drain()
		if len(times) < 4 {
			t.Errorf("%d snapshots in 7 s of changes", len(times))
		}
		for i := 1; i < len(times); i++ {
			if gap := times[i].Sub(times[i-1]); gap < time.Second {
				t.Errorf("two snapshots %v apart", gap)
			}
		}
	})
}

func TestSignsOfLifeAreSentEveryThreeSecondsAndOnlyWhileThereAreAny(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ben := running(t, "ana", "ben")[1]
		ben.hook("prompt", "s")
		ben.drain()
		for range 60 {
			pass(time.Second / 2)
			ben.hook("post-tool", "s")
		}
		if notes, _ := ben.drain(); len(notes) < 8 || len(notes) > 11 {
			t.Errorf("%d snapshots in 30 s, want about 10", len(notes))
		}
		pass(2 * time.Minute)
		ben.drain()
		pass(time.Hour)
		if notes, _ := ben.drain(); len(notes) != 0 {
			t.Errorf("%d snapshots of a quiet hour", len(notes))
		}
	})
}

func TestPeerThatConnectsDuringABriefChangeIsNotLeftWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben", "cy")
		ben, cy := team[1], team[2]
		ben.hook("start", "s")
		pass(200 * time.Millisecond)
		ben.hook("prompt", "s")
		connect(ben, cy)
		ben.hook("stop", "s")
		pass(2 * time.Second)
		cy.wantSessions(ben, "s idle")
	})
}

func TestSessionThatBecomesPrivateIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.hook("start", "s")
		pause := ana.send(pauseAll(), ben)
		pass(2 * time.Second)
		ana.wantSessions(ben, "s working")
		ben.configure(`private_paths = ["/src"]`)
		pass(2 * time.Second)
		ana.wantSessions(ben)
		ana.wantReceipt(pause, ben, "confirmed")
	})
}

func TestLargestPresenceFitsANote(t *testing.T) {
	for _, char := range []string{"<", `"`} {
		synctest.Test(t, func(t *testing.T) {
			team := running(t, "ana", "ben")
			ana, ben := team[0], team[1]
			long := strings.Repeat(char, 200)
			for i := range status.MaxSessions {
				r := session.Record{
					Session:  steer.Session{ID: fmt.Sprintf("%0128d", i), Lane: long, Ended: int64(i / 450)},
					Progress: session.Progress{Harness: strings.Repeat("h", 128), Cwd: "/" + long, Seen: time.Now().UnixMilli()},
				}
				must(t, r.Save(ben.ledger.Dir()))
			}
			ben.SessionsChanged()
			pass(2 * time.Second)
			if got := len(ana.Peers.All(time.Now(), false)[ben.key].Sessions); got != status.MaxSessions {
				t.Errorf("with names of %s, %d sessions arrived", char, got)
			}
		})
	}
}
