package daemon

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/mesh"
	"meshd/steer"
)

// A Guest is a daemon on a new store, that obeys a team by a pass for one run.
type Guest struct {
	*Daemon
	// CaughtUp is closed once the lines that a member held are in force here.
	CaughtUp chan struct{}
	// Revoked is closed once the guest hears that its pass has ended.
	Revoked chan struct{}
}

// NewGuest makes a guest's store in dir. Its daemon has yet to run.
func NewGuest(ctx context.Context, dir store.Dir, home, program string, pass membership.Pass, logger *slog.Logger) (*Guest, error) {
	if _, err := ledger.Create(ctx, dir, pass.Name); err != nil {
		return nil, err
	}
	g := &Guest{CaughtUp: make(chan struct{}), Revoked: make(chan struct{})}
	l, err := ledger.Open(ctx, dir, ledger.Options{Now: time.Now, Home: home, Changed: func(lines []*line.Held) {
		if g.Daemon != nil {
			g.Changed(lines)
		}
	}})
	if err != nil {
		return nil, err
	}
	// Nobody owns a guest's commands but the team.
	err = l.Edit(ctx, func(t *team.Team) error {
		return errors.Join(t.Visit(pass), store.Replace(dir.Path(store.Config), []byte("accept_stops = \"kill\"\n")), session.NoteFired(dir, session.Exec))
	})
	if err != nil {
		return nil, err
	}
	if g.Daemon, err = New(l, Options{Logger: logger, Program: program}); err != nil {
		return nil, err
	}
	g.network.pass, g.stops.guest = &pass, true
	g.network.revoked = sync.OnceFunc(func() {
		g.stops.revoked.Store(true)
		close(g.Revoked)
	})
	done := sync.OnceFunc(func() { close(g.CaughtUp) })
	var failed atomic.Bool
	g.reporter.Visit(pass, func(raws [][]byte, caughtUp bool) {
		var batch []ledger.Offered
		for _, raw := range raws {
			if o, commit := l.Check(raw); commit {
				batch = append(batch, o)
			}
		}
		if err := l.Commit(context.WithoutCancel(ctx), batch...); err != nil {
			logger.Warn("cannot keep the team's lines: " + err.Error())
			failed.Store(true)
		}
		if caughtUp && !failed.Load() {
			g.network.caughtUp.Store(true)
			done()
		}
	})
	return g, nil
}

// Trouble returns why the guest has no member, as far as it knows.
func (g *Guest) Trouble() error {
	if visit := g.network.visit.Load(); visit != nil {
		return visit.Trouble()
	}
	return nil
}

// guestMembers is the membership as a guest's mesh sees it.
type guestMembers struct {
	*meshMembers
	revoked func()
}

// AddEdits takes none that end the pass. So the steers and rules that hold the guest
// at that moment go on holding it, even those of a member who is revoked with the pass.
func (m guestMembers) AddEdits(ctx context.Context, edits []membership.Edit) error {
	pass, roster := m.ledger.Team().Pass(), m.Roster()
	if status.IsPass(roster, pass) && !status.IsPass(roster.With(edits...), pass) {
		m.revoked()
		return errors.New("the pass was revoked")
	}
	return m.meshMembers.AddEdits(ctx, edits)
}

// Run runs the daemon until ctx ends. Then it ends what a stop still holds, which nobody could stop again.
func (g *Guest) Run(ctx context.Context) error {
	defer g.stops.brake.Abandon()
	return g.Daemon.Run(ctx)
}

const (
	// killWait bounds the wait for a process that even SIGKILL does not end.
	killWait = 10 * time.Second
	// receiptWait is how long the last receipt is left with its sender, who forgets it with the guest.
	receiptWait = time.Second
)

// Depart tells the team that the guest has ended. The daemon is to be stopped next.
// A kill that has ended the command is first seen through: what it started may ignore SIGTERM.
func (g *Guest) Depart(ctx context.Context) {
	killed, left := g.killing(ctx)
	for deadline := time.Now().Add(killWait); left && time.Now().Before(deadline); _, left = g.killing(ctx) {
		time.Sleep(brake.Step)
	}
	if killed {
		time.Sleep(receiptWait)
	}
	g.shareNow(ctx)
	g.reporter.Depart(ctx)
}

// killing reports whether a stop has killed commands, and whether their sessions have any left.
func (g *Guest) killing(ctx context.Context) (killed, left bool) {
	// The daemon may have sent the signal and not yet written that down. It reports what fails.
	if active, _ := g.stops.brake.Apply(ctx, steer.Kill, time.Now()); !active {
		return false, false
	}
	sessions, _ := session.NewTable(g.ledger.Dir()).Read(nil)
	for _, a := range g.stops.brake.Look(sys.All, sessions, steer.Kill, time.Now()).Activity {
		if len(a.Killed) > 0 {
			killed, left = true, left || a.Live+a.Suspended > 0
		}
	}
	return killed, left
}

// followPass starts a guest's network, once. The caller holds n.mu.
func (n *network) followPass(ctx context.Context) error {
	if n.visit.Load() != nil {
		return nil
	}
	cfg := n.config
	cfg.Key, cfg.Members = n.ledger.Team().Private(), guestMembers{&meshMembers{n.ledger, n.ledger.Team().Roster(), cfg.Logger}, n.revoked}
	visit, err := mesh.Visit(ctx, cfg, *n.pass)
	n.visit.Store(visit)
	n.started.Store(new(time.Now()))
	return err
}
