package client

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/repo"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

const (
	// minKeyPrefix keeps a short session prefix from being taken for a key.
	minKeyPrefix = 4
	addressHint  = "hint: an address is all, here, a member, a session's id (82671e or 82671e@ben), lane:PATH or repo:OWNER/NAME"
)

func checkNoWildcard(lane string) error {
	i := strings.IndexAny(lane, "*?")
	if i < 0 {
		return nil
	}
	if above := lane[:strings.LastIndexByte(lane[:i], '/')+1]; above != "" {
		return fmt.Errorf("a lane has no wildcards\nhint: lane:%s takes in every lane under it", strings.TrimSuffix(above, "/"))
	}
	return fmt.Errorf("a lane has no wildcards\nhint: name the run, as in lane:%s, or use all", strings.NewReplacer("*", "OPS-152", "?", "2").Replace(lane))
}

func isFolder(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return name != "" && slices.Contains([]string{"", ".", ".."}, first)
}

// ForkWarning says which repository an address such as repo:. means, if the clone has remotes that it leaves out. Otherwise it is "".
func ForkWarning(text string) string {
	name, _, ok := steer.CutRepo(text)
	if !ok || !isFolder(name) {
		return ""
	}
	var finder repo.Finder
	folder, _ := filepath.Abs(name)
	meant, _ := finder.Name(folder)
	clone := finder.Clone(folder)
	var others []string
	for _, remote := range clone.Remotes("upstream") {
		if names := clone.RemoteNames(remote); len(names) > 0 && !slices.Contains(names, meant) {
			others = append(others, fmt.Sprintf("for its remote %s, write repo:%s", steer.Printable(remote), names[0]))
		}
	}
	if others == nil {
		return ""
	}
	return fmt.Sprintf("repo:%s means only %s here; %s", name, meant, strings.Join(others, "; "))
}

func (c *Client) repo(ctx context.Context, text, name, machine string) (a steer.Address, err error) {
	if strings.ContainsAny(name, "*?") {
		return a, fmt.Errorf("bad address %q: a repository has no wildcards\nhint: name each one, as in repo:acme/shop, or use all", text)
	}
	if steer.IsFolder(name) {
		folder, _ := filepath.Abs(name)
		if name, _ = new(repo.Finder).Name(folder); name == "" {
			return a, fmt.Errorf("bad address %q: %s is in no repository", text, folder)
		}
	}
	if a.Repo, err = steer.CleanRepo(name); err != nil {
		return a, fmt.Errorf("bad address %q: %w", text, err)
	}
	if machine != "" {
		a.Node, err = c.machine(ctx, machine)
	}
	return a, err
}

// Resolve turns what a person typed into an address. An unknown or ambiguous
// one is an error that lists the candidates.
func (c *Client) Resolve(ctx context.Context, text string) (steer.Address, error) {
	if name, machine, ok := steer.CutRepo(text); ok {
		return c.repo(ctx, text, name, machine)
	}
	if lane, machine, ok := steer.CutLane(text); ok {
		if err := checkNoWildcard(lane); err != nil {
			return steer.Address{}, fmt.Errorf("bad address %q: %w", text, err)
		}
		clean, err := steer.CleanLane(lane)
		if err != nil {
			return steer.Address{}, fmt.Errorf("bad address %q: %w", text, err)
		}
		if !strings.Contains(text, "@") {
			return steer.Address{Lane: clean}, nil
		}
		node, err := c.machine(ctx, machine)
		return steer.Address{Node: node, Lane: clean}, err
	}
	prefix, machine, qualified := strings.Cut(text, "@")
	prefix, machine = strings.TrimSpace(prefix), strings.TrimSpace(machine)
	if !qualified {
		if nodes := c.named(prefix); len(nodes) > 0 || prefix == "" || c.isGuestName(prefix) {
			node, err := c.machine(ctx, prefix)
			return steer.Address{Node: node}, err
		}
		return c.session(ctx, text, prefix, "", c.keyed(prefix))
	}
	node, err := c.machine(ctx, machine)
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
	case c.Team().Name:
		nodes = append(nodes, steer.Here)
	}
	for _, m := range append(c.Team().Peers(), c.passes()...) {
		if m.Name == name {
			nodes = append(nodes, m.Key.String())
		}
	}
	return nodes
}

func (c *Client) keyed(prefix string) (nodes []string) {
	for _, m := range append(c.Team().Peers(), membership.Entry{Key: c.Team().Self}) {
		if len(prefix) >= minKeyPrefix && strings.HasPrefix(m.Key.String(), strings.ToLower(prefix)) {
			nodes = append(nodes, c.addressNode(m.Key))
		}
	}
	return nodes
}

func (c *Client) addressNode(key membership.Key) string {
	if key == c.Team().Self {
		return steer.Here
	}
	return key.String()
}

func (c *Client) passes() []membership.Entry {
	if t := c.Team(); t.Sharing && !t.Revoked() && !t.Visiting() {
		return t.Roster.Passes()
	}
	return nil
}

func (c *Client) isGuestName(name string) bool {
	pass, _, ok := strings.Cut(strings.ToLower(name), "/")
	return ok && slices.ContainsFunc(c.passes(), func(e membership.Entry) bool { return e.Name == pass })
}

// guests returns the address nodes of the guests whose names start a certain way.
func (c *Client) guests(ctx context.Context, prefix string) (nodes []string) {
	for key, p := range c.Network(ctx).Peers {
		if p.Guest != nil && strings.HasPrefix(p.Guest.Name, strings.ToLower(prefix)) {
			nodes = append(nodes, key.String())
		}
	}
	return nodes
}

func (c *Client) machine(ctx context.Context, name string) (string, error) {
	nodes := c.named(name)
	if len(nodes) == 0 && c.isGuestName(name) {
		if nodes = c.guests(ctx, name); len(nodes) == 0 {
			return "", fmt.Errorf("no guest is called %q\nhint: meshd status lists those that are there, and the name of their pass takes in them all", name)
		}
	}
	if len(nodes) == 0 {
		nodes = c.keyed(name)
	}
	switch len(nodes) {
	case 0:
		return "", fmt.Errorf("no member is called %q; there are: %s\n%s", name, c.memberNames(), addressHint)
	case 1:
		return nodes[0], nil
	}
	return "", fmt.Errorf("%q could be any of: %s\nhint: use the machine's id", name, words.List(c.describeNodes(nodes)))
}

func (c *Client) describeNodes(nodes []string) (names []string) {
	for _, node := range nodes {
		key := strings.Replace(node, steer.Here, c.Team().Self.String(), 1)
		names = append(names, fmt.Sprintf("%.8s (the member %s)", key, c.Team().NameOf(key)))
	}
	return names
}

func (c *Client) memberNames() string {
	names := []string{c.Team().Name}
	for _, m := range append(c.Team().Peers(), c.passes()...) {
		names = append(names, m.Name)
	}
	if len(names) == 1 && len(c.Team().Teammates()) > 0 {
		return words.List(names) + " (the others are out of reach: this machine is revoked, or set to share = \"local\")"
	}
	return words.List(names)
}

// session resolves a prefix of a session's id on one node, or on any. Rivals
// are the members whose key starts the same way.
func (c *Client) session(ctx context.Context, text, prefix, node string, rivals []string) (steer.Address, error) {
	if r, ok := resolveQuery.ask(ctx, c, text); ok {
		if r.Failure != "" {
			return steer.Address{}, errors.New(r.Failure)
		}
		return r.Address, nil
	}
	snapshot, err := c.Look(ctx)
	if err != nil {
		return steer.Address{}, err
	}
	// Of the sessions that are over, only those that it could be are needed.
	clean := steer.CleanSessionID(prefix)
	snapshot.Sessions = slices.DeleteFunc(snapshot.Sessions, func(r *session.Record) bool {
		_, active := snapshot.Activity[r.ID]
		return !r.Listed(snapshot.Now) && !active && r.ID != clean && !hasPrefixFold(r.ID, prefix)
	})
	machines := snapshot.Machines()
	within := func(key membership.Key) bool {
		guest := snapshot.Network.Peers[key].Guest
		return node == "" || c.addressNode(key) == node || guest != nil && guest.Pass.String() == node
	}
	known := slices.DeleteFunc(status.Sessions(machines, true), func(s status.Session) bool { return !within(s.Node) })
	// Each machine's best matches all count, or a member could capture a prefix
	// by announcing a session with that very id.
	var found []status.Session
	for _, m := range machines {
		if within(m.Node) {
			found = append(found, bestMatches(m.Sessions, prefix)...)
		}
	}
	if open := slices.DeleteFunc(slices.Clone(found), func(s status.Session) bool { return s.State == status.Ended }); len(open) > 0 {
		found = open
	}
	switch {
	case len(found) == 1 && len(rivals) == 0:
		return steer.Address{Node: c.addressNode(found[0].Node), Session: found[0].ID}, nil
	case len(found) == 0 && len(rivals) == 1:
		return steer.Address{Node: rivals[0]}, nil
	case len(found)+len(rivals) > 1:
		return steer.Address{}, fmt.Errorf("%q could be any of: %s\nhint: give more of it, or add @MEMBER", text, words.List(append(c.describeNodes(rivals), sessionNames(found)...)))
	}
	listed := slices.DeleteFunc(known, func(s status.Session) bool { return !s.Listed })
	return steer.Address{}, fmt.Errorf("no member or session is called %q\nmembers: %s\nsessions: %s\n%s", text, c.memberNames(), words.List(sessionNames(listed)), addressHint)
}

// bestMatches prefers a whole id to a prefix, and a listed session to another.
func bestMatches(sessions []status.Session, prefix string) (found []status.Session) {
	starts := func(s status.Session) bool { return hasPrefixFold(s.ID, prefix) }
	for _, matches := range []func(status.Session) bool{
		func(s status.Session) bool { return s.ID == steer.CleanSessionID(prefix) },
		func(s status.Session) bool { return s.Listed && starts(s) },
		starts,
	} {
		if found = slices.DeleteFunc(slices.Clone(sessions), func(s status.Session) bool { return !matches(s) }); len(found) > 0 {
			break
		}
	}
	return found
}

func sessionNames(sessions []status.Session) (names []string) {
	for _, s := range sessions {
		names = append(names, s.ID+"@"+s.Machine)
	}
	return names
}

// IsAddress reports whether a word is sure to be meant as one: a member's name, a lane, or the start of a session's id.
func (c *Client) IsAddress(ctx context.Context, word string) bool {
	if word == "" || strings.ContainsAny(word, " \t\n") {
		return false
	}
	if IsPlace(word) || len(c.named(word)) > 0 {
		return true
	}
	// Mostly it is the reason, and a stop is not to wait for a look at every process to learn that.
	if !strings.Contains(word, "@") && !c.isGuestName(word) && len(c.keyed(word)) == 0 && !c.beginsAnID(ctx, word) {
		return false
	}
	a, err := c.Resolve(ctx, word)
	return err == nil && (len(word) >= 6 || a.Session == word)
}

// beginsAnID reports whether a word may be the start of any session's id, here or elsewhere.
func (c *Client) beginsAnID(ctx context.Context, word string) bool {
	if begins, ok := prefixQuery.ask(ctx, c, word); ok {
		return begins
	}
	clean := steer.CleanSessionID(word)
	matches := func(id string) bool { return id == clean || hasPrefixFold(id, word) }
	for _, peer := range c.Network(ctx).Peers {
		if slices.ContainsFunc(peer.Sessions, func(s status.Announced) bool { return matches(s.ID) }) {
			return true
		}
	}
	found, err := c.sessions.HasID(matches)
	return found || err != nil
}

func hasPrefixFold(id, prefix string) bool {
	return strings.EqualFold(id[:min(len(id), len(prefix))], prefix)
}

// IsPlace reports whether an address is a lane's or a repository's.
func IsPlace(text string) bool {
	_, _, lane := steer.CutLane(text)
	_, _, repo := steer.CutRepo(text)
	return lane || repo
}

// NeedsNoStore reports whether an address means something on a machine that knows no member or session.
func NeedsNoStore(to string) bool {
	to = strings.ToLower(strings.TrimSpace(to))
	return IsPlace(to) || to == "all" || to == steer.Here || to == HostName()
}
