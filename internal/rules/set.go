package rules

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/membership"
	"meshd/steer"
)

// Applied names a version of the rules, and says who applied it and when.
type Applied struct {
	Version string    `json:"version"`
	By      string    `json:"by"`
	Time    time.Time `json:"time,omitzero"`
}

// A Set is a version of the team's rules, or of a machine's own. With no Version there are none.
type Set struct {
	Applied
	// Own is set if they are a machine's own. Node is the key of the machine that applied them.
	Own  bool
	Node string
	File string
	// Rules are those of the file that this version of meshd understands. Problems says why the rest are not enforced.
	Rules    []Rule
	Problems []Problem
	// Lost are the versions that were applied without knowledge of this one. Copies are those of them with the very same file.
	Lost   []Applied
	Copies []string
}

func newSet(applied Applied, file string, unread error) Set {
	s := Set{Applied: applied, File: file}
	s.Rules, s.Problems = Parse(file)
	if unread != nil {
		s.Problems = []Problem{{Text: unread.Error()}}
	}
	return s
}

// OfMachine returns a machine's own rules, given their file or why that cannot be read.
func OfMachine(m Machine, file string, unread error, written time.Time) Set {
	s := newSet(Applied{fmt.Sprintf("%x", sha256.Sum256([]byte(file))), m.Name, written.UTC().Truncate(time.Millisecond)}, file, unread)
	s.Own, s.Node = true, m.Key.String()
	return s
}

// Is reports whether the set has the file of a version.
func (s *Set) Is(version string) bool {
	return s.Version == version || slices.Contains(s.Copies, version)
}

// Compare returns what a file's rules would change. A rule that this meshd does not understand counts as changed or removed.
func (s *Set) Compare(next []Rule) Diff {
	old := slices.Clone(s.Rules)
	for _, p := range s.Problems {
		if p.Rule != "" && !slices.ContainsFunc(old, func(r Rule) bool { return r.Name == p.Rule }) {
			old = append(old, Rule{Name: p.Rule})
		}
	}
	return compare(old, next)
}

// ID returns the id of the standing veto for one of the set's rules. It is the same in every version.
func (s *Set) ID(name string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "meshd rule %t %s", s.Own, strings.ToLower(name))))
}

// Find returns the rule with a name, in any letter case, or nil.
func (s *Set) Find(name string) *Rule {
	if i := slices.IndexFunc(s.Rules, func(r Rule) bool { return strings.EqualFold(r.Name, name) }); i >= 0 {
		return &s.Rules[i]
	}
	return nil
}

// A Machine is what a rule's address can name. For a guest it is the pass.
type Machine struct {
	Name string
	Key  membership.Key
}

// IsFor reports whether a rule is for a machine.
func (r *Rule) IsFor(m Machine) bool {
	const shortestID = 8
	byID := len(r.Machine) >= shortestID && strings.HasPrefix(m.Key.String(), r.Machine)
	return r.Machine == "" || r.Machine == m.Name || byID
}

// InForce is the rules that one machine obeys. It never changes.
type InForce struct {
	Team, Own Set
	Machine   Machine
	// Roster is the one that Team is from, or nil.
	Roster *membership.Roster
	// Off says until when the owner has switched off each rule, by its name in lower case.
	Off map[string]int64
}

// Sets returns the team's rules and the machine's own.
func (f *InForce) Sets() []*Set { return []*Set{&f.Team, &f.Own} }

// OffUntil returns when a rule that is switched off now comes on again, or else the zero time.
func (f *InForce) OffUntil(name string, now time.Time) time.Time {
	if until := f.Off[strings.ToLower(name)]; steer.SwitchedOff(until, now) {
		return time.UnixMilli(until).UTC()
	}
	return time.Time{}
}

// Veto returns the standing veto that stands for one of the set's rules.
// It has no date, so that a meshd which knows no rules takes it for expired.
func (s *Set) Veto(r *Rule) *steer.Message {
	m := &steer.Message{
		ID: s.ID(r.Name), Order: r.Veto, Node: s.Node, Grant: s.Version, Name: s.By, Role: steer.Admin, Arrived: s.Time.UnixMilli(),
		Rule: r.Name, Hours: r.Hours, Limit: r.Limit,
	}
	if s.Own {
		m.Role = steer.Local
	}
	return m
}

// Vetoes returns a standing veto for each rule that is for the machine, in the order of [steer.Compare].
func (f *InForce) Vetoes() (vetoes []*steer.Message) {
	for _, s := range f.Sets() {
		for _, r := range s.Rules {
			if r.IsFor(f.Machine) || s.Own && r.Machine == steer.Here {
				veto := s.Veto(&r)
				veto.OffUntil = f.Off[strings.ToLower(r.Name)]
				vetoes = append(vetoes, veto)
			}
		}
	}
	slices.SortFunc(vetoes, steer.Compare)
	return vetoes
}

const liftText = "rule "

// Lift returns the order that switches off one of the set's rules on this machine.
func (s *Set) Lift(name string) steer.Order {
	return steer.Order{Kind: steer.Lift, To: steer.Address{Node: steer.Here}, Text: liftText + name, Lifts: s.ID(name)}
}

// Lifted returns the name of the rule that an order from [Set.Lift] switches off, and whether
// that is the team's. For any other order the name is empty.
func Lifted(o *steer.Order) (name string, ofTeam bool) {
	if name, ok := strings.CutPrefix(o.Text, liftText); ok && o.Kind == steer.Lift {
		for _, s := range []Set{{}, {Own: true}} {
			if o.Lifts == s.ID(name) {
				return name, !s.Own
			}
		}
	}
	return "", false
}
