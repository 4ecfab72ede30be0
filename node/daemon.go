package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sync/errgroup"

	"meshd/internal/control"
	"meshd/internal/daemon/reporter"
	"meshd/internal/hook/session"
	"meshd/internal/ledger"
	"meshd/internal/presence"
	"meshd/internal/store"
	"meshd/internal/version"
	"meshd/steer"
)

const (
	// expiryStep is how often the sessions of long ago are looked for.
	expiryStep = time.Hour
	// saveWait lets an editor finish saving config.toml.
	saveWait = 100 * time.Millisecond
)

// daemon is one run of a node.
type daemon struct {
	ledger   *ledger.Ledger
	logger   *slog.Logger
	round    time.Duration
	network  *network
	reporter *reporter.Reporter
	// news has the steers that wait to be logged.
	news chan *ledger.Held
}

func newDaemon(l *ledger.Ledger, opts Options) (*daemon, error) {
	network, err := newNetwork(l, opts)
	if err != nil {
		return nil, err
	}
	d := &daemon{ledger: l, logger: opts.Logger, round: network.config.Round, network: network, news: make(chan *ledger.Held, 16)}
	d.reporter = reporter.New(l, network, opts.Logger)
	network.config.Events = d.reporter
	return d, nil
}

func (d *daemon) run(ctx context.Context) error {
	dir := d.ledger.Dir()
	unlock, ok, err := store.TryLock(dir.Path(store.DaemonLock))
	if err != nil {
		return err
	} else if !ok {
		return fmt.Errorf("a daemon is already running on %s\nhint: meshd status shows it", dir)
	}
	defer unlock()
	watcher, err := watch(dir)
	if err != nil {
		return err
	}
	defer watcher.Close()

	d.warn(d.ledger.Round(ctx))
	defer func() { d.warn(d.reporter.Board.Save(dir, d.view(false), time.Now())) }()
	ctx, cancel := context.WithCancel(ctx)
	defer d.network.close()
	defer cancel()
	if err := d.network.follow(ctx); err != nil {
		return err
	}
	server, err := control.Listen(dir)
	if err != nil {
		return err
	}
	d.logger.Info("running", "name", d.ledger.Team().Name(), "node", d.ledger.Team().Key().Short(), "store", dir)

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return server.Serve(ctx, func(asked context.Context, r control.Request, send func(control.Answer) error) {
			d.answer(ctx, asked, r, send)
		})
	})
	for _, task := range []func(context.Context){d.reporter.Run, d.network.intake.Run, d.network.publish, d.narrate} {
		tasks.Go(func() error { task(ctx); return nil })
	}
	tasks.Go(func() error { d.rounds(ctx, watcher); return nil })
	return tasks.Wait()
}

func watch(dir store.Dir) (*fsnotify.Watcher, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch the store: %w", err)
	}
	sessions := dir.Path(store.Sessions)
	if err := errors.Join(os.MkdirAll(sessions, 0o700), watcher.Add(sessions)); err != nil {
		return nil, fmt.Errorf("cannot watch the store: %w", errors.Join(err, watcher.Close()))
	}
	return watcher, nil
}

// rounds checks everything again each round, and at once what a watch reports.
func (d *daemon) rounds(ctx context.Context, watcher *fsnotify.Watcher) {
	dir := d.ledger.Dir()
	ticker := time.NewTicker(d.round)
	defer ticker.Stop()
	var expired time.Time
	saved := time.After(saveWait) // for a change since the start
	var lastTrouble string
	// Watching the store's folder instead would wake the daemon at each of its own writes.
	watchConfig := func() { _ = watcher.Add(dir.Path(store.Config)) }
	watchConfig()
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-watcher.Errors:
			d.logger.Debug("the watch of the store missed changes", "error", err)
			d.reporter.SessionsChanged()
			continue
		case e := <-watcher.Events:
			if filepath.Dir(e.Name) == dir.Path(store.Sessions) && filepath.Base(e.Name)[0] != '.' {
				d.reporter.SessionsChanged()
			} else if e.Name == dir.Path(store.Config) {
				saved = time.After(saveWait)
			}
			continue
		case <-saved:
		case <-ticker.C:
		}
		watchConfig() // It may be a new file.
		now := time.Now()
		err := errors.Join(d.ledger.Round(ctx), d.network.follow(ctx), d.reporter.Round(), d.reporter.Board.Save(dir, d.view(false), now))
		if now.Sub(expired) > expiryStep {
			expired, err = now, errors.Join(err, session.NewTable(dir).Expire(now))
		}
		// A trouble that lasts is logged once.
		if trouble := fmt.Sprint(err); trouble != lastTrouble && ctx.Err() == nil {
			lastTrouble = trouble
			d.warn(err)
		}
	}
}

func (d *daemon) warn(err error) {
	if err != nil {
		d.logger.Warn(err.Error())
	}
}

// changed is told by the ledger of each commit. The store's lock is held, so
// the logging is left to narrate: a log that nobody reads must not stop a pause.
func (d *daemon) changed(lines []*ledger.Held) {
	d.reporter.LinesChanged(lines)
	for _, h := range lines {
		if h.Kind.Steers() && !h.Evicted {
			select {
			case d.news <- h:
			default:
			}
		}
	}
}

func (d *daemon) narrate(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case h := <-d.news:
			// Any member can have steers refused at will, and dropped.jsonl has those.
			level := slog.LevelDebug
			if h.Counts() {
				level = slog.LevelInfo
			}
			d.logger.Log(ctx, level, string(h.Kind), "id", h.ID[:8], "from", h.Name, "state", h.Verdict.State,
				"reason", h.Verdict.Reason, "text", fmt.Sprintf("%.200s", steer.Printable(h.Text)))
		}
	}
}

// answer serves a command. A wake runs on the daemon's context, since the
// command need not wait for it.
func (d *daemon) answer(ctx, asked context.Context, r control.Request, send func(control.Answer) error) {
	if r.Wake {
		d.warn(errors.Join(d.ledger.Sync(ctx), d.network.follow(ctx)))
	}
	for {
		news := d.reporter.News()
		if send(control.Answer{View: d.view(r.Watch != ""), Receipts: d.reporter.Box.Of(r.Watch)}) != nil || r.Watch == "" {
			return
		}
		select {
		case <-news:
		case <-asked.Done():
			return
		}
	}
}

func (d *daemon) view(brief bool) presence.View {
	v := presence.View{Version: version.String(), Peers: d.reporter.Board.Peers(time.Now(), brief)}
	if !brief {
		d.network.describe(&v)
	}
	return v
}
