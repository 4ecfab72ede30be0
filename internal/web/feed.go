package web

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"meshd/internal/archive"
	"meshd/internal/client"
	"meshd/internal/history"
	"meshd/internal/status"
)

// The names of the events.
const (
	boardEvent    = "board"
	statusEvent   = "status"
	sessionsEvent = "sessions"
	receiptsEvent = "receipts"
	historyEvent  = "history"
)

// The history is asked of the team this often, and after a steer no sooner than that.
const historyStep, historyPause = 5 * time.Second, time.Second

// An event is sent when its gist, which leaves out what only the clock changes, is new.
type event struct{ data, gist string }

// A frame has the events for one instant, by name.
type frame map[string]event

// A feed watches the machine for all the streams at once, and only while there is one.
type feed struct {
	// client gives the frames, and public their history.
	client, public *client.Client
	// joined wakes run.
	joined chan struct{}

	mu      sync.Mutex
	streams map[chan frame]bool
	past    past
}

func newFeed(c, public *client.Client) *feed {
	return &feed{client: c, public: public, joined: make(chan struct{}, 1), streams: map[chan frame]bool{}}
}

// join returns a channel that has the latest frame, or nil if there are too many.
// It has none from before the call, which could be an old all-clear.
func (f *feed) join() (frames chan frame, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.streams) == maxStreams {
		return nil, nil
	}
	frames = make(chan frame, 1)
	f.streams[frames] = true
	raise(f.joined)
	return frames, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.streams, frames)
	}
}

func raise(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// publish replaces the frame that a slow stream has yet to take, and reports whether there is any stream.
func (f *feed) publish(latest frame) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for frames := range f.streams {
		select {
		case <-frames:
		default:
		}
		frames <- latest
	}
	return len(f.streams) > 0
}

func (f *feed) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.joined:
			f.watch(ctx)
		}
	}
}

// watch publishes frames until no stream is left.
func (f *feed) watch(ctx context.Context) {
	var historian sync.WaitGroup
	defer historian.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	steered := make(chan struct{}, 1)
	historian.Go(func() { f.recall(ctx, steered) })

	var revision int
	var shown focus
	pick := func(s *status.Snapshot) []string {
		shown = focusOf(s)
		return shown.ids()
	}
	f.client.WatchLines(ctx, pick, func(s *status.Snapshot, trouble error) bool {
		if s.Revision != revision {
			revision = s.Revision
			raise(steered)
		}
		return ctx.Err() == nil && f.publish(f.frameOf(s, shown, trouble))
	})
}

// recall keeps the history current. It is apart from the frames, since a member may be slow to answer.
func (f *feed) recall(ctx context.Context, steered <-chan struct{}) {
	for ctx.Err() == nil {
		p, err := f.public.Recall(ctx, archive.Query{Window: history.Window{Since: time.Now().Add(-historySpan)}, Brief: true, Limit: maxEvents})
		f.mu.Lock()
		if ctx.Err() == nil {
			f.past = past{slices.Clone(p.Events), p.Missing, err}
		}
		f.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-time.After(historyPause):
		}
		select {
		case <-ctx.Done():
		case <-steered:
		case <-time.After(historyStep - historyPause):
		}
	}
}

func (f *feed) frameOf(s *status.Snapshot, shown focus, trouble error) frame {
	f.mu.Lock()
	p := f.past
	f.mu.Unlock()
	var report *status.Report
	if shown.lead != nil {
		report = new(f.client.Report(s.About(shown.lead), shown.lead))
	}
	overview := client.OverviewOf(s)
	b := boardOf(s, shown, p, trouble)
	b.Requests = requestRows(client.RequestsOf(f.client.Dir(), s), s.Self)
	out := frame{
		boardEvent: eventOf(b), sessionsEvent: eventOf(status.Sessions(s.Machines(), false)),
		statusEvent: eventOf(overview), receiptsEvent: eventOf(report),
	}
	if p.events != nil {
		out[historyEvent] = eventOf(p.events)
	}
	// A connected machine is seen anew at every look.
	for i := range overview.Peers {
		overview.Peers[i].Seen = time.Time{}
	}
	out[statusEvent] = event{out[statusEvent].data, eventOf(overview).gist}
	if report != nil {
		for i := range report.Machines {
			report.Machines[i].Seen = time.Time{}
		}
		out[receiptsEvent] = event{out[receiptsEvent].data, eventOf(report).gist}
	}
	return out
}

// eventOf returns an empty event for a value that cannot be encoded.
func eventOf[T any](value T) event {
	data, _ := json.Marshal(value)
	return event{string(data), string(data)}
}
