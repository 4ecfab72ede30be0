package ledger_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/steer"
)

// busy returns a machine with a pause, a standing veto and a tell in force.
func busy(t testing.TB) (*member, []*line.Held) {
	ana, ben, _ := acme(t)
	lines := []*line.Held{ben.send(pause()), ana.send(veto()), ben.send(tell())}
	ana.hear(lines...)
	return ana, lines
}

func TestALineAddedByHandDoesNothingUntilItPassesTheChecks(t *testing.T) {
	ana, ben, cy := acme(t)
	forged := strings.Replace(string(ben.send(resume()).Raw), "resume", "pause", 1)
	p := ben.send(pause())
	ana.WriteFile(store.Log, fmt.Sprintf("%s\n%s\n%s\n", forged, cy.send(veto()).Raw, p.Raw))
	ana.wantInForce()
	ana.wait(0)
	ana.wantInForce(p)
	ana.wantLogged(2)
	ana.wantRefusals("bad signature", "role was member")
}

func TestALineAlteredOnDiskIsNotTrustedForItsArrival(t *testing.T) {
	ana, lines := busy(t)
	ana.WriteFile(store.Log, strings.Replace(ana.ReadFile(store.Log), "Bash", "Edit", 1))
	ana.Restart()
	ana.wantInForce(lines[0], lines[2])
	ana.wantRefusals("bad signature")
}

func TestAnAdmissionAddedByHandGoesAtTheNextTransaction(t *testing.T) {
	ana := alone(t, "ana")
	ana.WriteFile(store.Admitted, fmt.Sprintf(`{"id":"x","kind":"pause","role":"admin","also_new":true,"ms":%d}`, ana.now.UnixMilli()))
	if len(ana.inForce()) != 1 {
		t.Fatal("the hook does not read the admission")
	}
	must(t, ana.Sync(t.Context()))
	ana.wantInForce()
}

func TestACommitInterruptedAfterEachStepIsFinishedByTheNextWriter(t *testing.T) {
	steps := []string{store.Log, store.Arrivals, store.Admitted, store.SteerIndex, store.TellIndex}
	for done := 1; done < len(steps); done++ {
		ana, lines := busy(t)
		daemon := ana.Ledger
		before := map[string]string{}
		for _, file := range steps[done:] {
			before[file] = ana.ReadFile(file)
		}
		ana.Restart()
		sent, err := ana.Send(t.Context(), resume(), tell())
		must(t, err)
		for file, content := range before {
			ana.WriteFile(file, content)
		}
		must(t, daemon.Sync(t.Context()))
		ana.wantInForce(lines[1], lines[2], sent[1])
	}
}

func TestEachDerivedFileCutAtEveryByteIsMadeAgain(t *testing.T) {
	for _, file := range []string{store.Arrivals, store.Admitted, store.SteerIndex, store.TellIndex} {
		ana, lines := busy(t)
		whole := ana.ReadFile(file)
		for i := range len(whole) {
			ana.WriteFile(file, whole[:i])
			if i%2 == 0 {
				ana.Restart()
			} else {
				must(t, ana.Sync(t.Context()))
			}
			ana.wantInForce(lines...)
		}
		ana.wantLogged(3)
		ana.wantRefusals()
	}
}

func TestALogCutAtEveryByteKeepsItsWholeLinesAndTakesMore(t *testing.T) {
	ana, _ := busy(t)
	whole, held := ana.ReadFile(store.Log), ana.Lines()
	for i := range len(whole) {
		ana.WriteFile(store.Log, whole[:i])
		kept := held[:strings.Count(whole[:i+1], "\n")]
		if i%2 == 0 {
			ana.Restart()
		}
		next := ana.send(tell())
		ana.Restart()
		ana.wantLogged(len(kept) + 1)
		for _, h := range append([]*line.Held{next}, kept...) {
			if got := ana.Line(h.Hash); got == nil || !got.Counts() {
				t.Fatalf("cut at byte %d, the %s is lost", i, h.Kind)
			}
		}
	}
}

func TestAnArrivalKeepsItsTimeThroughCompactionAndRestart(t *testing.T) {
	ana, lines := busy(t)
	came := ana.now.UnixMilli()
	must(t, store.Append(ana.Store.Path(store.Log), []byte("torn")))
	ana.wait(time.Hour)
	if ana.Restart(); ana.Line(lines[0].Hash).Arrived != came {
		t.Errorf("it arrived at %d, and now at %d", came, ana.Line(lines[0].Hash).Arrived)
	}
}

func TestACompactionRemovesWhatAKilledOneLeft(t *testing.T) {
	ana, _ := busy(t)
	ana.WriteFile("."+store.Log+"5577006791947779410", "half")
	if ana.wait(26 * time.Hour); ana.ReadFile("."+store.Log+"5577006791947779410") != "" {
		t.Error("the temporary file is still there")
	}
}

func TestAFailedWriteOfTheAdmissionsIsReportedAndTriedAgain(t *testing.T) {
	ana := alone(t, "ana")
	var reported []*line.Held
	ana.Options.Changed = func(lines []*line.Held) { reported = append(reported, lines...) }
	ana.Restart()
	must(t, os.MkdirAll(ana.Store.Path(store.Admitted, "x"), 0o700))
	if _, err := ana.Send(t.Context(), pause()); err == nil || !strings.Contains(err.Error(), "may not be in force") || len(reported) > 0 {
		t.Fatalf("got %v, and %d lines were reported", err, len(reported))
	}
	must(t, errors.Join(os.RemoveAll(ana.Store.Path(store.Admitted)), ana.Sync(t.Context())))
	if ana.wantInForce(reported...); len(reported) != 1 {
		t.Errorf("%d lines were reported", len(reported))
	}
}

func TestARefusalLogThatCannotBeWrittenHoldsUpNothing(t *testing.T) {
	ana, ben, cy := acme(t)
	must(t, os.MkdirAll(ana.Store.Path(store.Dropped), 0o700))
	p := ben.send(pause())
	ana.Offer([]byte("junk"), cy.send(resume()).Raw, p.Raw)
	ana.wantInForce(p)
}

func TestARemovedStoreIsNotMadeAgainByItsDaemon(t *testing.T) {
	ana := alone(t, "ana")
	must(t, os.RemoveAll(string(ana.Store)))
	if err := ana.Round(t.Context()); err == nil || store.StampOf(string(ana.Store)) != (store.Stamp{}) {
		t.Errorf("the round gave %v, or the folder is back", err)
	}
}

func TestTwoLedgersOnOneStoreLoseNothing(t *testing.T) {
	const each = 40
	ana := alone(t, "ana")
	first := ana.Ledger
	ana.Restart()
	var writers sync.WaitGroup
	for _, l := range []*ledger.Ledger{first, ana.Ledger} {
		writers.Go(func() {
			for range each {
				_, err := l.Send(t.Context(), veto(), tell())
				unlock, lockErr := l.Dir().Lock(t.Context())
				if lockErr == nil {
					// Waste makes the round rewrite the log under the other ledger.
					lockErr = store.Append(l.Dir().Path(store.Log), []byte("\n"))
					unlock()
				}
				if err := errors.Join(err, lockErr, l.Round(t.Context())); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	ana.wait(0)
	if ana.wantLogged(4 * each); len(ana.inForce()) != 4*each {
		t.Errorf("%d lines are in force", len(ana.inForce()))
	}
}

// FuzzArrivals also puts its input in place of the tombstones, which is the other file that Open parses.
func FuzzArrivals(f *testing.F) {
	ana := alone(f, "ana")
	sent, err := ana.Send(f.Context(), steer.Order{Kind: steer.Pause}, tell())
	must(f, err)
	f.Add(ana.ReadFile(store.Arrivals))
	f.Add(fmt.Sprintf("%s -5 %s\n%s x %s", sent[0].ID, ledger.Checksum(sent[0].Raw), sent[1].ID, ledger.Checksum(sent[1].Raw)))
	f.Add(`[null,{"kind":"resume","node":"x","ms":1,"ends":["y"]}]`)
	f.Fuzz(func(t *testing.T, data string) {
		ana.T = t
		ana.WriteFile(store.Arrivals, data)
		ana.WriteFile(store.Tombstones, data)
		ana.Restart()
		ana.wantInForce(sent...)
	})
}
