package brake

import (
	"cmp"
	"slices"
	"time"

	"meshd/internal/agents"
	"meshd/internal/agents/guard"
	"meshd/internal/harnesses"
	"meshd/internal/index"
	"meshd/internal/limit"
	"meshd/internal/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// Look says what the sessions are doing. It takes no lock, and writes and signals nothing.
func (b *Brake) Look(table sys.Table, sessions []*session.Record, accept steer.Stop, now time.Time) agents.Work {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.load()
	work := agents.Work{Activity: map[string]agents.Activity{}, AcceptStops: accept}
	change := func(id string, how func(*agents.Activity)) {
		a := work.Activity[id]
		how(&a)
		work.Activity[id] = a
	}
	for id := range s.Killed {
		work.Activity[id] = agents.Activity{Killed: s.Killed[id], Cut: s.Cut[id]}
	}
	if len(sessions) == 0 {
		return work
	}
	for _, r := range sessions {
		if calls, last := r.Calls(b.dir, now); calls > 0 {
			change(r.ID, func(a *agents.Activity) { a.Calls, a.LastCall = calls, last })
		}
		if r.Allowance.Repeats > 0 && r.Listed(now) {
			change(r.ID, func(a *agents.Activity) { a.Repeats = limit.Repeats(b.dir, r) })
		}
	}
	census := b.census(table, sessions, s.Held, now)
	j, held := b.judge(census, b.enforced(now), s, accept, now), s.index()
	slices.SortStableFunc(census.Processes, func(x, y agents.Process) int { return cmp.Compare(x.Start, y.Start) })
	for _, p := range census.Processes {
		v, i := j.verdict(p), -1
		if at, ours := held[p.ID]; ours {
			i = at
		}
		for _, r := range slices.Compact(slices.Concat(p.Claims...)) {
			if slices.Contains(census.Hookless, r) {
				continue
			}
			// What is suspended counts once, and what is not for every session that answers for it.
			var count agents.Processes
			switch {
			case v.Why != "":
				count.Unreached = []agents.Unreached{{Why: v.Why, Count: 1}}
			case !p.Stopped && !p.Leads:
				count.Live = 1
			}
			if i >= 0 && p.Stopped && r == cmp.Or(v.session, p.Owner()) {
				count.Suspended, count.KillsAt = 1, killsAt(r, p, s.Held[i])
			}
			change(r.ID, func(a *agents.Activity) {
				a.Count(count, j.repos[p.Top])
				if p.Shown && r == p.Owner() && v.Why != agents.Unsure {
					a.Running = append(a.Running, agents.Command{Program: p.Program, Since: time.UnixMilli(p.Began), Suspended: p.Stopped})
				}
			})
		}
	}
	for _, c := range census.Calls {
		change(c.Session.ID, func(a *agents.Activity) {
			a.Count(agents.Processes{Unreached: []agents.Unreached{{Why: c.Why, Count: 1}}}, nil)
		})
	}
	return work
}

// Survey returns the agents and sessions that no hook covers.
func (b *Brake) Survey(table sys.Table, private index.Private, sessions []*session.Record) agents.Gaps {
	b.mu.Lock()
	entries := b.entries(table(), sessions)
	b.mu.Unlock()
	return guard.Survey(entries, b.dir, b.home, private, sessions)
}

// killsAt returns when a harness will kill a suspended process, or zero if it will not. It kills only the command of a call that it waits for.
func killsAt(r *session.Record, p agents.Process, e entry) int64 {
	program := harnesses.Named(r.Harness)
	if program.KillsAfter == 0 || p.Parent != r.Process.PID || !r.Working || e.Since == 0 {
		return 0
	}
	if program.KillsSilent {
		return e.Since + program.KillsAfter.Milliseconds()
	}
	return p.Began + program.KillsAfter.Milliseconds()
}
