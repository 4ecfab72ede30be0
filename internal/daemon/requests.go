package daemon

import (
	"context"
	"maps"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/client"
	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/steer"
)

// notifyOfRequests tells the notify program once of each request that this machine may answer. One
// that is over the rate limit is told later, if it is still open.
func (d *Daemon) notifyOfRequests(ctx context.Context) {
	told := map[string]time.Time{}
	limit := rate.NewLimiter(rate.Every(time.Minute/recorder.NoticesAMinute), recorder.NoticesAMinute)
	for pace := rate.NewLimiter(rate.Every(viewStep), 1); pace.Wait(ctx) == nil; {
		var later <-chan time.Time
		news := d.reporter.News()
		if heard, some := d.reporter.Requests(); some && len(d.ledger.Config().Notify) > 0 {
			s := d.snapshot()
			s.Network.Requests = heard
			maps.DeleteFunc(told, func(_ string, at time.Time) bool { return time.Since(at) > steer.TTL })
			for _, r := range client.RequestsOf(d.ledger.Dir(), s) {
				if _, known := told[r.ID]; known || !r.MayAnswer {
					continue
				}
				if len(d.notices) == cap(d.notices) || !limit.Allow() {
					later = time.After(time.Second)
					break
				}
				told[r.ID] = time.Now()
				d.queueNotices([]history.Event{{
					Time: r.Since, Event: history.Asked, Kind: "request", Machine: r.Machine, From: r.Machine, By: r.Machine, Session: r.Session,
					Request: r.ID, Rule: r.Rule, Text: r.Reason, Tool: r.Tool, Commands: []string{r.Command}, Count: 1,
				}}, 0)
			}
		}
		select {
		case <-ctx.Done():
		case <-news:
		case <-later:
		}
	}
}
