// Package doctor finds what keeps a pause from reaching this machine's
// sessions, and says how to mend it. The hook fails open without a word, so
// this is the only place where its troubles show.
package doctor

import (
	"context"
	"slices"
	"strings"

	"meshd/internal/install"
	"meshd/internal/store"
)

// A State says how much a finding matters.
type State string

// The states.
const (
	OK State = "ok"
	// Pending waits for a step that only the user can take.
	Pending State = "pending"
	// Warning does not keep this machine from steering or being steered.
	Warning State = "warning"
	Broken  State = "broken"
)

// A Finding is the outcome of one check. Its texts are not safe to print as they are.
type Finding struct {
	// Check is store, team, daemon, service, network, peer, clock, version, agents, hooks or a harness's name.
	Check string `json:"check"`
	State State  `json:"state"`
	Text  string `json:"text"`
	// Mend is empty only if the state is OK.
	Mend string `json:"mend"`
}

// Findings are a machine's, in the order in which to mend them.
type Findings []Finding

// Count returns how many have the given state.
func (f Findings) Count(state State) int {
	return len(slices.DeleteFunc(slices.Clone(f), func(one Finding) bool { return one.State != state }))
}

func (f *Findings) add(check string, state State, text, mend string) {
	*f = append(*f, Finding{check, state, text, mend})
}

// fail adds an error as broken. Its own hint, if it has one, is the better mend.
func (f *Findings) fail(check string, err error, mend string) {
	text, hint, hinted := strings.Cut(err.Error(), "\nhint: ")
	if hinted {
		mend = hint
	}
	f.add(check, Broken, strings.ReplaceAll(text, "\n", "; "), strings.ReplaceAll(mend, "\n", "; "))
}

// Examine checks env's store and the harnesses' settings: the user's, and those
// of env's project. It never makes a store, but it repairs the files
// that can be made again, and the findings say so.
func Examine(ctx context.Context, env install.Env) Findings {
	var f Findings
	if c := f.store(ctx, store.Dir(env.Store), env.Home); c != nil {
		s, _ := c.Look(ctx) // The store's findings have named what cannot be read.
		f.team(c)
		_, waiting := c.Offered()
		f.daemon(s.Network, s.Sharing || waiting)
		f.service(env)
		s = f.reach(ctx, c, s)
		machines := s.Machines()
		f.peers(machines[0], machines[1:], s.Now)
		f.gaps(c, s)
	}
	f.harnesses(env)
	return f
}
