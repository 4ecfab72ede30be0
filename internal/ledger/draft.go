package ledger

import (
	"context"
	"fmt"

	"meshd/internal/line"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// A Draft is a line that is dated, and lacks only its signature. It takes the
// whole log to make one, and only the key and the lock to send it.
type Draft struct {
	Message    steer.Message
	Collective membership.Key
	LocalOnly  bool
}

// Draft returns the lines that Send would add now. It takes no lock and writes nothing.
// It returns none if room has to be made first, which is left to Send.
func (l *Ledger) Draft(orders ...steer.Order) (drafts []Draft, err error) {
	if err := l.Refresh(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	keeps, lines, err := l.sign(orders, l.opts.Now())
	if len(keeps) > 0 {
		return nil, nil
	}
	for _, ln := range lines {
		d := Draft{Message: ln.Message, LocalOnly: ln.LocalOnly}
		if !d.LocalOnly {
			d.Collective = l.shared().Collective()
		}
		drafts = append(drafts, d)
	}
	return drafts, err
}

// Append is the first step of Send, without reading the log: under the store's lock it
// signs and appends the drafts of a ledger that has. They are in force, and on
// disk, only after the next transaction of any process, which the caller must see to.
//
// It returns neither lines nor an error if there are no drafts to be had.
func (l *Ledger) Append(ctx context.Context, drafts func() []Draft) (sent []*line.Held, err error) {
	if !l.dir.Exists() {
		return nil, nil
	}
	unlock, err := l.dir.Lock(ctx)
	if err != nil {
		return nil, fmt.Errorf("nothing was sent: %w", err)
	}
	defer unlock()
	var data, arrivals []byte
	for _, d := range drafts() {
		ln, err := line.Sign(l.team.Private(), d.Collective, d.Message, d.LocalOnly)
		if err != nil || ln.ID != d.Message.ID { // The key has changed, or the two programs differ.
			return nil, nil
		}
		ln.Arrived = l.opts.Now().UnixMilli()
		data, arrivals = append(append(data, ln.Raw...), '\n'), appendArrival(arrivals, ln)
		sent = append(sent, &line.Held{Line: *ln})
	}
	if sent == nil {
		return nil, nil
	}
	if err := store.AppendDerived(l.dir.Path(store.Log), data); err != nil {
		return nil, fmt.Errorf("nothing was sent: %w", err)
	}
	_ = store.AppendDerived(l.dir.Path(store.Arrivals), arrivals) // or the next writer checks them again
	return sent, nil
}

// Finish is the rest of Send, for lines that Append has added. As with Send, they come with an error too.
func (l *Ledger) Finish(ctx context.Context, appended []*line.Held) (sent []*line.Held, err error) {
	if err := l.transact(ctx, func() error { return nil }); err != nil {
		return appended, unsettled(appended[0], err)
	}
	for _, h := range appended {
		held := l.Line(h.Hash)
		if held == nil {
			return nil, fmt.Errorf("%.8s was written to the log, and is no longer there", h.ID)
		}
		sent = append(sent, held)
	}
	return sent, nil
}

func unsettled(h *line.Held, err error) error {
	return fmt.Errorf("%.8s is in the log and will go out, but may not be in force on this machine: %w", h.ID, err)
}
