package line

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"meshd/membership"
	"meshd/steer"
)

// keepKind is the kind of a keep line. It is none of [steer.Kind]'s, since it
// does nothing to a session.
const keepKind steer.Kind = "keep"

// keptID is how many digits of an id a keep line gives. Two ids that share them
// only make one more line stay.
const keptID = 12

// Keep is how a sender makes room among its own steers. Every machine follows
// the sender's latest, so all hold the same lines whatever order those came in.
type Keep struct {
	// Through is the date up to which the sender's steers go, but for those in Keeps.
	Through int64 `json:"through"`
	// Keeps has the starts of their ids, sorted.
	Keeps []string `json:"keeps"`
}

// Add lets a steer stay.
func (k *Keep) Add(l *Line) {
	if i, found := slices.BinarySearch(k.Keeps, l.ID[:keptID]); !found && l.MS <= k.Through {
		k.Keeps = slices.Insert(k.Keeps, i, l.ID[:keptID])
	}
}

// Drops reports whether one of the sender's steers is to go.
func (k *Keep) Drops(l *Line) bool {
	_, stays := slices.BinarySearch(k.Keeps, l.ID[:keptID])
	return l.MS <= k.Through && !stays
}

// SignKeep makes a keep line that is dated ms, and is kept as if it were dated outlast.
func SignKeep(key ed25519.PrivateKey, collective membership.Key, k Keep, ms, outlast int64, localOnly bool) (*Line, error) {
	k.Keeps = append([]string{}, k.Keeps...)
	object, err := json.Marshal(struct {
		envelope
		Keep
	}{envelope{header{1, Steer.String(), localOnly}, keepKind, membership.KeyOf(key).String(), ms, outlast}, k})
	if err != nil {
		return nil, err
	}
	if localOnly {
		collective = membership.Key{}
	}
	return Parse(Seal(key, collective, object))
}

func parseKeep(raw []byte) (*Keep, error) {
	var k Keep
	if err := json.Unmarshal(raw, &k); err != nil {
		return nil, fmt.Errorf("the line is malformed: %w", err)
	}
	if !slices.IsSorted(k.Keeps) {
		return nil, errors.New("the line is malformed: the ids that it keeps are not sorted")
	}
	return &k, nil
}
