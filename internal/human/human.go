// Package human writes times and counts, and reads times and durations, as people do.
package human

import (
	"fmt"
	"strconv"
	"time"
)

const day = 24 * time.Hour

// Span returns a duration in its one or two largest units, such as "1h20m".
func Span(d time.Duration) string {
	switch d = d.Abs().Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Hour < time.Minute:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
}

// Ago returns an age, such as "3m ago". The zero time is "never".
func Ago(t, now time.Time) string {
	switch age := now.Sub(t); {
	case t.IsZero():
		return "never"
	case age.Abs() < 2*time.Second:
		return "just now"
	case age < 0:
		return "in " + Span(age)
	case age >= time.Hour:
		return Span(age.Truncate(time.Hour)) + " ago"
	default:
		return Span(age) + " ago"
	}
}

// Clock returns a time on the local clock, with its day unless that is today.
func Clock(t, now time.Time) string {
	switch t, now = t.Local(), now.Local(); {
	case t.Format(time.DateOnly) == now.Format(time.DateOnly):
		return t.Format("15:04")
	case t.Sub(now).Abs() < 6*day:
		return t.Format("Mon 15:04")
	}
	return t.Format("2006-01-02 15:04")
}

// Count returns a number with its noun, such as "1 machine" or "2 machines".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
