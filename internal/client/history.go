package client

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"meshd/internal/archive"
	"meshd/internal/control"
	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/peers"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/internal/team"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

// Record brings the history up to date and runs the notify program, unless a daemon is there to.
func (c *Client) Record(ctx context.Context) error {
	if c.DaemonRuns(ctx) {
		return nil
	}
	var s *status.Snapshot
	notices, _, err := recorder.New(c.Dir()).Record(ctx, func() *status.Snapshot {
		s, _ = c.wholeSnapshot(peers.LoadNetwork(c.Dir())) // What could be read is worth recording.
		return s
	})
	if s != nil {
		// Nothing will look again soon, so a doubt is written at once.
		w := recorder.NewWitness(c.Dir(), 0)
		saved := sync.OnceValue(func() *peers.Receipts { return peers.SavedReceipts(c.Dir(), slices.Collect(maps.Keys(w.Watched))...) })
		_, unwritten := w.Look(ctx, s, func(id string) map[membership.Key]status.Receipt { return saved().Of(id) })
		err = errors.Join(err, unwritten)
	}
	for _, e := range notices {
		err = errors.Join(err, recorder.Notify(ctx, c.Config().Notify, e))
	}
	return err
}

// copyWait is the longest that a revocation waits for the last of its member's history.
const copyWait = time.Second

// copyHistories fetches the latest events of the members that are about to be revoked, while they still answer.
func (c *Client) copyHistories(ctx context.Context, changes []team.Change) {
	var names []string
	for _, change := range changes {
		if change.Role == membership.Revoked {
			names = append(names, change.Member)
		}
	}
	if len(names) > 0 {
		ctx, cancel := context.WithTimeout(ctx, copyWait)
		defer cancel()
		_, _ = control.Copy.Ask(ctx, c.Dir(), names) // The revocation matters more.
	}
}

// History returns what happened in a window, on this machine and on the
// connected ones, and the names of the members whose part is missing.
func (c *Client) History(ctx context.Context, w history.Window) (events []history.Event, missing []string, err error) {
	p, err := c.Recall(ctx, archive.Query{Window: w})
	return p.Events, p.Missing, err
}

// A Past is the answer to a query of the history.
type Past struct {
	// Events are oldest first. Older, unless it is zero, is the Before of the page that comes before them.
	Events []history.Event
	Older  time.Time
	// Missing names the members whose part is.
	Missing []string
	// From, unless it is zero, is the oldest instant that is kept, when the query asked for older ones.
	From time.Time
	// Line is the whole id of the line that was asked for.
	Line string
}

// Story returns the post-mortem of the line that was asked for, with times on the clock of now.
func (p Past) Story(now time.Time) string { return words.Story(p.Line, p.Events, p.Missing, now) }

// Recall is History for the events that a query picks. With an error in reading, it still returns what could be read.
func (c *Client) Recall(ctx context.Context, q archive.Query) (p Past, err error) {
	s, err := c.wholeSnapshot(c.Network(ctx))
	if err != nil {
		return p, err
	}
	w := q.Window
	if oldest := s.Now.Add(-c.Config().History()); w.Since.Before(oldest) {
		if asked := cmp.Or(w.Since, w.Until); !asked.IsZero() && asked.Before(oldest.Add(-time.Minute)) {
			p.From = oldest
		}
		w.Since = oldest
	}
	for _, m := range archive.Current(s) {
		p.Missing = append(p.Missing, m.Name)
	}
	var others []history.Event
	var asking sync.WaitGroup
	if s.Network.Running && len(p.Missing) > 0 {
		asking.Go(func() {
			// Without an answer, all of them stay missing.
			if h, err := control.Gather.Ask(ctx, c.Dir(), w); err == nil {
				others, p.Missing = h.Events, h.Missing
			}
		})
	}
	events, unread := recorder.Read(c.Dir(), s, w)
	if c.public {
		events = recorder.Redact(events, s)
	}
	copies := archive.Copies(c.Dir(), s, w)
	asking.Wait()
	events = archive.Combine(events, append(copies, others...), s.Team)
	events = archive.Explain(events, s.Team, c.earlierSteers(s, w))
	if events, p.Line, err = q.Pick(events); err != nil {
		return p, err
	}
	p.Events, p.Older = q.Page(events)
	for i, e := range p.Events {
		p.Events[i].Says = words.Happened(e)
	}
	return p, unread
}

// earlierSteers returns a search for a steer that was sent before a window.
func (c *Client) earlierSteers(s *status.Snapshot, w history.Window) func(id string) []history.Event {
	stored := sync.OnceValue(func() []history.Event {
		events, _ := history.Read(c.Dir(), history.Window{Since: w.Since.Add(-steer.StandingTTL), Until: w.Since}, history.Own, history.Received)
		return events // Without it a steer is named by its id.
	})
	return func(id string) (found []history.Event) {
		if h := s.Line(id); h != nil && h.Kind.Steers() {
			found = append(found, recorder.Describe(s.Team, &h.Line))
		} else if i := slices.IndexFunc(stored(), func(e history.Event) bool { return e.Line == id && e.IsSteer() }); i >= 0 {
			found = append(found, stored()[i])
		}
		if c.public {
			return recorder.Redact(found, s)
		}
		return found
	}
}

// ParseWindow reads the two ends of a span of history, either of which may be empty.
func ParseWindow(since, until string) (w history.Window, err error) {
	w.Since, w.Until, err = human.ParseSpan(since, until, time.Now())
	return w, err
}
