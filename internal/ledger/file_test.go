package ledger_test

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"meshd/admission"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/steer"
)

// listening returns a machine, a teammate, and the ids of the lines that the machine has given its reporter.
func listening(t *testing.T) (ana, ben *member, reported *[]string) {
	ana, ben, _ = acme(t)
	reported = new([]string)
	ana.Options.Changed = func(lines []*line.Held) {
		for _, h := range lines {
			*reported = append(*reported, h.ID)
		}
	}
	ana.Restart()
	return ana, ben, reported
}

func TestAPauseIsInForceWhileTheDiskWorksAndReportedOnlyAfter(t *testing.T) {
	ana, ben, reported := listening(t)
	p, waits := ben.send(pause()), 0
	ana.SetWait(func(string) error {
		if ana.wantInForce(p); len(*reported) > 0 {
			t.Error("it is reported before it is on disk")
		}
		waits++
		return nil
	})
	if ana.hear(p); waits == 0 || !slices.Equal(*reported, []string{p.ID}) {
		t.Errorf("after %d waits for the disk, %.8s are reported", waits, *reported)
	}
}

func TestALineThatTheDiskRefusesHoldsButIsNotConfirmedUntilTheLogIsWrittenAnew(t *testing.T) {
	ana, ben, reported := listening(t)
	p := ben.send(pause())
	ana.SetWait(func(string) error { return syscall.EIO })
	offered, _ := ana.Check(p.Raw)
	if err := ana.Commit(t.Context(), offered); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v", err)
	}
	state := func() admission.State { return ana.Local(nil).Receipt(ana.Line(p.Hash)).State }
	if ana.wantInForce(p); state() == admission.Confirmed || len(*reported) > 0 {
		t.Fatalf("it is %s, and %d lines are reported", state(), len(*reported))
	}

	// After a failure, Linux calls the same pages clean: a second wait would prove nothing.
	before := store.StampOf(ana.Store.Path(store.Log)).Inode
	ana.SetWait(func(string) error { return nil })
	must(t, ana.Sync(t.Context()))
	if store.StampOf(ana.Store.Path(store.Log)).Inode == before || state() != admission.Confirmed || !slices.Contains(*reported, p.ID) {
		t.Errorf("it is %s in the same file, or is not among %.8s", state(), *reported)
	}
}

func TestTheNextWriterWaitsForTheDiskOnBehalfOfOneThatWasKilled(t *testing.T) {
	ana, ben, reported := listening(t)
	p, waited := ben.send(pause()), false
	ana.WriteFile(store.Log, string(p.Raw)+"\n")
	must(t, ana.Refresh())
	ana.SetWait(func(path string) error {
		waited = waited || path == ana.Store.Path(store.Log) && len(*reported) == 0
		return nil
	})
	if must(t, ana.Sync(t.Context())); !waited || len(*reported) != 1 {
		t.Errorf("waited first: %v; reported: %.8s", waited, *reported)
	}
}

// appendOnly is a command that has had its daemon date the orders, and has got no further than the log.
func (m *member) appendOnly(meanwhile func(), orders ...steer.Order) (*ledger.Ledger, []*line.Held) {
	options := m.Options
	options.Lazy = true
	command, err := ledger.Read(m.Store, options)
	must(m.T, err)
	meanwhile()
	sent, err := command.Append(m.T.Context(), func() []ledger.Draft {
		drafts, err := m.Draft(orders...)
		must(m.T, err)
		return drafts
	})
	if must(m.T, err); !command.Unread() {
		m.T.Fatal("the command has read the log")
	}
	return command, sent
}

func TestAnAppendedLineIsPutInForceByWhoeverWritesNext(t *testing.T) {
	for name, next := range map[string]func(*member, *ledger.Ledger, *line.Held) error{
		"the daemon":      func(m *member, _ *ledger.Ledger, _ *line.Held) error { return m.Sync(m.T.Context()) },
		"another command": func(m *member, _ *ledger.Ledger, _ *line.Held) error { m.Restart(); return nil },
		"its own command": func(m *member, command *ledger.Ledger, h *line.Held) error {
			_, err := command.Finish(m.T.Context(), []*line.Held{h})
			return err
		},
	} {
		for _, arrivalsLost := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				ana, lines := busy(t)
				arrivals := ana.ReadFile(store.Arrivals)
				command, sent := ana.appendOnly(func() {}, resume(), tell())
				if ana.wantInForce(lines...); arrivalsLost {
					ana.WriteFile(store.Arrivals, arrivals)
				}
				must(t, next(ana, command, sent[0]))
				ana.wantInForce(lines[1], lines[2], sent[1])
				ana.wantRefusals()
			})
		}
	}
}

func TestADraftIsDatedAfterWhatAnotherCommandHasJustAppended(t *testing.T) {
	ana := alone(t, "ana")
	_, resumed := ana.appendOnly(func() { ana.appendOnly(func() {}, pause()) }, resume())
	must(t, ana.Sync(t.Context()))
	if ana.wantInForce(); len(resumed) != 1 {
		t.Errorf("%d lines were sent", len(resumed))
	}
}

func TestADraftOfAnotherKeyIsNotSigned(t *testing.T) {
	ana, ben, _ := acme(t)
	drafts, err := ben.Draft(pause())
	must(t, err)
	drafts[0].Message.Text = "altered"
	sent, err := ana.Append(t.Context(), func() []ledger.Draft { return drafts })
	if sent != nil || err != nil || strings.Contains(ana.ReadFile(store.Log), "pause") {
		t.Errorf("got %v, %v", sent, err)
	}
}
