// Package ledger is a store's log and what follows from it: the verdicts, the
// admissions and the hook's indexes. Commands and the daemon use it alike.
//
// Files are the truth. [Read] and [Ledger.Refresh] take them up with no lock,
// and write nothing. Each transaction takes the store's lock, takes up what
// other processes wrote, appends to the log, brings the derived files into line,
// waits for the disk, and only then reports. Whichever step a crash interrupts, the
// next transaction finishes it.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"meshd/admission"
	"meshd/internal/config"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

// Options are a ledger's ties to the world.
type Options struct {
	Now func() time.Time
	// Home is what ~ means in the settings.
	Home string
	// Lenient has a mistake in the settings be no error: the last good ones stand in.
	Lenient bool
	// Lazy has the log be read only once it is needed, which it is not if a daemon answers instead.
	Lazy bool
	// Stored, if set, is given each line of this node's that is for other
	// machines, as soon as it is in the log's file. It must not block or call the ledger.
	Stored func(raw []byte)
	// Changed, if set, is given the lines that a transaction took up or judged
	// anew, once they are in force and on disk. It must not block or call the ledger.
	Changed func([]*line.Held)
}

// Ledger is an open store. It is safe for concurrent use.
type Ledger struct {
	dir  store.Dir
	opts Options
	team *team.Team
	// sessions is the one table that all who share the ledger read.
	sessions *session.Table
	counter  *session.Counter

	mu       sync.Mutex
	config   config.Config
	log      *log
	unread   bool
	lags     lags
	book     *admission.Book
	rules    *ruleBook
	refusals *admission.Refusals
	// trouble is why the settings or the roster could not be read again. The
	// last good ones stay in force meanwhile.
	trouble error
	// mistake is what is wrong with the settings, and sound when they were last seen to be good.
	mistake error
	sound   time.Time
	// unwritten is why the derived files are behind, and vanished when the settings were first found empty.
	unwritten error
	vanished  time.Time
	// seen is what the verdicts and the derived files were last made from.
	seen struct {
		roster                *membership.Roster
		self                  membership.Key
		config                store.Stamp
		steers, tells, hidden [2]store.Stamp
	}
	dirty dirty
	// deferred is set if a steer waits for its time or its grant.
	deferred bool
	// revision counts the changes to the lines and their verdicts.
	revision int
	enforced enforced
	listed   listed
	// compacted is when a round last compacted the log.
	compacted time.Time
	// scratch is room that is kept from one steer to the next.
	scratch []admission.Admission
	// wait waits until a file is on disk.
	wait func(path string) error
}

// Create makes a store that shares nothing, unless there is a store.
func Create(ctx context.Context, dir store.Dir, name string) (made bool, err error) {
	if dir.Exists() {
		return false, nil
	}
	if err := dir.Make(); err != nil {
		return false, fmt.Errorf("cannot make a store: %w", err)
	}
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return false, fmt.Errorf("cannot make a store: %w", err)
	}
	defer unlock()
	if dir.Exists() {
		return false, nil
	}
	if err := team.Create(dir, name); err != nil {
		return false, err
	}
	if err := config.Create(dir); err != nil {
		return false, err
	}
	return true, dir.Mark()
}

// Read takes up a store as it is. It takes no lock and writes nothing.
func Read(dir store.Dir, opts Options) (*Ledger, error) {
	if err := dir.Check(); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no store in %s\nhint: meshd init TEAM, meshd join TICKET or meshd init --local makes one", dir)
	} else if err != nil {
		return nil, err
	}
	t, err := team.Load(dir)
	if err != nil {
		return nil, err
	}
	l := &Ledger{dir: dir, opts: opts, team: t, sessions: session.NewTable(dir), counter: session.NewCounter(dir), log: newLog(dir), wait: store.Sync, rules: &ruleBook{}, book: admission.NewBook(string(dir)), refusals: admission.OpenRefusals(string(dir))}
	l.lags = lags{path: dir.Path(store.Lags), behind: map[membership.Key]int64{}, byLine: map[string]int64{}}
	l.dirty.everything()
	l.dirty.compaction, l.compacted = true, opts.Now()
	l.unread = opts.Lazy
	if l.unread {
		l.refreshSettings()
		err = l.trouble
	} else {
		err = l.Refresh()
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Unread reports whether a lazy ledger has yet to read the log.
func (l *Ledger) Unread() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unread
}

// needLog has a lazy ledger read it. What goes wrong, the next refresh or transaction says.
func (l *Ledger) needLog() {
	if l.opts.Lazy && l.Unread() {
		_ = l.Refresh()
	}
}

// Open is Read for a writer, which also repairs what a crash left unfinished. A
// store that cannot be written still opens, and its next transaction says why.
func Open(ctx context.Context, dir store.Dir, opts Options) (*Ledger, error) {
	l, err := Read(dir, opts)
	if err == nil {
		_ = l.Sync(ctx)
	}
	return l, err
}

// Refresh takes up what other processes wrote, and what time has changed. It
// takes no lock and writes nothing.
func (l *Ledger) Refresh() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.refresh(false); err != nil {
		return err
	}
	now := l.opts.Now()
	l.expire(now)
	l.retryDeferred()
	l.judge(now)
	return l.trouble
}

// transact runs change between taking up the files and bringing them into line.
func (l *Ledger) transact(ctx context.Context, change func() error) error {
	if !l.dir.Exists() {
		return fmt.Errorf("the store in %s is gone", l.dir)
	}
	unlock, err := l.dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.dir.Check(); err != nil {
		return err
	}
	if err := l.refresh(true); err != nil {
		return err
	}
	err = change()
	return errors.Join(err, l.settle())
}

// refresh takes up what other processes wrote.
func (l *Ledger) refresh(locked bool) error {
	l.unread = false
	l.refreshSettings()
	l.dirty.verdicts = l.lags.refresh() || l.dirty.verdicts
	whole, err := l.log.refresh(locked, l.opts.Now(), l.recover, l.took)
	if whole {
		l.dirty.everything()
		l.revision++
		// A reader may never wait for the disk, and must not keep the lines of every file that it has seen.
		l.dirty.unsynced = slices.DeleteFunc(l.dirty.unsynced, func(s *slot) bool { return s.dead })
	}
	return err
}

func (l *Ledger) refreshSettings() {
	_, l.trouble = l.team.Refresh()
	if roster, self := l.team.Roster(), l.team.Key(); roster != l.seen.roster || self != l.seen.self {
		l.seen.roster, l.seen.self, l.log.self = roster, self, self
		for _, s := range l.log.order {
			s.own = s.held.Sender == self
		}
		l.dirty.verdicts = true
	}
	l.dirty.verdicts = l.dirty.verdicts || store.StampOf(l.dir.Path(store.OwnRules)) != l.rules.stamp
	l.trouble = errors.Join(l.trouble, l.refreshConfig())
}

// Sync takes up what other processes wrote. It is cheap when they wrote nothing.
func (l *Ledger) Sync(ctx context.Context) error {
	return l.transact(ctx, func() error { return l.trouble })
}

// Round judges every line again, so that those which no longer count lapse and
// those whose time has come begin, and compacts the log.
func (l *Ledger) Round(ctx context.Context) error {
	return l.transact(ctx, func() error {
		l.dirty.verdicts, l.dirty.compaction = true, true
		return l.trouble
	})
}

// Edit lets change alter the membership, the invites or the settings under the
// store's lock, and applies the outcome to the admissions at once.
func (l *Ledger) Edit(ctx context.Context, change func(*team.Team) error) error {
	return l.transact(ctx, func() error {
		for _, name := range []string{store.Key, store.Collective, store.Edits, store.EditsSeen, store.OwnRules, store.Invites, store.Offer, store.Config} {
			store.Sweep(l.dir.Path(name))
		}
		self := l.team.Key()
		err := change(l.team)
		l.refreshSettings()
		if l.team.Key() != self {
			// A new key starts a new log: nothing that the old one held counts.
			err = errors.Join(err, l.log.clear())
			l.dirty.everything()
			l.revision++
		}
		return err
	})
}

// Dir returns where the store is.
func (l *Ledger) Dir() store.Dir { return l.dir }

// Sessions returns the table of the store's sessions.
func (l *Ledger) Sessions() *session.Table { return l.sessions }

// Now returns the ledger's time.
func (l *Ledger) Now() time.Time { return l.opts.Now() }

// Team returns the node's view of its collective, for reading.
func (l *Ledger) Team() *team.Team { return l.team }

// Config returns the settings in force.
func (l *Ledger) Config() config.Config {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.config
}

// Home returns the folder that ~ means.
func (l *Ledger) Home() string { return l.opts.Home }

// Mistake returns what is wrong with the settings, if anything.
func (l *Ledger) Mistake() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.mistake
}

// Shared returns the roster, or nil if this machine shares nothing.
func (l *Ledger) Shared() *membership.Roster {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shared()
}

func (l *Ledger) shared() *membership.Roster {
	if l.config.Share == config.Local {
		return nil
	}
	return l.team.Roster()
}

func (l *Ledger) policy() admission.Policy {
	p := admission.Policy{Self: l.team.Key().String(), Apart: l.shared() == nil, Tells: l.config.AcceptTells}
	if roster := l.team.Roster(); roster != nil {
		p.Roster = rosterView{roster, l.team.Key(), l.team.Pass(), map[string]steer.Role{}, map[string]grantView{}}
	}
	return p
}

// rosterView is a roster as package admission sees it. It parses each key and id once, as a round asks about every line.
type rosterView struct {
	roster     *membership.Roster
	self, pass membership.Key
	roles      map[string]steer.Role
	grants     map[string]grantView
}

type grantView struct {
	node       string
	role       steer.Role
	live, held bool
}

func (v rosterView) Role(node string) (steer.Role, bool) {
	if role, ok := v.roles[node]; ok {
		return role, true
	}
	key, err := membership.ParseKey(node)
	if key == v.self && v.pass != (membership.Key{}) {
		return steer.Role(membership.Guest), status.IsPass(v.roster, v.pass)
	}
	member, ok := v.roster.Member(key)
	if ok = ok && err == nil; ok {
		v.roles[node] = steer.Role(member.Role)
	}
	return steer.Role(member.Role), ok
}

func (v rosterView) Grant(id string) (node string, role steer.Role, live, held bool) {
	g, ok := v.grants[id]
	if !ok {
		parsed, err := membership.ParseID(id)
		grant, live, held := v.roster.Grant(parsed)
		g = grantView{grant.Key.String(), steer.Role(grant.Role), live, held && err == nil}
		v.grants[id] = g
	}
	return g.node, g.role, g.live, g.held
}
