package agents

import (
	"slices"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/session"
	"meshd/internal/sys"
	"meshd/steer"
)

// claim adds to a place what its process shows of whose it is. It tries the surest signs first:
// descent from a harness, a mark, a tag, and then where and when the process began.
func (w *walk) claim(p *Entry, at *place, shared bool) {
	switch h := at.host; {
	case h != nil && h.Entry == at.parent && h.exec:
		at.add(h.sessions[len(h.sessions)-1:])
	case h != nil && h.Entry == at.parent && h.program != nil:
		w.claimChild(p, at)
		return
	case at.helper != nil:
		w.claimUnderHelper(p, at)
		return
	}
	inherited := len(at.claims)
	marked := w.marked(p, *at)
	if inherited == 0 && (at.host == nil || len(marked) == 0) {
		marked = append(w.tagged(p, *at, marked), marked...)
	}
	for _, c := range marked {
		if at.host != nil || inherited > 0 || !w.cameThroughServer(p, c[0]) {
			at.add(c)
		}
	}
	if len(at.claims) == 0 {
		w.claimStray(p, at, shared, slices.Concat(marked...))
	}
}

// add puts a claim innermost, unless it is there already.
func (at *place) add(c Claim) {
	if len(c) > 0 && !slices.ContainsFunc(at.claims, func(old Claim) bool { return slices.Equal(old, c) }) {
		at.claims = append(slices.Clip(at.claims), c)
	}
}

// claimChild is claim for a child of a harness that meshd knows.
func (w *walk) claimChild(p *Entry, at *place) {
	h := at.host
	env := w.borrowedEnv(p)
	child := harness.Child{
		Process: p.Process, Args: p.Args, Env: env, Piped: func() bool { return w.Piped(*p) },
		InTurn: func() bool {
			return slices.ContainsFunc(h.sessions, func(r *session.Record) bool { return w.WasCalling(r, p.Began) })
		},
	}
	purpose := h.program.PurposeOf(child, h.Env)
	// One that is held was a command, whatever has become of the children that showed it.
	if _, held := w.Held[p.ID]; purpose == harness.Helper && (!held || len(at.claims) > 0) {
		at.helper = p
		return
	}
	if purpose == harness.Either && len(at.claims) == 0 {
		at.why = Unsure
	}
	mark := harnesses.MarkOf(h.program.Name, env, p.Args)
	if r := w.named(mark.Session, h.program.Name); r != nil && mark.Differs(harnesses.MarkOf(h.program.Name, h.Env, nil)) {
		at.add(Claim{w.current(r)})
	} else {
		at.add(w.oneOf(h.sessions, p))
	}
}

// claimUnderHelper takes what a server began during one of a session's calls to a server to be that session's.
func (w *walk) claimUnderHelper(p *Entry, at *place) {
	if c := w.inServerCall(at.host.sessions, p, at.helper.Began); c != nil {
		at.helper = nil
		at.add(c)
	}
}

// inServerCall returns the sessions that had a call open when a process began, to a server that was running by then.
func (w *walk) inServerCall(sessions Claim, p *Entry, serverBegan int64) Claim {
	during := func(e session.Errand) bool { return e.Server && serverBegan < e.From && began(p, e, 0) }
	calling := slices.DeleteFunc(slices.Clone(sessions), func(r *session.Record) bool { return !slices.ContainsFunc(r.Errands, during) })
	return w.oneOf(calling, p)
}

// borrowedEnv returns a process's environment or, if that is hidden, that of the nearest descendant which shows one.
func (w *walk) borrowedEnv(p *Entry) sys.Env {
	for level := []*Entry{p}; len(level) > 0; {
		var next []*Entry
		for _, e := range level {
			if e.Env != nil && (e == p || !harness.Cleared(e.Env)) {
				return e.Env
			}
			next = append(next, w.children[e.PID]...)
		}
		level = next
	}
	return nil
}

// marked returns the sessions that a process's marks name.
func (w *walk) marked(p *Entry, at place) (claims []Claim) {
	env := p.Env
	underHost := at.host != nil && at.host.Entry == at.parent
	if env == nil && !p.Foreign && !isInteractive(p) && (underHost || isOrphan(at)) {
		env = w.borrowedEnv(p)
	}
	// A server that hides its own environment may have passed on any mark.
	if len(env) == 0 || at.server != nil && at.server.Env == nil {
		return nil
	}
	atHome := env.Get("HOME") == "" || w.IsHome(env.Get("HOME"))
	for _, family := range w.families {
		mark := harnesses.MarkOf(family, env, p.Args)
		// An orphan that only borrows the mark of a home-made agent may be that agent.
		if !mark.Command || family == generic && p.Env == nil && !underHost {
			continue
		}
		named := w.named(mark.Session, family)
		hosted := at.host != nil && slices.Contains(at.host.sessions, named)
		switch {
		case !hosted && !mark.Differs(harnesses.MarkOf(family, at.env, nil)):
		case named != nil && (hosted || atHome):
			claims = append(claims, Claim{w.current(named)})
		case atHome && len(at.claims) == 0 && harnesses.Named(family).ByDescent:
			claims = append(claims, w.unnamed(p, at, family)...)
		}
	}
	return claims
}

// unnamed returns the sessions that may have started a process whose mark names none.
func (w *walk) unnamed(p *Entry, at place, family string) []Claim {
	candidates := w.Sessions
	if at.host != nil {
		candidates = at.host.sessions
	} else if p.Carries != 0 || !isOrphan(at) {
		return nil
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(r *session.Record) bool {
		return r.Harness != family || at.host == nil && !w.WasCalling(r, p.Began)
	})
	if len(candidates) == 0 {
		return nil
	}
	return []Claim{w.oneOf(candidates, p)}
}

// named returns the session of a harness that has an id, or whose subagent has.
func (w *walk) named(id, family string) *session.Record {
	if id = steer.CleanSessionID(id); id == "" {
		return nil
	}
	r := w.withID(id)
	if r == nil {
		r = w.withID(w.Root(id))
	}
	if r == nil || family != generic && familyOf(r) != family {
		return nil
	}
	return r
}

// tagged returns the claims that a process's tag makes, beside those of its marks, outermost first.
func (w *walk) tagged(p *Entry, at place, marked []Claim) (claims []Claim) {
	tag := p.Carries
	if tag == p.Tag() { // It is a harness, and its sessions know what it had before.
		tag = outerOf(w.hosted[p.ID])
	}
	if at.parent != nil && tag == at.parent.Carries || at.host != nil && tag == at.host.Tag() {
		return nil
	}
	// A chain of agents is short, and a tag may come round again after a restart.
	for first := true; tag != 0 && len(claims) < 8; first = false {
		sessions := w.withTag(tag)
		if len(sessions) == 0 {
			break
		}
		named := slices.ContainsFunc(marked, func(c Claim) bool { return c[0].Process == sessions[0].Process })
		switch {
		case named:
		case first && w.isHelpersOrphan(p, sessions[0]):
			if c := w.inServerCall(sessions, p, 0); c != nil {
				claims = append(claims, c)
			}
		default:
			claims = append(claims, w.oneOf(sessions, p))
		}
		tag = outerOf(sessions)
	}
	slices.Reverse(claims)
	return claims
}

func outerOf(sessions Claim) sys.Tag {
	for _, r := range sessions {
		if r.Origin.Outer != 0 {
			return r.Origin.Outer
		}
	}
	return 0
}

// isHelpersOrphan reports whether a process has a harness's variables and no mark, so that a hook or a server has left it.
func (w *walk) isHelpersOrphan(p *Entry, r *session.Record) bool {
	var env sys.Env
	if w.runs(r.Process) {
		env = w.byPID[r.Process.PID].Env
	}
	marked := harnesses.MarkOf(r.Harness, p.Env, p.Args).Differs(harnesses.MarkOf(r.Harness, env, nil))
	return r.Harness != session.Exec && !marked && len(w.hosted[p.ID]) == 0 && harness.Inherits(p.Env, env)
}

// cameThroughServer reports whether a process was begun in a terminal server other than the session's own.
// If the agent started that server, all that a person runs in it has the agent's mark and tag.
func (w *walk) cameThroughServer(p *Entry, r *session.Record) bool {
	if since, inUse := w.inUse[p.Carries]; inUse && since <= p.Began && harness.Cleared(p.Env) {
		return true // It may have.
	}
	in := session.Multiplexer(w.borrowedEnv(p).Get)
	return r.Origin.Noted && in != "" && in != r.Origin.Multiplexer
}

// sameMarks reports whether a process can have all of its marks from the server above it.
func sameMarks(env, server sys.Env) bool {
	own, _ := harnesses.InAgentShell(env.Get)
	inherited, _ := harnesses.InAgentShell(server.Get)
	return server == nil || own == inherited && harnesses.MarkOf(own, env, nil) == harnesses.MarkOf(own, server, nil)
}
