package reporter

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"meshd/steer"
)

func pauseAll() steer.Order { return steer.Order{Kind: steer.Pause} }
func tellAll() steer.Order  { return steer.Order{Kind: steer.Tell, Text: "hello"} }

func TestPauseToAHundredMachinesCostsEachOneReceipt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var names []string
		for i := range 101 {
			names = append(names, fmt.Sprint("m", i))
		}
		team := running(t, names...)
		ana, others := team[0], team[1:]
		connect(others[0], others[1])
		for _, m := range others {
			m.hook("start", "s")
		}
		pause := ana.send(pauseAll(), others...)
		for range 3 {
			pass(5 * time.Second)
			for _, m := range team {
				must(t, m.Round())
			}
		}
		for _, m := range others {
			ana.wantReceipt(pause, m, "confirmed", "s working")
			receipts := 0
			notes, _ := m.drain()
			for _, n := range notes {
				receipts += len(n.Receipts)
			}
			if receipts != 1 || ana.probed(m) != 0 {
				t.Fatalf("%d receipts and %d probes, want 1 and 0", receipts, ana.probed(m))
			}
		}
	})
}

func TestReceiptComesOnlyOnceTheLineIsHeldAndIsKeptCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.hook("prompt", "s")
		pause := ana.send(pauseAll())
		pass(time.Minute)
		ana.wantReceipt(pause, ben, "pending")
		ben.receive(pause)
		ana.wantReceipt(pause, ben, "confirmed", "s working")
		ben.hook("pre-tool", "s")
		pass(settleStep)
		ana.wantReceipt(pause, ben, "confirmed", "s blocked")
		ben.send(steer.Order{Kind: steer.Resume, To: steer.Address{Node: steer.Here}})
		pass(settleStep)
		ana.wantReceipt(pause, ben, "confirmed", "s overridden")
	})
}

func TestReceiptsReachASenderThatWasAway(t *testing.T) {
	for name, away := range map[string]time.Duration{"a moment": time.Second, "until long after the expiry": 5 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				team := running(t, "ana", "ben")
				ana, ben := team[0], team[1]
				ben.hook("start", "s")
				brief := steer.Order{Kind: steer.Tell, Text: "brief", ForMS: time.Minute.Milliseconds()}
				answered := ana.send(brief, ben)
				ana.wantReceipt(answered, ben, "confirmed", "s due")
				disconnect(ana, ben)
				forwarded := ana.send(brief, ben)
				ben.hook("prompt", "s")
				pass(away)
				ana.wantReceipt(forwarded, ben, "pending")
				connect(ana, ben)
				ana.wantReceipt(answered, ben, "confirmed", "s shown")
				ana.wantReceipt(forwarded, ben, "confirmed", "s shown")
			})
		})
	}
}

func TestRefusalThatWasReversedWhileTheSenderWasAwayIsCorrected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.configure(`accept_tells = "none"`)
		tell := ana.send(tellAll(), ben)
		ana.wantReceipt(tell, ben, "refused")
		disconnect(ana, ben)
		ben.configure(`accept_tells = "members"`)
		connect(ana, ben)
		ana.wantReceipt(tell, ben, "confirmed")
	})
}

func TestReceiptHasASessionThatTheWatchHadYetToReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.hookUnwatched("start", "s")
		tell := ana.send(tellAll(), ben)
		ana.wantReceipt(tell, ben, "confirmed", "s due")
	})
}

func TestReceiptFollowsASessionThatIsReopened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.hook("start", "s")
		tell := ana.send(tellAll(), ben)
		pass(time.Second)
		ben.hook("end", "s")
		pass(time.Hour)
		ana.wantReceipt(tell, ben, "confirmed", "s dropped")
		ben.hook("start", "s")
		pass(settleStep)
		ana.wantReceipt(tell, ben, "confirmed", "s shown")
	})
}

func TestReceiptThatWentMissingIsAskedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben", "cy")
		ana, ben := team[0], team[1]
		ben.set(func() { ben.mute = true })
		tell := ana.send(tellAll(), ben) // cy never gets it
		ana.wantReceipt(tell, ben, "pending")
		ben.set(func() { ben.mute = false })
		ana.drain()
		pass(time.Hour)
		ana.wantReceipt(tell, ben, "confirmed")
		if notes, _ := ana.drain(); len(notes) != 2 {
			t.Errorf("%d notes, want one question to each of the two", len(notes))
		}
	})
}

func TestPeerThatIsNotReadingGetsOnlyTheLatestReceipt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben")
		ana, ben := team[0], team[1]
		ben.hook("prompt", "s")
		ben.set(func() { ben.jammed = true })
		ben.drain()
		pause := ana.send(pauseAll(), ben)
		pass(time.Second)
		ben.hook("pre-tool", "s")
		pass(time.Second)
		ben.set(func() { ben.jammed = false })
		pass(retry)
		ana.wantReceipt(pause, ben, "confirmed", "s blocked")
		ana.wantSessions(ben, "s blocked")
		if notes, _ := ben.drain(); len(notes) != 2 {
			t.Errorf("%d notes, want one receipt and one presence", len(notes))
		}
	})
}

func TestUnansweredSteerProbesTheSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "answers", "silent", "away")
		ana, answers, silent, away := team[0], team[1], team[2], team[3]
		disconnect(ana, away)
		want := func(when string, counts [3]int) {
			t.Helper()
			if got := [3]int{ana.probed(answers), ana.probed(silent), ana.probed(away)}; got != counts {
				t.Errorf("%s: probes %v, want %v", when, got, counts)
			}
		}
		ana.send(tellAll())
		ana.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here}})
		pass(time.Second)
		want("after a tell and a pause here", [3]int{})
		ana.send(pauseAll(), answers)
		pass(0)
		want("at once", [3]int{0, 0, 1})
		pass(time.Second)
		want("a second later", [3]int{0, 1, 2})
		pass(40 * time.Minute)
		if got := ana.probed(away); got < 600 {
			t.Errorf("%d probes in 40 minutes for a member that lacks a pause in force", got)
		}
		ana.send(steer.Order{Kind: steer.Resume}, answers, silent)
		pass(3 * time.Minute)
		before := ana.probed(away)
		pass(time.Hour)
		if got := ana.probed(away) - before; got != 0 {
			t.Errorf("%d probes for a member that missed only a pause that is over", got)
		}
	})
}
