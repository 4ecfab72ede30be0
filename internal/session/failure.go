package session

import (
	"fmt"
	"os"
	"time"

	"meshd/internal/store"
	"meshd/internal/sys"
)

// A Failure is the last time that the hook let a tool call pass because it could not decide.
type Failure struct {
	// At is zero if it never has.
	At  time.Time
	Why string
}

// NoteFailure leaves the trace of a failure. On a full disk only its time may be kept.
func NoteFailure(dir store.Dir, why string) {
	if dir.Exists() {
		_ = os.WriteFile(dir.Path(store.Failed), []byte(why), 0o600)
	}
}

// LastFailure returns that trace.
func LastFailure(dir store.Dir) (f Failure) {
	if info, err := os.Stat(dir.Path(store.Failed)); err == nil {
		why, _ := store.Read(dir.Path(store.Failed))
		f = Failure{info.ModTime(), string(why)}
	}
	return f
}

// A session whose record cannot be written leaves an empty file, for which a full disk mostly has room.
// Its name has all that is known: that of the record, and the number and the start of the session's process.
const unrecordedName = "unrecorded-%32s-%d-%d"

// NoteUnrecorded leaves that file, or removes it if the session has ended.
func NoteUnrecorded(dir store.Dir, id string, host sys.ID, ended bool) {
	path := dir.Path(fmt.Sprintf(unrecordedName, fileName(id), host.PID, host.Start))
	if ended {
		_ = store.Remove(path)
	} else if dir.Exists() {
		_ = os.WriteFile(path, nil, 0o600) // Nothing else can be tried.
	}
}

// Unrecorded counts the live sessions that have no record.
func Unrecorded(dir store.Dir, now time.Time) int {
	live, _ := unrecorded(dir, now)
	return live
}

// unrecorded also returns the files that no longer stand for such a session.
func unrecorded(dir store.Dir, now time.Time) (live int, spent []string) {
	names, _ := list(string(dir))
	for _, name := range names {
		var record string
		var host sys.ID
		if _, err := fmt.Sscanf(name, unrecordedName, &record, &host.PID, &host.Start); err != nil {
			continue
		}
		p, _ := sys.Read(host.PID)
		alive := host.PID != 0 && p.Start == host.Start || host.PID == 0 && store.StampOf(dir.Path(name)).Modified > now.Add(-Silence).UnixNano()
		if alive && store.StampOf(dir.Path(store.Sessions, record)) == (store.Stamp{}) {
			live++
		} else {
			spent = append(spent, dir.Path(name))
		}
	}
	return live, spent
}
