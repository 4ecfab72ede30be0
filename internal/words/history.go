package words

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
)

// Lacks says whose part of the history is missing.
func Lacks(names []string) string {
	return "this lacks the part of " + strings.Join(names, ", ") + ": not connected, too old a meshd, or more than one answer holds"
}

// Happened says in a sentence who did what to whom, where it counted, and why. It is safe to print,
// cuts nobody's words, and has no time of day, which would be on this machine's clock and not the reader's.
func Happened(e history.Event) string { return steer.Printable(happened(e)) }

func happened(e history.Event) string {
	switch e.Event {
	case history.Sent, history.Refused:
		if e.Rule != "" { // Its text only names the rule.
			return sending(e)
		}
		return sending(e) + because(e.Text)
	case history.Ended:
		return ending(e)
	case history.Confirmed:
		return e.Machine + " confirmed " + title(e) + after(e) + but(e.Reason)
	case history.Doubt:
		return fmt.Sprintf("%s was in doubt on %s %s: %s", title(e), e.Machine, lasting(e), e.Reason)
	case history.Member:
		return change(e)
	case history.Rules:
		return version(e)
	case history.Lost:
		return loss(e)
	}
	return sessionName(e) + " " + underwent(e)
}

func because(text string) string {
	if text == "" {
		return ""
	}
	return ": " + text
}

func but(text string) string {
	if text == "" {
		return ""
	}
	return ", but " + text
}

// took returns a duration to the millisecond if it is short, and else in its two largest units.
func took(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d >= 2*day && d%day >= time.Hour:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour || d.Round(time.Second)%time.Minute == 0:
		return human.Span(d)
	}
	return d.Round(time.Second).String()
}

// after says how long after its steer an event came.
func after(e history.Event) string {
	switch {
	case e.Message == nil:
		return ""
	case !e.Last.IsZero():
		return " within " + took(e.Last.Sub(time.UnixMilli(e.Message.MS)))
	}
	return " after " + took(e.Time.Sub(time.UnixMilli(e.Message.MS)))
}

// address returns whom a steer was for. "here" would be the reader's machine.
func address(e history.Event) string {
	if e.To == steer.Here {
		return e.From
	} else if part, found := strings.CutSuffix(e.To, "@"+steer.Here); found {
		return part + "@" + e.From
	}
	return e.To
}

// title names the steer that an event is about, as in "ana's stop of all".
func title(e history.Event) string {
	switch {
	case e.From == "":
		return fmt.Sprintf("the %s %.8s", cmp.Or(e.Kind, "steer"), e.Line)
	case e.Lifted != nil:
		return e.From + "'s lift of " + title(*e.Lifted)
	case e.To == "" || e.Kind == string(steer.Lift):
		return e.From + "'s " + e.Kind
	case e.Kind == string(steer.Veto) || steer.Kind(e.Kind).Traits().Answers:
		return fmt.Sprintf("%s's %s for %s", e.From, e.Kind, address(e))
	}
	return fmt.Sprintf("%s's %s of %s", e.From, e.Kind, address(e))
}

func sending(e history.Event) string {
	switch {
	case e.Event == history.Refused && e.Only != "":
		return fmt.Sprintf("%s%s counted on %s alone, and the other machines refused it, as %s", title(e), terms(e), e.Only, e.Reason)
	case e.Event == history.Refused:
		return fmt.Sprintf("%s%s was refused and counted nowhere, as %s", title(e), terms(e), e.Reason)
	}
	where := ""
	if e.Only != "" {
		where = ", on " + e.Only + " alone"
	}
	switch {
	case e.Kind == string(steer.Lift) && e.Rule != "":
		return fmt.Sprintf("%s switched off the rule %s%s%s", e.From, e.Rule, terms(e), where)
	case e.Lifted != nil:
		return fmt.Sprintf("%s lifted %s (%.8s)%s", e.From, title(*e.Lifted), e.Lifted.Line, where)
	case e.Kind == string(steer.Lift) && e.Message != nil:
		return fmt.Sprintf("%s lifted the line %.8s%s", e.From, e.Message.Lifts, where)
	case e.Only != "" && e.To == steer.Here:
		return fmt.Sprintf("%s sent %s to its own machine alone%s", e.From, one(e.Kind), terms(e))
	}
	return fmt.Sprintf("%s sent %s to %s%s%s", e.From, one(e.Kind), address(e), terms(e), where)
}

func one(kind string) string {
	if kind == string(steer.Allow) {
		return "an " + kind
	}
	return "a " + kind
}

// terms says what a steer does beyond its kind.
func terms(e history.Event) string {
	m := e.Message
	if m == nil {
		return ""
	}
	text := strings.Trim(Terms(status.Line{
		Commands: m.Commands, Paths: m.Paths, Tools: m.Tools, Ask: m.Asks(), Waives: m.Waives,
		AlsoNew: m.AlsoNew, Park: m.Park, Stop: m.Stops(), Key: m.Key,
	}), " ")
	text = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	if m.ForMS > 0 && m.Request == "" {
		text = strings.TrimPrefix(text+"; for "+took(time.Duration(m.ForMS)*time.Millisecond), "; ")
	}
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func ending(e history.Event) string {
	how := e.How
	if e.By != "" {
		how = "was " + e.How + " by " + e.By
	}
	switch {
	case e.Only != "":
		return fmt.Sprintf("%s %s on %s alone%s, which did not end it on the other machines", title(e), how, e.Only, after(e))
	case e.How == history.Lapsed:
		text := fmt.Sprintf("%s lapsed%s, as %s found%s", title(e), after(e), e.Machine, because(e.Reason))
		// A machine obeys its owner, whatever the role.
		if m := e.Message; m != nil && (e.Machine != e.From || e.Reason != "") && m.To.Reaches(m.Node, m.Node) {
			text += "; that did not end it on " + e.From
		}
		return text
	case e.How == status.Evicted:
		return fmt.Sprintf("%s was pushed out by newer steers on %s%s", title(e), e.Machine, after(e))
	}
	return title(e) + " " + how + after(e)
}

// lasting says for how long a doubt stood.
func lasting(e history.Event) string {
	span := "for " + took(e.Last.Sub(e.Time))
	switch e.How {
	case "":
		return "with no end on record"
	case history.Outlasted:
		return span + ", until the " + e.Kind + " ended"
	case history.Gone:
		return span + ", until that machine was gone"
	}
	return span
}

func change(e history.Event) string {
	by, was := cmp.Or(e.By, "an admin"), strings.TrimPrefix(e.Text, "was ")
	var text string
	switch {
	case e.Kind == string(membership.Revoked) && was == string(membership.Guest):
		text = fmt.Sprintf("%s revoked the pass %s", by, e.To)
	case e.Kind == string(membership.Revoked):
		text = fmt.Sprintf("%s revoked %s, who had the role %s", by, e.To, was)
	case e.How == history.Left:
		text = fmt.Sprintf("%s, who had the role %s, told the team that it had left", e.To, was)
	case e.Kind == history.Left:
		text = fmt.Sprintf("%s, who had the role %s, was no longer in the team", e.To, was)
	case e.Kind == string(membership.Guest):
		text = fmt.Sprintf("%s made the pass %s", by, e.To)
	case e.Text != history.Joined:
		text = fmt.Sprintf("%s changed the role of %s from %s to %s", by, e.To, was, e.Kind)
	case e.By == history.Root:
		text = fmt.Sprintf("%s became the team's %s, as its founder or by the recovery key", e.To, e.Kind)
	default:
		text = fmt.Sprintf("%s let %s join with the role %s", by, e.To, e.Kind)
	}
	// An edit has no date, so the time is that at which a machine got it.
	if e.Machine != e.By && e.Machine != e.To {
		text += " (dated by when " + e.Machine + " heard of it)"
	}
	return text
}

func version(e history.Event) string {
	whose := "for the team"
	if e.To == steer.Here {
		whose = "for " + e.Machine + " alone"
	}
	switch e.How {
	case "":
		return fmt.Sprintf("%s applied %s %s", e.From, e.Text, whose) + but(e.Reason)
	case history.Restored:
		return fmt.Sprintf("the %s that %s had applied %s came into force again on %s", e.Text, e.From, whose, e.Machine)
	}
	return fmt.Sprintf("the rules %s lapsed on %s, and left none", whose, e.Machine)
}

func loss(e history.Event) string {
	of := cmp.Or(map[history.Set]string{
		history.Own: "its steers and the team's changes", history.Received: "the others' steers", history.Answers: "the answers to its steers",
		history.Calls: "its refused and matched calls", history.Acts: "what was done to its sessions", history.Guests: "its guests",
	}[history.Set(e.Kind)], "the copy of a member's part")
	of = fmt.Sprintf("%s's history of %s for %s (UTC)", e.Machine, of, e.Time.UTC().Format(time.DateOnly))
	switch {
	case e.How == history.Removed:
		return of + " was removed to make room for later days"
	case e.Count == 0:
		return of + " was full, and any later events of that day were lost"
	}
	return of + " was full, and lost " + human.Count(e.Count, "later event")
}

func sessionName(e history.Event) string {
	name := fmt.Sprintf("session %.13s on %s", e.Session, e.Machine)
	if e.Harness != "" {
		name = e.Harness + " " + name
	}
	return name
}

// underwent says what happened to a session.
func underwent(e history.Event) string { return done(e) + cause(e) }

// done is that without the steer or the rule.
func done(e history.Event) string {
	place, tool := "", cmp.Or(e.Tool, "a tool")
	if e.Repo != "" {
		place = " in " + e.Repo
	}
	calls := human.Count(e.Count, "call") + " of " + tool + place
	if span := e.Last.Sub(e.Time); !e.Last.IsZero() && span >= time.Second {
		calls += ", over " + took(span) + ","
	}
	switch e.Event {
	case history.Suspended, history.Killed:
		if len(e.Programs) > 0 {
			place = " (" + strings.Join(e.Programs, ", ") + ")" + place
		}
		return fmt.Sprintf("had %s%s %s", processes(e.Count), place, e.Event)
	case history.Blocked:
		ruleHolds, unknown := e.Rule != "" && e.Kind != steer.Block.Name(), e.Rule == "" && e.Message == nil
		if ruleHolds || unknown || e.Message != nil && (e.Message.Park || e.Message.Asks()) {
			return "had " + calls + " held or refused"
		}
		return "had " + calls + " refused"
	case history.Limit:
		return "reached a limit" + place
	case history.Released:
		return "was freed from the limit of the rule " + e.Rule
	case history.Matched:
		return "made " + calls
	case history.Asked:
		return "asked for approval of a call of " + tool + place
	case history.Allowed, history.Denied:
		return fmt.Sprintf("had a call of %s%s %s by %s", tool, place, e.Event, e.By)
	}
	return "had an event that this meshd does not know, " + e.Event
}

func cause(e history.Event) string {
	switch {
	case e.Event == history.Allowed && e.Ran != nil && *e.Ran:
		return " under " + e.Rule + ", and it ran"
	case e.Event == history.Allowed:
		return " under " + e.Rule + ", not reported as run"
	case e.Event == history.Denied:
		return " under " + e.Rule + because(e.Text)
	case e.Event == history.Asked:
		return " under " + e.Rule
	case e.Event == history.Limit:
		return fmt.Sprintf(" of the rule %s (%s): %s", e.Rule, e.Kind, e.Text)
	case e.Event == history.Matched:
		return fmt.Sprintf(" that matched the rule %s (%s)", e.Rule, e.Kind)
	case e.Rule != "" && e.Event != history.Released:
		return fmt.Sprintf(" under the rule %s (%s)", e.Rule, e.Kind)
	}
	return " by " + title(e)
}
