package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"meshd/internal/store"
	"meshd/internal/sys"
)

const (
	// pollStep is how often the store is looked at if it is not watched.
	pollStep = 250 * time.Millisecond
)

// changes tells when a hook has written, and when the settings have changed. It is the only
// watcher of files. It polls where fsnotify would be costly, or the system has no watch to spare.
type changes struct {
	dir store.Dir
	// watcher is nil if the store is polled.
	watcher *fsnotify.Watcher
	config  chan struct{}
}

func watch(dir store.Dir, logger *slog.Logger) *changes {
	c := &changes{dir: dir, config: make(chan struct{}, 1)}
	if !sys.WatchesFolders {
		return c
	}
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		if err = errors.Join(os.MkdirAll(dir.Path(store.Sessions), 0o700), watcher.Add(dir.Path(store.Sessions))); err != nil {
			_ = watcher.Close()
		}
	}
	if err != nil {
		logger.Warn("cannot watch the store, and polls it instead", "error", err)
		return c
	}
	c.watcher = watcher
	c.rewatch()
	return c
}

// rewatch watches the two files, and each round does so again in case they were replaced.
// Watching the store's folder would wake the daemon at each of its own writes.
func (c *changes) rewatch() {
	if c.watcher != nil {
		_, _ = c.watcher.Add(c.dir.Path(store.Sessions)), c.watcher.Add(c.dir.Path(store.Config))
	}
}

func (c *changes) configChanged() { raise(c.config) }

func (c *changes) run(ctx context.Context, sessionsChanged func()) {
	if c.watcher == nil {
		c.poll(ctx, sessionsChanged)
		return
	}
	defer c.watcher.Close()
	for again := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-again:
			c.rewatch()
		case <-c.watcher.Errors: //nolint:errcheck // Any error means that it has missed changes.
			sessionsChanged()
		case e := <-c.watcher.Events:
			if e.Name == c.dir.Path(store.Config) {
				c.configChanged()
				again = time.After(saveWait / 2) // It may be a new file.
			} else if filepath.Base(e.Name)[0] != '.' {
				sessionsChanged()
			}
		}
	}
}

// poll relies on a record being renamed into its folder, which changes the folder's stamp.
func (c *changes) poll(ctx context.Context, sessionsChanged func()) {
	seen := map[string]store.Stamp{}
	for tick := time.Tick(pollStep); ; {
		for name, changed := range map[string]func(){store.Sessions: sessionsChanged, store.Config: c.configChanged} {
			if stamp := store.StampOf(c.dir.Path(name)); stamp != seen[name] {
				seen[name] = stamp
				changed()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
