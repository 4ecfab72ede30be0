// Package daemon is one run of a node: its rounds, its network, and its answers
// to the commands on its store.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"meshd/internal/agents/brake"
	"meshd/internal/archive"
	"meshd/internal/beat"
	"meshd/internal/control"
	"meshd/internal/daemon/reporter"
	"meshd/internal/history"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// saveWait lets an editor finish saving config.toml.
	saveWait = 100 * time.Millisecond
	// answerWait lets the admin who has added this node have the answer, before the network starts anew.
	answerWait = 300 * time.Millisecond
)

// Options override the store's config.toml, where they are set. They are those of package node.
type Options struct {
	Listen, Announce []string
	Round            time.Duration
	Relay, LAN       *bool
	Logger           *slog.Logger
	Home             string // The ledger has it.
	Program          string
}

// Daemon is one run of a node.
type Daemon struct {
	ledger   *ledger.Ledger
	logger   *slog.Logger
	round    time.Duration
	network  *network
	reporter *reporter.Reporter
	archive  *archive.Archive
	sessions *session.Table
	stops    *stops
	// changed is raised when there may be history to record, and notices has what waits for the notify program.
	changed chan struct{}
	notices chan history.Event
	// trips counts the changes to which sessions have reached a limit, and left the members that have said that they leave.
	trips, left atomic.Int64
	// sent is raised when this machine has steered, and unshared after each round and each act of a stop.
	sent, unshared chan struct{}
	// rounded is raised after each round.
	rounded chan struct{}
	// news has the steers that wait to be logged.
	news chan *line.Held
}

// New returns a daemon that has yet to run.
func New(l *ledger.Ledger, opts Options) (*Daemon, error) {
	network, err := newNetwork(l, opts)
	if err != nil {
		return nil, err
	}
	d := &Daemon{ledger: l, logger: opts.Logger, round: network.config.Round, network: network, news: make(chan *line.Held, 16), rounded: make(chan struct{}, 1)}
	d.reporter = reporter.New(l, network, opts.Logger)
	d.sessions, d.changed, d.notices = l.Sessions(), make(chan struct{}, 1), make(chan history.Event, 32)
	d.sent, d.unshared = make(chan struct{}, 1), make(chan struct{}, 1)
	d.stops = &stops{brake: brake.New(l.Dir(), l.Home(), l.Sessions()), kick: make(chan struct{}, 1), program: opts.Program}
	d.archive = archive.New(l.Dir(), d.snapshot, d.reporter.SendHistory)
	d.reporter.History = d.archive.Hear
	d.reporter.GuestHistory = func(guest string, events []history.Event) {
		_ = d.archive.Host(l.Team().Name(), guest, events, time.Now()) // A guest must not be able to fill the log.
	}
	network.config.Events, network.config.Guests = meshEvents{d.reporter, network}, reporter.Guests{C: d.reporter}
	return d, nil
}

// Run runs the daemon until ctx ends.
func (d *Daemon) Run(ctx context.Context) error {
	dir := d.ledger.Dir()
	unlock, ok, err := store.TryLock(dir.Path(store.DaemonLock))
	if err != nil {
		return err
	} else if !ok {
		return fmt.Errorf("a daemon is already running on %s\nhint: meshd status shows it", dir)
	}
	defer d.stops.leave() // It is the last thing, so that the keeper finds no daemon.
	defer unlock()
	locked, err := os.Stat(dir.Path(store.DaemonLock))
	if err != nil {
		return err
	}
	d.warn(d.ledger.Round(ctx))
	// The files are no longer this daemon's once its lock is not among them.
	replaced := func() bool {
		now, err := os.Stat(dir.Path(store.DaemonLock))
		return dir.Exists() && (errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, locked))
	}
	defer func() {
		if dir.Exists() && !replaced() {
			d.warn(d.reporter.Peers.Save(dir, d.view(false), time.Now()))
		}
	}()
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
	tasks.Go(func() error { return server.Serve(ctx, d.routes(ctx)) })
	for _, task := range []func(context.Context){
		d.reporter.Run, d.reporter.SendRequests, d.network.intake.Run, d.network.publish, d.narrate, d.applyStops,
		d.followTrips, d.record, d.witness, d.share, d.notify, d.notifyOfRequests, d.attend, d.archive.Run, d.serveWeb,
	} {
		tasks.Go(func() error { task(ctx); return nil })
	}
	changes := watch(dir, d.logger)
	tasks.Go(func() error { changes.run(ctx, d.reporter.SessionsChanged); return nil })
	tasks.Go(func() error { return d.rounds(ctx, changes, replaced) })
	return tasks.Wait()
}

// rounds checks everything again each round, and soon after the settings have changed.
func (d *Daemon) rounds(ctx context.Context, changes *changes, replaced func() bool) error {
	dir := d.ledger.Dir()
	next := time.After(beat.Until(time.Now(), d.round))
	saved := time.After(saveWait) // for a change since the start
	limits := d.sweeper()
	var lastTrouble string
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-changes.config:
			saved = time.After(saveWait)
			continue
		case <-d.network.entered:
			saved = time.After(answerWait)
			continue
		case <-saved:
		case <-next:
			next = time.After(beat.Until(time.Now(), d.round))
		}
		if replaced() {
			return fmt.Errorf("the store in %s was replaced while the daemon ran\nhint: start the daemon again; a service does so by itself", dir)
		}
		now := time.Now()
		err := d.ledger.Round(ctx)
		if dir.Exists() {
			err = errors.Join(err, d.network.follow(ctx), d.reporter.Round())
			view := d.view(false)
			d.countLeavers(view)
			err = errors.Join(err, d.reporter.Peers.Save(dir, view, now), session.SweepFirst(ctx, dir, now), brake.Reserve(dir),
				limits.Sweep(ctx, d.reporter.Sessions(), now),
				history.Trim(dir, now.Add(-d.ledger.Config().History())))
		}
		changes.rewatch()
		raise(d.rounded)
		raise(d.unshared)
		raise(d.stops.kick)
		raise(d.changed)
		// A trouble that lasts is logged once.
		if trouble := fmt.Sprint(err); trouble != lastTrouble && ctx.Err() == nil {
			lastTrouble = trouble
			d.warn(err)
		}
	}
}

func (d *Daemon) warn(err error) {
	if err != nil {
		d.logger.Warn(err.Error())
	}
}

// Stored is to be told by the ledger of each new line of this node's.
func (d *Daemon) Stored(raw []byte) { d.network.queue(raw) }

// Changed is to be told by the ledger of each commit. The store's lock is held, so
// the logging is left to narrate: a log that nobody reads must not stop a pause.
func (d *Daemon) Changed(lines []*line.Held) {
	d.stops.add(lines)
	raise(d.changed)
	for _, h := range lines {
		if h.Kind.Steers() && h.Sender == d.ledger.Team().Key() {
			raise(d.sent)
		}
		if h.Kind.Steers() && !h.Evicted {
			select {
			case d.news <- h:
			default:
			}
		}
	}
}

func (d *Daemon) narrate(ctx context.Context) {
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
