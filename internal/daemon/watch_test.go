package daemon

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/session"
	"meshd/internal/store"
)

func TestPollingSeesEachChangeAndNothingElse(t *testing.T) {
	dir := store.Dir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		c, sessions := &changes{dir: dir, config: make(chan struct{}, 1)}, make(chan struct{}, 1)
		go c.run(ctx, func() { raise(sessions) })
		want := func(what string, err error, signal chan struct{}) {
			t.Helper()
			time.Sleep(pollStep)
			synctest.Wait()
			if len(signal) == 1 {
				<-signal
			} else if signal != nil {
				t.Errorf("%s was not seen", what)
			}
			if err != nil || len(sessions)+len(c.config) > 0 {
				t.Fatalf("after %s: %v, or a change that was none", what, err)
			}
		}
		// The disk's clock is coarse, and does not follow the test's.
		age := func() error { return os.Chtimes(dir.Path(store.Sessions), time.Time{}, time.Now()) }
		var r session.Record
		r.ID = "s"
		want("a new session", r.Save(dir), sessions)
		want("the folder's ageing", age(), sessions)
		want("nothing", nil, nil)
		want("the session's next event", r.Save(dir), sessions)
		want("new settings", os.WriteFile(dir.Path(store.Config), []byte("lan = true\n"), 0o600), c.config)
	})
}
