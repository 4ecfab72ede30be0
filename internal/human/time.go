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
	if err != nil || start.IsZero() || end.IsZero() {
		return start, end, err
	}
	// A program means just what it writes.
	for _, text := range []string{since, until} {
		if _, isStamp := parseStamp(text, now); isStamp {
			return start, end, nil
		}
	}
	from, _ := readMoment(since) // Both have been read without an error.
	to, _ := readMoment(until)
	switch {
	case from != nil && to != nil && from.timed && to.timed && (from.leavesZoneTo(to, start) || to.leavesZoneTo(from, end)):
		err = ambiguity{since + " to " + until, "has a time zone at one end, so the other could be in that zone or local", "give both a zone"}
	case start.Equal(end) && to == nil:
		err = ambiguity{until, "is one instant, and leaves no time between --since and --until", "for a whole day, give both its name or date"}
	case start.Equal(end) && end.Truncate(time.Minute).Equal(end):
		end = end.Add(time.Minute - time.Millisecond)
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
		switch {
		case m.checkMidnight() != nil:
			err = m.checkMidnight()
		case m.isOpen() && !m.last && !after.IsZero():
			// The midnight at which a span starts is not the one that ends it.
			if !m.timed || m.clock != 0 || m.exact {
				after = after.Add(-time.Nanosecond)
			}
			first, last, err = m.find(after.In(now.Location()), 1)
		default:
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
	t := now.AddDate(0, -months, 0)
	if t.Day() != now.Day() {
		t = t.AddDate(0, 0, -t.Day()) // That month has no such day, so it is its last.
	}
	return t.Add(-d), t.Add(-d), false, err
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
	case m.checkMidnight() != nil:
		return time.Time{}, m.checkMidnight()
	}
	t, _, err := m.find(now, 1)
	if t.IsZero() {
		return t, bad
	}
	return t, err
}
