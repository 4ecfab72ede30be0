package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/agents"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/steer"
)

// An Outcome says whether a line has done what it was sent for. Every view shows this one, and none works out its own.
type Outcome string

// The outcomes, for which a command exits 0, 3 and 1.
const (
	OK     Outcome = "ok"
	Unsure Outcome = "unsure"
	Failed Outcome = "failed"
)

// Outcomes has them all, from the best.
func Outcomes() []Outcome { return []Outcome{OK, Unsure, Failed} }

// Compare orders outcomes from the best.
func (o Outcome) Compare(other Outcome) int {
	return slices.Index(Outcomes(), o) - slices.Index(Outcomes(), other)
}

// A Doubt is one thing that keeps a machine's outcome from being ok.
type Doubt struct {
	// Why is a short fixed word, and Text a sentence that says what to do.
	Why  string `json:"why"`
	Text string `json:"text"`
}

// The words of the doubts, besides the states of a machine and the reasons of package agents.
const (
	Away      = "away"
	Running   = "running"
	Unguarded = "unguarded"
	Free      = "free"
	Upgrade   = "upgrade"
)

// Level is that of the protocol which this version speaks. It is raised whenever a receipt must vouch for more.
const Level = 3

// levelFor returns the lowest level at which a machine obeys a line, and can say so.
func levelFor(h *line.Held) int {
	switch {
	case h.Blocks():
		return Level
	case h.Kind == steer.Lift || h.Key != "" || h.To.Repo != "":
		return 2
	}
	return 1
}

// level returns that of the machine which made a receipt. The first two levels did not name themselves.
func (r Receipt) level() int { return cmp.Or(r.Level, 1+int(min(r.Clock, 1))) }

// judge is the one answer to whether a line has worked on a machine. The outcome is ok only if there is no doubt.
func judge(h *line.Held, m MachineReceipt, now time.Time) (Outcome, []Doubt) {
	said, over := m.Said, h.Expired(now)
	switch {
	case said.State == admission.Refused, said.State == admission.Deferred:
		return Failed, []Doubt{{string(said.State), cmp.Or(said.Reason, "it gave no reason")}}
	case said.State != admission.Confirmed:
		return Unsure, []Doubt{{string(Pending), "it has not answered: if that lasts, call its owner"}}
	case over && said.Free > 0:
		return Failed, []Doubt{{Expired, "it has expired, which leaves " + human.Count(said.Free, "session") + " free: send it again if it is still needed"}}
	case over && h.Kind.Traits().Holds:
		// The hook may no longer record sessions, so no receipt can say that none is free.
		return Failed, []Doubt{{Expired, "it has expired, and holds nothing any more: send it again if it is still needed"}}
	case said.Overridden:
		return Failed, []Doubt{{Overridden, "a later resume or lift has ended it there: send it again if it is still needed"}}
	}
	var d doubts
	freed := count(said.Sessions, func(s SessionState) int { return btoi(s.State == Overridden) })
	d.add(freed > 0, Overridden, "a later resume has freed "+human.Count(freed, "session")+": send it again if it is still needed")
	d.add(said.level() < levelFor(h), Upgrade, "its meshd is too old to vouch for this, and needs an upgrade")
	d.add(m.Twin, "twin", "its identity is on two machines, and only one has answered: meshd doctor on that machine says why")
	if reliedOn := h.Kind.Traits().Holds || h.Standing() && !h.Lifted; reliedOn && !over {
		d.add(said.level() > Level, Upgrade, "its meshd may have said more than this one understands: upgrade this machine")
		d.ofReach(m, now)
		d.ofHooks(said)
		if h.Stops() != steer.Leave {
			d.ofCommands(said)
		}
	}
	switch {
	case freed > 0:
		return Failed, d
	case len(d) > 0:
		return Unsure, d
	}
	return OK, []Doubt{}
}

type doubts []Doubt

func (d *doubts) add(when bool, why, text string) {
	if when {
		*d = append(*d, Doubt{why, text})
	}
}

// ofReach adds the doubt about a machine that may have changed unheard since it answered.
func (d *doubts) ofReach(m MachineReceipt, now time.Time) {
	if !m.Connected && !m.Indirect {
		d.add(true, Away, "it had confirmed, but is out of reach, last seen "+human.Ago(m.Seen, now)+": ask its owner")
		return
	}
	d.add(m.Said.Stale, Away, "it had confirmed, but has not answered since it was last asked or in reach: if that lasts, ask its owner")
}

// ofHooks adds the doubts about whether each agent's next call is held.
func (d *doubts) ofHooks(said Receipt) {
	const doctor = ": meshd doctor on that machine says why"
	unguarded := said.Unguarded - said.Subagents
	d.add(unguarded > 0, Unguarded, human.Count(unguarded, "unguarded agent")+" NOT held"+doctor)
	d.add(said.Subagents > 0, Unguarded, human.Count(said.Subagents, "subagent")+" NOT held, as no hook runs in one: its owner can end it with Ctrl-C")
	d.add(said.Unrecorded > 0, "unrecorded", human.Count(said.Unrecorded, "session")+" began while the disk was full, and may not be held: make room there")
	d.add(said.HookGone > 0, "hook-gone", "the hook is gone from "+said.Unhooked+", or switched off, under "+human.Count(said.HookGone, "live session")+doctor)
	d.add(said.FailedSince, "failed-open", "the hook has failed open since the line came"+doctor)
	d.add(said.RanAnyway > 0, "ran-anyway", "a call that was refused ran all the same, in "+human.Count(said.RanAnyway, "session")+doctor)
	d.add(said.Hookless > 0, "no-hook", human.Count(said.Hookless, "program")+" under meshd exec with no hook NOT held: only meshd stop holds those")
	d.add(said.Late, "late", "it came late by its date, and sessions that started meanwhile count as new: send it again")
	d.add(said.Free > 0 && !said.Late, Free, human.Count(said.Free, "session")+" there NOT held, being new or private: --also-new covers new ones, and an owner's own steer private ones")
	d.add(said.Unlisted > 0, "unlisted", human.Count(said.Unlisted, "session")+" that it does not list NOT held: meshd ps on that machine shows what runs")
}

// ofCommands adds the doubts about whether a stop holds all that was running.
func (d *doubts) ofCommands(said Receipt) {
	var left agents.Processes
	for _, s := range said.Sessions {
		if s.State != Overridden {
			left = left.Plus(agents.Processes{Live: s.unfinished(said.Stops), Unreached: s.Unreached})
		}
	}
	d.add(said.Stops == steer.Leave && len(said.Sessions) > 0, "not-accepted", `its owner has accept_stops = "none", so running commands go on: ask them to run meshd stop here`)
	d.add(left.Live > 0, Running, processes(left.Live)+" STILL RUNNING: meshd ps on that machine names each")
	for _, u := range left.Unreached {
		d.add(true, string(u.Why), fmt.Sprintf("%d NOT held: %s (meshd ps on that machine names each)", u.Count, u.Why.Explain()))
	}
}

// unfinished counts the processes of a session's that a stop has yet to suspend, or to end.
func (s SessionState) unfinished(does steer.Stop) int {
	if does == steer.Kill {
		return s.Running + s.Suspended
	}
	return s.Running
}

func processes(n int) string {
	if n == 1 {
		return "1 process"
	}
	return fmt.Sprint(n, " processes")
}

func count[T any](items []T, each func(T) int) (n int) {
	for _, item := range items {
		n += each(item)
	}
	return n
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
