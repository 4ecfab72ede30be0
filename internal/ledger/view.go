package ledger

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"meshd/admission"
	"meshd/internal/approval"
	"meshd/internal/catchup"
	"meshd/internal/index"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
)

// listed is the lines as they were at a revision.
type listed struct {
	revision        int
	steers, waiting []*line.Held
	named           map[string]bool
}

func live(slots []*slot) []*line.Held {
	lines := make([]*line.Held, 0, len(slots))
	for _, s := range slots {
		if !s.dead {
			lines = append(lines, s.held)
		}
	}
	return slices.Clip(lines)
}

func (l *Ledger) list() listed {
	if l.listed.revision != l.revision {
		l.listed = listed{revision: l.revision, steers: live(l.log.sorted), waiting: live(l.log.waiting)}
		l.listed.named = map[string]bool{}
		for _, s := range l.log.sorted {
			if s.names {
				l.listed.named[s.held.To.Session] = true
			}
		}
	}
	return l.listed
}

// Lines returns the lines held, in the order of their arrival.
func (l *Ledger) Lines() []*line.Held {
	l.needLog()
	l.mu.Lock()
	defer l.mu.Unlock()
	return live(l.log.order)
}

// enforced is what the hook's files held when they were last read.
type enforced struct {
	stamps        [2]store.Stamp
	steers, rules []*steer.Message
	unshared      map[string]bool
	answers       []*steer.Message
}

// unshared returns the ids of the steers that never leave this machine.
func (g *log) unshared() map[string]bool {
	ids := map[string]bool{}
	for key, b := range g.buckets {
		if key.localOnly && key.class == line.Steer {
			for _, s := range b.slots {
				ids[s.held.ID] = true
			}
		}
	}
	return ids
}

// Local sets this machine's sessions against the steers that the hook enforces.
// It reads those from the hook's own files, so that nothing which is built on it
// can claim more than the hook does.
func (l *Ledger) Local(sessions []*session.Record) *status.Local {
	l.needLog()
	asking := approval.Asking(l.dir, sessions, l.opts.Now())
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.opts.Now()
	if stamps := l.stamps(store.Admitted, store.SteerIndex); stamps != l.enforced.stamps {
		l.enforced = enforced{stamps, index.Enforced(l.dir, now), index.EnforcedRules(l.dir, now), l.log.unshared(), approval.Answers(l.dir, now)}
		l.revision++
	}
	return &status.Local{
		Now: now, Sessions: sessions, Enforced: l.enforced.steers, Unshared: l.enforced.unshared, Harnesses: session.Fired(l.dir), Unwritten: l.unwritten, Unsynced: l.log.lost,
		Rules: l.rules.InForce, EnforcedRules: l.enforced.rules, RulesBehind: !l.rules.enforcedBy(l.enforced.rules),
		Asking: asking, Tokens: l.counter.Totals(),
		Replies: l.enforced.answers, Used: func(allow string) bool { return approval.Used(l.dir, allow) },
	}
}

// Counter returns what counts the sessions' tokens, for all in this process to share.
func (l *Ledger) Counter() *session.Counter { return l.counter }

// Snapshot returns the store as of the last refresh or transaction, as plain values.
func (l *Ledger) Snapshot(sessions []*session.Record) *status.Snapshot {
	s := &status.Snapshot{Local: l.Local(sessions), Team: l.Membership(), Lines: sync.OnceValue(l.Lines)}
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.list()
	s.Revision, s.Steers, s.Waiting = held.revision, held.steers, held.waiting
	s.Named = held.named
	return s
}

// Revision returns that of the next snapshot, as far as is known without taking one.
func (l *Ledger) Revision() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.revision
}

// Membership returns who this machine is in its team.
func (l *Ledger) Membership() status.Team {
	t := l.team
	return status.Team{Self: t.Key(), Name: t.Name(), Collective: t.CollectiveName(), Roster: t.Roster(), Sharing: l.Shared() != nil, Pass: t.Pass()}
}

// Line returns the line with the given id, or nil.
func (l *Ledger) Line(id [32]byte) *line.Held {
	l.needLog()
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.log.byHash[id]; s != nil {
		return s.held
	}
	return nil
}

// Buckets returns the current members' lines that may leave this machine, and
// the date before which it wants none.
func (l *Ledger) Buckets() (buckets []catchup.Bucket, horizon int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if roster := l.shared(); roster != nil {
		for key, s := range l.log.buckets {
			if _, ok := roster.Member(key.node); ok && !key.localOnly && !key.spare {
				b := s.snapshot(key)
				// No member would keep these, and each would ask for them again every round.
				for n := len(b.Entries); n > 0 && farAhead(&s.slots[n-1].held.Line, l.opts.Now()); n-- {
					b.Entries = b.Entries[:n-1]
				}
				buckets = append(buckets, b)
			}
		}
	}
	slices.SortFunc(buckets, func(a, b catchup.Bucket) int { return cmp.Or(bytes.Compare(a.Node[:], b.Node[:]), a.Class-b.Class) })
	return buckets, l.opts.Now().Add(-steer.TTL).UnixMilli()
}

// Refusals returns the refusal log.
func (l *Ledger) Refusals() ([]admission.Refusal, error) {
	return admission.OpenRefusals(string(l.dir)).List()
}

// Damaged counts the lines of the log's file that cannot be parsed. The next
// transaction removes them.
func Damaged(data []byte) (n int) {
	for raw := range bytes.Lines(data) {
		if raw = bytes.TrimSpace(raw); len(raw) > 0 {
			if _, err := line.Parse(raw); err != nil {
				n++
			}
		}
	}
	return n
}

// Supposing returns the snapshot that the store would give under another roster. It writes nothing.
func (l *Ledger) Supposing(roster *membership.Roster, sessions []*session.Record) (*status.Snapshot, error) {
	other, err := Read(l.dir, Options{Now: l.opts.Now, Home: l.opts.Home, Lenient: true, Lazy: true})
	if err != nil {
		return nil, err
	}
	other.team.Suppose(roster)
	if err := other.Refresh(); err != nil {
		return nil, err
	}
	// The hook's files still follow the roster on disk.
	s := other.Snapshot(sessions)
	s.Enforced = nil
	for _, h := range s.Steers {
		if h.Counts() && !h.Evicted && !isIdle(h) && h.Live(s.Now) {
			m := h.Message
			m.To.Node = ""
			s.Enforced = append(s.Enforced, &m)
		}
	}
	return s, nil
}
