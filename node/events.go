package node

import (
	"context"
	"iter"
	"slices"

	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
)

// An Event says how one thing stands now. Exactly one of its fields is set.
type Event struct {
	Line    *Line
	Member  *Member
	Session *Session
}

// A Line is a line that this machine holds.
type Line struct {
	ID   string
	Kind steer.Kind
	// From is a member's name, and To an address as a person would type it.
	From, To, Text string
	// State is admitted, deferred, refused, evicted, lifted, resumed or expired.
	State string
}

// Events yields every member, session and line as it stands, and then each again
// when it changes. A member that has gone has the role revoked. A state that is
// over before it is read may be passed over. The sequence ends with an error:
// ctx's, or why the store cannot be read.
func (n *Node) Events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var members map[Member]bool
		var sessions map[Session]bool
		var lines map[Line]bool
		var before []Member
		err := n.watch(ctx, func(s *status.Snapshot) bool {
			current := membersIn(s)
			gone := slices.DeleteFunc(before, func(old Member) bool {
				return slices.ContainsFunc(current, func(m Member) bool { return m.Key == old.Key })
			})
			for i := range gone {
				gone[i].Role, gone[i].Connected = membership.Revoked, false
			}
			before = current
			return changes(&members, append(gone, current...), func(m *Member) bool { return yield(Event{Member: m}, nil) }) &&
				changes(&sessions, sessionsIn(s, true), func(s *Session) bool { return yield(Event{Session: s}, nil) }) &&
				changes(&lines, linesIn(s), func(l *Line) bool { return yield(Event{Line: l}, nil) })
		})
		if err != nil {
			yield(Event{}, err)
		}
	}
}

func linesIn(s *status.Snapshot) (lines []Line) {
	for _, l := range s.Log() {
		lines = append(lines, Line{l.ID, l.Kind, l.From, l.To, l.Text, l.State})
	}
	return lines
}

// changes hands each the values that were not there the last time, until it returns false.
func changes[T comparable](last *map[T]bool, values []T, each func(*T) bool) bool {
	seen := make(map[T]bool, len(values))
	for _, v := range values {
		seen[v] = true
		if !(*last)[v] && !each(&v) {
			return false
		}
	}
	*last = seen
	return true
}
