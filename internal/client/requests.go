package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/approval"
	"meshd/internal/index"
	"meshd/internal/match"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

// ErrNoRequest is in the error for an id that names no open request.
var ErrNoRequest = errors.New("no open request")

// A RoleError says that this machine may not give an answer.
type RoleError struct{ error }

// RequestsOf returns the requests of a store, and those that its snapshot has of other machines.
func RequestsOf(dir store.Dir, s *status.Snapshot) []status.Request {
	return s.Requests(approval.Unanswered(dir, s.Sessions, s.Now))
}

// AnswerOrder returns the order that allows or denies the request whose id starts with prefix.
// An allow lasts for the given time, or with none for the default.
func (c *Client) AnswerOrder(ctx context.Context, kind steer.Kind, prefix, text string, lifetime time.Duration) (steer.Order, error) {
	s, err := c.Look(ctx)
	if err != nil {
		return steer.Order{}, err
	}
	clean := strings.ToLower(strings.Trim(prefix, " \t\r\n()"))
	found := slices.DeleteFunc(RequestsOf(c.Dir(), s), func(r status.Request) bool { return clean == "" || !strings.HasPrefix(r.ID, clean) })
	switch {
	case len(found) == 0 && s.Sharing && !s.Answers():
		return steer.Order{}, RoleError{s.CheckAnswer(steer.Terms{}, false)}
	case len(found) == 0:
		return steer.Order{}, fmt.Errorf("%w has an id that starts with %q: it may have been answered or cancelled, or its machine is out of reach\nhint: meshd requests lists them", ErrNoRequest, prefix)
	case len(found) > 1:
		return steer.Order{}, fmt.Errorf("%q is the start of %d requests' ids\nhint: give more of it", prefix, len(found))
	case found[0].Barred != nil:
		return steer.Order{}, RoleError{found[0].Barred}
	}
	o := steer.Order{
		Kind: kind, To: steer.Address{Node: c.addressNode(found[0].Node), Session: found[0].Session}, Request: found[0].ID,
		Text: strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")),
	}
	if kind == steer.Allow {
		o.ForMS = cmp.Or(lifetime, steer.AnswerWait).Milliseconds()
	}
	return o, Check(o)
}

// AllowOrder returns the order that allows one command in advance, under the rule or standing veto with a name,
// a key or the start of an id. Matches is false if that does not seem to object to the command at all.
func (c *Client) AllowOrder(ctx context.Context, to, rule, command string, lifetime time.Duration) (o steer.Order, matches bool, err error) {
	rule, command = strings.TrimSpace(rule), strings.TrimSpace(strings.ReplaceAll(command, "\r\n", "\n"))
	if rule == "" || command == "" {
		return o, false, OrderError{errors.New("an allow in advance needs both --rule and --command")}
	}
	o = steer.Order{Kind: steer.Allow, Commands: []string{command}, ForMS: cmp.Or(lifetime, steer.AnswerWait).Milliseconds()}
	if o.To, err = c.Resolve(ctx, to); err != nil {
		return o, false, err
	}
	s, err := c.Look(ctx)
	if err != nil {
		return o, false, err
	}
	if o.To.Node == "" && len(s.Peers()) == 0 && len(c.passes()) == 0 {
		o.To.Node = steer.Here
	}
	key, _ := membership.ParseKey(o.To.Node)
	if o.To.Node == "" || s.Roster != nil && status.IsPass(s.Roster, key) {
		return o, false, OrderError{fmt.Errorf("%q is more than one machine, and each would let the command through\nhint: name a member, a guest or a session", to)}
	}
	veto, err := c.findRule(s, rule, o.To.Node)
	if err != nil {
		return o, false, err
	}
	if err := s.CheckAnswer(veto.Terms(), o.To.Node == steer.Here); err != nil {
		return o, false, RoleError{err}
	}
	o.Waives = veto.RuleID()
	_, matches = match.Of(&veto.Order).Match(match.Call{Command: command, Cwd: "/"})
	return o, matches || len(veto.Paths)+len(veto.Tools) > 0, Check(o)
}

// findRule returns the rule or standing veto in force on a machine that has a name, or else a key, or else the start of an id.
func (c *Client) findRule(s *status.Snapshot, name, node string) (*steer.Message, error) {
	vetoes := c.vetoesOn(s, node)
	for _, is := range []func(*steer.Message) bool{
		func(v *steer.Message) bool { return strings.EqualFold(v.Rule, name) },
		func(v *steer.Message) bool { return v.Key == name },
		func(v *steer.Message) bool { return strings.EqualFold(v.Key, name) },
		func(v *steer.Message) bool { return v.Rule == "" && strings.HasPrefix(v.ID, strings.ToLower(name)) },
	} {
		var ids []string
		for _, v := range vetoes {
			if is(v) {
				ids = append(ids, fmt.Sprintf("%.8s (from %s)", v.ID, v.Name))
			}
		}
		if len(ids) > 1 {
			return nil, fmt.Errorf("%q could be any of: %s\nhint: give the veto's id", name, words.List(ids))
		} else if len(ids) == 1 {
			return vetoes[slices.IndexFunc(vetoes, is)], nil
		}
	}
	var names []string
	for _, v := range vetoes {
		names = append(names, v.RuleName())
	}
	return nil, fmt.Errorf("no rule or standing veto there is called %q; there are: %s", name, words.List(names))
}

// vetoesOn returns the rules and standing vetoes that hold on a machine, as far as this one knows.
func (c *Client) vetoesOn(s *status.Snapshot, node string) (vetoes []*steer.Message) {
	for _, set := range s.Rules.Sets() {
		for _, r := range set.Rules {
			if !set.Own || node == steer.Here && s.Rules.Team.Find(r.Name) == nil {
				vetoes = append(vetoes, set.Veto(&r))
			}
		}
	}
	if steers, err := index.OpenSteers(c.Dir(), s.Now); err == nil {
		defer steers.Close()
		for _, v := range steers.Standing(func(v *steer.Message) bool { return node == steer.Here && v.Rule == "" && v.Live(s.Now) }) {
			vetoes = append(vetoes, steers.Fetch(v))
		}
	}
	key, _ := membership.ParseKey(node)
	inForce, _ := s.InForce()
	for _, l := range inForce {
		if h := s.Line(l.ID); node != steer.Here && h.Standing() && !h.LocalOnly && s.Network.Peers[key].Addressed(h, key) {
			vetoes = append(vetoes, &h.Message)
		}
	}
	return vetoes
}
