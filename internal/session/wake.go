package session

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"meshd/internal/store"
)

// Wake is the setting that says what may start a turn in an idle session.
type Wake string

// Its values.
const (
	Never    Wake = "never"
	OnResume Wake = "resume"
	OnTell   Wake = "tell"
)

// Handover is how long a waiter may take to start after a stop, and a turn after a wake.
const Handover = 3 * time.Second

// WakeSetting reads it from the settings themselves, so that an edit counts before a
// command or the daemon has taken it up. In doubt, it is as in the last that were good.
func WakeSetting(dir store.Dir) Wake {
	settings, _ := store.Read(dir.Path(store.Config))
	if wake := parseWake(settings); wake != "" {
		return wake
	}
	good, _ := store.Read(dir.Path(store.Settings))
	return cmp.Or(Wake(gjson.GetBytes(good, "Wake").Str), OnResume)
}

// parseWake returns the setting, or "" if the text is not TOML or has no good value for it.
func parseWake(settings []byte) Wake {
	var config struct{ Wake string }
	err := toml.Unmarshal(bytes.TrimPrefix(settings, []byte("\ufeff")), &config)
	wake := Wake(strings.ToLower(strings.TrimSpace(config.Wake)))
	if err != nil || !slices.Contains([]Wake{Never, OnResume, OnTell}, wake) {
		return ""
	}
	return wake
}

// LockWaiter makes the caller the session's only waiter, until release is called or the process dies.
func LockWaiter(ctx context.Context, dir store.Dir, id string) (release func(), err error) {
	return store.LockFile(ctx, waiterFile(dir, id))
}

// HasWaiter reports whether a waiter follows the session now.
func HasWaiter(dir store.Dir, id string) bool { return store.Held(waiterFile(dir, id)) }

func waiterFile(dir store.Dir, id string) string {
	return dir.Path(store.HookLocks, fileName(id)+".wait")
}

// Stamp changes whenever a session's record does.
func Stamp(dir store.Dir, id string) store.Stamp {
	return store.StampOf(dir.Path(store.Sessions, fileName(id)))
}

// GoesOn reports whether an idle session will start a turn by itself, once no pause holds it and a line is due to it.
func (r *Record) GoesOn(now time.Time) bool {
	isRecent := func(ms int64) bool { return now.Sub(time.UnixMilli(ms)).Abs() < Handover }
	return r.Waiter == OnTell || r.Waiter == OnResume && r.Interrupted || r.Waiter == "" && isRecent(r.Asleep) || isRecent(r.Woken)
}
