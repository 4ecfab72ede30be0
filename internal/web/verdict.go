package web

import (
	"fmt"
	"slices"

	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// A tone is how good a piece of news is.
type tone string

// The tones, from the most urgent. Only toneStopped is green.
const (
	toneBad     tone = "bad"
	toneUnsure  tone = "unsure"
	tonePlain   tone = "plain"
	tonePaused  tone = "paused"
	toneStopped tone = "stopped"
)

func (t tone) held() bool { return t == toneStopped || t == tonePaused }

func (t tone) rank() int {
	return slices.Index([]tone{toneBad, toneUnsure, tonePlain, tonePaused, toneStopped}, t)
}

// blind reports whether the machine lacks the daemon that it needs to know how things stand.
func blind(s *status.Snapshot) bool {
	return !s.Network.Running && len(s.Peers()) > 0
}

// cutOff reports whether the machine has a team of which it hears nothing.
func cutOff(s *status.Snapshot) bool {
	return s.Roster != nil && (!s.Sharing || s.Revoked() || s.Visiting())
}

// verdictOf answers "is everything stopped?", and "is everything free?", from the machines' rows.
func verdictOf(s *status.Snapshot, f focus, machines []row, trouble error) (v row) {
	var unheld, unresumed, away []string
	for _, m := range f.machines {
		if !m.Self && !m.Connected {
			away = append(away, m.Name)
		}
	}
	paused := false
	for _, m := range machines {
		if m.Outcome.Compare(v.Outcome) > 0 {
			v.Outcome = m.Outcome
		}
		if !m.Tone.held() {
			unheld = append(unheld, m.Title)
		}
		if m.unresumed {
			unresumed = append(unresumed, m.Title)
		}
		paused = paused || m.Tone == tonePaused
	}
	confirmed := func(but []string) string {
		return fmt.Sprintf("%d of %s confirmed.", len(machines)-len(but), human.Count(len(machines), "machine"))
	}
	// Pauses of the machines one by one do not cover a guest that comes later.
	forAll := f.coversEachMachine() && (s.Roster == nil || len(s.Roster.Passes()) == 0 || f.lead.To == steer.Address{})
	someHeld := f.lead != nil || len(ownerRows(s, f)) > 0 || slices.ContainsFunc(status.Sessions(f.machines, false), status.Session.Held)
	tally := words.Tally(f.machines...)
	switch {
	case blind(s):
		cause := "is not running"
		if s.Network.Stuck {
			cause = "does not answer"
		}
		v.Tone, v.Title, v.Detail = toneUnsure, "Lost the daemon", fmt.Sprintf(
			"The daemon on %s %s, so nothing is known of the other machines. A stop holds on %[1]s, and goes out when the daemon is back.", s.Name, cause)
	case trouble != nil:
		return row{Tone: toneUnsure, Title: "Cannot tell", Detail: steer.Printable(trouble.Error())}
	case s.UnwrittenStop:
		v.Tone, v.Title, v.Detail = toneUnsure, "A stop could not be written", "Commands on "+s.Name+" are held. It holds no tool call, and has reached no other machine."
	case cutOff(s):
		v.Tone, v.Title, v.Detail = toneUnsure, "Cannot see the team", "This page knows of "+s.Name+" alone: "+tally+"."
	case f.lead == nil && len(unresumed) > 0:
		v.Tone, v.Title, v.Detail = machines[0].Tone, "Not everything has resumed", confirmed(unresumed)+" Check "+words.List(unresumed)+"."
	case !someHeld:
		v.Tone, v.Title, v.Detail = tonePlain, "Agents are free to run", "No stop or pause is in force: "+tally+"."
		if len(away) > 0 {
			v.Detail += " Out of reach, and may have been stopped there since: " + words.List(away) + "."
		}
	case !forAll:
		v.Tone, v.Title, v.Detail = tonePlain, "Not everything is stopped", "No stop or pause is for all agents: "+tally+"."
	case len(unheld) > 0 && f.lead.Stops() == steer.Leave:
		v.Tone, v.Title, v.Detail = machines[0].Tone, "Not everything is paused", confirmed(unheld)+" Check "+words.List(unheld)+"."
	case len(unheld) > 0:
		v.Tone, v.Title, v.Detail = machines[0].Tone, "Not everything is stopped", confirmed(unheld)+" Check "+words.List(unheld)+"."
	case paused:
		v.Tone, v.Title, v.Detail = tonePaused, "Paused, not stopped", confirmed(nil)+" Commands that were running go on."
		if !f.coversNewSessions() {
			v.Detail += " New sessions are free to run."
		}
	default:
		v.Tone, v.Title, v.Detail = toneStopped, "Everything is stopped", confirmed(nil)
	}
	return v
}
