package client

import (
	"cmp"
	"context"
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

// Steer sends an order, and waits at most timeout for the connected machines' receipts.
func (c *Client) Steer(ctx context.Context, order steer.Order, timeout time.Duration) (*line.Held, status.Report, error) {
	if c.delegates() {
		if h, r, err := c.steerByDaemon(ctx, order, timeout); h != nil || err != nil {
			return h, r, err
		}
	}
	sent, err := c.Send(ctx, order)
	if err != nil {
		return nil, status.Report{}, err
	}
	r, err := c.Await(ctx, sent[0], timeout, UntilAnswered())
	return sent[0], r, err
}

// Send commits orders, all or none, and applies them to this machine's commands.
// It returns a line for each. The caller goes on to [Client.Await] one of them.
func (c *Client) Send(ctx context.Context, orders ...steer.Order) ([]*line.Held, error) {
	all := slices.Clone(orders)
	for _, o := range orders {
		all = append(all, c.Companions(o)...)
	}
	began := c.ledger.Now()
	sent, err := c.ledger.Send(ctx, all...)
	if ofDisk(err) {
		sent, err = c.overcome(ctx, all, began, err)
	}
	if err := c.afterSend(ctx, orders, err); err != nil {
		return nil, err
	}
	return sent[:len(orders)], nil
}

// afterSend applies orders that were committed to this machine's commands, or returns why they were not.
func (c *Client) afterSend(ctx context.Context, orders []steer.Order, err error) error {
	// After an error the lines may be in the log all the same. And with a stop,
	// the other machines are not to wait for this one's commands.
	if err != nil || slices.ContainsFunc(orders, func(o steer.Order) bool { return o.Stops() != steer.Leave }) {
		control.Wake(ctx, c.Dir())
	}
	if err != nil {
		return err
	}
	c.KeepStops(ctx)
	return nil
}

// Await has the daemon pass on a line that was just sent, and follows it as
// [Client.Follow] does for at most timeout. With none it does not wait for the daemon.
func (c *Client) Await(ctx context.Context, h *line.Held, timeout time.Duration, each func(status.Report) (more bool)) (r status.Report, err error) {
	defer c.tidy(ctx)
	if timeout == 0 {
		var s *status.Snapshot
		s, err = c.Snapshot(status.Network{Running: control.Wake(ctx, c.Dir())})
		r = c.Report(s, h)
		r.Unasked = true
	} else {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		r, err = c.follow(ctx, h, false, each)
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
			awaited[m.Node] = awaited[m.Node] || m.Connected
			more = more || (awaited[m.Node] || m.Indirect) && m.State == status.Pending || m.Connected && m.Said.Late && m.State == admission.Deferred && m.Said.Clock != 0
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
