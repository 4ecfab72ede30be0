package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"meshd/internal/approval"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
)

// An answered is an allow that was signed, and what it is for.
type answered struct {
	line    *line.Held
	on      *member
	command string
	used    bool
}

// A call runs exactly if its machine holds an unused allow for it whose sender may answer, as far as that machine knows.
func TestAnswersCountOnceAndOnlyWithTheRoleUnderFaults(t *testing.T) {
	reached := map[string]int{}
	for seed := *from; seed < *from+*seeds/4; seed++ {
		if !t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { simulateAnswers(newWorld(t, seed), reached) }) {
			return
		}
	}
	for _, what := range []string{"in advance", "a request", "on its own machine", "used before", "not arrived", "no role", "expired"} {
		if t.Logf("%6d times: %s", reached[what], what); reached[what] == 0 && *seeds >= usualSeeds {
			t.Errorf("never: %s", what)
		}
	}
}

func simulateAnswers(w *world, reached map[string]int) {
	founder := w.machines[0]
	w.send(founder, steer.Order{Kind: steer.Veto, Text: "freeze", Commands: []string{"git push"}, Action: steer.Ask, SecondPerson: w.oneIn(3)})
	veto := w.shared[0]
	w.connect()
	var allows []*answered
	for range 60 {
		w.now = w.now.Add(pick(w, time.Second, time.Second, time.Second, 4*time.Minute))
		m, on := pick(w, w.machines...), pick(w, w.machines[1:]...)
		switch n := w.rand.IntN(20); {
		case n < 5 && m.knows(m) && m.knows(on):
			allows = append(allows, w.allow(m, on, veto))
		case n < 9:
			for range 4 {
				w.deliver()
			}
		case n < 10:
			w.connect()
		case n < 12:
			w.changeRole(on)
		case n < 13:
			m.side = w.rand.IntN(2)
		case n < 14:
			w.restart(m)
		case on.held(veto.ID).Counts():
			w.push(on, pick(w, "git push origin a", "git push origin b"), veto, allows, reached)
		}
	}
	w.heal()
	w.checkAgreement()
}

func (w *world) allow(from, on *member, veto *steer.Message) *answered {
	a := &answered{on: on, command: "git push origin a"}
	o := steer.Order{Kind: steer.Allow, To: steer.Address{Node: on.key.String()}, ForMS: steer.AnswerWait.Milliseconds()}
	if open := approval.Read(on.Store, w.now); len(open) > 0 && w.oneIn(2) {
		r := pick(w, open...)
		o.Request, a.command = r.ID, r.Command
	} else {
		o.Waives, o.Commands = veto.RuleID(), []string{a.command}
	}
	w.gossip(packet{from: from, lines: w.send(from, o)})
	lines := slices.DeleteFunc(from.Lines(), func(h *line.Held) bool { return h.Sender != from.key })
	a.line = lines[len(lines)-1]
	return a
}

// push makes a call, and holds what becomes of it against the allows.
func (w *world) push(on *member, command string, veto *steer.Message, allows []*answered, reached map[string]int) {
	j, open := w.judgeOn(on), approval.Read(on.Store, w.now)
	refusal, _ := on.Hook(fmt.Sprintf(`{"event":"pre-tool","session":"s","command":%q}`, command), "generic")
	w.note(fmt.Sprintf("%s on %s: %.30s", command, on.name, refusal))
	used, usable := 0, false
	for _, a := range allows {
		if a.on != on || a.command != command {
			continue
		}
		role, sure := j.role(&a.line.Message)
		own := a.line.Sender == on.key
		if entry, _ := on.roster().Member(on.key); own && (veto.SecondPerson || rank(entry.Role) < rank(membership.Steer)) {
			role = ""
		}
		var why string
		switch {
		case a.used:
			reached["used before"]++
			continue
		case on.held(a.line.ID) == nil:
			why = "not arrived"
		case role == "":
			why = "no role"
		case w.now.UnixMilli() >= a.line.MS+steer.AnswerWait.Milliseconds():
			why = "expired"
		case a.line.Request != "" && !slices.ContainsFunc(open, func(r approval.Request) bool { return r.ID == a.line.Request }):
			why = "its request is closed"
		}
		if a.used = approval.Used(on.Store, a.line.ID); a.used && why != "" {
			w.t.Fatalf("on %s the %s was used: %s", on.name, describe(&a.line.Message), why)
		}
		switch usable = usable || why == "" && sure; {
		case !a.used:
			reached[why]++
			continue
		case own:
			reached["on its own machine"]++
		case a.line.Request != "":
			reached["a request"]++
		default:
			reached["in advance"]++
		}
		used++
	}
	if ran := refusal == ""; ran && used != 1 || !ran && (used > 0 || usable) {
		w.t.Fatalf("on %s %q ran: %v, and used %d allows; one could be used: %v", on.name, command, ran, used, usable)
	}
}
