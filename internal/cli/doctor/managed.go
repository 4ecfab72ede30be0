package doctor

import (
	"slices"

	"meshd/internal/install"
	"meshd/internal/session"
	"meshd/internal/store"
)

// harness weighs an administrator's entries against the user's. One hook that runs is enough.
func (f *Findings) harness(env install.Env, h install.Setup, fired bool) {
	var own, managed Findings
	own.own(env, h, fired)
	if len(own) > 0 || fired {
		managed.managed(env, h, fired)
	}
	switch ownRuns := len(own) > 0 && own.Count(Broken) == 0; {
	case len(managed) == 0:
		*f = append(*f, own...)
	case managed.worst() == OK || !ownRuns:
		*f = append(*f, managed...)
	default:
		for i := range managed {
			if managed[i].State == Broken {
				managed[i].State = Warning
			}
		}
		*f = slices.Concat(*f, managed, own)
	}
}

func (f *Findings) managed(env install.Env, h install.Setup, fired bool) {
	dir := store.Dir(env.Store)
	switch s, err := env.InspectManaged(h); {
	case err != nil:
		f.fail(h.Name, err, "ask whoever manages that file")
	case !s.Installed && len(s.Others) > 0:
		f.add(h.Name, Broken, "the managed hook reads another store, "+s.Others[0]+", so this one's pauses do not reach its sessions",
			"meshd install "+h.Name+" --store "+install.Quote(env.Store))
	case s.Installed && f.entries(env, s, "as root: meshd install --system "+h.Name):
		f.verdict(dir, h, s, fired && s.ByHand || session.EntryRan(dir, session.FromSystem, h.Name))
	}
}
