package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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

// rowsOf lists the machines and the sessions that a filter leaves, each with those that need a person first, and then the busiest.
func rowsOf(members []status.Machine, filter string) []row {
	rows := []row{{name: "all", whom: "ALL sessions on " + human.Count(len(members), "machine")}}
	var groups [][]row
	for i := range members {
		m := &members[i]
		node := m.Node.String()
		if m.Self {
			node = steer.Here
		}
		group := []row{{to: steer.Address{Node: node}, name: m.Name, whom: "every session on " + m.Name, machine: m}}
		sessions := status.Sessions(members[i:i+1], false)
		slices.SortFunc(sessions, func(a, b status.Session) int {
			return cmp.Or(status.Busier(a, b), a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID))
		})
		var ids []string
		for _, s := range sessions {
			ids = append(ids, s.ID)
		}
		short := status.ShortIDs(ids)
		for _, s := range sessions {
			if !matches(s, filter) {
				continue
			}
			group = append(group, row{
				to: steer.Address{Node: node, Session: s.ID}, name: short[s.ID] + "@" + m.Name,
				whom: fmt.Sprintf("session %s on %s", short[s.ID], m.Name), machine: m, session: &s,
			})
		}
		if len(group) > 1 || matches(status.Session{Machine: m.Name}, filter) {
			groups = append(groups, group)
		}
	}
	// Being at work is not enough to move a machine, or they would never keep still.
	busiest := func(group []row) (s status.Session) {
		if len(group) > 1 && !group[1].session.Stale {
			s = *group[1].session
			s.State = ""
		}
		return s
	}
	slices.SortStableFunc(groups, func(a, b []row) int { return status.Busier(busiest(a), busiest(b)) })
	return append(rows, slices.Concat(groups...)...)
}

// matches reports whether each word of a filter is somewhere in what is shown of a session, in any letter case.
func matches(s status.Session, filter string) bool {
	shown := strings.ToLower(strings.Join([]string{s.ID, s.Machine, s.Harness, s.Project, s.Repo, s.Lane, sessionState(&s, time.Time{}).text}, " "))
	for _, c := range s.Running {
		shown += " " + strings.ToLower(c.Program)
	}
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(filter)), func(word string) bool { return !strings.Contains(shown, word) })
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
	now = now.Add(r.machine.Ahead)
	calls, running := cell{strconv.Itoa(s.Calls), normal}, cell{words.Running(*s, now), normal}
	if s.Stale {
		calls.tone, running.tone = faint, faint
	}
	repeats := cell{strconv.Itoa(s.Repeats), calls.tone}
	if s.Repeating() {
		repeats.tone = wary
	}
	return []cell{
		name, sessionState(s, now), calls, running, repeats, {words.Tokens(*s), calls.tone}, {human.Ago(s.Seen, now), normal},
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

func sessionState(s *status.Session, now time.Time) cell {
	state := stated(words.State(*s))
	switch {
	case s.Stale:
		return cell{"was " + state.text, faint}
	case s.Needs != "" && s.Paused:
		state = cell{state.text + ", " + words.Needs(*s, now), bad}
	case s.Needs != "":
		state = cell{"needs " + words.Needs(*s, now), bad}
	case s.Limit != "":
		state = cell{state.text + ": " + s.Limit, bad}
	case s.LeftIdle():
		state = cell{"idle, interrupted", wary}
	}
	if s.Private {
		state.text += ", private"
	}
	return state
}
