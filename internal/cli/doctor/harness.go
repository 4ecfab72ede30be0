package doctor

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/session"
	"meshd/internal/store"
)

func (f *Findings) harnesses(env install.Env) {
	before, fired := len(*f), session.Fired(store.Dir(env.Store))
	for _, h := range setups.All() {
		f.harness(env, h, slices.Contains(fired, h.Name))
	}
	if others := slices.DeleteFunc(fired, func(name string) bool { return slices.Contains(setups.Names(), name) }); len(others) > 0 {
		f.add("hooks", OK, "the hook has fired for "+strings.Join(others, ", "), "")
	}
	if len(*f) == before {
		f.add("hooks", Warning, "no harness was found, so there is nothing to pause here", "if there is one, name it: meshd install "+strings.Join(setups.Names(), "|"))
	}
}

// own checks the entries in the user's settings and the project's.
func (f *Findings) own(env install.Env, h install.Setup, fired bool) {
	name := h.Name
	before, present := len(*f), env.Has(h)
	user := env
	user.Project, user.Folder = "", env.Project
	var installed, sound []install.Status
	var others []string
	for _, scope := range []install.Env{user, env} {
		s, err := scope.Inspect(h)
		if err != nil && (present || s.Installed) {
			f.fail(name, err, "correct that file")
		}
		others = append(others, s.Others...)
		if s.Installed && !slices.ContainsFunc(installed, func(seen install.Status) bool { return install.SameFile(seen.Path, s.Path) }) {
			installed = append(installed, s)
			again := "meshd install " + name
			if scope.Project != "" {
				again += " --project " + install.Quote(scope.Project)
			}
			if f.entries(scope, s, again) {
				sound = append(sound, s)
			}
		}
		if env.Project == "" {
			break
		}
	}
	switch {
	case (*f)[before:].Count(Broken) > 0:
	case len(installed) == 0 && len(others) > 0:
		f.add(name, Broken, "the hook is installed only for another store, "+others[0]+", so this one's pauses do not reach its sessions",
			"meshd install "+name+" --store "+install.Quote(env.Store))
	case len(installed) == 0 && present:
		f.add(name, Broken, "the hook is not installed, so its sessions cannot be paused", "meshd install "+name)
	case len(installed) > 0:
		// One file whose hook runs is enough.
		var verdicts Findings
		for _, s := range sound {
			verdicts.verdict(store.Dir(env.Store), h, s, fired)
		}
		if i := slices.IndexFunc(verdicts, func(one Finding) bool { return one.State == OK }); i >= 0 {
			verdicts = verdicts[i : i+1]
		}
		*f = append(*f, verdicts...)
	}
}

// verdict says whether a pause would hold, of entries that have nothing wrong with them.
func (f *Findings) verdict(dir store.Dir, h install.Setup, s install.Status, fired bool) {
	switch name := s.Harness; {
	case len(s.Untrusted) > 0 && fired && !h.RequiresAny(s.Untrusted):
		f.add(name, Warning, h.Title+" skips the hook at "+strings.Join(s.Untrusted, ", ")+" until it is trusted: a pause holds, but meshd misses what only that shows", s.FirstStep)
	case len(s.Untrusted) > 0 && fired:
		f.add(name, Broken, h.Title+" does not trust the hook as it is now, and skips it at "+strings.Join(s.Untrusted, ", "), s.FirstStep)
	case len(s.Untrusted) > 0:
		f.add(name, Pending, "the hook is installed, but is not trusted and has not fired yet", s.FirstStep+"; then send a prompt")
	case len(s.Doubts) > 0:
		f.add(name, Pending, s.Doubts[0].Text, s.Doubts[0].Mend)
	case !fired:
		f.add(name, Pending, "the hook is installed, but has not fired yet", s.Trigger+", and run meshd doctor again; if it is still silent, "+s.FirstStep)
	case len(s.Unchecked) > 0 && !session.StartedSince(dir, name, s.Path):
		f.add(name, Pending, fmt.Sprintf("no session has started with the hook since %s changed, and one value that %s rejects makes it drop the whole file", s.Path, name),
			s.Trigger+", and run meshd doctor again; if this stays, check "+strings.Join(s.Unchecked, ", "))
	case s.Managed:
		f.add(name, OK, "the managed hook is in "+s.Path+", and has fired", "")
	default:
		f.add(name, OK, "the hook is in "+s.Path+", and has fired", "")
	}
}

// entries checks one file's entries and what they point at, and reports whether they would hold a pause.
func (f *Findings) entries(env install.Env, s install.Status, again string) bool {
	before := len(*f)
	self, _ := debug.ReadBuildInfo()
	for _, program := range s.Programs {
		if !install.Runnable(program) && install.LookPath(program, env.Getenv) == "" {
			f.add(s.Harness, Broken, fmt.Sprintf("%s runs %q, which is missing or cannot be run", s.Path, program), again)
		} else if hook, own := install.BuiltFrom(program, self); hook != own {
			f.add("version", Warning, fmt.Sprintf("%s runs a hook built from %s, and meshd is from %s", s.Harness, hook, own), "install both programs together, and then: "+again)
		}
	}
	for _, given := range s.Stores {
		if dir, _ := store.Locate(given, env.Getenv); !install.SameFile(string(dir), env.Store) {
			f.add(s.Harness, Broken, fmt.Sprintf("%s points the hook at another store, %s", s.Path, dir), again+" --store "+install.Quote(env.Store))
		}
	}
	if len(s.Missing) > 0 {
		f.add(s.Harness, Broken, s.Path+" has no entry for "+strings.Join(s.Missing, ", "), again)
	}
	for _, setting := range s.Disabled {
		f.add(s.Harness, Broken, "the hook is switched off by "+setting, "remove that setting, or ask whoever manages the file")
	}
	for _, o := range s.Obstacles {
		f.add(s.Harness, Broken, o.Text, o.Mend)
	}
	if (*f)[before:].Count(Broken) > 0 {
		return false
	}
	if len(s.Lacks) > 0 {
		f.add(s.Harness, Warning, s.Path+" has no entry for "+strings.Join(s.Lacks, ", ")+": a pause holds, but meshd misses what only that shows", again)
		return true
	}
	if !s.Current {
		f.add(s.Harness, Warning, "the entries in "+s.Path+" are not as this meshd writes them, so a call may run that should be held", again)
	}
	return s.Current
}
