package human

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A moment is the parts of a date and a time that were typed, in any order.
type moment struct {
	text string
	// year, month and day are zero if they were left out.
	year, day int
	month     time.Month
	// named is a weekday's name, or yesterday, today or tomorrow. Last is set if "last" came before it.
	named string
	last  bool
	// clock is the time since midnight, if timed is set. Exact is set if it had seconds, and no fraction of one.
	clock        time.Duration
	timed, exact bool
	zone         *time.Location
}

// ParseClock reads a time of day, such as 20:00, 04:00:00, 8pm or noon, as the time since midnight. It may be 24:00.
func ParseClock(text string) (time.Duration, bool) {
	clean := strings.NewReplacer("A.M.", "AM", "P.M.", "PM").Replace(strings.ToUpper(strings.Join(strings.Fields(text), "")))
	switch clean {
	case "NOON":
		return 12 * time.Hour, true
	case "MIDNIGHT":
		return 0, true
	case "24:00":
		return day, true
	}
	for _, layout := range []string{"15:04", time.TimeOnly, "3:04PM", "3:04:05PM", "3PM"} {
		if t, err := time.Parse(layout, clean); err == nil {
			return t.Sub(t.Truncate(day)), true
		}
	}
	return 0, false
}

// readMoment returns nil for a text that is no date or time.
func readMoment(text string) (*moment, error) {
	clean := strings.Join(strings.Fields(text), " ")
	for _, edit := range [][2]string{
		{`,( |$)`, " "},
		{`(?i)(\d)T(\d)`, "$1 $2"},
		{`(?i)(\d) ([ap]\.?m\b)`, "$1$2"},
		{`(?i)(:\d\d(?:\.\d+)?|\d[ap]m)(z\b|utc|gmt|[+-]\d)`, "$1 $2"},
		{`(?i)(\d)(?:st|nd|rd|th)\b`, "$1"},
	} {
		clean = regexp.MustCompile(edit[0]).ReplaceAllString(clean, edit[1])
	}
	m := &moment{text: text}
	for word := range strings.FieldsSeq(clean) {
		if known, err := m.take(word); !known || err != nil {
			return nil, err
		}
	}
	dated := m.day != 0 && m.month != 0
	partly := !dated && m.day+int(m.month)+m.year != 0
	if partly || !dated && !m.timed && m.named == "" || m.last && !isWeekday(m.named) || dated && m.named != "" && !isWeekday(m.named) {
		return nil, nil
	}
	return m, nil
}

// take reports whether a word is a part that the moment still lacks.
func (m *moment) take(word string) (known bool, err error) {
	lower := strings.ToLower(word)
	number, notNumber := strconv.Atoi(word)
	isNumber := notNumber == nil && word[0] != '+' && word[0] != '-' && number > 0
	clock, isClock := ParseClock(word)
	switch {
	case lower == "at" || lower == "on" || lower == "of":
	case lower == "last":
		m.last = true
	case lower == "next":
		return false, ambiguity{m.text, "could be the coming one, or the one after it", "leave out next for the coming one, or write the date"}
	case isClock && !m.timed:
		m.clock, m.timed, m.exact = clock, true, strings.Count(word, ":") == 2 && !strings.Contains(word, ".")
	case m.named == "" && (isWeekday(lower) || lower == "yesterday" || lower == "today" || lower == "tomorrow"):
		m.named = lower
	case m.month == 0 && monthOf(lower) != 0:
		m.month = monthOf(lower)
	case isNumber && len(word) == 4 && m.year == 0:
		m.year = number
	case isNumber && len(word) <= 2 && m.day == 0:
		m.day = number
	case word[0] >= '0' && word[0] <= '9':
		return m.takeDate(word)
	case m.zone == nil && (m.timed || m.day != 0 || m.named != ""):
		m.zone, err = m.zoneOf(word)
		return m.zone != nil, err
	default:
		return false, nil
	}
	return true, nil
}

func (m *moment) takeDate(word string) (known bool, err error) {
	var found []time.Time
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2/1/2006", "1/2/2006", "2-1-2006", "1-2-2006", "2/1", "1/2"} {
		if t, err := time.Parse(layout, word); err == nil {
			found = append(found, t)
		}
	}
	if len(found) == 0 || m.month != 0 {
		return false, nil
	} else if len(found) > 1 && !found[0].Equal(found[1]) {
		return false, ambiguity{m.text, "could be " + found[0].Format("2 January") + " or " + found[1].Format("2 January"), "put the year first, as in 2027-01-04, or name the month"}
	}
	m.year, m.month, m.day = found[0].Date()
	return true, nil
}

// zoneOf returns nil for a word that is no time zone.
func (m *moment) zoneOf(word string) (*time.Location, error) {
	upper := strings.ToUpper(word)
	offset := strings.TrimPrefix(strings.TrimPrefix(upper, "UTC"), "GMT")
	if offset == "" || upper == "Z" {
		return time.UTC, nil
	}
	if parts := regexp.MustCompile(`^([+-])(0?\d|1[0-4])(?::?([0-5]\d))?$`).FindStringSubmatch(offset); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + "0" + parts[3])
		return time.FixedZone(upper, 3600*hours+60*minutes), nil
	}
	// These are the common abbreviations that stand for one offset alone.
	hours := map[string]int{"PST": -8, "PDT": -7, "MDT": -6, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
	if h, known := hours[upper]; known {
		return time.FixedZone(upper, 3600*h), nil
	}
	titled := regexp.MustCompile(`[a-z]+`).ReplaceAllStringFunc(strings.ToLower(word), func(s string) string { return strings.ToUpper(s[:1]) + s[1:] })
	for _, name := range []string{word, titled} {
		if zone, err := time.LoadLocation(name); err == nil && strings.Contains(word, "/") {
			return zone, nil
		}
	}
	if len(word) <= 4 && strings.HasSuffix(upper, "T") || strings.Contains(word, "/") {
		return nil, ambiguity{m.text, "does not name one time zone", "write UTC, an offset such as +05:30, or a name such as Europe/London"}
	}
	return nil, nil
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), strings.TrimSuffix(word, "."))
}

func isWeekday(word string) bool {
	for d := range time.Weekday(7) {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return false
}

func monthOf(word string) time.Month {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return month
		}
	}
	return 0
}

// checkMidnight refuses the midnight of a given day.
func (m *moment) checkMidnight() error {
	if strings.Contains(strings.ToLower(m.text), "midnight") && (m.named != "" || m.day != 0) {
		return ambiguity{m.text, "could be the start of that day or its end", "write 00:00 or 24:00"}
	}
	return nil
}

// leavesZoneTo reports whether the moment, which was read as t, has no zone while another has one that would change it.
func (m *moment) leavesZoneTo(other *moment, t time.Time) bool {
	return m.zone == nil && other.zone != nil && t.In(other.zone).Format(time.DateTime) != t.Format(time.DateTime)
}

// isOpen reports whether the moment comes round again, so that it has to be looked for.
func (m *moment) isOpen() bool {
	return m.year == 0 && (m.day != 0 || m.named == "" || isWeekday(m.named))
}

// find returns the moment's first and last instant. If it comes round again, that is the nearest
// to an instant in one direction: back for a step of -1, and ahead for 1. It returns zeros if there is no such day.
func (m *moment) find(from time.Time, step int) (first, last time.Time, err error) {
	if m.zone != nil {
		from = from.In(m.zone)
	}
	year, month, date := from.Date()
	if m.year != 0 {
		year, month, date = m.year, m.month, m.day
	}
	date += map[string]int{"yesterday": -1, "tomorrow": 1}[m.named]
	if m.last {
		date, step = date-1, -1
	}
	const leapYears = 8*365 + 2
	for i := range leapYears {
		d := time.Date(year, month, date+i*step, 0, 0, 0, 0, time.UTC)
		fits := (m.day == 0 || d.Day() == m.day && d.Month() == m.month) && (!isWeekday(m.named) || abbreviates(m.named, d.Weekday().String()))
		first, last = onClock(d.Add(m.clock), from.Location()), onClock(d.Add(day), from.Location()).Add(-time.Millisecond)
		if m.timed {
			last = first
		}
		near := step < 0 && !first.After(from) || step > 0 && last.After(from)
		if fits && (near || !m.isOpen()) {
			return first, last, m.checkClock(d.Add(m.clock), first)
		} else if !m.isOpen() || i > 366 && m.named != "" {
			break
		}
	}
	return time.Time{}, time.Time{}, nil
}

// onClock returns the instant at which a zone's clocks show what those of UTC do at another.
func onClock(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)
}

// checkClock refuses a time of day that the clocks skip, or show twice, when they change.
func (m *moment) checkClock(typed, t time.Time) error {
	shows := func(t time.Time) bool { return t.Format(time.DateTime) == typed.Format(time.DateTime) }
	if m.timed && (!shows(t) || shows(t.Add(time.Hour)) || shows(t.Add(-time.Hour))) {
		return ambiguity{m.text, "came twice or not at all, as the clocks change on that day", "add the offset, as in " + t.Format("2006-01-02 15:04 -07:00")}
	}
	return nil
}
