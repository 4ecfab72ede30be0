package brake

import (
	"slices"
	"time"

	"meshd/internal/agents"
	"meshd/internal/index"
	"meshd/internal/repo"
	"meshd/internal/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// A judge says what the stops in force ask of each process in one census.
type judge struct {
	lines    []*steer.Message
	released map[string][]string
	accept   steer.Stop
	now      time.Time

	hookless []*session.Record
	// repos has, by the top of each command, the repositories that it runs in. It is empty unless a stop names one.
	repos map[sys.ID][]string
	stops map[workplace]*steer.Message
}

// A workplace is a session, with a repository that it works in.
type workplace struct {
	session *session.Record
	repo    string
}

// A verdict is what is to become of one process.
type verdict struct {
	agents.Process
	// stop is nil if none holds it. Otherwise session is the one that it holds it for, and does what it asks.
	stop    *steer.Message
	session *session.Record
	does    steer.Stop
}

func (b *Brake) judge(census agents.Census, lines []*steer.Message, s *state, accept steer.Stop, now time.Time) *judge {
	j := &judge{
		lines: steer.Undecided(lines, now), released: s.Released, accept: accept, now: now,
		hookless: census.Hookless, repos: map[sys.ID][]string{}, stops: map[workplace]*steer.Message{},
	}
	var finder repo.Finder
	for _, r := range j.hookless {
		r.Private = index.ReadPrivate(b.dir).Holds(r.Cwd)
		r.Repo, r.OtherRepos = finder.Name(r.Cwd)
	}
	if !slices.ContainsFunc(lines, func(m *steer.Message) bool { return m.To.Repo != "" && m.Stops() != steer.Leave }) {
		return j
	}
	// A command is held whole, since a shell that was left running would go on to its next step.
	for _, p := range census.Processes {
		for _, name := range finder.Names(p.Cwd()) {
			if len(p.Claims) > 0 && !slices.Contains(j.repos[p.Top], name) {
				j.repos[p.Top] = append(j.repos[p.Top], name)
			}
		}
	}
	return j
}

// stopAt returns the stop that does the most to a session's commands in a repository, or nil.
func (j *judge) stopAt(at workplace) *steer.Message {
	stop, known := j.stops[at]
	if !known {
		hookless := slices.Contains(j.hookless, at.session)
		lines := slices.DeleteFunc(slices.Clone(j.lines), func(m *steer.Message) bool {
			// Only its owner has a say over an agent that was never hooked for this team.
			foreign := hookless && m.Role != steer.Local && m.Kind.Traits().Holds
			return foreign || slices.Contains(j.released[m.ID], at.session.Harness)
		})
		there := at.session.Session
		if at.repo != there.Repo {
			there.Repo, there.OtherRepos = at.repo, nil
		}
		stop = steer.Stopping(lines, &there, j.accept, j.now)
		j.stops[at] = stop
	}
	return stop
}

// stopOf returns the stop that does the most to one command of a session's, or nil.
func (j *judge) stopOf(r *session.Record, top sys.ID) *steer.Message {
	stop := j.stopAt(workplace{r, r.Repo})
	for _, name := range j.repos[top] {
		if other := j.stopAt(workplace{r, name}); other != nil && (stop == nil || other.StopsHere(j.accept) == steer.Kill) {
			stop = other
		}
	}
	return stop
}

func (j *judge) verdict(p agents.Process) verdict {
	v := verdict{Process: p}
	kills := func(r *session.Record) bool {
		stop := j.stopOf(r, p.Top)
		return stop != nil && stop.StopsHere(j.accept) == steer.Kill
	}
	stopped := func(r *session.Record) bool { return j.stopOf(r, p.Top) != nil }
	var doubted bool
	v.session, _ = p.Holding(kills)
	if v.session != nil {
		v.does = steer.Kill
	} else if v.session, doubted = p.Holding(stopped); v.session != nil {
		v.does = steer.Suspend
	}
	runsOn := func(r *session.Record) bool { return r.Ended == 0 && !stopped(r) }
	switch {
	case v.Why != "":
	case doubted:
		v.Why = agents.Unsure
	case v.session != nil && slices.ContainsFunc(p.Fronts, runsOn):
		v.Why = agents.Elsewhere
	}
	if v.session != nil {
		v.stop = j.stopOf(v.session, p.Top)
	}
	return v
}

// signalled reports whether a stop acts on the process.
func (v verdict) signalled() bool {
	switch {
	case v.stop == nil, v.Why == agents.OtherUser, v.Why == agents.Unsure:
		return false
	case v.watched():
		return v.does == steer.Kill
	}
	return true
}

// watched reports whether the process's parent would undo a suspension.
func (v verdict) watched() bool { return v.Leads || v.Why == agents.Watched }
