package recorder

import (
	"encoding/hex"
	"encoding/json"
	"time"

	"meshd/internal/history"
	"meshd/internal/line"
	"meshd/internal/store"
)

// state is how far the history has got. It is saved after the events, so a crash repeats some and loses none.
type state struct {
	// Sent has the held steers that are in the history.
	Sent ids `json:"sent"`
	// Open has those whose end is not.
	Open map[string]open `json:"open"`
	// Members has the last event of each, by key.
	Members map[string]history.Event `json:"members"`
	// Rules has the latest versions of the team's rules, with the one in force last, and then those of the machine's own.
	Rules [2][]string `json:"rules"`
	// Joined is when this machine was first seen in Team.
	Team   string    `json:"team"`
	Joined time.Time `json:"joined"`
	// Trips has the limits of the last day that the owner has been told of.
	Trips map[string]time.Time `json:"trips,omitempty"`
	// Notified has the times of the last minute's notices.
	Notified []time.Time `json:"notified"`
}

type open struct {
	Sent    history.Event `json:"sent"`
	Expires time.Time     `json:"expires"`
	// Here is set if the line is for this machine.
	Here bool `json:"here"`
}

func load(dir store.Dir) *state {
	s := &state{}
	data, _ := store.Read(dir.Path(store.History, stateFile))
	if json.Unmarshal(data, s) != nil || s.Sent == nil || s.Open == nil || s.Members == nil {
		return &state{Sent: ids{}, Open: map[string]open{}, Members: map[string]history.Event{}}
	}
	return s
}

// ids is a set of lines. In the file it is one run of hexadecimal, since it may have 25 members' steers.
type ids map[[8]byte]bool

func shortID(h *line.Held) [8]byte { return [8]byte(h.Hash[:]) }

// retain forgets the lines that are not among those given, once there are enough to be worth the pass.
func (set *ids) retain(lines []*line.Held) {
	if len(*set) <= len(lines)+len(lines)/8 {
		return
	}
	kept := make(ids, len(lines))
	for _, h := range lines {
		if (*set)[shortID(h)] {
			kept[shortID(h)] = true
		}
	}
	*set = kept
}

func (set *ids) MarshalText() ([]byte, error) {
	text := make([]byte, 0, 16*len(*set))
	for id := range *set {
		text = hex.AppendEncode(text, id[:])
	}
	return text, nil
}

func (set *ids) UnmarshalText(text []byte) error {
	data, err := hex.AppendDecode(nil, text)
	for *set = make(ids, len(data)/8); len(data) >= 8; data = data[8:] {
		(*set)[[8]byte(data)] = true
	}
	return err
}
