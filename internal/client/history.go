package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"meshd/internal/archive"
	"meshd/internal/control"
	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/peers"
	"meshd/internal/recorder"
	"meshd/internal/status"
)

// Record brings the history up to date and runs the notify program, unless a daemon is there to.
func (c *Client) Record(ctx context.Context) error {
	if c.DaemonRuns(ctx) {
		return nil
	}
	notices, _, err := recorder.New(c.Dir()).Record(ctx, func() *status.Snapshot {
		s, _ := c.wholeSnapshot(peers.LoadNetwork(c.Dir())) // What could be read is worth recording.
		return s
	})
	for _, e := range notices {
		err = errors.Join(err, recorder.Notify(ctx, c.Config().Notify, e))
	}
	return err
}

// History returns what happened in a window, on this machine and on the
// connected ones, and the names of the members whose part is missing.
func (c *Client) History(ctx context.Context, w history.Window) (events []history.Event, missing []string, err error) {
	s, err := c.wholeSnapshot(c.Network(ctx))
	if err != nil {
		return nil, nil, err
	}
	if oldest := s.Now.Add(-c.Config().History()); w.Since.Before(oldest) {
		w.Since = oldest
	}
	for _, m := range s.Peers() {
		missing = append(missing, m.Name)
	}
	var others []history.Event
	var asking sync.WaitGroup
	if s.Network.Running && len(missing) > 0 {
		asking.Go(func() {
			// Without an answer, all of them stay missing.
			if h, err := control.Gather.Ask(ctx, c.Dir(), w); err == nil {
				others, missing = h.Events, h.Missing
			}
		})
	}
	events, err = recorder.Read(c.Dir(), s, w)
	if c.public {
		events = recorder.Redact(events, s)
	}
	asking.Wait()
	events = archive.Combine(events, others, s.Team)
	fillIn(events)
	return events, missing, err
}

// fillIn gives the sessions' events the sender and the address of their line.
func fillIn(events []history.Event) {
	sent := map[string]history.Event{}
	for _, e := range events {
		if e.Event == history.Sent {
			sent[e.Line] = e
		}
	}
	for i, e := range events {
		if l, known := sent[e.Line]; known && e.Session != "" {
			events[i].From, events[i].To, events[i].Text = l.From, l.To, l.Text
		}
	}
}

// ParseWindow reads the two ends of a span of history, either of which may be empty.
func ParseWindow(since, until string) (w history.Window, err error) {
	if since != "" {
		w.Since, err = human.ParseTime(since, time.Now())
	}
	if until != "" && err == nil {
		w.Until, err = human.ParseTime(until, time.Now())
		if err == nil && w.Until.Before(w.Since) {
			err = errors.New("--until is before --since")
		}
	}
	return w, err
}
