package session

import (
	"os"
	"time"

	"meshd/internal/store"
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
