package human

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	week = 7 * day
	// longest keeps every sum far from overflow.
	longest = 36500 * day
	// mostMonths is the largest number that someone might put before M to mean months.
	mostMonths = 24
)

// unitOf returns the length of a unit, or else its number of months.
func unitOf(name string) (length time.Duration, months int) {
	switch strings.ToLower(name) {
	case "ns":
		return time.Nanosecond, 0
	case "us", "µs", "μs":
		return time.Microsecond, 0
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond, 0
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, 0
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, 0
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, 0
	case "d", "day", "days":
		return day, 0
	case "w", "wk", "wks", "week", "weeks":
		return week, 0
	case "mo", "mos", "month", "months":
		return 0, 1
	case "y", "yr", "yrs", "year", "years":
		return 0, 12
	}
	return 0, 0
}

func numberOf(word string) (float64, bool) {
	word = strings.ToLower(word)
	if word == "a" || word == "an" {
		word = "one"
	}
	if i := slices.Index(strings.Fields("one two three four five six seven eight nine ten eleven twelve"), word); i >= 0 {
		return float64(i + 1), true
	}
	n, err := strconv.ParseFloat(word, 64)
	return n, err == nil && strings.Trim(word, "0123456789.") == ""
}

// An ambiguity is the error for a text that could mean several things.
type ambiguity struct{ text, could, hint string }

func (a ambiguity) Error() string { return fmt.Sprintf("%q %s\nhint: %s", a.text, a.could, a.hint) }

// parseLength reads numbers with their units. Months are apart, since they differ in length.
func parseLength(text string) (d time.Duration, months int, err error) {
	bad := fmt.Errorf(`%q is not a duration, such as 90s, 30m, "2 hours" or 1w`, text)
	clean := regexp.MustCompile(`(?i)^\s*half an?\b`).ReplaceAllString(text, "0.5")
	clean = regexp.MustCompile(`(?i),\s|\band\b`).ReplaceAllString(clean, " ")
	words := regexp.MustCompile(`[\d.]+|\pL+|[^\s\pZ]`).FindAllString(clean, -1)
	switch {
	case len(words) == 1 && words[0] == "0":
		return 0, 0, nil
	case len(words) == 1 && strings.Trim(words[0], "0123456789") == "":
		return 0, 0, fmt.Errorf("%w\nhint: give its unit, as in %sm or %[2]sh", bad, words[0])
	case len(words) == 3 && strings.EqualFold(words[1], "h") && len(words[2]) == 2:
		words = append(words, "m") // 1h30
	case len(words) == 0 || len(words)%2 != 0:
		return 0, 0, bad
	}
	smaller := slices.ContainsFunc(words, func(word string) bool {
		length, _ := unitOf(word)
		return length == time.Hour || length == time.Second
	})
	for pair := range slices.Chunk(words, 2) {
		n, ok := numberOf(pair[0])
		length, inMonths := unitOf(pair[1])
		switch {
		case !ok || length == 0 && (inMonths == 0 || n != float64(int(n)) || n > 100) || n*float64(length) > float64(longest-d):
			return 0, 0, bad
		case pair[1] == "M" && n <= mostMonths && !smaller:
			return 0, 0, ambiguity{text, "could be minutes or months", fmt.Sprintf("write %sm for minutes, or days, as in %gd", pair[0], 30*n)}
		}
		d, months = d+time.Duration(n*float64(length)+0.5), months+int(n)*inMonths
	}
	return d, months, nil
}

// ParseDuration reads Go's durations, and also "2d", "1w", "30 min" and "an hour".
func ParseDuration(text string) (time.Duration, error) {
	d, months, err := parseLength(text)
	if months > 0 {
		return 0, ambiguity{text, "has no fixed length", fmt.Sprintf("write it in days, as in %dd", 30*months)}
	}
	return d, err
}
