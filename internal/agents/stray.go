package agents

import (
	"path"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/session"
)

const (
	// clockSlack covers the coarseness of a process's start, in milliseconds.
	clockSlack = 20
	// handOverTime is how long after an errand has ended a server may start its command, in milliseconds.
	handOverTime = 2000
	// firstTerminal is how long a terminal server takes to start the command that it was itself started with, in milliseconds.
	firstTerminal = 50
)

// claimStray is claim for a process that neither descends from an agent nor shows a sign of one, as far as can be
// trusted. It is a command if an errand spelt it out, and is in doubt if an agent may have started it unseen.
// Suspects are the sessions whose signs it has from a terminal server.
func (w *walk) claimStray(p *Entry, at *place, shared bool, suspects Claim) {
	if r := w.withHeld(p); r != nil {
		at.add(Claim{w.current(r)})
		return
	}
	if len(p.Args) == 0 || isInteractive(p) {
		return
	}
	orphan, underServer := isOrphan(*at), at.server != nil && at.server == at.parent
	typed := at.server != nil && isInteractive(at.parent)
	if claims := w.inSession[p.Session]; claims != nil && orphan && harness.Cleared(p.Env) {
		at.claims = claims
		return
	}
	if orphan || underServer || typed || at.parent.Foreign {
		if c := w.spelling(p); c != nil {
			// A shell that is typed into would run its next command, and a person may have done the typing.
			if at.add(c); typed {
				at.why = Unsure
			}
			return
		}
	}
	if c := w.groupOf(p); c != nil && orphan && !w.Tags {
		at.add(c)
		return
	}
	if typed {
		if at.add(w.oneOf(w.typists(p, *at), p)); len(at.claims) > 0 {
			at.why = Unsure
			return
		}
	}
	if p.Foreign || shared {
		return
	}
	switch {
	case underServer && len(at.serverClaims) == 0 && len(w.above[p.PID])+len(w.hosted[p.ID]) > 0:
		return // People start agents in this way, and those answer for themselves.
	case underServer && hasTerminals(at.server) && len(at.serverClaims) > 0 && p.Began-at.server.Began < firstTerminal:
		at.claims = at.serverClaims
		return
	case underServer && hasTerminals(at.server):
		suspects = append(w.inFolder(p, w.Sessions), slices.Concat(at.serverClaims...)...)
	case orphan && !w.Tags && harness.Cleared(p.Env) && !isSystems(p):
		suspects = w.Sessions
	case at.host != nil && at.host.Entry == at.parent && w.mayBeCommand(p, at.host.sessions[0]):
		suspects = at.host.sessions
	case !orphan:
		suspects = nil
	case session.Multiplexer(p.Env.Get) != "": // A job in a window may have left it behind.
		suspects = append(suspects, w.inFolder(p, w.withErrand(func(e session.Errand) bool { return handedOver(p, e) }))...)
	}
	suspects = slices.DeleteFunc(slices.Clone(suspects), func(r *session.Record) bool { return !w.WasCalling(r, p.Began) })
	if orphan || underServer {
		suspects = append(suspects, w.launching(p, at.server, underServer)...)
	}
	if at.add(w.oneOf(suspects, p)); len(at.claims) > 0 {
		at.why = Unsure
	}
}

// mayBeCommand reports whether the child of an agent that is known only by its mark may have that unseen.
func (w *walk) mayBeCommand(p *Entry, r *session.Record) bool {
	if familyOf(r) != generic {
		return p.Session == p.PID && harness.Cleared(w.borrowedEnv(p))
	}
	return !w.Tags && w.borrowedEnv(p) == nil && !harnesses.IsEditor(r.Harness)
}

func (w *walk) withHeld(p *Entry) *session.Record {
	id, held := w.Held[p.ID]
	if !held {
		return nil
	}
	return w.withID(id)
}

// isOrphan reports whether the process at a place has been taken over by the system.
func isOrphan(at place) bool {
	return at.parent == nil || at.parent.PID == 1 || at.parent.Name == "systemd"
}

// began reports whether a process began during an errand, or so many milliseconds after it.
func began(p *Entry, e session.Errand, later int64) bool {
	return p.Began >= e.From-clockSlack && (e.To == 0 || p.Began <= e.To+later)
}

// handedOver reports whether an errand is a command that can have handed a process over, going by its time alone.
func handedOver(p *Entry, e session.Errand) bool { return !e.Server && began(p, e, handOverTime) }

// spelt reports whether an errand had a process's command line in it when that began.
func spelt(p *Entry, e session.Errand) bool {
	return began(p, e, handOverTime) && e.Mentions(wordsOf(p)...)
}

// spelling returns the sessions that have spelt a process out.
func (w *walk) spelling(p *Entry) Claim {
	return w.oneOf(w.withErrand(func(e session.Errand) bool { return spelt(p, e) }), p)
}

// withErrand returns the sessions that have an errand which is wanted.
func (w *walk) withErrand(wanted func(session.Errand) bool) (sessions Claim) {
	for _, r := range w.withErrands {
		if slices.ContainsFunc(r.Errands, wanted) {
			sessions = append(sessions, r)
		}
	}
	return sessions
}

// launching returns the sessions of which a launcher may have replaced itself with a process, which no word of theirs then spells out.
func (w *walk) launching(p, server *Entry, underServer bool) Claim {
	inWindow := underServer && hasTerminals(server) && w.IsHome(server.Env.Get("HOME"))
	return w.withErrand(func(e session.Errand) bool {
		if !handedOver(p, e) {
			return false
		}
		asked := inWindow && p.Began >= e.From && began(p, e, clockSlack) && e.Mentions(baseName(server.Name))
		return asked && !w.hasJobs(server, e) || e.Mentions(namesOf(p)...) && w.IsHome(p.Env.Get("HOME"))
	})
}

// hasJobs reports whether a server runs all the jobs that an errand can have asked for, as that spelt them out.
func (w *walk) hasJobs(server *Entry, e session.Errand) bool {
	jobs := slices.DeleteFunc(slices.Clone(w.children[server.PID]), func(job *Entry) bool { return !spelt(job, e) })
	return len(jobs) >= max(1, e.Jobs)
}

// typists returns the sessions that may have typed a process's command into the shell above it.
func (w *walk) typists(p *Entry, at place) (typists Claim) {
	// What was typed may begin long after, as a later step or in a loop. Then only its words show it.
	typed := func(e session.Errand) bool {
		types := slices.ContainsFunc(typingWords, func(word string) bool { return e.Mentions(word) })
		return types && (began(p, e, handOverTime) || p.Began >= e.From && e.Mentions(wordsOf(p)...))
	}
	typists = w.withErrand(typed)
	// A script leaves no errand. But no person types so soon into a server that it has started.
	for _, r := range slices.Concat(at.serverClaims...) {
		byErrand := slices.ContainsFunc(r.Errands, func(e session.Errand) bool { return began(at.server, e, 0) })
		if !byErrand && p.Began-at.server.Began < handOverTime && w.WasCalling(r, at.parent.Began) {
			typists = append(typists, r)
		}
	}
	return typists
}

// wordsOf returns the words of a command line that whoever ran it must have written. A server or the kernel may have put a shell in front.
func wordsOf(p *Entry) []string {
	words := session.Words(strings.Join(p.Args, " "))
	if len(words) == 0 {
		return nil
	}
	words[0] = path.Base(words[0]) // A launcher may have found the program in another folder.
	operands := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(operands) > 0 && isInterpreter(words[0]) {
		return operands
	}
	return words
}

// namesOf is wordsOf for a script that a version manager's shim may have found by its name, in a folder of the PATH.
func namesOf(p *Entry) []string {
	words := wordsOf(p)
	if len(words) > 0 && slices.Contains(strings.Split(p.Env.Get("PATH"), ":"), path.Dir(words[0])) {
		words[0] = path.Base(words[0])
	}
	return words
}

// groupOf returns the session of the meshd exec that leads a process's group.
func (w *walk) groupOf(p *Entry) Claim {
	if leader := w.byPID[p.Group]; leader != nil && w.isMeshd(leader) && leader != p {
		return w.hosted[leader.ID]
	}
	return nil
}

// inFolder returns those of some sessions in whose project a process runs.
func (w *walk) inFolder(p *Entry, sessions Claim) Claim {
	if len(sessions) == 0 {
		return nil
	}
	cwd := w.Cwd(*p) + "/"
	return slices.DeleteFunc(slices.Clone(sessions), func(r *session.Record) bool { return r.Cwd == "" || !strings.HasPrefix(cwd, r.Cwd+"/") })
}
