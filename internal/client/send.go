package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

// FetchWait is how long the receipts for another member's line are waited for by default.
const FetchWait = 2 * time.Second

// ErrFull is in the error for a steer that there is no room for until others have ended.
var ErrFull = ledger.ErrFull

// InForce returns the ids of this machine's pauses and vetoes that take up its room.
func (c *Client) InForce() map[string]bool { return c.ledger.InForce() }

// Send is the one way to send. It checks orders, commits them all or none, and applies them to this
// machine's commands. It returns a line for each, and the caller goes on to [Client.Await] one of them.
// Lines that come with an error are in the log and will go out, but may not be in force here.
func (c *Client) Send(ctx context.Context, orders ...steer.Order) ([]*line.Held, error) {
	for _, o := range orders {
		if err := Check(o); err != nil {
			return nil, err
		}
	}
	if len(orders) == 0 {
		return nil, nil
	}
	began := c.ledger.Now()
	sent, byDaemon, err := c.commit(ctx, orders)
	if ofDisk(err) {
		var retried []*line.Held
		if retried, err = c.overcome(ctx, c.withLifts(orders), began, err); retried != nil {
			sent = retried
		}
	}
	if !byDaemon {
		c.apply(ctx, orders, err)
	}
	return sent[:min(len(sent), len(orders))], err
}

// commit puts orders into the log and in force, and reports whether a daemon applies them to the commands.
//
// A client that has not read the log has the daemon date the lines, and then put them in force.
// It still signs and writes them itself, and does the rest too if the daemon fails at any step.
func (c *Client) commit(ctx context.Context, orders []steer.Order) (sent []*line.Held, byDaemon bool, err error) {
	if c.asksDaemon() {
		sent, err = c.ledger.Append(ctx, func() []ledger.Draft {
			drafts, _ := draftQuery.ask(ctx, c, orders)
			return drafts
		})
	}
	switch {
	case err != nil:
		return nil, false, err
	case sent == nil:
		sent, err = c.ledger.Send(ctx, c.withLifts(orders)...)
		return sent, c.serving, err
	}
	if held, ok := enforceQuery.ask(ctx, c, sent[0].ID); ok && held {
		return sent, true, nil
	}
	// The lines are in the log, so they are put in force even if the command was interrupted.
	sent, err = c.ledger.Finish(context.WithoutCancel(ctx), sent)
	return sent, false, err
}

// apply does to this machine's commands what orders ask, unless there was a failure to commit them.
func (c *Client) apply(ctx context.Context, orders []steer.Order, failure error) {
	// After a failure the lines may be in the log all the same. And with a stop,
	// the other machines are not to wait for this one's commands.
	if failure != nil || slices.ContainsFunc(orders, func(o steer.Order) bool { return o.Stops() != steer.Leave }) {
		_ = control.Wake(ctx, c.Dir())
	}
	if failure == nil {
		c.KeepStops(ctx)
	}
}

// Await has the daemon pass on a line that was just sent, and waits at most timeout
// for the connected machines' receipts. With none it does not wait for the daemon.
func (c *Client) Await(ctx context.Context, h *line.Held, timeout time.Duration) (r status.Report, err error) {
	if c.asksDaemon() {
		began := time.Now()
		if whole, ok := awaitQuery.askAndWait(ctx, c, awaitArgs{h.ID, timeout}, timeout); ok {
			return whole.report(), nil
		}
		c.KeepStops(ctx) // The daemon that was to do so may have died.
		if timeout > 0 {
			timeout = max(timeout-time.Since(began), time.Millisecond)
		}
	}
	defer c.tidy(ctx)
	if timeout == 0 {
		unwoken := control.Wake(ctx, c.Dir())
		var s *status.Snapshot
		s, err = c.Snapshot(status.Network{Running: unwoken == nil, Stuck: errors.Is(unwoken, control.ErrNotUnderstood)})
		r = c.Report(s, cmp.Or(c.ledger.Line(h.Hash), h))
		r.Unasked = true
	} else {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		r, err = c.follow(ctx, h, false, UntilAnswered())
	}
	if err != nil {
		err = fmt.Errorf("sent as %.8s, but there is no report: %w", h.ID, err)
	}
	return r, err
}

// UntilAnswered returns a test for [Client.Follow] that waits for every machine
// that is connected at any time during the wait. The line itself may show that
// a connection is dead, and its redial is quick. It also waits for one that another
// member can reach, and for one that has yet to make up for this clock.
func UntilAnswered() func(status.Report) (more bool) {
	awaited := map[membership.Key]bool{}
	return func(r status.Report) (more bool) {
		for _, m := range r.Machines {
			// Two machines with one identity take the link from each other, so it is often down for a moment.
			awaited[m.Node] = awaited[m.Node] || m.Connected || m.Twin
			more = more || (awaited[m.Node] || m.Indirect) && m.State == status.Pending || m.Connected && m.Said.Late && m.State == admission.Deferred
		}
		return more && r.DaemonUp || r.Settling()
	}
}

// UntilFetched returns a test for [Client.Follow] that waits only for the answers that have to be asked
// for. The first to this machine's own line come unasked, and are already here if they are to come soon.
func (c *Client) UntilFetched(h *line.Held) func(status.Report) (more bool) {
	unanswered := UntilAnswered()
	return func(r status.Report) bool { return unanswered(r) && h.Sender != c.Team().Self || r.Settling() }
}

// Fetch returns a line's report once the machines in reach have answered for it, or have had a moment to.
func (c *Client) Fetch(ctx context.Context, h *line.Held) (status.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, FetchWait)
	defer cancel()
	return c.Follow(ctx, h, c.UntilFetched(h))
}

// Follow wakes the daemon and hands a line's report to each, again whenever it
// may have changed, until each returns false or ctx ends. It returns the last.
// A receipt for a pause or a standing veto that came before the call counts only once its machine has repeated it.
func (c *Client) Follow(ctx context.Context, h *line.Held, each func(status.Report) (more bool)) (status.Report, error) {
	return c.follow(ctx, h, h.Blocks(), each)
}

func (c *Client) follow(ctx context.Context, h *line.Held, again bool, each func(status.Report) (more bool)) (r status.Report, err error) {
	// Which pauses a resume ends can depend on the other machines' sessions, and so does whether a repository is known.
	request := control.Request{Wake: true, Watch: h.ID, Again: again, Subscribe: h.Kind.Traits().Frees && !h.To.Whole() || h.To.Repo != ""}
	// No other machine has a say in a line that stays here, so the daemon is not waited for.
	c.watch(ctx, request, h.LocalOnly, func(s *status.Snapshot, failure error) bool {
		h = cmp.Or(c.ledger.Line(h.Hash), h)
		r, err = c.Report(s, h), failure
		return err == nil && each(r)
	})
	return r, err
}

// Report says what became of a line, with its notes and warnings, from the receipts in a snapshot.
func (c *Client) Report(s *status.Snapshot, h *line.Held) status.Report {
	store := string(c.Dir())
	if rest, ok := strings.CutPrefix(store, c.home+"/"); ok && c.home != "" {
		store = "~/" + rest
	}
	r := s.Report(h)
	if c.public {
		// The notes name other pauses, and those that never left this machine are its owner's business.
		s = new(*s)
		s.Steers = slices.DeleteFunc(slices.Clone(s.Steers), func(other *line.Held) bool {
			return other.LocalOnly && other.Kind.Traits().Holds && other.ID != h.ID
		})
	}
	return words.Explain(s, h, r, store)
}
