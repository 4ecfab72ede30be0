package status

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"time"

	"meshd/admission"
	"meshd/internal/agents"
	"meshd/internal/harnesses"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/steer"
)

// Pending is the state of a machine that has not answered.
const Pending admission.State = "pending"

// The states of a session in a receipt, besides those of package
const (
	Overridden = "overridden"
	Due        = "due"
	Shown      = "shown"
	Dropped    = "dropped"
)

// Receipt is one machine's answer about one line. Each of its fields is a doubt
// until [judge] and its test say otherwise, and a new one raises the [Level].
type Receipt struct {
	Level int `json:"level,omitempty"`
	// Stale is set, by the machine that holds the receipt, if its maker has since been out of reach or asked again.
	Stale bool `json:"stale,omitempty"`

	ID     string          `json:"id"`
	State  admission.State `json:"state"`
	Reason string          `json:"reason,omitempty"`
	// NoHook is set if no hook has ever run on the machine.
	NoHook bool `json:"no_hook,omitempty"`
	// Reached is set once the line has reached a session there.
	Reached bool `json:"reached,omitempty"`
	// Overridden is set if a later resume has ended all of a pause there.
	Overridden bool `json:"overridden,omitempty"`
	// Settled is set if nothing more is expected to become of it.
	Settled  bool           `json:"settled,omitempty"`
	Sessions []SessionState `json:"sessions,omitempty"`
	// Omitted counts the sessions that there was no room for.
	Omitted int `json:"omitted,omitempty"`
	// Unlisted counts the sessions that are not held, among those and the ones that the team is not told of.
	Unlisted int `json:"unlisted,omitempty"`
	// Free counts the live sessions at a pause's address that no pause covers.
	Free int `json:"free,omitempty"`
	Coverage
	// Stops is what a stop does there to the commands that run.
	Stops steer.Stop `json:"stops,omitempty"`
	// Rules is the version of the rules that it enforces. RulesSkipped counts what it does not understand
	// in them, and RulesOff those that its owner has switched off.
	Rules        string `json:"rules,omitempty"`
	RulesSkipped int    `json:"rules_skipped,omitempty"`
	RulesOff     int    `json:"rules_off,omitempty"`
	// Unmeasured has the limits among them that its harnesses do not let it measure.
	Unmeasured []Unmeasured `json:"unmeasured,omitempty"`
	// Released has the sessions whose holds a resume has ended.
	Released []Released `json:"released,omitempty"`
	// EndedOwn counts the machine's own pauses, known to no other, that a resume ended.
	EndedOwn int `json:"ended_own,omitempty"`
	// Late is set if the line's date, after the machine had added Lag to it, made it
	// miss a session that was there when it came, or come expired.
	Late bool  `json:"late,omitempty"`
	Lag  int64 `json:"lag,omitempty"`
	// Clock is the machine's time when it sent this, and grows with each receipt for a line.
	Clock int64 `json:"clock,omitempty"`
}

// SessionState is one session's part of a receipt.
type SessionState struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// NeedsPrompt is set if the session is idle and nothing will wake it: to go on after a pause, or to read the line.
	NeedsPrompt bool `json:"needs_prompt,omitempty"`
	// Terminal then helps to find it, as in "gemini in shop".
	Terminal string `json:"terminal,omitempty"`
	// These count the processes of its commands, as in [Activity], for a pause.
	Running   int `json:"running,omitempty"`
	Suspended int `json:"suspended,omitempty"`
	Killed    int `json:"killed,omitempty"`
	// Unreached is the work that a stop does not hold there.
	Unreached []agents.Unreached `json:"unreached,omitempty"`
	// KillsAt is when its harness will kill a suspended command, or zero. Spends names its
	// harness if that gives a stop no way to end a turn that another tool keeps going.
	KillsAt int64  `json:"kills_at,omitempty"`
	Spends  string `json:"spends,omitempty"`
}

// Equal reports whether two receipts say the same.
func (r Receipt) Equal(o Receipt) bool {
	r.Clock = o.Clock
	return reflect.DeepEqual(r, o)
}

// Receipt returns this machine's receipt for a line that is addressed to it. It
// is never guessed from a successful publish.
func (l *Local) Receipt(h *line.Held) Receipt {
	verdict, effect := l.verdict(h), steer.Force(&h.Message, nil, nil, l.Now)
	r := Receipt{Level: Level, ID: h.ID, State: verdict.State, Reason: verdict.Reason, Settled: effect.Expired || verdict.State == admission.Refused}
	if h.Evicted && !effect.Expired {
		r.State, r.Reason = admission.Refused, fmt.Sprintf("pushed out by %d newer steers", admission.Keep)
	}
	if r.State != admission.Confirmed {
		return r
	}
	if len(l.hidden) > 0 && h.Enforces() {
		r.Unlisted = l.unheldAmongHidden(h)
	}
	if h.Kind.Traits().Frees {
		r.Released = l.released(h)
	}
	l = l.relevantTo(h)
	r.NoHook, r.Lag, r.Late = len(l.Harnesses) == 0, h.Lag, h.Arrived >= h.Expires()
	if h.Enforces() && effect.InForce() {
		r.Coverage = l.coverage(h.Message)
	}
	if h.Kind.Traits().Frees {
		r.EndedOwn = l.endedOwn(h)
	}
	switch traits := h.Kind.Traits(); {
	case traits.Holds:
		r.pause(h, l)
	case traits.Shown, traits.Frees:
		r.delivery(h, l, !effect.InForce())
	case traits.Queries:
		r.rules(h, l)
	default:
		r.Reached = true
		r.lift(h, l)
	}
	if h.Lifted {
		r.Reason = "lifted"
	}
	r.keep(MaxSessions)
	return r
}

// keep leaves out the sessions past a number: those that matter least, and of those the oldest.
func (r *Receipt) keep(most int) {
	if len(r.Sessions) <= most {
		return
	}
	order := []string{Dropped, Shown, Idle, Due, Blocked, Overridden, Working}
	sessions := slices.Clone(r.Sessions)
	slices.SortStableFunc(sessions, func(a, b SessionState) int {
		return cmp.Or(btoi(a.unheld(r.Stops))-btoi(b.unheld(r.Stops)), cmp.Compare(a.Running+a.Suspended, b.Running+b.Suspended), slices.Index(order, a.State)-slices.Index(order, b.State))
	})
	slices.Reverse(sessions)
	r.Unlisted += count(sessions[most:], func(s SessionState) int { return btoi(s.unheld(r.Stops)) })
	r.Sessions, r.Omitted = slices.Clone(sessions[:most]), r.Omitted+len(sessions)-most
}

// unheld reports whether a session is a cause for doubt, under a line that does so much to its commands.
func (s SessionState) unheld(does steer.Stop) bool {
	return s.State == Overridden || does != steer.Leave && s.unfinished(does)+len(s.Unreached) > 0
}

// unheldAmongHidden counts the sessions that obey a line and are not held by it, of those that the team is not told of.
func (l *Local) unheldAmongHidden(h *line.Held) int {
	hidden := *l
	hidden.Sessions, hidden.hidden, hidden.Unguarded, hidden.Unrecorded = l.hidden, nil, nil, 0
	hidden.wrapping = nil
	r := hidden.Receipt(h)
	unheld := count(r.Sessions, func(s SessionState) int { return btoi(s.unheld(h.Stops())) })
	return unheld + r.Unlisted + r.Free + r.Unguarded + r.Hookless + r.HookGone + r.RanAnyway + btoi(r.FailedSince)
}

// endedOwn counts the pauses that never left this machine, and that a teammate's resume was the first to end.
func (l *Local) endedOwn(resume *line.Held) (n int) {
	own := l.enforced(resume.ID)
	if own == nil || own.Role == steer.Local || len(l.Unshared) == 0 {
		return 0
	}
	var sessions []*steer.Session
	for _, r := range l.Public().Sessions {
		sessions = append(sessions, &r.Session)
	}
	earlier := slices.DeleteFunc(slices.Clone(l.Enforced), func(m *steer.Message) bool { return steer.Compare(m, own) >= 0 })
	then := time.UnixMilli(own.Arrived)
	for _, p := range l.Enforced {
		if l.Unshared[p.ID] && p.Kind.Traits().Holds && steer.Force(p, earlier, sessions, then).InForce() &&
			steer.Force(p, []*steer.Message{own}, sessions, then).By != nil {
			n++
		}
	}
	return n
}

func (r *Receipt) pause(h *line.Held, l *Local) {
	// The hook's files name no machine, since all of their lines are for this one.
	pause := h.Message
	pause.To.Node = ""
	shown := func(s *session.Record) bool {
		doing := l.Activity[s.ID]
		return l.listed(s) || doing.Killed[h.ID] > 0 || h.Stops() != steer.Leave && doing.Live+doing.Suspended > 0
	}
	var listed []*steer.Session
	for _, s := range l.Sessions {
		there := s.Ended == 0 || s.Ended >= h.Arrived
		r.Reached = r.Reached || there && h.Covers(&s.Session)
		// Had the line been sent as it came, would it cover the session?
		if prompt := pause; s.Listed(l.Now) && !h.Covers(&s.Session) {
			prompt.MS = h.Arrived
			r.Late = r.Late || prompt.Covers(&s.Session)
		}
		if shown(s) || s.ID == h.To.Session {
			listed = append(listed, &s.Session)
		}
	}
	effect := steer.Force(&pause, l.Enforced, listed, l.Now)
	r.Reached, r.Overridden = r.Reached && !effect.Expired, (effect.Resumed || effect.Lifted) && !effect.Expired
	r.Stops = h.StopsHere(l.AcceptStops)
	states := map[*steer.Session]string{}
	for _, s := range effect.For {
		states[s] = Blocked
	}
	for _, s := range effect.Freed {
		states[s] = Overridden
	}
	for _, s := range l.Sessions {
		state, covered := states[&s.Session]
		doing := l.Activity[s.ID]
		// A session that is elsewhere answers for the commands that it runs in the repository.
		if part, runsThere := doing.InRepo[h.To.Repo]; !covered && (runsThere || h.To.Repo != "" && doing.Killed[h.ID] > 0) {
			there := s.Session
			there.Repo, there.OtherRepos = h.To.Repo, nil
			covered, doing.Processes = len(steer.Force(&pause, l.Enforced, []*steer.Session{&there}, l.Now).For) > 0, part
			r.Reached = r.Reached || covered
		}
		if !covered && !r.Overridden && pause.To.Names(&s.Session) && s.Listed(l.Now) && !l.standsBack(s) && !l.paused(s) {
			r.Free++
		}
		if !covered || !shown(s) {
			continue
		}
		if state != Overridden {
			state = l.state(s)
		}
		if cut := doing.Cut[h.ID]; cut > 0 {
			doing.Processes = doing.Plus(agents.Processes{Unreached: []agents.Unreached{{Why: agents.Elsewhere, Count: cut}}})
		}
		r.Sessions = append(r.Sessions, SessionState{
			ID: s.ID, State: state, Running: doing.Live, Suspended: doing.Suspended, Killed: doing.Killed[h.ID], Unreached: doing.Unreached, KillsAt: doing.KillsAt,
			Spends: spends(s, r.Stops),
		})
	}
}

// spends returns a session's harness if a stop cannot keep another tool's hook from having it call the model again.
func spends(r *session.Record, does steer.Stop) string {
	if program := harnesses.Named(r.Harness); does != steer.Leave && r.Working && !program.EndsTurns {
		return program.Name
	}
	return ""
}

// lift lists the sessions that a lifted pause had interrupted, and that have yet to go on.
func (r *Receipt) lift(h *line.Held, l *Local) {
	for _, s := range l.Sessions {
		byIt := h.Lifts != "" && slices.Contains([]string{s.Noticed, s.Blocked, s.LastShown}, h.Lifts)
		if byIt && s.Interrupted && s.Listed(l.Now) && !l.paused(s) {
			r.Sessions = append(r.Sessions, SessionState{ID: s.ID, State: Due, NeedsPrompt: l.stranded(s)}.placed(s))
		}
	}
}

// placed says where a session that needs a prompt is.
func (s SessionState) placed(r *session.Record) SessionState {
	if s.NeedsPrompt && r.Cwd != "" {
		s.Terminal = Clean(r.Harness + " in " + filepath.Base(r.Cwd))
	}
	return s
}

// stranded reports whether a pause that is over has left a session idle, with nothing to wake it.
func (l *Local) stranded(r *session.Record) bool {
	return r.Interrupted && l.state(r) == Idle && !l.paused(r) && !r.GoesOn(l.Now)
}

// delivery fills in the receipt of a veto, tell or resume. Over is set once the
// line can no longer be shown.
func (r *Receipt) delivery(h *line.Held, l *Local, over bool) {
	var named []*steer.Session
	records := map[*steer.Session]*session.Record{}
	for _, s := range l.Sessions {
		if (h.To.Session != "" || h.To.Names(&s.Session)) && s.Harness != session.Exec {
			named, records[&s.Session] = append(named, &s.Session), s
		}
	}
	succeeded := map[string]bool{}
	for _, s := range named {
		for _, id := range s.Follows {
			succeeded[id] = true
		}
	}
	ended := sync.OnceValue(func() []*steer.Message { return l.before(&h.Message) })
	passesOn := h.Kind.Traits().Shown && (h.To.Lane != "" || h.To.Session != "")
	for _, s := range steer.Audience(&h.Message, named) {
		record := records[s]
		_, shown := s.Shown[h.ShownAs()]
		entry := SessionState{ID: s.ID, State: Due}
		if h.Kind.Traits().Frees {
			shown, r.Reached = record.WasShown(&h.Message), true
			if !record.Interrupted && !record.KnowsPaused && !record.WasPausedUntil(&h.Message, ended()) {
				continue // It hears of no resume.
			}
			entry.NeedsPrompt = !shown && l.stranded(record)
		} else {
			entry.NeedsPrompt = !shown && !over && l.state(record) == Idle && !record.GoesOn(l.Now)
		}
		switch {
		case shown:
			entry.State, r.Reached = Shown, true
		case succeeded[s.ID]:
			continue // It is its successor's now.
		case passesOn && s.Lane != "" && (s.Ended != 0 || over):
			continue // It goes, or went, back in the lane's queue.
		case s.Ended != 0 || over && s.Started < h.Expires():
			entry.State = Dropped
		case over || !record.Listed(l.Now):
			continue
		}
		r.Sessions = append(r.Sessions, entry.placed(record))
	}
	// A session that dropped it may yet be reopened.
	waits := slices.ContainsFunc(r.Sessions, func(s SessionState) bool { return s.State != Shown })
	r.Settled = over || h.Kind == steer.Tell && !passesOn && !h.AlsoNew && !waits
}

// Cleaned returns another machine's receipt, safe to print and with at most so many sessions.
func (r Receipt) Cleaned(sessions int) Receipt {
	if r.State != admission.Confirmed && r.State != admission.Deferred && r.State != admission.Refused {
		r.State, r.Reason = admission.Refused, "an answer that this version does not know: "+string(r.State)
	}
	r.Reason, r.Unhooked, r.Clock, r.Unguarded = Clean(r.Reason), Clean(r.Unhooked), plausible(r.Clock), max(r.Unguarded, 0)
	r.Stops, r.Rules = steer.Stop(Clean(string(r.Stops))), Clean(r.Rules)
	r.cleanLimits()
	r.keep(min(MaxSessions, sessions))
	r.Sessions = slices.Clone(r.Sessions)
	for i, s := range r.Sessions {
		r.Sessions[i].ID, r.Sessions[i].State = steer.CleanSessionID(s.ID), Clean(s.State)
		r.Sessions[i].Terminal, r.Sessions[i].Spends, r.Sessions[i].KillsAt = Clean(s.Terminal), Clean(s.Spends), plausible(s.KillsAt)
		const mostReasons = 8
		r.Sessions[i].Unreached = slices.Clone(s.Unreached[:min(len(s.Unreached), mostReasons)])
		for j, u := range r.Sessions[i].Unreached {
			r.Sessions[i].Unreached[j].Why = agents.Reason(Clean(string(u.Why)))
		}
	}
	return r
}

// Against returns another machine's receipt as it stands if that machine's clock
// is so far ahead of the sender's. What it missed by a clock's fault is not confirmed.
func (r Receipt) Against(ahead time.Duration) Receipt {
	expired := r.Settled && !r.Reached
	missed := (r.Late || expired) && ahead > time.Duration(r.Lag)*time.Millisecond+steer.Drift
	if r.State == admission.Confirmed && missed {
		r.State, r.Late = admission.Deferred, true
		r.Reason = fmt.Sprintf("its clock is %v ahead of the sender's, so the line may miss sessions there or expire early", ahead.Round(time.Second))
	}
	return r
}
