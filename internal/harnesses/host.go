package harnesses

import (
	"cmp"
	"path/filepath"
	"slices"

	"meshd/internal/harness"
	"meshd/internal/sys"
)

// FindHost looks for the event's host, above a hook with the given parent and home.
func FindHost(e harness.Event, parent int, home string) harness.Host {
	if e.PID != 0 {
		p, err := sys.Read(e.PID)
		return harness.Host{Process: p.ID, Proven: err == nil, Terminal: p.ID, Age: p.Age(), Crowded: true}
	}
	// What runs the generic hook may be gone a moment later, while its agent is not.
	if e.IsHomeMade() {
		return harness.Host{}
	}
	for p, err := range harness.Ancestors(parent) {
		if err != nil {
			break
		}
		args := p.Args()
		program, role := Identify(args)
		if program.Name == "" && harness.PassesOn(p, args) {
			continue
		}
		h := harness.Host{Process: p.ID, Terminal: p.ID, Age: p.Age(), Crowded: e.InEditor()}
		env := p.Env() // A program can keep it from being read.
		h.Proven = (program.Name == e.Harness || e.InEditor()) && (env == nil || sys.SamePath(env.Get("HOME"), home))
		h.Dedicated = h.Proven && program.Name == e.Harness
		h.Headless = program.IsHeadless != nil && program.IsHeadless(args)
		if h.Proven && role == harness.Server {
			findFront(&h, e, home)
		}
		return h
	}
	return harness.Host{}
}

// findFront picks the terminal of a server's session. Nothing links the two,
// so it is the oldest front in the session's folder, or else the oldest of all.
func findFront(h *harness.Host, e harness.Event, home string) {
	var fronts, inFolder []sys.Process
	folder, _ := filepath.EvalSymlinks(e.Cwd)
	for _, r := range Running(sys.List(), home) {
		if r.Name == e.Harness && r.Role == harness.Front && !r.Alone() {
			fronts = append(fronts, r.Process)
			if cwd := r.Process.Cwd(); sys.SamePath(cwd, folder) || cwd == e.Cwd {
				inFolder = append(inFolder, r.Process)
			}
		}
	}
	if len(inFolder) > 0 {
		fronts = inFolder
	}
	h.Crowded, h.Headless = len(fronts) != 1, len(fronts) == 0
	for _, front := range fronts {
		h.Fronts = append(h.Fronts, front.ID)
	}
	if len(fronts) > 0 {
		oldest := slices.MinFunc(fronts, func(a, b sys.Process) int { return cmp.Compare(a.Start, b.Start) })
		h.Terminal, h.Age = oldest.ID, oldest.Age()
	}
}

// Running picks the harnesses with the given home out of the process table. It
// leaves out those that are no agents, and the launchers that only wait for one.
func Running(table []sys.Process, home string) []harness.Instance {
	var found []harness.Instance
	for _, p := range table {
		args := p.Args()
		if program, role := Identify(args); role != harness.Other {
			found = append(found, harness.Instance{Program: program, Role: role, Process: p, Args: args, Env: p.Env()})
		}
	}
	return Agents(found, home)
}

// Agents is [Running] for a caller that has found the harnesses' processes already.
func Agents(found []harness.Instance, home string) []harness.Instance {
	found = slices.DeleteFunc(found, func(i harness.Instance) bool { return home == "" || !sys.SamePath(i.Env.Get("HOME"), home) })
	// An agent that a command of another's starts leads a group of its own, which makes that one no launcher.
	type launcher struct {
		pid, group int
		name       string
		role       harness.Role
	}
	launchers := map[launcher]bool{}
	for _, child := range found {
		launchers[launcher{child.Process.Parent, child.Process.Group, child.Name, child.Role}] = true
	}
	return slices.DeleteFunc(found, func(i harness.Instance) bool {
		return launchers[launcher{i.Process.PID, i.Process.Group, i.Name, i.Role}]
	})
}
