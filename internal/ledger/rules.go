package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"meshd/internal/rules"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

// ruleBook is the rules in force, and the standing vetoes that stand for them.
type ruleBook struct {
	rules.InForce
	vetoes []*steer.Message
	// stamp is that of the file of the machine's own rules.
	stamp store.Stamp
}

// judgeRules brings the rules up to date with the roster, the machine's own file and its lifts.
func (l *Ledger) judgeRules() {
	old, next := l.rules, *l.rules
	next.Roster, next.Machine = l.obeyed(), rules.Machine{Name: l.team.Name(), Key: l.team.Key()}
	if pass := l.team.Pass(); pass != (membership.Key{}) && next.Roster != nil {
		next.Machine = rules.Machine{Name: next.Roster.Name(pass), Key: pass}
	}
	path := l.dir.Path(store.OwnRules)
	next.stamp, next.Off = store.StampOf(path), l.switchedOff()
	if next.Roster == old.Roster && next.Machine == old.Machine && next.stamp == old.stamp && maps.Equal(next.Off, old.Off) {
		return
	}
	next.Team, next.Own = rules.OfTeam(next.Roster), rules.Set{Own: true}
	if next.stamp != (store.Stamp{}) {
		file, err := store.Read(path)
		next.Own = rules.OfMachine(next.Machine, string(file), err, time.Unix(0, next.stamp.Modified))
	}
	next.vetoes = next.Vetoes()
	l.rules = &next
	if old.Team.Version+old.Own.Version+next.Team.Version+next.Own.Version == "" {
		return
	}
	l.dirty.steers = true
	l.revision++
	// The receipts for these lines say which rules are enforced.
	for _, s := range l.log.order {
		if s.held.Kind == steer.Rules && l.opts.Changed != nil {
			l.dirty.unreported = append(l.dirty.unreported, s)
		}
	}
}

// obeyed returns the roster whose rules count here, or nil if the machine shares nothing or is out of its team.
func (l *Ledger) obeyed() *membership.Roster {
	if p := l.policy(); p.Roster != nil {
		if _, ok := p.Roster.Role(p.Self); ok {
			return l.shared()
		}
	}
	return nil
}

// switchedOff returns until when this machine's latest lift of each rule lasts. No other machine's lift touches a rule.
func (l *Ledger) switchedOff() map[string]int64 {
	until := map[string]int64{}
	for s := range l.log.steers {
		if !s.own || !s.ends {
			continue
		}
		if name, _ := rules.Lifted(&s.held.Order); name != "" {
			until[strings.ToLower(name)] = min(s.held.MS, s.held.Arrived) + cmp.Or(s.held.ForMS, steer.TTL.Milliseconds())
		}
	}
	return until
}

// enforcedBy reports whether the rules in the hook's files are these.
func (b *ruleBook) enforcedBy(written []*steer.Message) bool {
	return slices.EqualFunc(b.vetoes, written, func(want, got *steer.Message) bool {
		return want.ID == got.ID && want.Arrived == got.Arrived && want.OffUntil == got.OffUntil
	})
}

// Rules returns the rules that this machine obeys, as of the last refresh or transaction.
func (l *Ledger) Rules() *rules.InForce {
	l.needLog()
	l.mu.Lock()
	defer l.mu.Unlock()
	return &l.rules.InForce
}

// ApplyRules makes a file the team's rules or the machine's own, and puts them in force here. The caller
// has checked it. If the same rules are in force nothing is written. It returns the set that was replaced or kept, and the new one.
func (l *Ledger) ApplyRules(ctx context.Context, file string, own bool) (before, after rules.Set, err error) {
	current := func() rules.Set {
		if l.judgeRules(); own {
			return l.rules.Own
		}
		return l.rules.Team
	}
	err = l.Edit(ctx, func(t *team.Team) error {
		if !own {
			if err := t.Roster().CanSetRules(t.Key()); err != nil {
				return err
			}
		}
		before = current()
		defer func() { after = current() }()
		next, _ := rules.Parse(file)
		switch {
		case before.Version != "" && len(before.Problems) == 0 && before.Compare(next).Empty():
			return nil
		case own:
			return store.Replace(l.dir.Path(store.OwnRules), []byte(file))
		}
		content, err := rules.Encode(t.Roster(), file, l.opts.Now())
		if err != nil {
			return err
		}
		return t.SetRules(content, l.opts.Now())
	})
	return before, after, err
}
