package brake

import (
	"bytes"
	"encoding/json"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// state is what the stops have done. It need not outlast a restart of the system, which no process does.
type state struct {
	// Held has the processes that are suspended or being ended, parents first.
	Held []entry `json:"held,omitempty"`
	// Killed counts those that were ended, by session and then by stop.
	Killed map[string]map[string]int `json:"killed,omitempty"`
	// Released has, for each stop, the harnesses that it is to leave alone.
	Released map[string][]string `json:"released,omitempty"`

	saved []byte
}

type entry struct {
	Process sys.ID `json:"process"`
	Session string `json:"session"`
	// Termed is when it was asked to end, or zero.
	Termed int64 `json:"termed,omitempty"`
}

func load(dir store.Dir) *state {
	s := &state{Killed: map[string]map[string]int{}}
	s.saved, _ = store.Read(dir.Path(store.Suspended))
	if json.Unmarshal(s.saved, s) != nil || s.Killed == nil {
		s.Killed = map[string]map[string]int{}
	}
	return s
}

// save leaves no file if there is nothing to say.
func (s *state) save(dir store.Dir) error {
	data, err := json.Marshal(s)
	switch {
	case err != nil || bytes.Equal(data, s.saved):
		return err
	case string(data) == "{}":
		err = store.Remove(dir.Path(store.Suspended))
	default:
		err = store.ReplaceDerived(dir.Path(store.Suspended), data)
	}
	if err == nil {
		s.saved = data
	}
	return err
}

// index returns the place of each process in Held.
func (s *state) index() map[sys.ID]int {
	places := make(map[sys.ID]int, len(s.Held))
	for i, e := range s.Held {
		places[e.Process] = i
	}
	return places
}
