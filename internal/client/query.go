package client

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"time"

	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/status"
	"meshd/internal/sys"
	"meshd/internal/version"
	"meshd/steer"
)

// queryWait is how long a daemon has to answer a query, before the command does the work itself.
const queryWait = 500 * time.Millisecond

// viewWait is how much longer it has for a view. One that takes it so long would take the command longer still.
const viewWait = 1500 * time.Millisecond

// A query has the daemon run one of a client's methods, on the log and the sessions that it holds
// already. It only saves time: after any failure the command reads the store, and gets the same answer.
type query[Args, Result any] string

const (
	draftQuery    query[[]steer.Order, []ledger.Draft] = "/query/draft"
	enforceQuery  query[string, bool]                  = "/query/enforce"
	awaitQuery    query[awaitArgs, wholeReport]        = "/query/await"
	resolveQuery  query[string, resolved]              = "/query/resolve"
	prefixQuery   query[string, bool]                  = "/query/prefix"
	liftQuery     query[liftArgs, steer.Order]         = "/query/lift"
	statusQuery   query[struct{}, Status]              = "/query/status"
	sessionsQuery query[struct{}, Listing]             = "/query/sessions"
)

// A question is the body of a query.
type question[Args any] struct {
	Asker asker `json:"asker"`
	Args  Args  `json:"args"`
}

// asker is what an answer depends on besides the store: the program, and the processes that it takes for the user's.
type asker struct {
	Version string `json:"version"`
	Home    string `json:"home"`
	User    int    `json:"user"`
	Space   string `json:"space"`
}

func (c *Client) asker() asker {
	self, _ := sys.Read(os.Getpid())
	return asker{version.String(), c.home, os.Getuid(), self.Space}
}

type awaitArgs struct {
	ID      string        `json:"id"`
	Timeout time.Duration `json:"timeout"`
}

type liftArgs struct {
	Prefix string `json:"prefix"`
	Here   bool   `json:"here"`
}

// resolved has the text of an error too, since a word is often tried that is no address.
type resolved struct {
	Address steer.Address `json:"address"`
	Failure string        `json:"failure"`
}

// wholeReport is a report with the fields that its own JSON leaves out.
type wholeReport struct {
	status.Report
	Machines []wholeReceipt `json:"machines"`
	Unasked  bool           `json:"unasked"`
	DaemonUp bool           `json:"daemon_up"`
}

type wholeReceipt struct {
	status.MachineReceipt
	Indirect bool           `json:"indirect"`
	Said     status.Receipt `json:"said"`
}

func wholeOf(r status.Report) wholeReport {
	w := wholeReport{Report: r, Unasked: r.Unasked, DaemonUp: r.DaemonUp}
	for _, m := range r.Machines {
		w.Machines = append(w.Machines, wholeReceipt{m, m.Indirect, m.Said})
	}
	return w
}

func (w wholeReport) report() status.Report {
	r := w.Report
	r.Machines, r.Unasked, r.DaemonUp = []status.MachineReceipt{}, w.Unasked, w.DaemonUp
	for _, m := range w.Machines {
		m.MachineReceipt.Indirect, m.MachineReceipt.Said = m.Indirect, m.Said
		r.Machines = append(r.Machines, m.MachineReceipt)
	}
	return r
}

// asksDaemon reports whether a query is worth trying.
func (c *Client) asksDaemon() bool { return !c.alone.Load() && c.ledger.Unread() && c.Mistake() == nil }

// ask returns the daemon's answer, if it gives one in time. After a failure the client asks no more.
func (q query[Args, Result]) ask(ctx context.Context, c *Client, args Args) (result Result, ok bool) {
	return q.askAndWait(ctx, c, args, 0)
}

// askAndWait is ask for an answer that may take so much longer.
func (q query[Args, Result]) askAndWait(ctx context.Context, c *Client, args Args, longer time.Duration) (result Result, ok bool) {
	if !c.asksDaemon() {
		return result, false
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.queryWait, queryWait)+longer)
	defer cancel()
	result, err := control.Route[question[Args], Result](q).Ask(ctx, c.Dir(), question[Args]{c.asker(), args})
	c.alone.Store(err != nil)
	return result, err == nil
}

// handle gives no answer after an error, which the command is to find for itself.
func (q query[Args, Result]) handle(mux *http.ServeMux, open func() *Client, answer func(context.Context, *Client, Args) (Result, error)) {
	control.Route[question[Args], Result](q).Handle(mux, func(ctx context.Context, asked question[Args], send func(Result) error) {
		c := open()
		if asked.Asker != c.asker() {
			return
		}
		if result, err := answer(ctx, c, asked.Args); err == nil {
			_ = send(result) // The command may have gone.
		}
	})
}

// HandleQueries has a daemon answer the queries, each with a new client from [InDaemon]. They leave the store as a wake would.
func HandleQueries(mux *http.ServeMux, open func() *Client) {
	draftQuery.handle(mux, open, func(_ context.Context, c *Client, orders []steer.Order) ([]ledger.Draft, error) {
		c.Refresh()
		return c.ledger.Draft(c.withLifts(orders)...)
	})
	enforceQuery.handle(mux, open, func(ctx context.Context, c *Client, id string) (bool, error) {
		if err := c.ledger.Sync(ctx); err != nil {
			return false, err
		}
		c.KeepStops(ctx)
		return c.line(id) != nil, nil
	})
	awaitQuery.handle(mux, open, func(ctx context.Context, c *Client, args awaitArgs) (wholeReport, error) {
		h := c.line(args.ID)
		if h == nil {
			return wholeReport{}, ErrNoLine
		}
		r, err := c.Await(ctx, h, args.Timeout)
		return wholeOf(r), err
	})
	resolveQuery.handle(mux, open, func(ctx context.Context, c *Client, text string) (resolved, error) {
		address, err := c.Resolve(ctx, text)
		if err != nil {
			return resolved{Failure: err.Error()}, c.ledger.Refresh()
		}
		return resolved{Address: address}, c.ledger.Refresh()
	})
	prefixQuery.handle(mux, open, func(ctx context.Context, c *Client, word string) (bool, error) {
		return c.beginsAnID(ctx, word), nil
	})
	liftQuery.handle(mux, open, func(_ context.Context, c *Client, args liftArgs) (steer.Order, error) {
		if err := c.ledger.Refresh(); err != nil {
			return steer.Order{}, err
		}
		return c.LiftOrder(args.Prefix, args.Here)
	})
	statusQuery.handle(mux, open, func(ctx context.Context, c *Client, _ struct{}) (Status, error) {
		return c.Status(ctx)
	})
	sessionsQuery.handle(mux, open, func(ctx context.Context, c *Client, _ struct{}) (Listing, error) {
		return c.Sessions(ctx, false)
	})
}
