package brake

import (
	"cmp"
	"os"
	"slices"
	"time"

	"meshd/internal/agents"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// Cancel kills a run of meshd exec if a stop holds it, and reports whether one did. The run is that session,
// those inside it, and the process that it started. To ask them to end would be to let them run.
func (b *Brake) Cancel(exec string, command int, accept steer.Stop, now time.Time) (stopped bool) {
	return b.end(func(r *session.Record) bool { return r.ID == exec || slices.Contains(r.MayFollow, exec) }, command, accept, now)
}

// Abandon is for a guest's store, once no process will look after it again. It kills what a stop holds, and continues the rest.
func (b *Brake) Abandon() {
	b.end(func(*session.Record) bool { return true }, 0, steer.Kill, time.Now())
	b.LetGo()
}

// EndBeforeExpiry is for a guest that the team can no longer stop. It kills what a stop
// held at the time of the last call, if a stop that was in force then is about to expire.
func (b *Brake) EndBeforeExpiry(last, now time.Time) {
	// A parked call sees the expiry for itself, so the kill has to come first.
	const lead = 5 * time.Second
	b.mu.Lock()
	lines := steer.Undecided(b.enforced(last), last)
	b.mu.Unlock()
	if slices.ContainsFunc(lines, func(m *steer.Message) bool { return m.Stops() != steer.Leave && !m.Live(now.Add(lead)) }) {
		b.end(func(*session.Record) bool { return true }, 0, steer.Kill, last)
	}
}

func (b *Brake) end(inRun func(*session.Record) bool, command int, accept steer.Stop, now time.Time) (stopped bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	lines := b.enforced(now)
	if len(lines) == 0 {
		return false
	}
	sessions, _ := b.sessions.Read(index.ReadPrivate(b.dir)) // Those that can be read will do.
	session.NoteClocks(sessions, now)
	s := b.load()
	table := sys.Once()
	census := b.census(table, sessions, s.Held, now)
	j := b.judge(census, lines, s, accept, now)
	own := slices.DeleteFunc(slices.Clone(sessions), func(r *session.Record) bool { return !inRun(r) })
	isOwn := func(r *session.Record) bool { return slices.Contains(own, r) }
	othersLive := func(r *session.Record) bool { return r.Ended == 0 && !isOwn(r) }

	stopped = slices.ContainsFunc(own, func(r *session.Record) bool { return r.Ended == 0 && j.stopOf(r, sys.ID{}) != nil })
	doom := map[int]bool{command: true}
	for _, p := range census.Processes {
		v := j.verdict(p)
		owner, _ := p.Holding(isOwn)
		stopped = stopped || owner != nil && v.stop != nil
		// A harness that outlived the run would have no hook to hold it.
		harness := len(p.Claims) == 0 && slices.ContainsFunc(p.Serves, isOwn) && !slices.ContainsFunc(p.Serves, othersLive)
		spared := p.Shared || p.Foreign || v.Why == agents.Unsure || p.PID == os.Getpid()
		doom[p.PID] = p.PID == command || (owner != nil || harness) && !spared
	}
	if !stopped {
		return false
	}
	doomed := withLaunchers(table(), doom, own)
	// No parent may see its child end. And the system continues a group that loses its parent, so the youngest go first.
	suspend(doomed)
	doomed = slices.Concat(generations(doomed)...)
	slices.SortStableFunc(doomed, func(x, y sys.Process) int { return cmp.Compare(x.Start, y.Start) })
	for _, p := range slices.Backward(doomed) {
		_ = p.Kill() // It may have ended.
	}
	return true
}

// withLaunchers returns the doomed processes, and the scripts of the run that wait for one of them and
// would go on to their next step. The census has no word on those that wait for a harness.
func withLaunchers(table []sys.Process, doom map[int]bool, run []*session.Record) (doomed []sys.Process) {
	byPID := make(map[int]sys.Process, len(table))
	for _, p := range table {
		byPID[p.PID] = p
	}
	launchers := map[int]bool{}
	for pid := range doom {
		var above []sys.Process
		p, found := byPID[byPID[pid].Parent]
		// A table is not read at one instant, so its parents may form a loop.
		for ; doom[pid] && found && len(above) < len(table); p, found = byPID[p.Parent] {
			if _, judged := doom[p.PID]; judged {
				break
			}
			above = append(above, p)
		}
		for _, launcher := range above {
			exec := launcher.Env().Get(session.ExecVariable)
			launchers[launcher.PID] = found && doom[p.PID] || slices.ContainsFunc(run, func(r *session.Record) bool { return r.ID == exec })
		}
	}
	return slices.DeleteFunc(slices.Clone(table), func(p sys.Process) bool { return !doom[p.PID] && !launchers[p.PID] })
}
