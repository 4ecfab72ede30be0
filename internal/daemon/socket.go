package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/client"
	"meshd/internal/control"
	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/internal/version"
	"meshd/membership"
)

// viewStep is the least time between two answers that list every peer's sessions.
const viewStep = 100 * time.Millisecond

// routes returns what the daemon answers on its socket while ctx lasts.
func (d *Daemon) routes(ctx context.Context) *http.ServeMux {
	// An answer that cannot be sent is for a command that has gone.
	mux := http.NewServeMux()
	control.View.Handle(mux, func(asked context.Context, r control.Request, send func(control.Answer) error) {
		d.sendViews(ctx, asked, r, send)
	})
	control.Gather.Handle(mux, func(asked context.Context, w history.Window, send func(control.History) error) {
		events, missing := d.archive.Gather(asked, w)
		_ = send(control.History{Events: events, Missing: missing})
	})
	control.Copy.Handle(mux, func(asked context.Context, names []string, send func(bool) error) {
		// Their lines are about to leave the log, and the latest may have yet to be recorded.
		notices, dropped, err := recorder.New(d.ledger.Dir()).Record(ctx, d.snapshot)
		d.warn(err)
		d.queueNotices(notices, dropped)
		var copiers sync.WaitGroup
		for _, m := range d.ledger.Membership().Peers() {
			if slices.ContainsFunc(names, func(name string) bool {
				return strings.EqualFold(name, m.Name) || strings.HasPrefix(m.Key.String(), name)
			}) {
				copiers.Go(func() { _ = d.archive.Copy(asked, m.Key) }) // What was copied before stays.
			}
		}
		copiers.Wait()
		_ = send(true)
	})
	control.Ping.Handle(mux, func(asked context.Context, members []membership.Key, send func(control.Pings) error) {
		_ = send(control.Pings{Pings: d.network.ping(asked, members), Trouble: d.view(true).Trouble})
	})
	control.Leave.Handle(mux, func(asked context.Context, _ struct{}, send func(bool) error) {
		d.shareNow(asked)
		d.archive.Flush(asked)
		_ = send(d.network.leave(asked))
	})
	client.HandleQueries(mux, func() *client.Client { return d.Client(ctx) })
	return mux
}

// Client returns a client that works inside this daemon, and not through its socket. A wake runs on ctx.
func (d *Daemon) Client(ctx context.Context) *client.Client {
	return client.InDaemon(d.ledger, d.stops.brake, func(asked context.Context, r control.Request, each func(control.Answer) bool) error {
		d.sendViews(ctx, asked, r, func(a control.Answer) error {
			a.Network.Running = true
			if !each(a) {
				return io.EOF
			}
			return nil
		})
		return cmp.Or(asked.Err(), ctx.Err())
	})
}

// sendViews answers a request for the view. A wake runs on the daemon's context, since the command need not wait for it.
func (d *Daemon) sendViews(ctx, asked context.Context, r control.Request, send func(control.Answer) error) {
	if r.Wake {
		d.warn(errors.Join(d.ledger.Sync(ctx), d.network.follow(ctx)))
		raise(d.changed)
	}
	var earlier map[membership.Key]status.Receipt
	if r.Again {
		earlier = d.reporter.Receipts.Of(r.Watch)
	}
	d.reporter.Follow(r.Watch, r.Again)
	for _, id := range r.Lines {
		d.reporter.Follow(id, false)
	}
	brief := r.Watch != "" && !r.Subscribe
	pace := rate.NewLimiter(rate.Every(viewStep), 3)
	for brief || pace.Wait(asked) == nil {
		if !brief {
			d.network.Check()
		}
		news := d.reporter.News()
		receipts := d.reporter.Receipts.Of(r.Watch)
		for node, receipt := range receipts {
			old, had := earlier[node]
			receipt.Stale = receipt.Stale || had && old.Clock == receipt.Clock
			receipts[node] = receipt
		}
		followed := map[string]map[membership.Key]status.Receipt{}
		for _, id := range r.Lines {
			followed[id] = d.reporter.Receipts.Of(id)
		}
		network := d.view(brief)
		if !brief {
			network.Requests, _ = d.reporter.Requests()
		}
		if send(control.Answer{Network: network, Receipts: receipts, Followed: followed}) != nil || r.Watch == "" && !r.Subscribe {
			return
		}
		select {
		case <-news:
		case <-time.After(control.Heartbeat):
		case <-asked.Done():
			return
		}
	}
}

func (d *Daemon) view(brief bool) status.Network {
	v := status.Network{Version: version.String(), Peers: d.reporter.Peers.All(time.Now(), brief, d.ledger.Membership().Peers()...), Twin: d.reporter.Twin()}
	d.network.describe(&v, brief)
	return v
}
