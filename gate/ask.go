package gate

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"meshd/internal/approval"
	"meshd/internal/history"
	"meshd/internal/index"
	"meshd/internal/match"
	"meshd/internal/session"
	"meshd/steer"
)

// An objection is a standing veto that matches the call, with the answer that it has had, if any.
type objection struct {
	veto, answer *steer.Message
}

// asking is what an event knows of the standing vetoes that match its call.
type asking struct {
	checker *match.Checker
	// objections are as of the last look. They are empty if a pause is in the way, or a veto that blocks.
	objections []objection
	session    steer.Session
	// held has the requests that the call has opened, and since is when it opened the first.
	held  []*approval.Held
	since time.Time
}

// objecting returns what stands in the call's way of the vetoes that match it: one that blocks, else a deny,
// else one that waits for an answer. It returns nil if each has an allow. It changes no file.
func (c *event) objecting(steers *index.Steers, s *steer.Session) *steer.Message {
	vetoes := slices.DeleteFunc(slices.Clone(c.matching), func(v *steer.Message) bool { return v.Action == steer.Watch })
	if len(vetoes) == 0 {
		return nil
	}
	answers := slices.DeleteFunc(steers.Answers(c.Now()), func(a *steer.Message) bool { return approval.Used(c.Dir, a.ID) })
	var objections []objection
	var deny, unanswered *steer.Message
	for _, veto := range vetoes {
		veto = steers.Fetch(veto)
		answer := c.answerFor(veto, answers, s)
		switch {
		case answer == nil && !veto.Asks():
			return veto
		case answer == nil:
			unanswered = cmp.Or(unanswered, veto)
		case answer.Kind == steer.Deny:
			deny = answer
		}
		objections = append(objections, objection{veto, answer})
	}
	c.asking.objections, c.asking.session = objections, *s
	return cmp.Or(deny, unanswered)
}

// answerFor returns the answer that settles a veto's objection to the call, or nil. A deny comes
// before an allow, and the allow of a request before one in advance, which another call can use.
func (c *event) answerFor(veto *steer.Message, answers []*steer.Message, s *steer.Session) *steer.Message {
	answers = slices.DeleteFunc(slices.Clone(answers), func(a *steer.Message) bool { return !a.CountsFor(veto, s, c.Now()) })
	if len(answers) == 0 {
		return nil
	}
	requests := c.requestsUnder(veto)
	var toRequest, inAdvance *steer.Message
	for _, a := range answers {
		isToRequest := slices.Contains(requests, a.Request)
		switch {
		case isToRequest && a.Kind == steer.Deny:
			return a
		case isToRequest:
			toRequest = cmp.Or(toRequest, a)
		case a.Request == "" && a.Waives == veto.RuleID() && c.asking.checker.IsOnly(&veto.Order, a.Commands[0]):
			inAdvance = cmp.Or(inAdvance, a)
		}
	}
	return cmp.Or(toRequest, inAdvance)
}

// requestsUnder returns the ids of the call's own request under a veto, and of those of the same call that were refused.
func (c *event) requestsUnder(veto *steer.Message) (ids []string) {
	if held := c.heldUnder(veto); held != nil {
		ids = append(ids, held.ID)
	}
	call := c.callHash()
	for _, r := range approval.Read(c.Dir, c.Now()) {
		if !r.Waiting && r.Call == call && r.RuleID == veto.RuleID() {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

func (c *event) heldUnder(veto *steer.Message) *approval.Held {
	for _, held := range c.asking.held {
		if held.RuleID == veto.RuleID() {
			return held
		}
	}
	return nil
}

// callHash is the same when a session makes the same call again. The other arguments of a shell
// tool, such as a description, are left out, as a model words those anew each time.
func (c *event) callHash() string {
	e, h := c.Event, fnv.New128a()
	fmt.Fprintf(h, "%q", append([]string{c.id, e.Tool, e.Command, e.Cwd, e.Dir, e.Repo}, e.Paths...))
	if e.Command == "" || e.Server {
		for _, key := range slices.Sorted(maps.Keys(e.Args)) {
			fmt.Fprintf(h, "%q%q", key, e.Args[key].Raw)
		}
	}
	return hex.EncodeToString(h.Sum(nil))
}

// decide is obstacle for a call that is about to run. It opens the requests that the call
// needs, and if nothing else is in the call's way it uses up the allows.
func (c *event) decide(ctx context.Context) (m *steer.Message, unrecorded bool, err error) {
	for {
		m, unrecorded, err = c.obstacleAfterReview(ctx)
		objections := c.asking.objections
		if len(objections) == 0 {
			return m, unrecorded, err
		}
		if m != nil {
			if m.Asks() {
				c.ask()
			}
			return m, true, nil
		}
		var allows []string
		for _, o := range objections {
			allows = append(allows, o.answer.ID)
		}
		switch failure := approval.Use(c.Dir, allows...); {
		case failure == nil:
			deny := c.lateDeny()
			if deny != nil {
				_ = approval.GiveBack(c.Dir, allows...)
			}
			return deny, true, nil
		case !errors.Is(failure, os.ErrExist):
			// An allow that cannot be marked as used would let any number of calls through.
			c.asking.objections = nil
			return objections[0].veto, true, nil
		}
	}
}

// lateDeny returns a deny that came while the call took its allows, or nil. It has to
// win, as its sender was told that it came in time if the allows were then unused.
func (c *event) lateDeny() *steer.Message {
	for _, a := range approval.Answers(c.Dir, c.Now()) {
		for i, o := range c.asking.objections {
			if a.Kind == steer.Deny && a.Request == o.answer.Request && a.CountsFor(o.veto, &c.asking.session, c.Now()) {
				c.asking.objections[i].answer = a
				return a
			}
		}
	}
	return nil
}

// ask opens a request for each veto that has had no answer. If that fails, nobody can answer, and the call is refused in the end.
func (c *event) ask() {
	c.asking.since = cmp.Or(c.asking.since, time.Now())
	for _, o := range c.asking.objections {
		if o.answer != nil || c.heldUnder(o.veto) != nil {
			continue
		}
		commands, programs := approval.Describe(c.asking.checker.Pieces(&o.veto.Order))
		held, err := approval.Ask(c.Dir, approval.Request{
			Shared: approval.Shared{
				Session: c.id, Rule: o.veto.RuleName(), Reason: approval.Cut(o.veto.Text), Tool: c.Event.Tool, Command: commands, Since: c.Now().UnixMilli(),
			},
			RuleID: o.veto.RuleID(), Call: c.callHash(), Programs: programs,
		})
		if err == nil {
			c.asking.held = append(c.asking.held, held)
			c.enter(c.historyEvent(history.Asked, o.veto, o.veto), commands)
		}
	}
}

func (c *event) historyEvent(event string, line, veto *steer.Message) history.Event {
	return history.Event{
		Time: c.Now(), Event: event, Line: line.ID, Kind: line.Verb(), From: line.Name, Rule: veto.RuleName(), Own: veto.StaysHere(),
		Session: c.id, Tool: c.Event.Tool, Private: c.private, Folder: c.project,
	}
}

// noteAnswers closes the requests whose answers have settled the call, and enters those in the history.
// It returns the allows that the call has used.
func (c *event) noteAnswers(obstacle *steer.Message) (used []session.Allowed) {
	for _, o := range c.asking.objections {
		if o.answer == nil || obstacle != nil && o.answer != obstacle {
			continue
		}
		if o.answer.Request != "" {
			approval.Close(c.Dir, o.answer.Request)
		} else if earlier := c.requestsUnder(o.veto); len(earlier) > 0 {
			approval.Close(c.Dir, earlier[0])
		}
		e := c.historyEvent(history.Denied, o.answer, o.veto)
		e.By, e.Ran = o.answer.Name, new(false)
		if obstacle == nil {
			e.Event = history.Allowed
			used = append(used, session.Allowed{Line: e.Line, Rule: e.Rule, Own: e.Own, By: e.By, Tool: e.Tool, Call: c.callName()})
		}
		c.enter(e, c.callText())
	}
	return used
}

// releaseRequests ends the call's wait. If it was refused, its requests stay open for a later answer.
func (c *event) releaseRequests(refused bool) {
	for _, held := range c.asking.held {
		if !refused {
			approval.Close(c.Dir, held.ID)
		}
		held.Release()
	}
}

// noteRan enters in the history that a call which was allowed has run, and reports whether the call that has just ended is one.
func (c *event) noteRan(r *session.Record) (allowed bool) {
	e := c.Event
	unnamed := e.Call == "" && e.Command == "" && len(e.Paths) == 0
	r.Allowed = slices.DeleteFunc(slices.Clone(r.Allowed), func(a session.Allowed) bool {
		if a.Call != c.callName() && (!unnamed || e.Tool != "" && e.Tool != a.Tool) {
			return false
		}
		allowed = true
		c.enter(history.Event{
			Time: c.Now(), Event: history.Allowed, Line: a.Line, Kind: string(steer.Allow), From: a.By, By: a.By, Rule: a.Rule, Own: a.Own, Ran: new(!e.MayBeRefused),
			Session: c.id, Tool: a.Tool, Private: c.private, Folder: c.project,
		}, "")
		return true
	})
	return allowed
}

// askNotice is for the person whose agent's call needs an answer. An agent may read it too, so it has no id.
func askNotice(veto *steer.Message, then string) string {
	verb := "standing veto by"
	if veto.Rule != "" {
		verb = veto.RuleTitle() + ", applied by"
	}
	return strings.TrimSpace(opening(veto, verb) + ". A call that it names needs approval from " + veto.WhomToAsk() + ". " + then)
}
