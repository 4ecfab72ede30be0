package words

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/steer"
)

// Happened says what an event of the history was.
func Happened(e history.Event) string {
	steered := fmt.Sprintf("%s %s by %s", e.Kind, e.To, e.From)
	under := fmt.Sprintf("session %.13s", e.Session)
	switch e.Event {
	case history.Sent:
		return steered + Quote(e.Text)
	case history.Ended:
		if e.By != "" {
			return fmt.Sprintf("%s: %s by %s", steered, e.How, e.By)
		}
		return steered + ": " + e.How
	case history.Member:
		return fmt.Sprintf("%s: %s (%s)", e.To, e.Kind, e.Text)
	case history.Asked:
		return fmt.Sprintf("%s: under %s%s", under, e.Rule, Quote(strings.Join(e.Commands, "; ")))
	case history.Allowed:
		end := "not reported as run"
		if e.Ran != nil && *e.Ran {
			end = "and it ran"
		}
		return fmt.Sprintf("%s: by %s under %s, %s%s", under, e.By, e.Rule, end, Quote(strings.Join(e.Commands, "; ")))
	case history.Denied:
		return fmt.Sprintf("%s: by %s under %s%s", under, e.By, e.Rule, Quote(e.Text))
	case history.Limit:
		return fmt.Sprintf("%s: the rule %s (%s): %s", under, e.Rule, e.Kind, steer.Printable(e.Text))
	case history.Rules:
		if e.From == "" {
			return "the rules for " + e.To + ": " + e.How
		}
		return strings.TrimSuffix(fmt.Sprintf("%s for %s by %s: %s", e.Text, e.To, e.From, e.How), ": ")
	case history.Blocked, history.Matched:
		text := fmt.Sprintf("%s: %s of %s", under, human.Count(e.Count, "call"), cmp.Or(e.Tool, "a tool"))
		if e.Rule != "" {
			text += fmt.Sprintf(" under the rule %s (%s)", e.Rule, e.Kind)
		}
		if !e.Last.IsZero() {
			text += ", until " + e.Last.Local().Format(time.TimeOnly)
		}
		return text + Quote(strings.Join(e.Commands, "; "))
	}
	return under + ": " + processes(e.Count)
}
