package web

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

// A focus is the lines that decide what the page says, and whose receipts it therefore follows.
type focus struct {
	// machines leaves out those that have left the team, as a report does.
	machines []status.Machine
	// stops are the pauses in force, and others the rest that are. Both are newest first.
	stops, others []status.Line
	// lead is the widest pause, and latest the last steer. Either may be nil.
	lead, latest *line.Held
	// pauses has the pause that does the most on each machine, and endings the last line to end a pause there.
	pauses, endings map[membership.Key]*line.Held
	// vetoes are the plain ones that still count, newest first.
	vetoes []*line.Held
}

func focusOf(s *status.Snapshot) focus {
	f := focus{
		machines: slices.DeleteFunc(s.Machines(), func(m status.Machine) bool { return m.Left }),
		lead:     s.Leading(), pauses: map[membership.Key]*line.Held{}, endings: map[membership.Key]*line.Held{},
	}
	inForce, _ := s.InForce()
	for _, l := range slices.Backward(inForce) {
		if !l.Kind.Traits().Holds {
			f.others = append(f.others, l)
			continue
		}
		f.stops = append(f.stops, l)
		h := s.Line(l.ID)
		for _, m := range f.machines {
			if best := f.pauses[m.Node]; s.Reaches(h, m.Node) && (best == nil || strength(h) > strength(best)) {
				f.pauses[m.Node] = h
			}
		}
	}
	for _, h := range slices.Backward(s.Steers) {
		if !h.Kind.Steers() || !s.Counts(h) || h.Expired(s.Now) {
			continue
		}
		if f.latest == nil {
			f.latest = h
		}
		if h.Kind == steer.Veto && !h.Standing() && !h.AlsoNew && !h.Lifted {
			f.vetoes = append(f.vetoes, h)
		}
		if len(f.endings) == len(f.machines) || !endsAPause(s, h) {
			continue
		}
		for _, m := range f.machines {
			if f.endings[m.Node] == nil && s.Reaches(h, m.Node) {
				f.endings[m.Node] = h
			}
		}
	}
	return f
}

// strength ranks the pauses of one machine: first by covering all of it, then by being a stop, then by covering new sessions.
func strength(pause *line.Held) (n int) {
	for _, has := range []bool{pause.To.Whole(), pause.Stops() != steer.Leave, pause.AlsoNew} {
		if n *= 2; has {
			n++
		}
	}
	return n
}

func endsAPause(s *status.Snapshot, h *line.Held) bool {
	if h.Kind != steer.Lift {
		return h.Kind.Traits().Frees
	}
	lifted := s.Line(h.Lifts)
	return lifted != nil && lifted.Kind.Traits().Holds && !lifted.Expired(s.Now)
}

// ids returns those of the lines to follow, in a fixed order.
func (f focus) ids() (ids []string) {
	lines := slices.Concat([]*line.Held{f.lead, f.latest}, slices.Collect(maps.Values(f.pauses)), slices.Collect(maps.Values(f.endings)), f.vetoes[:min(len(f.vetoes), maxVetoes)])
	for _, h := range lines {
		if h != nil {
			ids = append(ids, h.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// coversEachMachine reports whether every machine has a pause of all its sessions.
func (f focus) coversEachMachine() bool {
	return !slices.ContainsFunc(f.machines, func(m status.Machine) bool { return f.pauses[m.Node] == nil || !f.pauses[m.Node].To.Whole() })
}

func (f focus) coversNewSessions() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(f.pauses)), func(h *line.Held) bool { return !h.AlsoNew })
}

// lastHold returns when the latest of the pauses in force came here, or an owner's began.
func (f focus) lastHold(s *status.Snapshot) (ms int64) {
	for _, l := range f.stops {
		ms = max(ms, s.Line(l.ID).Arrived)
	}
	for _, m := range f.machines {
		if !m.Self {
			ms = max(ms, s.OwnerOf(m.Node).Since)
		}
	}
	return ms
}

// digest changes whenever a pause begins or ends, an owner's too.
func (f focus) digest(s *status.Snapshot) string {
	sum := fnv.New64a()
	for _, l := range f.stops {
		fmt.Fprint(sum, l.ID)
	}
	for _, m := range f.machines {
		if until := s.Network.Peers[m.Node].Owner.Until; until != 0 {
			fmt.Fprint(sum, until)
		}
	}
	return fmt.Sprint(sum.Sum64())
}

// reports returns a function that makes the report of a followed line, and makes each once.
func reports(s *status.Snapshot) func(*line.Held) status.Report {
	made := map[string]status.Report{}
	return func(h *line.Held) status.Report {
		if _, ok := made[h.ID]; !ok {
			about := s.About(h)
			made[h.ID] = words.Explain(about, h, about.Report(h), "")
		}
		return made[h.ID]
	}
}
