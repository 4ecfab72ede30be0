package guard

import (
	"cmp"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"meshd/internal/agents"
	"meshd/internal/harness"
	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/session"
	"meshd/internal/store"
)

// rereadStep is how long an answer stands while no file's stamp changes. A change of mode alters no stamp.
const rereadStep = time.Minute

// An Inspector says how the hook stands in each harness that a user has. Asking it again costs
// one stat for each file that its last answer came from. It is safe for concurrent use.
type Inspector struct {
	dir  store.Dir
	home string
	self *debug.BuildInfo

	mu     sync.Mutex
	hooks  []agents.Hook
	stamps map[string]store.Stamp
	// runnable has the hooks' programs, and whether each could be run.
	runnable map[string]bool
	read     time.Time
}

// NewInspector returns an inspector that has read nothing yet.
func NewInspector(dir store.Dir, home string) *Inspector {
	self, _ := debug.ReadBuildInfo()
	return &Inspector{dir: dir, home: home, self: self}
}

// Hooks returns them in the order of the list of harnesses. The caller must not change the list.
func (in *Inspector) Hooks() []agents.Hook {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.isCurrent() {
		return in.hooks
	}
	in.hooks, in.stamps, in.read = nil, map[string]store.Stamp{}, time.Now()
	in.runnable = map[string]bool{}
	in.stamp(in.dir.Path(store.Wirings))
	in.stamp(in.dir.Path(store.Fired))
	in.stamp(in.dir.Path(store.Entries))
	places, fired := findHooks(in.dir, in.home, nil).places, session.Fired(in.dir)
	for _, h := range setups.All() {
		s := in.standingOf(h, places)
		if s.Program != "" {
			in.runnable[s.Program] = install.Runnable(s.Program)
		}
		hook := agents.Hook{Harness: h.Name, State: s.State, Managed: s.Managed}
		if s.Fault == "" && s.State != harness.HookIncomplete && in.isOtherBuild(s.Program) {
			hook.State = harness.HookOtherBuild
		}
		if hook.State == harness.HookWorks && !slices.Contains(fired, h.Name) {
			hook.State = harness.HookSilent
		}
		if hook.State != "" {
			in.hooks = append(in.hooks, hook)
		}
	}
	if slices.ContainsFunc(fired, func(name string) bool { return !slices.Contains(setups.Names(), name) }) {
		in.hooks = append(in.hooks, agents.Hook{Harness: "other", State: harness.HookWorks})
	}
	return in.hooks
}

func (in *Inspector) isOtherBuild(program string) bool {
	theirs, own := install.BuiltFrom(program, in.self)
	return theirs != own
}

func (in *Inspector) isCurrent() bool {
	for path, stamp := range in.stamps {
		if store.StampOf(path) != stamp {
			return false
		}
	}
	for program, was := range in.runnable {
		if install.Runnable(program) != was {
			return false
		}
	}
	return time.Since(in.read) < rereadStep
}

func (in *Inspector) stamp(path string) {
	if _, known := in.stamps[path]; !known {
		in.stamps[path] = store.StampOf(path)
	}
}

// standingOf has no state for a harness that the user does not have. Nothing says which of a user's
// settings a session will read, so a fault in any that meshd was installed in counts.
func (in *Inspector) standingOf(h install.Setup, all []Wiring) install.Standing {
	places := slices.DeleteFunc(slices.Clone(all), func(w Wiring) bool { return w.Harness != h.Name })
	if in.home != "" && !slices.ContainsFunc(places, func(w Wiring) bool { return w.Project == "" }) {
		places = append(places, Wiring{Harness: h.Name, Home: in.home, Removed: true})
	}
	var working, inProjects, unwired install.Standing
	for _, w := range places {
		env := w.env(in.dir)
		env.Reads = in.stamp
		if w.Removed && (w.Project != "" || !in.exists(env.Sign(h))) {
			continue
		}
		switch s := in.proven(env, h); {
		case s.Fault == "" && w.Project != "":
			inProjects.State = harness.HookInProjects
		case s.Fault == "":
			working = cmp.Or(working, s)
		case w.Project != "" || w.Removed && (s.State == harness.HookMissing || s.State == harness.HookElsewhere):
			unwired = s
		default:
			return s
		}
	}
	return cmp.Or(working, inProjects, unwired)
}

// proven does not take the firing of the user's entries for that of an administrator's, which a policy from elsewhere can displace.
func (in *Inspector) proven(env install.Env, h install.Setup) install.Standing {
	s := env.Standing(h)
	if !s.Managed || s.ByHand || s.Fault != "" || session.EntryRan(in.dir, session.FromSystem, h.Name) {
		return s
	}
	if own := env.OwnStanding(h); own.Fault == "" {
		return own
	}
	s.State = harness.HookSilent
	return s
}

func (in *Inspector) exists(folder string) bool {
	info, err := os.Stat(folder)
	if err != nil {
		in.stamp(folder) // One that exists changes at each step of its harness.
	}
	return err == nil && info.IsDir()
}
