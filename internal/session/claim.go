package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// Where an entry of the hook is, if not in the user's own settings. Its command line says so after --from.
const (
	FromSystem  = "system"
	FromProject = "project"
	FromRun     = "run"
)

const (
	// claimTime is how long after one entry has dealt with an event another may still come with it.
	claimTime = 10 * time.Second
	// claimWait is how long a hook waits to learn whether it is the first. Acting twice beats holding up a refusal.
	claimWait = 500 * time.Millisecond
	// The claims are spread over so many files, each of which keeps the latest few. So they need no sweeping.
	claimFiles, claimsInFile = 64, 32
)

// NoteEntry records that an entry outside the user's settings has run on a store. From then on, events are claimed there.
func NoteEntry(dir store.Dir, from, harness string) {
	if !EntryRan(dir, from, harness) && dir.Exists() {
		_ = store.Touch(entryFile(dir, from, harness)) // Without it, each entry acts.
	}
}

// EntryRan reports whether a harness has ever run such an entry on a store.
func EntryRan(dir store.Dir, from, harness string) bool {
	return store.StampOf(entryFile(dir, from, harness)) != store.Stamp{}
}

func entryFile(dir store.Dir, from, harness string) string {
	return dir.Path(store.Entries, from+"-"+harness)
}

// A Claim says that one entry deals with an event, which a harness may also give to others of the same store.
// Each of those can join it once. So an event that really comes twice is claimed twice, however alike the two are.
type Claim struct {
	// Event is a hash of what is the same for every entry.
	Event uint64 `json:"event"`
	// Entries has the one that made the claim, and then those that have joined it.
	Entries []string `json:"entries"`
	// Made is when, in Unix nanoseconds, and Renewed when its maker last wrote it.
	Made    int64 `json:"made"`
	Renewed int64 `json:"renewed"`
	// Deciding is the process of its maker, until that has decided on a tool call.
	Deciding sys.ID `json:"deciding,omitzero"`
	// Refusal is what its maker has refused the call with, if it has.
	Refusal string `json:"refusal,omitempty"`
}

// ClaimEvent returns another entry's claim to an event, or else a new one and first.
// It returns nil and first on a store that only one entry reaches, and after any failure.
func ClaimEvent(ctx context.Context, dir store.Dir, event uint64, entry string, decides bool, now time.Time) (claim *Claim, first bool) {
	if store.StampOf(dir.Path(store.Entries)) == (store.Stamp{}) {
		return nil, true
	}
	err := changeClaims(ctx, dir, event, now, func(all []*Claim) []*Claim {
		for _, c := range all {
			// A harness may ask no further entry after a refusal, so such a claim can be left over from an earlier call.
			if c.Event == event && !slices.Contains(c.Entries, entry) && (claim == nil || claim.Refusal != "") {
				claim = c
			}
		}
		if first = claim == nil; first {
			claim = &Claim{Event: event, Made: now.UnixNano(), Renewed: now.UnixNano()}
			if decides {
				self, _ := sys.Read(os.Getpid())
				claim.Deciding = self.ID
			}
			all = append(all, claim)
		}
		claim.Entries = append(claim.Entries, entry)
		return all
	})
	if err != nil {
		return nil, true
	}
	return claim, first
}

// Settle is for the maker of a claim, once it is done. If it has failed, the next entry is to try for itself.
func (c *Claim) Settle(ctx context.Context, dir store.Dir, refusal string, failed bool, now time.Time) {
	if c.Deciding == (sys.ID{}) && refusal == "" && !failed && now.Sub(time.Unix(0, c.Made)) < claimTime/2 {
		return
	}
	// If this fails, the claim runs out.
	_ = changeClaims(ctx, dir, c.Event, now, func(all []*Claim) []*Claim {
		if i := slices.IndexFunc(all, c.is); i >= 0 {
			c.Entries = all[i].Entries
			all = slices.Delete(all, i, i+1)
		}
		if failed {
			return all
		}
		c.Refusal, c.Renewed, c.Deciding = refusal, now.UnixNano(), sys.ID{}
		return append(all, c)
	})
}

func (c *Claim) is(other *Claim) bool { return other.Event == c.Event && other.Made == c.Made }

// Await waits, for as long as it is wanted, until the claim's maker has decided. It returns nil if that never does.
func (c *Claim) Await(ctx context.Context, dir store.Dir, now func() time.Time, wanted func() bool) *Claim {
	const slowestStep = 250 * time.Millisecond
	for step := time.Millisecond; c != nil && c.Deciding != (sys.ID{}) && wanted(); step = min(2*step, slowestStep) {
		time.Sleep(step)
		var latest *Claim
		// After a failure there is none, and the caller decides for itself.
		_ = changeClaims(ctx, dir, c.Event, now(), func(all []*Claim) []*Claim {
			if i := slices.IndexFunc(all, c.is); i >= 0 {
				latest = all[i]
			}
			return all
		})
		c = latest
	}
	return c
}

// isOver reports whether no entry is to join the claim any more.
func (c *Claim) isOver(now time.Time) bool {
	if c.Deciding != (sys.ID{}) {
		return c.Deciding.Gone()
	}
	return now.Sub(time.Unix(0, c.Renewed)).Abs() > claimTime
}

// changeClaims rewrites a file in place, under its own lock. A file that is damaged holds no claims.
func changeClaims(ctx context.Context, dir store.Dir, event uint64, now time.Time, change func([]*Claim) []*Claim) error {
	ctx, cancel := context.WithTimeout(ctx, claimWait)
	defer cancel()
	path := dir.Path(store.Claims, strconv.FormatUint(event%claimFiles, 10))
	unlock, err := store.LockFile(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	var all []*Claim
	old, _ := io.ReadAll(f)
	if json.Unmarshal(old, &all) != nil {
		all = nil
	}
	all = change(slices.DeleteFunc(all, func(c *Claim) bool { return c == nil || c.isOver(now) }))
	data, _ := json.Marshal(all[max(0, len(all)-claimsInFile):]) // Strings and numbers cannot fail to encode.
	if bytes.Equal(data, old) {
		return nil
	}
	_, err = f.WriteAt(data, 0)
	return errors.Join(err, f.Truncate(int64(len(data))))
}
