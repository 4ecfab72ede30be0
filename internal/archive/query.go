package archive

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/rules"
	"meshd/internal/words"
	"meshd/steer"
)

// A Query picks events. The zero Query picks all.
type Query struct {
	history.Window
	// Line is the start of a steer's id, and Session of a session's. Rule is a rule's name, a steer's key, or a veto's id.
	Line, Session, Rule string
	// Brief makes one event of the confirmations of a steer that came together, unless Line is set.
	Brief bool
	// Limit, unless it is zero, leaves about so many: the newest of those Before an instant.
	Limit  int
	Before time.Time
}

// The errors of a query.
var (
	ErrNoSteer   = errors.New("no steer in the history")
	ErrAmbiguous = errors.New("is the start of")
)

// Pick returns those of the explained events that the filters leave, and the whole id of Line. A loss passes every filter.
func (q Query) Pick(events []history.Event) (picked []history.Event, line string, err error) {
	if typed := strings.TrimSpace(q.Line); typed != "" {
		if events, line, err = story(events, typed); err != nil {
			return nil, "", err
		}
	}
	if typed := strings.TrimSpace(q.Session); typed != "" {
		if events, err = ofSession(events, typed); err != nil {
			return nil, "", err
		}
	}
	if name := strings.TrimSpace(q.Rule); name != "" {
		events = ofRule(events, name)
	}
	if q.Brief && line == "" {
		events = fold(events)
	}
	return events, line, nil
}

// Page returns the events that Limit and Before leave, and the Before of the older ones if there are any.
// It never parts the events of one instant.
func (q Query) Page(events []history.Event) (page []history.Event, older time.Time) {
	if !q.Before.IsZero() {
		end, _ := slices.BinarySearchFunc(events, q.Before, func(e history.Event, t time.Time) int { return e.Time.Compare(t) })
		events = events[:end]
	}
	if q.Limit == 0 || len(events) <= q.Limit {
		return events, older
	}
	start := len(events) - q.Limit
	for start > 0 && events[start-1].Time.Equal(events[start].Time) {
		start--
	}
	if start > 0 {
		older = events[start].Time
	}
	return events[start:], older
}

// complete returns the one id that starts with what was typed, or none.
func complete(typed string, ids map[string]bool) (string, error) {
	var found []string
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		if id == typed {
			return id, nil
		} else if strings.HasPrefix(strings.ToLower(id), strings.ToLower(typed)) {
			found = append(found, id)
		}
	}
	if len(found) > 1 {
		for i, id := range found {
			found[i] = steer.Printable(fmt.Sprintf("%.*s", len(typed)+12, id))
		}
		return "", fmt.Errorf("%q %w %d ids: %s", typed, ErrAmbiguous, len(found), words.List(found))
	}
	return strings.Join(found, ""), nil
}

// story returns all that belongs to one steer: its own events, and the steers that ended it or a part of it, with their answers.
func story(events []history.Event, typed string) (picked []history.Event, id string, err error) {
	ids := map[string]bool{}
	for _, e := range events {
		if e.Line != "" && e.Event != history.Member {
			ids[e.Line] = true
		}
	}
	if id, err = complete(strings.Trim(typed, "()[].,:…"), ids); err != nil {
		return nil, "", err
	} else if id == "" {
		return nil, "", fmt.Errorf("%w has an id that starts with %q\nhint: meshd history lists the ids; a tell is not kept", ErrNoSteer, typed)
	}
	var sent history.Event
	var life history.Window
	var rule string // It is the name of the rule or the standing veto, if the id is that of one.
	enders, suspended := map[string]bool{}, map[[2]string]bool{}
	for _, e := range events {
		if e.Line == id && e.Count > 0 && e.Ran == nil {
			rule = cmp.Or(rule, e.Rule)
		}
		switch {
		case e.Line != id:
		case e.IsSteer():
			sent, life.Since = e, e.Time
			if e.Message != nil {
				life.Until = time.UnixMilli(e.Message.Expires())
			}
			if e.Message != nil && e.Message.Standing() {
				rule = e.Message.RuleName()
			}
		case e.Event == history.Suspended:
			suspended[[2]string{e.Machine, e.Session}] = true
		case e.Event == history.Ended:
			enders[e.ByLine] = e.ByLine != ""
			if e.Only == "" && e.By != "" {
				life.Until = e.Time
			}
		}
	}
	for _, e := range events {
		if e.IsSteer() && e.Message != nil {
			frees := sent.Message != nil && life.Holds(e.Time) && steer.Force(placed(sent), []*steer.Message{placed(e)}, nil, e.Time).By != nil
			enders[e.Line] = enders[e.Line] || frees || e.Message.Lifts == id
		}
	}
	return slices.DeleteFunc(slices.Clone(events), func(e history.Event) bool {
		answers := (e.Ran != nil || e.Event == history.Released) && e.Rule == rule && life.Holds(e.Time)
		ends := enders[e.Line] && (e.IsSteer() || e.IsAnswer()) || e.ByLine == id
		revokes := e.Event == history.Member && e.Node == sent.Node && e.Time.After(sent.Time) && lapsedAt(events, id, e.Time)
		// Another stop may have killed what this one had suspended.
		kills := e.Event == history.Killed && suspended[[2]string{e.Machine, e.Session}] && life.Holds(e.Time)
		return e.Line != id && !kills && !answers && !ends && !revokes && (e.Event != history.Lost || !life.Meets(e))
	}), id, nil
}

// lapsedAt reports whether a steer lapsed at about an instant.
func lapsedAt(events []history.Event, id string, t time.Time) bool {
	return slices.ContainsFunc(events, func(e history.Event) bool {
		return e.Line == id && e.How == history.Lapsed && e.Time.Sub(t).Abs() < time.Minute
	})
}

// ofRule returns the events of a rule or a standing veto, with the allows in advance for it, used or not.
func ofRule(events []history.Event, name string) []history.Event {
	isNamed := func(e history.Event) bool {
		m := e.Message
		isVeto := m != nil && m.Standing() && len(name) >= 4 && strings.HasPrefix(e.Line, strings.ToLower(name))
		return strings.EqualFold(e.Rule, name) || m != nil && strings.EqualFold(m.Key, name) || isVeto
	}
	ids := map[string]bool{new(rules.Set).ID(name): true, (&rules.Set{Own: true}).ID(name): true}
	for _, e := range events {
		if e.Message != nil && e.Message.Standing() && isNamed(e) {
			ids[e.Message.RuleID()] = true
		}
	}
	return withSteers(events, func(e history.Event) bool {
		return isNamed(e) || e.IsSteer() && e.Message != nil && ids[e.Message.Waives]
	})
}

func ofSession(events []history.Event, typed string) ([]history.Event, error) {
	typed, machine, _ := strings.Cut(typed, "@")
	sessionOf := func(e history.Event) string {
		id, where := e.Session, e.Machine
		if to, on, named := strings.Cut(e.To, "@"); id == "" && named && e.Message != nil && e.Message.To.Session != "" {
			id, where = to, strings.Replace(on, steer.Here, e.From, 1)
		}
		if machine != "" && !strings.EqualFold(machine, where) {
			return ""
		}
		return id
	}
	ids := map[string]bool{}
	for _, e := range events {
		ids[sessionOf(e)] = true
	}
	delete(ids, "")
	id, err := complete(typed, ids)
	return withSteers(events, func(e history.Event) bool { return id != "" && sessionOf(e) == id }), err
}

// withSteers returns the events that are wanted, with the start and the end of each steer that they name.
func withSteers(events []history.Event, wanted func(history.Event) bool) []history.Event {
	lines := map[string]bool{}
	for _, e := range events {
		lines[e.Line] = lines[e.Line] || wanted(e)
	}
	return slices.DeleteFunc(events, func(e history.Event) bool {
		framing := lines[e.Line] && (e.IsSteer() || e.Event == history.Ended)
		return !wanted(e) && !framing && e.Event != history.Lost
	})
}

// together is how soon after the first confirmation of a steer another counts as having come with it.
const together = 2 * time.Second

// fold makes one event of the confirmations that came together. Its Machine lists them, and Last is the latest's time.
func fold(events []history.Event) []history.Event {
	folded, first := []history.Event{}, map[string]int{}
	for _, e := range events {
		plain := e.Event == history.Confirmed && e.Reason == ""
		if i, seen := first[e.Line]; plain && seen && e.Time.Sub(folded[i].Time) < together {
			folded[i].Machine, folded[i].Last = folded[i].Machine+", "+e.Machine, e.Time
			continue
		} else if plain {
			first[e.Line] = len(folded)
		}
		folded = append(folded, e)
	}
	return folded
}
