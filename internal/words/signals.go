package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"meshd/internal/human"
	"meshd/internal/status"
)

// Needs says what a session needs a person for and for how long, as in "approval 3m", or is empty.
func Needs(s status.Session, now time.Time) string {
	if s.NeedsSince == nil {
		return ""
	}
	return s.Needs + " " + human.Span(max(0, now.Sub(*s.NeedsSince)))
}

// Tokens gives a session's tokens to three figures, as in "1.25M".
func Tokens(s status.Session) string {
	if s.Tokens == nil {
		return "unknown"
	}
	n, unit := float64(*s.Tokens), ""
	for _, larger := range []string{"k", "M", "G", "T", "P"} {
		if n >= 999.5 {
			n, unit = n/1000, larger
		}
	}
	return strconv.FormatFloat(n, 'g', 3, 64) + unit
}

// Attention counts the sessions that want it, as in "2 need a person, 1 at a limit", or is empty.
func Attention(sessions []status.Session) string {
	var need, limited, repeating int
	for _, s := range sessions {
		switch {
		case !s.WantsAttention():
		case s.Needs != "":
			need++
		case s.Limit != "":
			limited++
		default:
			repeating++
		}
	}
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	if need == 1 {
		add(need, "needs a person")
	} else {
		add(need, "need a person")
	}
	add(limited, "at a limit")
	add(repeating, "repeating")
	return strings.Join(parts, ", ")
}
