package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"meshd/admission"
	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/presence"
	"meshd/internal/receipt"
	"meshd/membership"
	"meshd/steer"
)

// The states of a report.
const (
	Queued    = "queued"
	Delivered = "delivered"
	Expired   = expired
)

// Report says what became of a line on the machines that it is addressed to.
type Report struct {
	ID      string     `json:"id"`
	Kind    steer.Kind `json:"kind"`
	To      string     `json:"to"`
	State   string     `json:"state"`
	Expires time.Time  `json:"expires"`
	// Standing is set for a veto that blocks tool calls, and is not lifted here.
	Standing bool             `json:"standing,omitempty"`
	Machines []MachineReceipt `json:"machines"`
	Sessions []SessionReceipt `json:"sessions"`
	// Notes say what a person would otherwise get wrong.
	Notes []string `json:"notes"`
	// unasked is set if the daemon was not waited for, so that who is connected is not known.
	unasked bool
	// daemonUp is set while receipts can still arrive.
	daemonUp bool
}

// MachineReceipt is one machine's part of a report.
type MachineReceipt struct {
	Name    string          `json:"name"`
	Node    membership.Key  `json:"node"`
	State   admission.State `json:"state"`
	Reason  string          `json:"reason"`
	Warning string          `json:"warning"`
	// Overridden is set if a later resume has ended all of a pause there.
	Overridden bool      `json:"overridden"`
	Connected  bool      `json:"connected"`
	Seen       time.Time `json:"seen,omitzero"`
}

// SessionReceipt is one session's part of a report.
type SessionReceipt struct {
	ID          string         `json:"id"`
	Machine     string         `json:"machine"`
	Node        membership.Key `json:"node"`
	State       string         `json:"state"`
	NeedsPrompt bool           `json:"needs_prompt,omitempty"`
}

// Failed reports whether the line was refused, deferred or overridden on an addressed machine.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool {
		return m.State == admission.Refused || m.State == admission.Deferred || m.Overridden
	}) ||
		slices.ContainsFunc(r.Sessions, func(s SessionReceipt) bool { return s.State == receipt.Overridden })
}

// Resumed reports whether a pause has been ended on every machine that confirmed it.
func (r Report) Resumed() bool {
	return slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool { return m.Overridden }) &&
		!slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool { return m.State == admission.Confirmed && !m.Overridden })
}

// Pending counts the addressed machines that have not answered.
func (r Report) Pending() (n int) {
	for _, m := range r.Machines {
		if m.State == receipt.Pending {
			n++
		}
	}
	return n
}

// Settled reports whether every connected machine has answered, and no session is working or has the line due.
func (r Report) Settled() bool {
	return !slices.ContainsFunc(r.Machines, func(m MachineReceipt) bool { return m.Connected && m.State == receipt.Pending }) &&
		!slices.ContainsFunc(r.Sessions, func(s SessionReceipt) bool { return s.State == presence.Working || s.State == receipt.Due })
}

// localStep is how often Follow looks at this machine's own sessions.
const localStep = 100 * time.Millisecond

// Follow wakes the daemon and hands a line's report to each, again whenever it
// may have changed, until each returns false or ctx ends. It returns the last.
func (c *Client) Follow(ctx context.Context, h *ledger.Held, each func(Report) (more bool)) (Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	answers, ended := make(chan control.Answer), make(chan error, 1)
	var call sync.WaitGroup
	call.Go(func() {
		ended <- control.Call(ctx, c.Dir(), control.Request{Wake: true, Watch: h.ID}, func(a control.Answer) bool {
			select {
			case answers <- a:
			case <-ctx.Done():
			}
			return true
		})
	})
	defer call.Wait()
	defer cancel()

	var network *Network
	var receipts map[membership.Key]receipt.Receipt
	if h.LocalOnly {
		network = &Network{} // No other machine has a say, so the daemon is not waited for.
	}
	for tick, fresh := time.Tick(localStep), h.LocalOnly; ; fresh = true {
		if fresh && network != nil {
			r, err := c.report(h, *network, receipts)
			if err != nil || !each(r) || ctx.Err() != nil {
				return r, err
			}
		}
		select {
		case a := <-answers:
			network, receipts = &Network{View: a.View, Running: true}, a.Receipts
		case err := <-ended:
			if network == nil || errors.Is(err, control.ErrDown) {
				network, receipts = new(c.offline(err)), receipt.OpenBox(c.Dir()).Of(h.ID)
			}
		case <-tick:
			if c.Sync(ctx) == nil && c.Line(h.Hash) != nil {
				h = c.Line(h.Hash)
			}
		}
	}
}

func (c *Client) report(h *ledger.Held, n Network, receipts map[membership.Key]receipt.Receipt) (Report, error) {
	r := Report{
		ID: h.ID, Kind: h.Kind, To: c.Describe(h.To), State: Queued, Expires: Instant(h.Expires()), Standing: h.Standing() && !h.Lifted,
		Machines: []MachineReceipt{}, Sessions: []SessionReceipt{}, daemonUp: n.Running,
	}
	if h.ForThisMachine {
		scene, err := c.Scene()
		if err != nil {
			return r, err
		}
		own := receipt.For(h, scene)
		own.NoHook = own.NoHook && !h.Unseen // Without a store, a hook that ran left no trace.
		r.add(MachineReceipt{Name: c.Team().Name(), Node: c.Team().Key(), Connected: true}, own)
	}
	for _, m := range c.teammates() {
		if h.Sender != c.Team().Key() || !h.To.Reaches(m.Key.String(), h.Node) {
			continue
		}
		got, ok := receipts[m.Key]
		if h.LocalOnly {
			got.State, got.Reason = admission.Refused, "never sent to it"
		} else if !ok {
			got.State = receipt.Pending
		}
		r.add(MachineReceipt{Name: m.Name, Node: m.Key, Connected: n.Peers[m.Key].Connected, Seen: Instant(n.Peers[m.Key].Seen)}, got)
	}
	if over := c.Now().UnixMilli() >= h.Expires(); over && h.Kind == steer.Pause {
		r.State, r.Sessions = Expired, []SessionReceipt{}
	} else if over && r.State == Queued {
		r.State = Expired
	}
	r.Notes = c.notes(h, r, n)
	return r, nil
}

func (r *Report) add(m MachineReceipt, got receipt.Receipt) {
	m.State, m.Reason, m.Overridden = got.State, got.Reason, got.Overridden
	if got.NoHook {
		m.Warning = "no hook has ever run there: meshd doctor on that machine says why"
	}
	if got.Reached {
		r.State = Delivered
	}
	r.Machines = append(r.Machines, m)
	for _, s := range got.Sessions {
		r.Sessions = append(r.Sessions, SessionReceipt{s.ID, m.Name, m.Node, s.State, s.NeedsPrompt})
	}
}
