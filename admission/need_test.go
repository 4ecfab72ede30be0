package admission_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"meshd/admission"
	"meshd/steer"
)

// felt lists, for each of some sessions on two machines, the pauses and vetoes that hold for it.
func felt(lines []*steer.Message) (all []string) {
	for _, node := range []string{"ana", "ben"} {
		var there []*steer.Message
		for _, m := range lines {
			copied := *m
			copied.Lifted = slices.ContainsFunc(lines, func(e *steer.Message) bool {
				return e.Lifts == m.ID && e.To.Reaches(node, e.Node) || m.Key != "" && e.Key == m.Key && e.Node == m.Node && e.MS > m.MS
			})
			there = append(there, &copied)
		}
		for _, s := range []steer.Session{{ID: "s"}, {ID: "t", Lane: "a", Follows: []string{"s"}}, {ID: "u", Lane: "a/b", Repo: "shop"}, {ID: "v", Repo: "shop"}} {
			s.Node = node
			for _, m := range there {
				if m.Kind.Liftable() && len(steer.Force(m, there, []*steer.Session{&s}, noon()).For) > 0 {
					all = append(all, node+" "+s.ID+" "+m.ID)
				}
			}
		}
	}
	return all
}

func TestDroppingSpentSteersChangesNothingForAnySession(t *testing.T) {
	places := []steer.Address{{}, {Node: "ana"}, {Node: "ben"}, {Lane: "a"}, {Lane: "a/b"}, {Repo: "shop"}, {Node: "ben", Session: "s"}, {Node: "ben", Session: "t"}}
	seen := map[admission.Need]int{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var lines []*steer.Message
		for i := range 16 {
			m := &steer.Message{ID: fmt.Sprint(i), Node: []string{"ana", "ben"}[random.IntN(2)], Grant: "g", Role: steer.Admin, MS: noon().UnixMilli() - 100 + int64(i)}
			m.Kind, m.To = []steer.Kind{steer.Pause, steer.Resume, steer.Veto, steer.Lift}[random.IntN(4)], places[random.IntN(len(places))]
			if m.Kind == steer.Lift {
				m.Lifts, m.To = fmt.Sprint(random.IntN(max(i, 1))), places[random.IntN(3)]
			} else if m.Kind.Liftable() {
				m.AlsoNew, m.Key, m.ForMS = true, []string{"", "", "k"}[random.IntN(3)], []int64{0, 0, 0, 1}[random.IntN(4)]
			}
			lines = append(lines, m)
		}
		want := felt(lines)
		needs := admission.Steers{Lines: lines, Now: noon()}.Needs(func(m *steer.Message) bool { return m.Node == "ana" })
		for _, m := range slices.Clone(lines) {
			if m.Node != "ana" {
				continue
			}
			if seen[needs[m.ID]]++; needs[m.ID] != admission.Spent {
				continue
			}
			lines = slices.DeleteFunc(lines, func(other *steer.Message) bool { return other == m })
			if got := felt(lines); !slices.Equal(got, want) {
				t.Fatalf("seed %d: without the %s %s, %q hold, and before %q", seed, m.Kind, m.ID, got, want)
			}
		}
	}
	if len(seen) != 3 {
		t.Errorf("the needs that came up: %v", seen)
	}
}
