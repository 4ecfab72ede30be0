package index

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"meshd/admission"
	"meshd/internal/match"
	"meshd/internal/store"
	"meshd/steer"
)

func saveVetoes(t *testing.T, dir store.Dir, commands ...string) {
	book := admission.NewBook(string(dir))
	for i, command := range commands {
		m := steer.Message{ID: command, MS: int64(i), Role: steer.Local, Order: steer.Order{Kind: steer.Veto, Commands: []string{command}}}
		if i%2 == 1 {
			m.Rule = fmt.Sprint("rule", i)
		}
		book.Admit(now(), admission.Admission{Message: m})
	}
	must(t, SaveSteers(dir, book))
}

func wantMatching(t *testing.T, dir store.Dir, command string, want ...string) {
	t.Helper()
	s, err := OpenSteers(dir, now())
	must(t, err)
	defer s.Close()
	var got []string
	for _, m := range s.MatchingCall(&steer.Session{ID: "s"}, now(), match.NewChecker(match.Call{Command: command})) {
		got = append(got, m.ID)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q matches %q, want %q", command, got, want)
	}
}

func TestTheListOfStartsFollowsTheSteersAndSurvivesDamage(t *testing.T) {
	dir := store.Dir(t.TempDir())
	must(t, dir.Mark())
	saveVetoes(t, dir, "git tag", "make deploy")
	wantMatching(t, dir, "git push")
	saveVetoes(t, dir, "git tag", "git push", "*push*", "npm publish")
	wantMatching(t, dir, "git push", "git push", "*push*")

	for _, name := range []string{store.Starts, store.SteerIndex} {
		data, err := os.ReadFile(dir.Path(name))
		must(t, err)
		for i := range data {
			changed := slices.Clone(data)
			changed[i] ^= 1
			for _, damaged := range [][]byte{data[:i], changed} {
				must(t, os.WriteFile(dir.Path(name), damaged, 0o600))
				wantMatching(t, dir, "git push", "git push", "*push*")
			}
		}
	}
}
