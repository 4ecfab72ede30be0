// Package approval keeps the calls that wait for a person's answer, and the allows that have been used.
//
// Each request is one file, which the hook writes once and then only renames. The hook holds
// a lock on it while the call waits, so a killed hook leaves no request behind.
package approval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

// MaxOpen is the most refused requests that a machine keeps, and the most requests that it tells another of.
const MaxOpen = 100

// refusedSuffix ends the file name of a request whose call no longer waits.
const refusedSuffix = ".refused"

// Shared is the part of a request that those who may answer it are told.
type Shared struct {
	// ID is random, so that it tells nothing of the call, and an agent cannot work it out.
	ID      string `json:"id"`
	Session string `json:"session"`
	// Rule and Reason are the standing veto's name and text.
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	Tool   string `json:"tool"`
	// Command is the masked text of the parts of the call that the veto matches.
	Command string `json:"command"`
	Since   int64  `json:"since"`
	// Waiting is false once the call has been refused for want of an answer. It can still be allowed.
	Waiting bool `json:"waiting"`
}

// A Request is one call that one standing veto asks about.
type Request struct {
	Shared
	// RuleID is as in [steer.Message.RuleID], and Call is a hash of the session and the whole call.
	RuleID string `json:"rule_id"`
	Call   string `json:"call"`
	// Programs is Command without the arguments.
	Programs string `json:"programs"`
}

func pathOf(dir store.Dir, id string) string { return dir.Path(store.Requests, id) }

// hiddenPath is where a request is until its lock is held.
func hiddenPath(dir store.Dir, id string) string { return dir.Path(store.Requests, "."+id) }

// Read returns a store's open requests, oldest first.
func Read(dir store.Dir, now time.Time) (requests []Request) {
	files, _ := os.ReadDir(dir.Path(store.Requests))
	for _, f := range files {
		var r Request
		path := dir.Path(store.Requests, f.Name())
		id, refused := strings.CutSuffix(f.Name(), refusedSuffix)
		data, _ := store.Read(path)
		if json.Unmarshal(data, &r) != nil || r.ID != id {
			continue
		}
		r.Waiting = !refused
		if refused && now.Sub(time.UnixMilli(r.Since)) < steer.TTL || !refused && store.Held(path) {
			requests = append(requests, r)
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return cmp.Or(cmp.Compare(a.Since, b.Since), strings.Compare(a.ID, b.ID)) })
	return requests
}

// A Held is a request whose call waits in this process.
type Held struct {
	Request
	dir     store.Dir
	release func()
}

// Ask opens a request. If the same call was refused under the same rule before, that
// request waits again instead, so that an answer which is on its way still finds it.
func Ask(dir store.Dir, r Request) (*Held, error) {
	refused := slices.DeleteFunc(Read(dir, time.UnixMilli(r.Since)), func(old Request) bool { return old.Waiting })
	for _, old := range refused {
		switch {
		case old.Call != r.Call || old.RuleID != r.RuleID:
		// A hook was killed before it could close it. It counts as answered, so nobody would be shown it.
		case isSpent(dir, old.ID, time.UnixMilli(r.Since)):
			Close(dir, old.ID)
		// Of several calls that try at once, the rename succeeds for one.
		case os.Rename(pathOf(dir, old.ID)+refusedSuffix, hiddenPath(dir, old.ID)) == nil:
			return hold(dir, old)
		}
	}
	for _, old := range refused[:max(0, len(refused)-MaxOpen+1)] {
		Close(dir, old.ID)
	}
	r.ID = fmt.Sprintf("%016x", rand.Uint64())
	data, _ := json.Marshal(r) // Strings, numbers and flags cannot fail to encode.
	if err := store.AppendRaw(hiddenPath(dir, r.ID), data); err != nil {
		return nil, err
	}
	return hold(dir, r)
}

func hold(dir store.Dir, r Request) (*Held, error) {
	release, err := store.Hold(hiddenPath(dir, r.ID))
	if err = errors.Join(err, os.Rename(hiddenPath(dir, r.ID), pathOf(dir, r.ID))); err != nil {
		release()
		return nil, err
	}
	return &Held{r, dir, release}, nil
}

// Release ends the wait. Unless the request has been closed, it stays open for a later answer.
func (h *Held) Release() {
	_ = os.Rename(pathOf(h.dir, h.ID), pathOf(h.dir, h.ID)+refusedSuffix)
	h.release()
}

// Close removes a request. A file that stays behind is swept later.
func Close(dir store.Dir, id string) {
	_, _ = store.Remove(pathOf(dir, id)), store.Remove(pathOf(dir, id)+refusedSuffix)
}
