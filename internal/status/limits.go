package status

import (
	"cmp"
	"slices"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/line"
	"meshd/internal/rules"
	"meshd/internal/session"
	"meshd/steer"
)

// maxNamed is the most limits, and the most sessions that limits held, that a receipt names.
const maxNamed = 32

// linesFor returns the steers that decide whether a session is paused, with the pause by which a limit holds it.
func (l *Local) linesFor(r *session.Record) []*steer.Message {
	if r.Trip.Rule == "" {
		return l.Pauses()
	}
	return steer.WithHolds(l.Enforced, l.EnforcedRules, []*steer.Session{&r.Session}, l.Now)
}

// Hold returns the pause by which a limit holds one of the sessions, or nil.
func (l *Local) Hold(r *session.Record) *steer.Message {
	if r.Trip.Rule == "" {
		return nil
	}
	hold := steer.HoldOf(&r.Session, l.EnforcedRules, l.Now)
	if hold == nil || len(steer.Force(hold, l.Enforced, []*steer.Session{&r.Session}, l.Now).For) == 0 {
		return nil
	}
	return hold
}

// announceLimits adds a session's repeats, and the limit that holds it.
func (l *Local) announceLimits(r *session.Record, out *Announced) {
	out.Repeats = max(r.Allowance.Repeats, l.Activity[r.ID].Repeats)
	if hold := l.Hold(r); hold != nil {
		out.Limit, out.LimitText, out.LimitSince = hold.Rule, Clean(hold.Text), hold.MS
		if hold.Role == steer.Local {
			out.LimitText = Clean(r.Trip.Figure) // The reason of a machine's own rule stays on it.
		}
	} else if r.Trip.Rule != "" {
		out.Repeats = 0 // Its next event will start a fresh allowance.
	}
}

// freedBy returns the name of the rule whose hold on a session a resume has ended, or "".
func (l *Local) freedBy(resume *line.Held, r *session.Record) string {
	if r.Allowance.FreedBy == resume.ID {
		return r.Allowance.FreedFrom
	}
	hold, own := steer.HoldOf(&r.Session, l.EnforcedRules, l.Now), l.enforced(resume.ID)
	if hold == nil || own == nil || hold.Expired(l.Now) {
		return ""
	}
	if i := slices.IndexFunc(l.Enforced, func(m *steer.Message) bool { return m.EndsFor(hold, &r.Session) }); i < 0 || l.Enforced[i] != own {
		return ""
	}
	return hold.Rule
}

// Released is a session that a resume has freed from the hold of a rule's limit.
type Released struct {
	Session string `json:"session"`
	Rule    string `json:"rule"`
}

// released returns the sessions whose holds a resume has ended.
func (l *Local) released(resume *line.Held) (all []Released) {
	for _, r := range l.Sessions {
		if r.Trip.Rule == "" && r.Allowance.FreedBy == "" {
			continue
		}
		if rule := l.freedBy(resume, r); rule != "" {
			all = append(all, Released{r.ID, rule})
		}
	}
	return all[max(0, len(all)-maxNamed):]
}

// Unmeasured is a limit that a machine cannot measure in full.
type Unmeasured struct {
	Rule string `json:"rule"`
	// Key is the limit's in the rules file. Harness is empty if it is for want of a daemon.
	Key     string `json:"key"`
	Harness string `json:"harness,omitempty"`
}

// Wholly reports whether the limit never trips there.
func (u Unmeasured) Wholly() bool { return u.Key == "tokens" && u.Harness != "" }

func (u Unmeasured) String() string {
	limit, title := "the limit on "+u.Key+" of the rule "+u.Rule, cmp.Or(harnesses.Named(u.Harness).Title, u.Harness)
	switch {
	case u.Harness == "":
		return "with no daemon, " + limit + " is noticed only at a session's next tool call, and not during a long command"
	case u.Wholly():
		return limit + " cannot be measured in " + title + ", whose sessions it does NOT hold"
	}
	return limit + " counts only calls that fail in " + title + ", which does not tell its hook the results"
}

// Unmeasured returns the limits of a set of rules that the harnesses here do not let meshd measure.
func (l *Local) Unmeasured(set *rules.Set) (all []Unmeasured) {
	if !slices.ContainsFunc(set.Rules, func(r rules.Rule) bool { return r.IsLimit() }) {
		return nil
	}
	names := slices.Clone(l.Harnesses)
	if l.Hooks != nil {
		for _, hook := range l.Hooks() {
			if hook.State != harness.HookMissing {
				names = append(names, hook.Harness)
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, r := range set.Rules {
		for _, name := range names {
			// What a home-made agent tells its hook is up to its maker.
			program := harnesses.Lookup(name)
			if program == nil || !l.obeys(set, &r) {
				continue
			}
			if r.Limit.Tokens > 0 && !program.CountsTokens() {
				all = append(all, Unmeasured{r.Name, "tokens", name})
			}
			if r.Limit.Repeats > 0 && program.HidesResults {
				all = append(all, Unmeasured{r.Name, "repeats", name})
			}
		}
	}
	return all
}

func (l *Local) obeys(set *rules.Set, r *rules.Rule) bool { return set.Own || r.IsFor(l.Rules.Machine) }

// WantDaemon returns the limits of a set of rules that would be noticed sooner, if a daemon were running.
func (s *Snapshot) WantDaemon(set *rules.Set) (all []Unmeasured) {
	for _, r := range set.Rules {
		if s.Network.Running || !s.obeys(set, &r) {
			continue
		}
		if r.Limit.Tokens > 0 {
			all = append(all, Unmeasured{Rule: r.Name, Key: "tokens"})
		}
		if r.Limit.WorkingMS > 0 {
			all = append(all, Unmeasured{Rule: r.Name, Key: "working_for"})
		}
	}
	return all
}

// cleanLimits makes what another machine's receipt says of limits safe to print.
func (r *Receipt) cleanLimits() {
	r.Unmeasured = slices.Clone(r.Unmeasured[:min(len(r.Unmeasured), maxNamed)])
	for i, u := range r.Unmeasured {
		r.Unmeasured[i] = Unmeasured{Clean(u.Rule), Clean(u.Key), Clean(u.Harness)}
	}
	r.Released = slices.Clone(r.Released[:min(len(r.Released), maxNamed)])
	for i, one := range r.Released {
		r.Released[i] = Released{steer.CleanSessionID(one.Session), Clean(one.Rule)}
	}
}
