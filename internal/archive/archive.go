// Package archive asks the connected members for their part of the history, and
// gives them this machine's. A member's part is what it sent and ended, what
// happened to its sessions, and the changes to the team as it saw them.
package archive

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"meshd/internal/history"
	"meshd/internal/line"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

const (
	// answerWait is how long a member may leave between two pieces of its part.
	answerWait = 3 * time.Second
	// pieceBytes is about the most in one note, and maxEvents the most in a part.
	pieceBytes = 256 << 10
	maxEvents  = 50_000
	// maxAnswering is how many questions are answered at once.
	maxAnswering = 4
)

// A Message is a question, which has a Window, or a piece of its answer.
type Message struct {
	ID     string          `json:"id"`
	Window *history.Window `json:"window,omitempty"`
	Events []history.Event `json:"events,omitempty"`
	// Done is set on the last piece. Cut is set with it if the part is not whole.
	Done bool `json:"done,omitempty"`
	Cut  bool `json:"cut,omitempty"`
}

// Archive is safe for concurrent use.
type Archive struct {
	dir  store.Dir
	look func() *status.Snapshot
	send func(context.Context, membership.Key, Message) error

	questions chan question
	mu        sync.Mutex
	awaited   map[awaiting]chan Message
}

type question struct {
	Message
	from membership.Key
}

type awaiting struct {
	id   string
	from membership.Key
}

// New returns the archive of a store.
func New(dir store.Dir, look func() *status.Snapshot, send func(context.Context, membership.Key, Message) error) *Archive {
	return &Archive{dir: dir, look: look, send: send, questions: make(chan question, 16*maxAnswering), awaited: map[awaiting]chan Message{}}
}

// Hear takes a member's message, and does not block. What there is no room for shows as a part that is missing.
func (a *Archive) Hear(from membership.Key, m Message) {
	if m.Window != nil {
		select {
		case a.questions <- question{m, from}:
		default:
		}
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	select {
	case a.awaited[awaiting{m.ID, from}] <- m:
	default:
		delete(a.awaited, awaiting{m.ID, from})
	}
}

// Run answers questions until ctx ends.
func (a *Archive) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	for range maxAnswering {
		workers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case q := <-a.questions:
					a.answer(ctx, q)
				}
			}
		})
	}
}

func (a *Archive) answer(ctx context.Context, q question) {
	events, err := recorder.Part(a.dir, a.look(), *q.Window)
	piece, size := Message{ID: q.ID, Cut: err != nil || len(events) > maxEvents}, 0
	for _, e := range events[max(0, len(events)-maxEvents):] {
		piece.Events, size = append(piece.Events, e), size+400+len(e.Signed)+len(e.Text)
		if size > pieceBytes {
			if !a.deliver(ctx, q.from, piece) {
				return
			}
			piece.Events, size = nil, 0
		}
	}
	piece.Done = true
	a.deliver(ctx, q.from, piece)
}

// deliver waits for room, since a long part can fill the link's queue.
func (a *Archive) deliver(ctx context.Context, to membership.Key, m Message) bool {
	const step = 50 * time.Millisecond
	for try := 0; try < int(answerWait/step) && ctx.Err() == nil; try++ {
		if a.send(ctx, to, m) == nil {
			return true
		}
		time.Sleep(step)
	}
	return false
}

// Gather returns the other members' parts, and the names of those whose part is missing or not whole.
// They are for [Combine] to check.
func (a *Archive) Gather(ctx context.Context, w history.Window) (events []history.Event, missing []string) {
	s, id := a.look(), rand.Text()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, m := range s.Peers() {
		asking.Go(func() {
			var got []history.Event
			whole := false
			if s.Network.Peers[m.Key].Connected {
				got, whole = a.ask(ctx, awaiting{id, m.Key}, w)
			}
			got = said(got, m)
			mu.Lock()
			defer mu.Unlock()
			if events = append(events, got...); !whole {
				missing = append(missing, m.Name)
			}
		})
	}
	asking.Wait()
	slices.Sort(missing)
	return events, missing
}

func (a *Archive) ask(ctx context.Context, who awaiting, w history.Window) (events []history.Event, whole bool) {
	pieces := make(chan Message, 16)
	a.mu.Lock()
	a.awaited[who] = pieces
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.awaited, who)
	}()
	if a.send(ctx, who.from, Message{ID: who.id, Window: &w}) != nil {
		return nil, false
	}
	for len(events) <= maxEvents {
		select {
		case m := <-pieces:
			if events = append(events, m.Events...); m.Done {
				return events, !m.Cut
			}
		case <-time.After(answerWait):
			return events, false
		case <-ctx.Done():
			return events, false
		}
	}
	return events, false
}

// said returns a member's events as its own word alone.
func said(events []history.Event, by membership.Entry) (kept []history.Event) {
	for _, e := range events {
		e.Machine, e.Commands, e.Folder, e.Private = by.Name, nil, "", false
		switch e.Event {
		case history.Sent:
			e.Node, e.Count = by.Key.String(), 0
		case history.Ended, history.Member:
			e.Signed, e.Count = "", 0
		}
		if year := e.Time.Year(); year > 0 && year < 9999 {
			kept = append(kept, e)
		}
	}
	return kept
}

// Combine adds the gathered events to this machine's own. It takes a steer that
// is not among those only from its signed bytes, and only from its sender.
func Combine(own, gathered []history.Event, team status.Team) []history.Event {
	known := map[string]bool{}
	for _, e := range own {
		known[e.Key()] = true
	}
	for _, e := range gathered {
		if e.Event == history.Sent && known[e.Key()] {
			continue
		}
		if e.Event == history.Sent {
			l, err := line.Parse([]byte(e.Signed))
			if err != nil || l.Node != e.Node || team.Roster == nil || l.Verify(team.Roster.Collective()) != nil {
				continue
			}
			e = recorder.Describe(team, l)
		}
		own = append(own, e)
	}
	return history.Merge(own)
}
