// Package human writes times and counts, and reads durations, as people do.
package human

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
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

// ParseDuration reads Go's durations, and also "2d", "30 min" and "1 Hour".
func ParseDuration(text string) (time.Duration, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	clean = regexp.MustCompile(`(\d)\s*(?:(d)ays?|(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?|([a-z]))\s*`).ReplaceAllString(clean, "$1$2$3$4$5$6")
	count, rest, hasDays := strings.Cut(clean, "d")
	if !hasDays {
		count, rest = "0", clean
	} else if rest == "" {
		rest = "0"
	}
	days, badDays := strconv.ParseFloat(count, 64)
	d, err := time.ParseDuration(rest)
	if err != nil || badDays != nil || d < 0 || !(days >= 0 && days <= 36500) || d > 36500*day {
		return 0, fmt.Errorf("%q is not a duration, such as 90s, 30m or 2h", text)
	}
	return d + time.Duration(days*float64(day)), nil
}

// ParseTime reads an instant: RFC 3339, a local date or time, how long ago, or
// a day or a time of day or both, which means the last such.
func ParseTime(text string, now time.Time) (time.Time, error) {
	clean := strings.ToUpper(strings.TrimSpace(text))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, clean, now.Location()); err == nil {
			return t, nil
		}
	}
	if d, err := ParseDuration(strings.TrimSuffix(clean, "AGO")); err == nil {
		return now.Add(-d), nil
	}
	day, clock := splitDay(text)
	switch {
	case day == "NOW" && clock == "":
		return now, nil
	case clock == "" && day != "":
		clock = "0:00"
	}
	for back := range 8 {
		t, ok := onDay(now, -back, clock)
		if ok && (day == "TODAY" && back == 0 || day == "YESTERDAY" && back == 1 || !t.After(now) && isWeekday(t, day)) {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf(`%q is not a time, such as "2026-03-01 14:30", 2026-03-01T14:30:00Z, "yesterday 23:00" or "3h ago"`, text)
}

// splitDay parts a day's name, if one comes first, from the rest.
func splitDay(text string) (day, clock string) {
	words := strings.Fields(strings.ToUpper(strings.ReplaceAll(text, ",", " ")))
	if len(words) > 0 && len(words[0]) >= 3 && unicode.IsLetter(rune(words[0][0])) {
		day, words = words[0], words[1:]
	}
	return day, strings.Join(words, "")
}

// onDay returns a time of day, so many days from now.
func onDay(now time.Time, days int, clock string) (time.Time, bool) {
	for _, layout := range []string{"15:04", "3:04PM", "3PM"} {
		if t, err := time.Parse(layout, clock); err == nil {
			return time.Date(now.Year(), now.Month(), now.Day()+days, t.Hour(), t.Minute(), 0, 0, now.Location()), true
		}
	}
	return time.Time{}, false
}

func isWeekday(t time.Time, name string) bool {
	return strings.HasPrefix(strings.ToUpper(t.Weekday().String()), name)
}

// ParseUntil reads an instant to come: a date as ParseTime takes it, or a
// time of day with or without a weekday, which means the next such.
func ParseUntil(text string, now time.Time) (time.Time, error) {
	day, clock := splitDay(text)
	for ahead := range 8 {
		t, ok := onDay(now, ahead, clock)
		if ok && (day == "TOMORROW" && ahead == 1 || day == "TODAY" && ahead == 0 || t.After(now) && isWeekday(t, day)) {
			return t, nil
		}
	}
	if _, err := ParseDuration(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "AGO")); err != nil && day == "" {
		if t, err := ParseTime(text, now); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf(`%q is not a time, such as "Fri 18:00", "2027-01-04 09:00" or 2027-01-04T09:00:00Z`, text)
}
