package human

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ParseTime reads an instant that has passed: a date or a time of day or both, with or without a zone, or
// how long ago. One that comes round again means the last such, and a day means its start.
func ParseTime(text string, now time.Time) (time.Time, error) {
	first, _, _, err := parsePast(text, now, time.Time{})
	return first, err
}

// ParseSpan reads the two ends of a time that has passed, either of which may be empty. The span includes
// all of its last day or second. After a start on a given day, an end such as 10:00 or Friday is the next such.
func ParseSpan(since, until string, now time.Time) (start, end time.Time, err error) {
	var after time.Time
	if strings.TrimSpace(since) != "" {
		var onCalendar bool
		if start, _, onCalendar, err = parsePast(since, now, time.Time{}); onCalendar {
			after = start
		}
	}
	if strings.TrimSpace(until) != "" && err == nil {
		if _, end, _, err = parsePast(until, now, after); err == nil && end.Before(start) {
			err = fmt.Errorf("--until is before --since: %s and %s", end.In(now.Location()).Format(time.DateTime), start.In(now.Location()).Format(time.DateTime))
		}
	}
	return start, end, err
}

// parsePast returns the first and the last instant that a text stands for. One that comes round again is the next after an instant, unless that is zero.
func parsePast(text string, now, after time.Time) (first, last time.Time, onCalendar bool, err error) {
	if t, ok := parseStamp(text, now); ok {
		return t, t, !t.Equal(now), nil
	}
	m, err := readMoment(text)
	if m != nil && m.named != "tomorrow" {
		if m.isOpen() && !m.last && !after.IsZero() {
			first, last, err = m.find(after.In(now.Location()).Add(-time.Nanosecond), 1)
		} else {
			first, last, err = m.find(now, -1)
		}
		if m.exact {
			last = last.Add(time.Second - time.Millisecond)
		}
	}
	if err != nil || !first.IsZero() {
		return first, last, true, err
	}
	length := regexp.MustCompile(`(?i)^-|^(the\s+)?(last|past)\s+|\s*ago$`).ReplaceAllString(strings.TrimSpace(text), "")
	if unit, months := unitOf(length); len(length) > 2 && (unit > 0 || months > 0) {
		length = "1 " + length // last week
	}
	d, months, err := parseLength(length)
	if _, unclear := errors.AsType[ambiguity](err); err != nil && !unclear {
		err = fmt.Errorf(`%q is not a time, such as "2026-03-01 14:30", "03:00 UTC", "yesterday 23:00" or "3h ago"`, text)
	}
	t := now.AddDate(0, -months, 0).Add(-d)
	return t, t, false, err
}

// parseStamp reads what a program would write: RFC 3339, or seconds since 1970. It also reads "now".
func parseStamp(text string, now time.Time) (time.Time, bool) {
	clean := strings.ToUpper(strings.TrimSpace(text))
	digits := strings.TrimPrefix(clean, "@")
	if seconds, err := strconv.ParseUint(digits, 10, 63); err == nil && len(digits) == 10 {
		return time.Unix(int64(seconds), 0), true
	}
	if clean == "NOW" {
		return now, true
	}
	t, err := time.Parse(time.RFC3339, clean)
	return t, err == nil
}

// ParseUntil reads an instant to come, as ParseTime does, or "in 2 hours". One that comes round again means the next such.
func ParseUntil(text string, now time.Time) (time.Time, error) {
	bad := fmt.Errorf(`%q is not a time, such as "Fri 18:00", "2027-01-04 09:00" or 2027-01-04T09:00:00Z`, text)
	if t, ok := parseStamp(text, now); ok {
		return t, nil
	}
	if words := strings.Fields(text); len(words) > 1 && strings.EqualFold(words[0], "in") {
		d, err := ParseDuration(strings.Join(words[1:], " "))
		return now.Add(d), err
	}
	m, err := readMoment(text)
	if _, notLength := ParseDuration(text); m == nil && notLength == nil {
		return time.Time{}, fmt.Errorf("%w\nhint: a length of time goes with --for", bad)
	}
	switch {
	case m == nil || m.last || m.named == "yesterday":
		return time.Time{}, cmp.Or(err, bad)
	case !m.timed:
		return time.Time{}, ambiguity{text, "could be the start of that day or its end", fmt.Sprintf("add a time, as in %q", strings.TrimSpace(text)+" 18:00")}
	case m.clock == 0 && strings.Contains(strings.ToLower(text), "midnight") && (m.named != "" || m.day != 0):
		return time.Time{}, ambiguity{text, "could be the start of that day or its end", "write 00:00 or 24:00"}
	}
	t, _, err := m.find(now, 1)
	if t.IsZero() {
		return t, bad
	}
	return t, err
}
