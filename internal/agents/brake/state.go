package brake

import (
	"bytes"
	"encoding/json"
	"slices"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// state is what the stops have done. It need not outlast a restart of the system, which no process does.
type state struct {
	// Held has the processes that are suspended or being ended.
	Held []entry `json:"held,omitempty"`
	// Killed counts those that were ended, by session and then by stop. Cut likewise
	// counts the clients among them, whose work may go on elsewhere.
	Killed counts `json:"killed,omitempty"`
	Cut    counts `json:"cut,omitempty"`
	// Released has, for each stop, the harnesses that it is to leave alone.
	Released map[string][]string `json:"released,omitempty"`
	// Folders are those that were made again, empty, so that hooks can start in them.
	Folders []string `json:"folders,omitempty"`

	saved []byte
}

type entry struct {
	Process sys.ID `json:"process"`
	Session string `json:"session"`
	// Since is when a stop that is in the log suspended it, and Termed when it was asked to end. Either may be zero.
	Since  int64 `json:"since,omitempty"`
	Termed int64 `json:"termed,omitempty"`
}

type counts map[string]map[string]int

func (c *counts) add(session, stop string) {
	if *c == nil {
		*c = counts{}
	}
	if (*c)[session] == nil {
		(*c)[session] = map[string]int{}
	}
	(*c)[session][stop]++
}

// load returns the state on disk, with the processes that this brake could not write there, or that are lost from there.
func (b *Brake) load() *state {
	s := &state{}
	s.saved, _ = store.Read(b.dir.Path(store.Suspended))
	s.saved = bytes.TrimSpace(s.saved)
	_ = json.Unmarshal(s.saved, s) // What is damaged is lost.
	if len(s.saved) == 0 {
		// Either another process has continued them, or the file has been removed.
		s.Held = slices.DeleteFunc(slices.Clone(b.last), func(e entry) bool {
			p, err := sys.Read(e.Process.PID)
			return err != nil || p.ID != e.Process || !p.Stopped
		})
	}
	places := s.index()
	for _, e := range b.unsaved {
		if i, known := places[e.Process]; known {
			s.Held[i] = e
		} else {
			s.Held = append(s.Held, e)
		}
	}
	return s
}

// save leaves no file if there is nothing to say. If it fails, the brake remembers what is suspended.
func (b *Brake) save(s *state) error {
	data, err := json.Marshal(s)
	switch {
	case err != nil || bytes.Equal(data, s.saved):
	case string(data) == "{}":
		keepSpare(b.dir)
		err = store.Remove(b.dir.Path(store.Suspended))
	// The spare file may be the only room there is for the next list.
	case b.unrecorded == nil && store.StampOf(b.dir.Path(store.Suspended)).Size == spareSize && saveInSpare(b.dir, data):
	default:
		err = store.ReplaceDerived(b.dir.Path(store.Suspended), data)
		// Any other process would continue what is listed for a stop that it cannot see.
		// But one that the reserve has room for is about to be written, and its sender may be killed first.
		seen := b.unrecorded == nil || HasReserve(b.dir)
		if err != nil && seen && saveInSpare(b.dir, data) {
			err = nil
		}
	}
	if err != nil {
		b.unsaved = slices.Clone(s.Held)
		return err
	}
	s.saved, b.unsaved = data, nil
	return nil
}

// index returns the place of each process in Held.
func (s *state) index() map[sys.ID]int {
	places := make(map[sys.ID]int, len(s.Held))
	for i, e := range s.Held {
		places[e.Process] = i
	}
	return places
}
