// Package archive asks the connected members for their part of the history, and
// gives them this machine's. A member's part is what it sent and ended, the answers
// that it got, what happened to its sessions and its guests', and the changes to the
// team as it saw them. An admin keeps a copy of each part, for when its member has gone.
package archive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"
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
	// Others is set in a question that also wants what the member knows of other machines.
	Others bool `json:"others,omitempty"`
	// News tells an admin that the sender's part has grown. The admin asks with Copy set
	// for what lies past its Bookmark, and the last piece has the next one.
	News     bool             `json:"news,omitempty"`
	Copy     bool             `json:"copy,omitempty"`
	Bookmark history.Bookmark `json:"bookmark,omitempty"`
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
	// grown has the members that have sent news, and copying a lock for the copy of each.
	grown   chan membership.Key
	copying map[membership.Key]*sync.Mutex
	// told has the stamp of this machine's part when each admin was last told of it, and handed is how far a guest has got.
	told   map[membership.Key]int64
	handed history.Bookmark
	// handing is held while either is used.
	handing sync.Mutex
	// kept has, under mu, the stamp of this machine's part when each admin last had all of it.
	kept map[membership.Key]int64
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
	return &Archive{
		dir: dir, look: look, send: send, questions: make(chan question, 16*maxAnswering), awaited: map[awaiting]chan Message{},
		grown: make(chan membership.Key, 256), copying: map[membership.Key]*sync.Mutex{}, told: map[membership.Key]int64{}, kept: map[membership.Key]int64{},
	}
}

// Hear takes a member's message, and does not block. What there is no room for shows as a part that is missing.
func (a *Archive) Hear(from membership.Key, m Message) {
	if m.News {
		select {
		case a.grown <- from:
		default:
		}
		return
	}
	if m.Window != nil || m.Copy {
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
	workers.Go(func() { a.keepCopies(ctx) })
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
	s, piece := a.look(), Message{ID: q.ID}
	var events []history.Event
	var err error
	if q.Copy {
		stamp := recorder.PartStamp(a.dir, time.Now())
		if events, piece.Bookmark, err = recorder.PartAfter(a.dir, s, q.Bookmark); maps.Equal(piece.Bookmark, q.Bookmark) {
			a.mu.Lock()
			a.kept[q.from] = stamp
			a.mu.Unlock()
		}
	} else if events, err = recorder.Part(a.dir, s, *q.Window); q.Others {
		events = append(events, Copies(a.dir, s, *q.Window)...)
	} else {
		// Its asker takes every event to be this machine's.
		events = slices.DeleteFunc(events, func(e history.Event) bool { return e.Via != "" || e.Event == history.Lost || e.IsAnswer() })
	}
	piece.Cut = err != nil || len(events) > maxEvents
	size := 0
	for _, e := range fewer(events, maxEvents) {
		piece.Events, size = append(piece.Events, e), size+sizeOf(e)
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

// sizeOf returns what an event takes in a note.
func sizeOf(e history.Event) int {
	data, _ := json.Marshal(e) // One that cannot be encoded has not been read from a file.
	return len(data)
}

// fewer returns at most so many events. It leaves out calls and confirmations first, as there can be floods of those, and of each sort the oldest.
func fewer(events []history.Event, most int) []history.Event {
	over := len(events) - most
	events = slices.DeleteFunc(events, func(e history.Event) bool {
		goes := over > 0 && (e.Tool != "" || e.Event == history.Blocked || e.Event == history.Confirmed)
		if goes {
			over--
		}
		return goes
	})
	return events[max(0, over):]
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
	s := a.look()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, m := range Current(s) {
		asking.Go(func() {
			var got []history.Event
			var last Message
			if s.Network.Peers[m.Key].Connected {
				got, last = a.ask(ctx, m.Key, Message{Window: &w, Others: true})
			}
			got = said(got, m, s)
			mu.Lock()
			defer mu.Unlock()
			if events = append(events, got...); !last.Done || last.Cut {
				missing = append(missing, m.Name)
			}
		})
	}
	asking.Wait()
	slices.Sort(missing)
	return events, missing
}

// ask returns a member's answer to a question, and its last piece if that came.
func (a *Archive) ask(ctx context.Context, member membership.Key, q Message) (events []history.Event, last Message) {
	q.ID = rand.Text()
	who := awaiting{q.ID, member}
	pieces := make(chan Message, 16)
	a.mu.Lock()
	a.awaited[who] = pieces
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.awaited, who)
	}()
	if a.send(ctx, who.from, q) != nil {
		return nil, last
	}
	for len(events) <= maxEvents {
		select {
		case m := <-pieces:
			if events = append(events, m.Events...); m.Done {
				return events, m
			}
		case <-time.After(answerWait):
			return events, last
		case <-ctx.Done():
			return events, last
		}
	}
	return events, last
}

// said returns a member's events as its own word alone. It may speak of another machine only
// as the sender of a steer, as a guest's host, or as an admin who has kept a former member's part.
func said(events []history.Event, by membership.Entry, s *status.Snapshot) (kept []history.Event) {
	for _, e := range events {
		speaker, via := by, ""
		if e.Former != "" {
			key, _ := membership.ParseKey(e.Former)
			if by.Role != membership.Admin || !isFormer(s, key) {
				continue
			}
			speaker, via = membership.Entry{Key: key, Name: s.Roster.Name(key)}, by.Name
		}
		e = e.Shared()
		e.Request, e.Says, e.Private, e.Via = "", "", false, via
		switch {
		case e.IsAnswer():
			e.From, e.Node, e.Count = speaker.Name, speaker.Key.String(), 0
		case isGuests(e):
			e.Via = speaker.Name
		default:
			e.Machine = speaker.Name
		}
		switch e.Event {
		case history.Sent:
			e.Node, e.Count = speaker.Key.String(), 0
		case history.Ended, history.Member, history.Rules:
			e.Signed, e.Count = "", 0
		case history.Refused:
			continue
		}
		if plausible(e.Time) && plausible(e.Last) {
			kept = append(kept, e)
		}
	}
	return kept
}

func plausible(t time.Time) bool { return t.Year() > 0 && t.Year() < 9999 }

// isGuests reports whether an event is about a guest's session. Only a guest has a slash in its name.
func isGuests(e history.Event) bool {
	return strings.Contains(e.Machine, "/") && (e.Session != "" || e.Event == history.Lost)
}

// Combine adds the gathered events to this machine's own. It takes a steer that
// is not among those only from its signed bytes, and only from its sender.
func Combine(own, gathered []history.Event, team status.Team) []history.Event {
	known := map[string]int{}
	for i, e := range own {
		known[e.Key()] = i
	}
	for _, e := range gathered {
		i, seen := known[e.Key()]
		switch {
		case seen && e.Event == history.Sent:
			continue
		case seen && e.Via != "" && e.Count > 0:
			// Several members tell of the same calls, and one may have heard of more.
			if e.Count > own[i].Count {
				own[i] = e
			}
			continue
		case e.Event == history.Sent:
			l, err := line.Parse([]byte(e.Signed))
			if err != nil || l.Node != e.Node || team.Roster == nil || l.Verify(team.Roster.Collective()) != nil {
				continue
			}
			e = recorder.Describe(team, l)
		}
		known[e.Key()], own = len(own), append(own, e)
	}
	return history.Merge(own)
}
