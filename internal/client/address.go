package client

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"meshd/internal/presence"
	"meshd/membership"
	"meshd/steer"
)

const (
	// minKeyPrefix keeps a short session prefix from being taken for a key.
	minKeyPrefix  = 4
	maxCandidates = 12
	addressHint   = "hint: an address is all, here, a member, a session's id (82671e or 82671e@ben) or lane:PATH"
)

// CutLane returns the lane and the machine of an address such as lane:OPS-152/review@ben.
func CutLane(text string) (lane, machine string, ok bool) {
	form, rest, ok := strings.Cut(text, ":")
	lane, machine, _ = strings.Cut(rest, "@")
	return lane, strings.TrimSpace(machine), ok && strings.EqualFold(strings.TrimSpace(form), "lane")
}

// Resolve turns what a person typed into an address. An unknown or ambiguous
// one is an error that lists the candidates.
func (c *Client) Resolve(ctx context.Context, text string) (steer.Address, error) {
	if lane, machine, ok := CutLane(text); ok {
		clean, err := steer.CleanLane(lane)
		if err != nil {
			return steer.Address{}, fmt.Errorf("bad address %q: %w", text, err)
		}
		if !strings.Contains(text, "@") {
			return steer.Address{Lane: clean}, nil
		}
		node, err := c.machine(machine)
		return steer.Address{Node: node, Lane: clean}, err
	}
	prefix, machine, qualified := strings.Cut(text, "@")
	prefix, machine = strings.TrimSpace(prefix), strings.TrimSpace(machine)
	if !qualified {
		if nodes := c.named(prefix); len(nodes) > 0 || prefix == "" {
			node, err := c.machine(prefix)
			return steer.Address{Node: node}, err
		}
		return c.session(ctx, text, prefix, "", c.keyed(prefix))
	}
	node, err := c.machine(machine)
	if err != nil || prefix == "" {
		return steer.Address{Node: node}, err
	}
	return c.session(ctx, text, prefix, node, nil)
}

// named returns the address nodes that go by a name, of which all is the empty one.
func (c *Client) named(name string) (nodes []string) {
	switch name = strings.ToLower(name); name {
	case "all":
		return []string{""}
	case steer.Here:
		return []string{steer.Here}
	case c.Team().Name():
		nodes = append(nodes, steer.Here)
	}
	for _, m := range c.others() {
		if m.Name == name {
			nodes = append(nodes, m.Key.String())
		}
	}
	return nodes
}

func (c *Client) keyed(prefix string) (nodes []string) {
	for _, m := range append(c.others(), membership.Entry{Key: c.Team().Key()}) {
		if len(prefix) >= minKeyPrefix && strings.HasPrefix(m.Key.String(), strings.ToLower(prefix)) {
			nodes = append(nodes, c.addressNode(m.Key))
		}
	}
	return nodes
}

func (c *Client) addressNode(key membership.Key) string {
	if key == c.Team().Key() {
		return steer.Here
	}
	return key.String()
}

func (c *Client) machine(name string) (string, error) {
	nodes := c.named(name)
	if len(nodes) == 0 {
		nodes = c.keyed(name)
	}
	switch len(nodes) {
	case 0:
		return "", fmt.Errorf("no member is called %q; there are: %s\n%s", name, c.memberNames(), addressHint)
	case 1:
		return nodes[0], nil
	}
	return "", fmt.Errorf("%q could be any of: %s\nhint: use the key", name, list(c.describeNodes(nodes)))
}

func (c *Client) describeNodes(nodes []string) (names []string) {
	for _, node := range nodes {
		key := strings.Replace(node, steer.Here, c.Team().Key().String(), 1)
		names = append(names, fmt.Sprintf("%.8s (the member %s)", key, c.nodeName(key)))
	}
	return names
}

func (c *Client) memberNames() string {
	names := []string{c.Team().Name()}
	for _, m := range c.others() {
		names = append(names, m.Name)
	}
	if len(names) == 1 && len(c.teammates()) > 0 {
		return list(names) + " (the others are out of reach: this machine is revoked, or set to share = \"local\")"
	}
	return list(names)
}

// session resolves a prefix of a session's id on one node, or on any. Rivals
// are the members whose key starts the same way.
func (c *Client) session(ctx context.Context, text, prefix, node string, rivals []string) (steer.Address, error) {
	machines, err := c.Machines(c.Network(ctx))
	if err != nil {
		return steer.Address{}, err
	}
	known := slices.DeleteFunc(Sessions(machines, true), func(s Session) bool { return node != "" && c.addressNode(s.Node) != node })
	// Each machine's best matches all count, or a member could capture a prefix
	// by announcing a session with that very id.
	var found []Session
	for _, m := range machines {
		if node == "" || c.addressNode(m.Node) == node {
			found = append(found, bestMatches(m.Sessions, prefix)...)
		}
	}
	if open := slices.DeleteFunc(slices.Clone(found), func(s Session) bool { return s.State == presence.Ended }); len(open) > 0 {
		found = open
	}
	switch {
	case len(found) == 1 && len(rivals) == 0:
		return steer.Address{Node: c.addressNode(found[0].Node), Session: found[0].ID}, nil
	case len(found) == 0 && len(rivals) == 1:
		return steer.Address{Node: rivals[0]}, nil
	case len(found)+len(rivals) > 1:
		return steer.Address{}, fmt.Errorf("%q could be any of: %s\nhint: give more of it, or add @MEMBER", text, list(append(c.describeNodes(rivals), sessionNames(found)...)))
	}
	listed := slices.DeleteFunc(known, func(s Session) bool { return !s.Listed })
	return steer.Address{}, fmt.Errorf("no member or session is called %q\nmembers: %s\nsessions: %s\n%s", text, c.memberNames(), list(sessionNames(listed)), addressHint)
}

// bestMatches prefers a whole id to a prefix, and a listed session to another.
func bestMatches(sessions []Session, prefix string) (found []Session) {
	starts := func(s Session) bool { return strings.HasPrefix(strings.ToLower(s.ID), strings.ToLower(prefix)) }
	for _, matches := range []func(Session) bool{
		func(s Session) bool { return s.ID == steer.CleanSessionID(prefix) },
		func(s Session) bool { return s.Listed && starts(s) },
		starts,
	} {
		if found = slices.DeleteFunc(slices.Clone(sessions), func(s Session) bool { return !matches(s) }); len(found) > 0 {
			break
		}
	}
	return found
}

func sessionNames(sessions []Session) (names []string) {
	for _, s := range sessions {
		names = append(names, s.ID+"@"+s.Machine)
	}
	return names
}

func list(items []string) string {
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > maxCandidates:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxCandidates], ", "), len(items)-maxCandidates)
	}
	return strings.Join(items, ", ")
}

func (c *Client) nodeName(node string) string {
	key, err := membership.ParseKey(node)
	if key == c.Team().Key() {
		return c.Team().Name()
	}
	if roster := c.Team().Roster(); err == nil && roster != nil && roster.Name(key) != "" {
		return roster.Name(key)
	}
	return fmt.Sprintf("%.8s", steer.Printable(node))
}

// Describe returns an address as a person would type it.
func (c *Client) Describe(a steer.Address) string {
	if a.Node != "" && a.Node != steer.Here {
		a.Node = c.nodeName(a.Node)
	}
	if a.Session != "" {
		return a.Session + "@" + a.Node
	}
	return a.String()
}
