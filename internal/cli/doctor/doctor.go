// Package doctor finds what keeps a pause from reaching this machine's
// sessions, and says how to mend it. The hook fails open without a word, so
// this is the only place where its troubles show.
package doctor

import (
	"context"
	"slices"
	"strings"

	"meshd/internal/install"
	"meshd/internal/status"
	"meshd/internal/store"
)

// A State says how much a finding matters.
type State = status.Grade

// The states.
const (
	OK      = status.GradeOK
	Pending = status.GradePending
	Warning = status.GradeWarning
	Broken  = status.GradeBroken
)

// A Finding is the outcome of one check.
type Finding = status.Finding

// Findings are a machine's, in the order in which to mend them.
type Findings []Finding

// Count returns how many have the given state.
func (f Findings) Count(state State) int {
	return len(slices.DeleteFunc(slices.Clone(f), func(one Finding) bool { return one.State != state }))
}

func (f *Findings) add(check string, state State, text, mend string) {
	*f = append(*f, Finding{Check: check, State: state, Text: text, Mend: mend})
}

// name says which machine they are about.
func (f Findings) name(machine string) {
	for i := range f {
		f[i].Machine = machine
	}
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
	var machine string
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
		f.limits(c, s)
		machine = s.Name
	}
	f.harnesses(env)
	f.name(machine)
	return f
}
