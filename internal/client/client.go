// Package client is what a command, or a program that embeds a node, does with
// a machine: look at it, resolve a name, send, wait, and change the team. It
// returns values, and prints nothing.
//
// Looking takes no lock and writes nothing.
package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"meshd/admission"
	"meshd/internal/agents"
	"meshd/internal/agents/brake"
	"meshd/internal/agents/guard"
	"meshd/internal/approval"
	"meshd/internal/config"
	"meshd/internal/control"
	"meshd/internal/history"
	"meshd/internal/index"
	"meshd/internal/ledger"
	"meshd/internal/match"
	"meshd/internal/peers"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/team"
	"meshd/steer"
)

// daemonWait is how long a daemon has to answer before it counts as stuck.
const daemonWait = 3 * time.Second

// surveyStep is the least time between two looks at the process table.
const surveyStep = 500 * time.Millisecond

// Client is an open store. It is safe for concurrent use.
type Client struct {
	// StartKeeper, if set, is called when a stop holds and no daemon can keep it. See [Client.Keep].
	StartKeeper func(brake.Handover)

	ledger   *ledger.Ledger
	sessions *session.Table
	brake    *brake.Brake
	hooks    *guard.Inspector
	home     string
	call     Caller
	// serving is set in the daemon, and alone once a daemon has been of no help with a query.
	serving bool
	// public is set on a client from [Client.Public].
	public bool
	alone  atomic.Bool
	// queryWait, if set, stands in for the constant.
	queryWait time.Duration

	// gaps is what the last survey found, at the given time.
	mu       sync.Mutex
	gaps     agents.Gaps
	surveyed time.Time
}

// Create makes a store that shares nothing, unless there is a store. An empty name means the host's.
func Create(ctx context.Context, dir store.Dir, name string) (made bool, err error) {
	if made, err = ledger.Create(ctx, dir, cmp.Or(name, HostName())); made && err == nil {
		_ = brake.Reserve(dir) // The next steer or round tries again.
	}
	return made, err
}

// HostName returns the name that a new store has by default.
func HostName() string {
	host, _ := os.Hostname()
	return team.DefaultName(host)
}

// Open opens a store, in whose settings ~ stands for home.
func Open(dir store.Dir, home string) (*Client, error) { return open(dir, ledger.Options{Home: home}) }

// OpenAnyway is Open for the brake, which a mistake in the settings must not
// hold up. The last good ones stand in, and [Client.Mistake] says what is wrong.
func OpenAnyway(dir store.Dir, home string) (*Client, error) {
	return open(dir, ledger.Options{Home: home, Lenient: true})
}

// OpenLazily is Open, or OpenAnyway, for one command. It reads the log only
// if it must, and else leaves what it can to the daemon, which has read it already.
func OpenLazily(dir store.Dir, home string, anyway bool) (*Client, error) {
	return open(dir, ledger.Options{Home: home, Lenient: anyway, Lazy: true})
}

func open(dir store.Dir, opts ledger.Options) (*Client, error) {
	opts.Now = time.Now
	l, err := ledger.Read(dir, opts)
	if err != nil {
		return nil, err
	}
	return New(l, opts.Home), nil
}

// Mistake returns what is wrong with the settings of a client from [OpenAnyway], if anything.
func (c *Client) Mistake() error { return c.ledger.Mistake() }

// New returns a client that shares an open ledger.
func New(l *ledger.Ledger, home string) *Client {
	call := func(ctx context.Context, r control.Request, each func(control.Answer) bool) error {
		return control.Call(ctx, l.Dir(), r, each)
	}
	return &Client{call: call, ledger: l, sessions: l.Sessions(), brake: brake.New(l.Dir(), home, l.Sessions()), hooks: guard.NewInspector(l.Dir(), home), home: home}
}

// A Caller is the way to a daemon's view, as [control.Call] is to another process's.
type Caller func(ctx context.Context, r control.Request, each func(control.Answer) (more bool)) error

// InDaemon returns a client that shares a daemon's ledger and brake.
func InDaemon(l *ledger.Ledger, b *brake.Brake, view Caller) *Client {
	return &Client{call: view, ledger: l, sessions: l.Sessions(), brake: b, hooks: guard.NewInspector(l.Dir(), l.Home()), home: l.Home(), serving: true}
}

// Public returns a client that acts as this one does, and sees of this machine's sessions only what the team is told.
func (c *Client) Public() *Client {
	public := New(c.ledger, c.home)
	public.brake, public.StartKeeper, public.public = c.brake, c.StartKeeper, true
	public.alone.Store(true) // The daemon would answer as it does the owner.
	return public
}

// Dir returns where the store is.
func (c *Client) Dir() store.Dir { return c.ledger.Dir() }

// Team returns who this machine is, as of the last look or change.
func (c *Client) Team() status.Team { return c.ledger.Membership() }

// Config returns the settings, as of the last look or change.
func (c *Client) Config() config.Config { return c.ledger.Config() }

// Refusals returns the refusal log.
func (c *Client) Refusals() ([]admission.Refusal, error) { return c.ledger.Refusals() }

// Repair brings the hook's files into line with the log and the settings.
func (c *Client) Repair(ctx context.Context) error {
	defer c.tidy(ctx)
	err := c.ledger.Round(ctx)
	_, unapplied := c.ApplyStops(ctx)
	return errors.Join(err, unapplied)
}

// tidy does for the sessions' records what a daemon would. What fails is left to the next writer.
func (c *Client) tidy(ctx context.Context) {
	if c.serving {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	sessions, _ := c.sessions.Read(index.ReadPrivate(c.Dir()))
	_ = session.SaveClock(ctx, c.Dir(), sessions, c.ledger.Now())
	_ = session.Sweep(ctx, c.Dir(), c.ledger.Now())
	_ = brake.Reserve(c.Dir())
	_ = history.Trim(c.Dir(), c.ledger.Now().Add(-c.Config().History()))
}

// Network asks the daemon for its view, or else returns the one that it last saved.
func (c *Client) Network(ctx context.Context) status.Network { return c.ask(ctx, control.Request{}) }

// Wake has the daemon take up what was just written, and returns its view after that.
func (c *Client) Wake(ctx context.Context) status.Network {
	return c.ask(ctx, control.Request{Wake: true})
}

func (c *Client) ask(ctx context.Context, r control.Request) (n status.Network) {
	ctx, cancel := context.WithTimeout(ctx, daemonWait)
	defer cancel()
	err := c.call(ctx, r, func(a control.Answer) bool {
		n = a.Network
		return false
	})
	if err != nil {
		return c.offline(err)
	}
	return n
}

func (c *Client) offline(cause error) status.Network {
	n := peers.LoadNetwork(c.Dir())
	n.Stuck = !errors.Is(cause, control.ErrDown)
	return n
}

// Look returns the machine as it is now, with the daemon's view.
func (c *Client) Look(ctx context.Context) (*status.Snapshot, error) {
	return c.Snapshot(c.Network(ctx))
}

// Snapshot returns the store as it is now, with a view of the network. With an
// error it still returns what could be read.
func (c *Client) Snapshot(n status.Network) (*status.Snapshot, error) {
	s, err := c.wholeSnapshot(n)
	if c.public {
		s.Local = s.Public()
	}
	return s, err
}

func (c *Client) wholeSnapshot(n status.Network) (*status.Snapshot, error) {
	// A writer puts a line into the log a moment before it is in the hook's files.
	const tries, step = 5, 10 * time.Millisecond
	table := sys.Once()
	go table() // It takes the longest, and needs nothing of the store.
	for try := 1; ; try++ {
		stale := c.ledger.Refresh()
		private := index.ReadPrivate(c.Dir())
		s := c.ledger.Snapshot(nil)
		s.Network, s.PrivateBehind = n, !slices.Equal(private, c.Config().Private())
		if try == tries || !s.Behind() {
			return s, errors.Join(stale, c.addSessions(s, table, private))
		}
		time.Sleep(step)
	}
}

// addSessions gives a snapshot the sessions, and what they and the other agents are doing.
func (c *Client) addSessions(s *status.Snapshot, table sys.Table, private index.Private) (err error) {
	rules := c.ledger.Privacy()
	s.Sessions, err = c.sessions.ReadAmong(table(), private)
	s.Sessions, s.HidesFolder = rules.Mark(s.Sessions), rules.Hides
	session.NoteClocks(s.Sessions, s.Now)
	s.Asking = approval.Asking(c.Dir(), s.Sessions, s.Now)
	s.UnwrittenStop = brake.HasUnrecorded(c.Dir(), table)
	s.Hooks = sync.OnceValue(c.hooks.Hooks)
	s.Gaps, s.Work = c.survey(table, private, s.Sessions), c.brake.Look(table, s.Sessions, c.Config().Stops(), s.Now)
	return err
}

// survey looks for unguarded agents, at most once in a while.
func (c *Client) survey(table sys.Table, private index.Private, sessions []*session.Record) agents.Gaps {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.surveyed) > surveyStep {
		c.gaps, c.surveyed = c.brake.Survey(table, private, sessions), time.Now()
	}
	return c.gaps
}

// Vetoing returns the rule or standing veto that would do the most to a call of a session in the
// given lane, or nil, and the part of the call that it matches. It reads what the hook reads.
func Vetoing(dir store.Dir, lane string, call match.Call, now time.Time) (*steer.Message, match.Part, error) {
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return nil, match.Part{}, err
	}
	defer steers.Close()
	s := steer.Session{Lane: lane, Private: index.ReadPrivate(dir).Holds(call.Cwd)}
	checker := match.NewChecker(call)
	if matching := steers.Matching(&s, now, checker.Blocks); len(matching) > 0 {
		part, _ := checker.First(&matching[0].Order)
		return steers.Fetch(matching[0]), part, nil
	}
	return nil, match.Part{}, nil
}
