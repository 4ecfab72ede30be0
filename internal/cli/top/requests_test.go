package top

import (
	"testing"

	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
)

func TestARequestIsSelectedAndThenAnswered(t *testing.T) {
	s, node := teamOf(2), membership.Key{2}
	for _, id := range []string{"a1", "b2"} {
		s.open = append(s.open, status.Request{ID: id, Machine: "m1", Node: node, Session: "s1", Rule: "freeze", Command: "git push " + id, Waiting: true, MayAnswer: true})
	}
	d := sit(t, Options{}, s)
	d.shows("REQUEST from m1 under freeze: git push a1")
	d.press("a", "down", "d", "no")
	d.shows("DENY this call on m1, under freeze", "git push b2")
	d.press("enter")
	d.hasSent(steer.Order{Kind: steer.Deny, To: steer.Address{Node: node.String(), Session: "s1"}, Request: "b2", Text: "no"})

	// A key does not land on the request that has taken the selected one's place.
	d.press("a")
	s.open = s.open[1:]
	d.Update(s)
	d.press("a", "enter")
	d.hasSent()

	d = sit(t, Options{Agent: "claude"}, s)
	d.press("a", "a")
	d.shows("allow is for a person")
}
