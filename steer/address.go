package steer

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Here stands for the sender's own machine in an address. A line so addressed
// never leaves it.
const Here = "here"

// Address is where a line goes, with names and prefixes already resolved. The
// zero Address is every session of every member.
type Address struct {
	// Node is a member's key or [Here]; empty means every member.
	Node string
	// At most one of Session, Lane and Repo is set. A session needs a Node.
	Session string
	Lane    string
	// Repo is a repository, as [CleanRepo] returns it.
	Repo string
}

// Whole reports whether the address takes in every session of the machines that it reaches.
func (a Address) Whole() bool { return a.Session == "" && a.Lane == "" && a.Repo == "" }

// String returns the form in which the address is signed.
func (a Address) String() string {
	switch {
	case a.Session != "":
		return "session:" + a.Session + "@" + a.Node
	case a.Lane != "" && a.Node != "":
		return "lane:" + a.Lane + "@" + a.Node
	case a.Lane != "":
		return "lane:" + a.Lane
	case a.Repo != "":
		return strings.TrimSuffix("repo:"+a.Repo+"@"+a.Node, "@")
	case a.Node == "":
		return "all"
	}
	return a.Node
}

// MarshalText implements [encoding.TextMarshaler].
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads the form that String returns, and no other.
func (a *Address) UnmarshalText(text []byte) error {
	s := string(text)
	what, node, _ := strings.Cut(s, "@")
	switch form, name, _ := strings.Cut(what, ":"); form {
	case "all":
		*a = Address{}
	case "session":
		*a = Address{Node: node, Session: name}
	case "lane":
		*a = Address{Node: node, Lane: name}
	case "repo":
		*a = Address{Node: node, Repo: name}
	default:
		*a = Address{Node: s}
	}
	if a.String() != s {
		return fmt.Errorf("%q is not an address", s)
	}
	return a.check()
}

func (a Address) check() error {
	if a.Node != "" && a.Node != Here && (len(a.Node) != 64 || strings.Trim(a.Node, "0123456789abcdef") != "") {
		return fmt.Errorf("%q is not a machine id", a.Node)
	}
	if a.Session != "" && (a.Node == "" || a.Lane != "" || CleanSessionID(a.Session) != a.Session) {
		return fmt.Errorf("%q is not the address of one session on one machine", a.String())
	}
	if a.Repo != "" {
		if clean, err := CleanRepo(a.Repo); err != nil || clean != a.Repo || a.Session != "" || a.Lane != "" {
			return fmt.Errorf("%q is not the address of a repository in its clean form", a.Repo)
		}
	}
	if a.Lane != "" {
		if clean, err := CleanLane(a.Lane); err != nil || clean != a.Lane {
			return fmt.Errorf("%q is not a lane in its clean form", a.Lane)
		}
	}
	return nil
}

// Reaches reports whether a line that sender so addressed is for the given node.
func (a Address) Reaches(node, sender string) bool {
	return a.Node == "" || a.Node == node || a.Node == Here && node == sender
}

// Names reports whether the address takes in a session. One with no Node is
// taken to be on a machine that it reaches. Lanes match by whole segments, in
// any letter case.
func (a Address) Names(s *Session) bool {
	if s.Node != "" && !a.Reaches(s.Node, s.Node) {
		return false
	}
	if a.Session != "" {
		return a.Session == s.ID || slices.Contains(s.Follows, a.Session)
	}
	if a.Lane == "" {
		return a.Repo == "" || s.IsIn(a.Repo)
	}
	rest := s.Lane
	for want := range strings.SplitSeq(a.Lane, "/") {
		var have string
		if have, rest, _ = strings.Cut(rest, "/"); !strings.EqualFold(have, want) {
			return false
		}
	}
	return true
}

// CleanLane returns a lane without stray spaces and slashes.
func CleanLane(lane string) (string, error) {
	var segments []string
	for segment := range strings.SplitSeq(lane, "/") {
		switch segment = strings.TrimSpace(segment); {
		case segment == "." || segment == "..":
			return "", fmt.Errorf("lane %q has the segment %q", lane, segment)
		case !utf8.ValidString(segment) || strings.ContainsFunc(segment, func(r rune) bool { return r == '@' || !unicode.IsPrint(r) }):
			return "", fmt.Errorf("lane %q has an @ or a character that cannot be printed", lane)
		case segment != "":
			segments = append(segments, segment)
		}
	}
	clean := strings.Join(segments, "/")
	if clean == "" {
		return "", errors.New("the lane is empty")
	}
	if len(clean) > maxLane {
		return "", fmt.Errorf("the lane takes %d bytes, and the limit is %d", len(clean), maxLane)
	}
	return clean, nil
}

// CleanSessionID returns an id that is safe to print and to put in an address.
// Any usual id is returned as it is; an odd one keeps its start, and gains a
// hash so that it stays distinct.
func CleanSessionID(id string) string {
	safe := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-~", r)) {
			return r
		}
		return '_'
	}, id[:min(len(id), maxSessionID)])
	if safe == id {
		return id
	}
	h := fnv.New64a()
	_, _ = h.Write([]byte(id))
	return fmt.Sprintf("%.40s~%016x", safe, h.Sum64())
}
