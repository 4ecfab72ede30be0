package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// row is something that can be selected and steered: all, a machine or a session.
type row struct {
	// to is also the row's identity from one snapshot to the next.
	to steer.Address
	// name is its address as a person would type it, and whom the same in words.
	name, whom string
	machine    *status.Machine
	session    *status.Session
	// gone is set on a selected row that has left the list.
	gone bool
}

func rowsOf(members []status.Machine) []row {
	rows := []row{{name: "all", whom: "ALL sessions on " + human.Count(len(members), "machine")}}
	for i := range members {
		m := &members[i]
		node := m.Node.String()
		if m.Self {
			node = steer.Here
		}
		rows = append(rows, row{to: steer.Address{Node: node}, name: m.Name, whom: "every session on " + m.Name, machine: m})
		sessions := status.Sessions(members[i:i+1], false)
		slices.SortFunc(sessions, func(a, b status.Session) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) })
		var ids []string
		for _, s := range sessions {
			ids = append(ids, s.ID)
		}
		short := status.ShortIDs(ids)
		for _, s := range sessions {
			rows = append(rows, row{
				to: steer.Address{Node: node, Session: s.ID}, name: short[s.ID] + "@" + m.Name,
				whom: fmt.Sprintf("session %s on %s", short[s.ID], m.Name), machine: m, session: &s,
			})
		}
	}
	return rows
}

func (r row) cells(members []status.Machine, now time.Time) []cell {
	name := cell{r.name, strong}
	if r.session != nil {
		name = cell{"  " + strings.TrimSuffix(r.name, "@"+r.machine.Name), normal}
	}
	switch {
	case r.gone:
		return []cell{name, {"gone", faint}, {}}
	case r.machine == nil:
		return []cell{name, {words.Tally(members...), normal}}
	case r.session == nil:
		link, about := link(r.machine, now)
		return []cell{name, link, {r.machine.Role + ", " + words.Tally(*r.machine) + about, faint}}
	}
	s := r.session
	return []cell{
		name, sessionState(s), {human.Ago(s.Seen.Add(-r.machine.Ahead), now), normal},
		{s.Harness, normal}, {cmp.Or(s.Project, "-"), normal}, {cmp.Or(s.Lane, "-"), normal},
	}
}

func link(m *status.Machine, now time.Time) (state cell, about string) {
	switch {
	case m.Self:
		return cell{"this machine", normal}, ""
	case m.Connected:
		return stated("connected"), ""
	case m.Seen.IsZero():
		return cell{"NOT CONNECTED", bad}, ", never seen"
	}
	return cell{"NOT CONNECTED", bad}, ", last seen " + human.Ago(m.Seen, now)
}

func sessionState(s *status.Session) cell {
	state := stated(s.State)
	switch {
	case s.Stale:
		return cell{"was " + s.State, faint}
	case s.Paused:
		state = cell{s.State + ", paused", wary}
	case s.Interrupted && s.State == status.Idle:
		state = cell{"idle, interrupted", wary}
	}
	if s.Private {
		state.text += ", private"
	}
	return state
}
