package client

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"os"
	"time"

	"meshd/internal/agents"
	"meshd/internal/agents/brake"
	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/sys"
	"meshd/internal/version"
	"meshd/steer"
)

// queryWait is how long a daemon has to answer a query, before the command does the work itself.
const queryWait = 500 * time.Millisecond

// A query has the daemon run one of a client's methods, on the log and the sessions that it holds
// already. It only saves time: after any failure the command reads the store, and gets the same answer.
type query struct {
	Asker asker `json:"asker"`
	// Just one of the rest is set.
	Draft    *steer.Order `json:"draft,omitempty"`
	Await    *awaited     `json:"await,omitempty"`
	Resolve  *string      `json:"resolve,omitempty"`
	Lift     *lifting     `json:"lift,omitempty"`
	Status   bool         `json:"status,omitempty"`
	Sessions bool         `json:"sessions,omitempty"`
}

// asker is what an answer depends on besides the store: the program, and the processes that it takes for the user's.
type asker struct {
	Version string `json:"version"`
	Home    string `json:"home"`
	User    int    `json:"user"`
	Space   string `json:"space"`
}

type awaited struct {
	Line    [32]byte      `json:"line"`
	Timeout time.Duration `json:"timeout"`
}

type lifting struct {
	Prefix string `json:"prefix"`
	Here   bool   `json:"here"`
}

// resolved has the text of an error too, since a word is often tried that is no address.
type resolved struct {
	Address steer.Address
	Failure string
}

func (c *Client) asker() asker {
	self, _ := sys.Read(os.Getpid())
	return asker{version.String(), c.home, os.Getuid(), self.Space}
}

// A Caller is the way to a daemon, as [control.Call] is for another process's.
type Caller func(ctx context.Context, r control.Request, each func(control.Answer) (more bool)) error

// delegates reports whether the daemon is worth asking.
func (c *Client) delegates() bool { return !c.alone.Load() && c.ledger.Unread() && c.Mistake() == nil }

// consult hands each the results of a query until it returns false, and reports whether it came to that.
// The first has queryWait to come in, and the rest so much more. The results are gob, which unlike
// JSON leaves out no field of a report.
func (c *Client) consult(ctx context.Context, q query, more time.Duration, each func(*gob.Decoder) (more bool, err error)) (ok bool) {
	if !c.delegates() {
		return false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(queryWait, cancel)
	defer timer.Stop()
	q.Asker = c.asker()
	body, _ := json.Marshal(q) // Strings, numbers and flags cannot fail to encode.
	_ = c.call(ctx, control.Request{Query: body}, func(a control.Answer) bool {
		timer.Reset(queryWait + more)
		again, err := each(gob.NewDecoder(bytes.NewReader(a.Result)))
		ok = err == nil && !again
		return err == nil && again
	})
	c.alone.Store(!ok)
	return ok
}

// fetch is consult for one result. What is empty in that is left as it is in the value.
func fetch[T any](ctx context.Context, c *Client, q query, value *T) bool {
	return c.consult(ctx, q, 0, func(result *gob.Decoder) (bool, error) { return false, result.Decode(value) })
}

// Serve answers a query in the daemon that has the ledger. It leaves the store as a wake would.
func Serve(ctx context.Context, l *ledger.Ledger, b *brake.Brake, daemon Caller, body []byte, send func(control.Answer) error) {
	c := New(l, l.Home())
	c.call, c.serving, c.brake = daemon, true, b
	var q query
	if json.Unmarshal(body, &q) != nil || q.Asker != c.asker() {
		return
	}
	switch {
	case q.Draft != nil:
		c.Refresh()
		drafts, err := l.Draft(append([]steer.Order{*q.Draft}, c.Companions(*q.Draft)...)...)
		reply(send, drafts, err)
	case q.Await != nil:
		err := l.Sync(ctx)
		if h := l.Line(q.Await.Line); h != nil && reply(send, true, err) {
			c.KeepStops(ctx)
			r, err := c.Await(ctx, h, q.Await.Timeout, UntilAnswered())
			reply(send, r, err)
		}
	case q.Resolve != nil:
		var r resolved
		address, err := c.Resolve(ctx, *q.Resolve)
		if r.Address = address; err != nil {
			r.Failure = err.Error()
		}
		reply(send, r, l.Refresh())
	case q.Lift != nil:
		stale := l.Refresh()
		order, err := c.LiftOrder(q.Lift.Prefix, q.Lift.Here)
		reply(send, order, errors.Join(stale, err))
	case q.Status:
		s, err := c.Status(ctx)
		reply(send, s, err)
	case q.Sessions:
		s, err := c.Sessions(ctx, false)
		reply(send, s, err)
	}
}

// reply sends a result, unless there is an error, which the command is to find for itself.
func reply[T any](send func(control.Answer) error, result T, err error) bool {
	var data bytes.Buffer
	return err == nil && gob.NewEncoder(&data).Encode(result) == nil && send(control.Answer{Result: data.Bytes()}) == nil
}

// steerByDaemon is [Client.Steer] for a client that has not read the log. The command still signs
// and writes the line itself. It returns no line, and no error, if the daemon is of no help.
func (c *Client) steerByDaemon(ctx context.Context, order steer.Order, timeout time.Duration) (*line.Held, status.Report, error) {
	sent, err := c.ledger.Append(ctx, func() (drafts []ledger.Draft) {
		if !fetch(ctx, c, query{Draft: &order}, &drafts) {
			return nil
		}
		return drafts
	})
	if ofDisk(err) {
		return nil, status.Report{}, nil // Send deals with that.
	} else if sent == nil {
		return nil, status.Report{}, err
	}
	began, settled := time.Now(), false
	r := status.Report{Machines: []status.MachineReceipt{}, Sessions: []status.SessionReceipt{}, Notes: []string{}}
	if c.consult(ctx, query{Await: &awaited{sent[0].Hash, timeout}}, timeout, func(result *gob.Decoder) (bool, error) {
		if !settled {
			return true, result.Decode(&settled)
		}
		return false, result.Decode(&r)
	}) {
		for i, m := range r.Machines {
			r.Machines[i].Doubts = append([]status.Doubt{}, m.Doubts...)
		}
		return sent[0], r, nil
	}
	// The line is in the log, so it is put in force even if the command was interrupted.
	h, err := c.ledger.Finish(context.WithoutCancel(ctx), sent[0])
	if ofDisk(err) {
		if sent, err = c.overcome(ctx, []steer.Order{order}, time.UnixMilli(sent[0].MS), err); err == nil {
			h = sent[0]
		}
	}
	if err := c.afterSend(ctx, []steer.Order{order}, err); err != nil {
		return nil, status.Report{}, err
	}
	if settled && timeout > 0 {
		timeout = max(timeout-time.Since(began), time.Millisecond)
	}
	r, err = c.Await(ctx, h, timeout, UntilAnswered())
	return h, r, err
}

// Status is what meshd status shows.
type Status struct {
	Overview Overview
	// Network has no peers, since the overview has those.
	Network status.Network
	Self    status.Machine
	// Behind is set if the hook's files lack a change.
	Behind bool
}

// Status wakes the daemon, and sums up the machine.
func (c *Client) Status(ctx context.Context) (Status, error) {
	if s := (Status{Overview: emptyOverview()}); fetch(ctx, c, query{Status: true}, &s) {
		return s, nil
	}
	s, err := c.Snapshot(c.Wake(ctx))
	if err != nil {
		return Status{}, err
	}
	machines, n := s.Current(), s.Network
	n.Peers = nil
	return Status{overviewOf(s, machines), n, machines[0], s.Behind()}, nil
}

// Listing is what meshd sessions shows.
type Listing struct {
	Sessions []status.Session
	// Running and Stuck are as in [status.Network], and Alone is set if there are no other machines.
	Running, Stuck, Alone bool
	// Unguarded names the machines that run agents with no hook, which are not among the sessions.
	Unguarded []string
}

// Sessions returns every member's sessions; the ended and long silent ones only if all is set.
func (c *Client) Sessions(ctx context.Context, all bool) (Listing, error) {
	if l := (Listing{Sessions: []status.Session{}}); !all && fetch(ctx, c, query{Sessions: true}, &l) {
		for i, s := range l.Sessions {
			l.Sessions[i].Running = append([]agents.Command{}, s.Running...)
		}
		return l, nil
	}
	s, err := c.Look(ctx)
	if err != nil {
		return Listing{}, err
	}
	list := s.Current
	if all {
		list = s.Machines
	}
	machines := list()
	l := Listing{Sessions: status.Sessions(machines, all), Running: s.Network.Running, Stuck: s.Network.Stuck, Alone: len(machines) == 1}
	for _, m := range machines {
		if m.Unguarded > 0 {
			l.Unguarded = append(l.Unguarded, m.Name)
		}
	}
	return l, nil
}
