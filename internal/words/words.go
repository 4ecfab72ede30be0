// Package words puts the values of package status into sentences, for every view to share.
package words

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/steer"
)

// Behind is the warning for a snapshot that is [status.Snapshot.Behind].
const Behind = "the hook has yet to hear of a change to the log or the settings; meshd doctor tells it"

// UnwrittenStop is the warning for a snapshot that has a [status.Snapshot.UnwrittenStop].
const UnwrittenStop = "a stop that the disk would not take holds this machine's commands, but no tool call: make room, or end it with meshd resume here"

// Headline gives a line's outcome, and then says in a few words what it does.
func Headline(r status.Report, now time.Time) string {
	return string(r.Outcome) + ": " + Effect(r, now)
}

// Effect is the headline without its outcome. It claims no more than the machines have confirmed.
func Effect(r status.Report, now time.Time) string {
	confirmed, overridden := 0, r.Has(status.Overridden)
	for _, m := range r.Machines {
		overridden = overridden || m.Overridden
		if m.State == admission.Confirmed {
			confirmed++
		}
	}
	until := " until " + human.Clock(r.Expires, now)
	var text string
	switch {
	case r.State == status.Expired:
		return fmt.Sprintf("the %s expired at %s", steer.Printable(string(r.Kind)), human.Clock(r.Expires, now))
	case len(r.Machines) == 0:
		return steer.Printable(string(r.Kind)) + " sent, and no machine is there to answer"
	case confirmed == 0:
		return steer.Printable(string(r.Kind)) + " sent, but NOT confirmed"
	case r.Resumed() && r.Kind == steer.Rules:
		return "these rules are NOT in force: another version is"
	case r.Kind == steer.Rules && overridden:
		text = "rules in force only in part"
	case r.Kind == steer.Rules:
		text = "rules in force"
	case r.Resumed() && r.Standing:
		return "the veto is NOT in force any more: it was lifted"
	case r.Resumed() && slices.ContainsFunc(r.Machines, func(m status.MachineReceipt) bool { return m.Reason == "lifted" }):
		return "NOT paused any more: it was lifted or replaced"
	case r.Resumed():
		return "NOT paused any more: a later resume has ended it"
	case r.Kind == status.Stop && overridden:
		text = "stopped only in part" + until
	case r.Kind == status.Stop:
		text = "stopped" + until
	case r.Kind == steer.Pause && overridden:
		text = "paused only in part" + until
	case r.Kind == steer.Pause:
		text = "paused" + until
	case r.Kind == steer.Resume:
		text = "resumed"
	case r.Kind == steer.Lift:
		text = "lifted"
	case r.Kind == steer.Allow:
		text = "allowed once," + until
	case r.Kind == steer.Deny:
		text = "denied"
	case r.Standing && overridden:
		text = "veto in force only in part" + until
	case r.Standing:
		text = "veto in force" + until
	case r.State == status.Queued && r.Has(status.Dropped) && !r.Has(status.Due):
		text = string(r.Kind) + " reached no session"
	case r.State == status.Queued:
		text = string(r.Kind) + " queued" + until
	default:
		text = string(r.Kind) + " delivered"
	}
	var buts, doubted []string
	but := func(when bool, words string) {
		if when {
			buts = append(buts, words)
		}
	}
	but(confirmed < len(r.Machines), fmt.Sprintf("confirmed by only %d of %d machines", confirmed, len(r.Machines)))
	but(stillRunning(r) > 0 && r.Kind == status.Stop, "with "+processes(stillRunning(r))+" STILL RUNNING")
	but(Unguarded(r) > 0, "NOT for "+human.Count(Unguarded(r), "unguarded agent"))
	for _, m := range r.Machines {
		if m.Outcome == status.Unsure && m.State == admission.Confirmed {
			doubted = append(doubted, m.Name)
		}
	}
	but(len(buts) == 0 && len(doubted) > 0, "in doubt on "+List(doubted))
	return strings.Join(append([]string{text}, buts...), ", but ")
}

// State says in a word how a session stands. One that is held is stopped or paused, whatever it was doing.
func State(s status.Session) string {
	switch {
	case s.Stopped:
		return "stopped"
	case s.Paused:
		return "paused"
	}
	return s.State
}

// RequestState says in a few words how a request stands.
func RequestState(r status.Request) string {
	state := "waits"
	if !r.Waiting {
		state = "refused for now"
	}
	if !r.MayAnswer {
		state += ", needs a teammate"
	}
	return state
}

// StateIn is State for a session in a report.
func StateIn(r status.Report, s status.SessionReceipt) string {
	switch {
	case s.State == status.Overridden || r.Kind != status.Stop && r.Kind != steer.Pause:
		return s.State
	case r.Kind == steer.Pause:
		return "paused"
	case s.Running > 0:
		return "stopped in part"
	}
	return "stopped"
}

// Answer says in a word what became of a line on one machine. It is "confirmed" only if nothing is in doubt.
func Answer(m status.MachineReceipt) string {
	if m.State == admission.Confirmed && m.Outcome != status.OK {
		return string(m.Outcome)
	}
	return string(m.State)
}

// Detail says how things stand on one of the report's machines.
func Detail(r status.Report, m status.MachineReceipt, now time.Time) string {
	switch {
	case m.State == status.Pending && !now.Before(r.Expires):
		return "never answered"
	case m.State == status.Pending && r.Unasked:
		return "not waited for: meshd receipts " + r.ID[:8]
	case m.State == status.Pending && m.Connected:
		return "connected, but has not answered yet"
	case m.State == status.Pending && m.Seen.IsZero():
		return "not connected; gets it when it is"
	case m.State == status.Pending:
		return "last seen " + human.Ago(m.Seen, now) + "; gets it when it is back"
	case m.State != admission.Confirmed:
		return m.Reason
	}
	counts, suspended, killed := map[string]int{}, 0, 0
	for _, s := range r.Sessions {
		if s.Node == m.Node {
			counts[StateIn(r, s)]++
			suspended, killed = suspended+s.Suspended, killed+s.Killed
		}
	}
	var parts []string
	for _, state := range slices.Backward(slices.Sorted(maps.Keys(counts))) {
		part := fmt.Sprintf("%d %s", counts[state], state)
		if state == status.Due {
			part += " (not read yet)"
		}
		parts = append(parts, part)
	}
	if m.Omitted > 0 {
		parts = append(parts, fmt.Sprintf("%d more not listed", m.Omitted))
	}
	parts = []string{strings.Join(parts, ", "), "", "", m.Reason, m.Warning}
	if suspended > 0 {
		parts[1] = processes(suspended) + " suspended"
	}
	if killed > 0 {
		parts[2] = processes(killed) + " killed"
	}
	// These do not list every session that they bear on.
	listsSome := r.Kind == steer.Resume || r.Kind == steer.Lift || r.Kind == steer.Rules || r.Kind.Traits().Answers
	if len(counts) == 0 && !listsSome && r.State != status.Expired {
		parts[0] = "no sessions"
	}
	if len(counts) == 0 && m.Overridden {
		parts[0] = "overridden by a later resume"
		if m.Reason != "" {
			parts[0] = ""
		}
	}
	if m.Indirect {
		parts = append(parts, "through another member")
	} else if !m.Connected && !m.Seen.IsZero() && !m.Doubted(status.Away) {
		parts = append(parts, "last seen "+human.Ago(m.Seen, now))
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
}

// Terms says what a line in force does beyond its kind, and then its text.
func Terms(l status.Line) string {
	var terms []string
	add := func(prefix string, values ...string) {
		for _, v := range values {
			terms = append(terms, prefix+steer.Printable(v))
		}
	}
	add("command ", l.Commands...)
	add("path ", l.Paths...)
	add("tool ", l.Tools...)
	if l.Ask {
		add("", "asks")
	}
	if l.Waives != "" {
		add("under ", fmt.Sprintf("%.8s", l.Waives))
	}
	if l.AlsoNew && l.Stop == steer.Leave {
		add("", "new sessions too")
	}
	if l.Park && l.Stop == steer.Leave {
		add("", "parks")
	}
	if l.Stop == steer.Kill {
		add("", "kills")
	}
	if l.Key != "" {
		add("key ", l.Key)
	}
	add("resumed for ", l.Except...)
	add("ENDED by the owner on ", l.EndedOn...)
	text := strings.TrimPrefix(Quote(l.Text), ": ")
	if len(terms) == 0 {
		return text
	}
	return strings.TrimSpace("[" + strings.Join(terms, "; ") + "] " + text)
}

// OwnerHolds says on which other machines the owners hold sessions, by lines that this one never gets. It is empty if on none.
func OwnerHolds(s *status.Snapshot, machines []status.Machine) string {
	var names []string
	for _, m := range machines {
		if !m.Self && s.OwnerOf(m.Node).Holds(s.Now) {
			names = append(names, m.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "an owner's own stop or pause holds on " + List(names)
}

// Tally counts the machines' listed sessions in words, as in "3 sessions, 1 paused".
func Tally(machines ...status.Machine) string {
	sessions, held := status.Sessions(machines, false), map[string]int{}
	for _, s := range sessions {
		if s.Held() {
			held[State(s)]++
		}
	}
	count := human.Count(len(sessions), "session")
	for _, state := range []string{"stopped", "paused"} {
		if held[state] > 0 {
			count += fmt.Sprintf(", %d %s", held[state], state)
		}
	}
	if wanting := Attention(sessions); wanting != "" {
		count += ", " + wanting
	}
	unguarded := 0
	for _, m := range machines {
		unguarded += m.Unguarded
	}
	if unguarded > 0 {
		count += fmt.Sprintf(", %d UNGUARDED", unguarded)
	}
	return count
}

// Running says what a session runs, as in "curl 3m, make 5s (suspended)".
func Running(s status.Session, now time.Time) string {
	var parts []string
	for _, c := range s.Running {
		part := c.Program + " " + human.Span(max(0, now.Sub(c.Since)))
		if c.Suspended {
			part += " (suspended)"
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

// Processes says what has become of the processes of a session's commands.
func Processes(s status.SessionReceipt) string {
	var parts []string
	for i, n := range []int{s.Suspended, s.Killed, s.Running} {
		if n > 0 {
			parts = append(parts, processes(n)+[]string{" suspended", " killed", " running"}[i])
		}
	}
	return strings.Join(parts, ", ")
}

func processes(n int) string {
	if n == 1 {
		return "1 process"
	}
	return fmt.Sprint(n, " processes")
}

func stillRunning(r status.Report) (n int) {
	for _, s := range r.Sessions {
		if s.State != status.Overridden {
			n += s.Running
		}
	}
	return n
}

// maxListed is the most items that a sentence lists.
const maxListed = 12

// List returns items for a sentence, and only the first of many.
func List(items []string) string {
	switch {
	case len(items) == 0:
		return "none"
	case len(items) > maxListed:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
	}
	return strings.Join(items, ", ")
}
