package archive

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
)

// maxPulls bounds one run of questions to a member, at more than its sets can hold.
const maxPulls = 400

// isFormer reports whether a key is that of a machine which was in the team, and is no longer.
func isFormer(s *status.Snapshot, key membership.Key) bool {
	if s.Roster == nil || s.Roster.Name(key) == "" || key == s.Self {
		return false
	}
	_, member := s.Roster.Member(key)
	return !member || s.Network.Peers[key].Left
}

// Current returns the members that speak for themselves. The admins do so for one that has left.
func Current(s *status.Snapshot) []membership.Entry {
	return slices.DeleteFunc(s.Peers(), func(m membership.Entry) bool { return isFormer(s, m.Key) })
}

// Copies returns what this machine has kept of the former members' parts. A member that is still there speaks for itself.
func Copies(dir store.Dir, s *status.Snapshot, w history.Window) (events []history.Event) {
	for _, node := range history.Copied(dir) {
		if key, _ := membership.ParseKey(node); !isFormer(s, key) {
			continue
		}
		part, _ := history.Read(dir, w, history.CopyOf(node)) // What could be read is worth telling.
		for i := range part {
			part[i].Former = node
		}
		events = append(events, history.Merge(said(part, membership.Entry{Name: s.Name, Role: membership.Admin}, s))...)
	}
	return events
}

// Announce tells each connected admin if this machine's part has grown. Revoking
// a member is an admin's act, and that member may be out of reach by then.
func (a *Archive) Announce(ctx context.Context, team status.Team, connected func(membership.Key) bool) {
	a.handing.Lock()
	defer a.handing.Unlock()
	stamp := sync.OnceValue(func() int64 { return recorder.PartStamp(a.dir, time.Now()) })
	for _, m := range team.Peers() {
		if m.Role != membership.Admin || !connected(m.Key) {
			delete(a.told, m.Key)
		} else if told, ever := a.told[m.Key]; (!ever || told != stamp()) && a.send(ctx, m.Key, Message{News: true}) == nil {
			a.told[m.Key] = stamp()
		}
	}
}

// Flush gives the admins that [Archive.Announce] has told a second to fetch the rest, before this machine leaves.
func (a *Archive) Flush(ctx context.Context) {
	const step, wait = 10 * time.Millisecond, time.Second
	a.handing.Lock()
	told := maps.Clone(a.told)
	a.handing.Unlock()
	for deadline := time.Now().Add(wait); len(told) > 0 && ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(step) {
		a.mu.Lock()
		maps.DeleteFunc(told, func(admin membership.Key, stamp int64) bool { return a.kept[admin] >= stamp })
		a.mu.Unlock()
	}
}

func (a *Archive) keepCopies(ctx context.Context) {
	var copiers sync.WaitGroup
	defer copiers.Wait()
	// waiting has the members whose news has yet to be asked for, so that no more than two copiers run for one.
	var waiting sync.Map
	for {
		select {
		case <-ctx.Done():
			return
		case member := <-a.grown:
			if _, already := waiting.LoadOrStore(member, true); !already {
				copiers.Go(func() {
					defer a.lockCopy(member)()
					waiting.Delete(member)
					_ = a.copy(ctx, member) // Its next news goes on from there.
				})
			}
		}
	}
}

func (a *Archive) lockCopy(member membership.Key) (unlock func()) {
	a.mu.Lock()
	if a.copying[member] == nil {
		a.copying[member] = new(sync.Mutex)
	}
	lock := a.copying[member]
	a.mu.Unlock()
	lock.Lock()
	return lock.Unlock
}

// Copy brings the copy of a member's part up to date, if this machine is an admin.
func (a *Archive) Copy(ctx context.Context, member membership.Key) error {
	defer a.lockCopy(member)()
	return a.copy(ctx, member)
}

func (a *Archive) copy(ctx context.Context, member membership.Key) error {
	s := a.look()
	if s.Role() != string(membership.Admin) {
		return nil
	}
	set := history.CopyOf(member.String())
	path := a.dir.Path(store.History, string(set)+".json")
	var saved progress
	if data, _ := store.Read(path); json.Unmarshal(data, &saved) != nil {
		saved = progress{}
	}
	for range maxPulls {
		events, last := a.ask(ctx, member, Message{Copy: true, Bookmark: saved.Read})
		if !last.Done {
			return errors.New("it did not answer")
		} else if maps.Equal(last.Bookmark, saved.Read) {
			return nil
		}
		if last.Bookmark[recorder.Edition] != saved.Read[recorder.Edition] {
			if err := errors.Join(store.Remove(path), history.Forget(a.dir, set)); err != nil {
				return err
			}
		}
		// What was filed before a crash or a failure, and is not in the progress, has just come again.
		if err := history.CutBack(a.dir, set, saved.Filed); err != nil {
			return err
		}
		if err := a.file(set, said(events, membership.Entry{Key: member, Name: s.Roster.Name(member)}, s), s.Now); err != nil {
			return err
		}
		saved = progress{Read: last.Bookmark, Filed: history.End(a.dir, set)}
		data, _ := json.Marshal(saved) // Texts and numbers cannot fail to encode.
		if err := store.ReplaceDerived(path, data); err != nil {
			return err
		}
	}
	return nil
}

// progress says how far a member's files have been read, and where the files of the copy ended then.
type progress struct {
	Read  history.Bookmark `json:"read"`
	Filed history.Bookmark `json:"filed"`
}

// file appends another machine's events, each to the file of its own day.
func (a *Archive) file(set history.Set, events []history.Event, now time.Time) (err error) {
	const day, oldest = 24 * time.Hour, 3650
	byAge := map[int][]history.Event{}
	for _, e := range events {
		age := min(max(0, int(now.Truncate(day).Sub(e.Time.Truncate(day))/day)), oldest)
		byAge[age] = append(byAge[age], e)
	}
	for age, events := range byAge {
		if failure := history.Append(a.dir, set, now.Add(-time.Duration(age)*day), events); !errors.Is(failure, history.ErrFull) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// guestPiece is the most events in one note of a guest's.
const guestPiece = 100

// Hand gives a guest's hosts the new events of its sessions, since its own store ends with it.
func (a *Archive) Hand(ctx context.Context, hosts []membership.Key) {
	a.handing.Lock()
	defer a.handing.Unlock()
	for range maxPulls {
		events, next, _ := history.Tail(a.dir, a.handed, history.Calls, history.Acts) // What could be read is worth handing on.
		if len(events) > 0 {
			events = history.Merge(recorder.Redact(events, a.look()))
		}
		for piece := range slices.Chunk(events, guestPiece) {
			taken := false
			for _, host := range hosts {
				taken = a.send(ctx, host, Message{Events: piece}) == nil || taken
			}
			if !taken {
				return
			}
		}
		if maps.Equal(next, a.handed) {
			return
		}
		a.handed = next
	}
}

// Host keeps what a guest that is connected here says of its own sessions.
func (a *Archive) Host(host, guest string, events []history.Event, now time.Time) error {
	var kept []history.Event
	for _, e := range events {
		e = e.Shared()
		e.Machine, e.Via, e.Former, e.Signed, e.Request, e.Says, e.Private = guest, host, "", "", "", "", false
		// A guest's calls count under the team's lines, and it has nothing to say of those.
		ofSession := e.Count > 0 && !e.IsSteer() && !e.IsAnswer() && e.Event != history.Ended && e.Event != history.Member && e.Event != history.Rules
		if ofSession && isGuests(e) && plausible(e.Time) && plausible(e.Last) {
			kept = append(kept, e)
		}
	}
	return history.NoteGuests(a.dir, now, kept)
}
