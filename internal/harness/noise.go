package harness

import (
	"slices"
	"strings"
)

// Failing reports whether a call has failed, or is a command whose output ends as a failure's does. A pipe hides its exit code.
func (e Event) Failing() bool {
	const ending = 1024
	if failed := e.Result.Failed && !e.Result.Unsure; failed || e.Command == "" {
		return failed
	}
	end := strings.ToLower(e.Result.Text[max(0, len(e.Result.Text)-ending):])
	return slices.ContainsFunc([]string{"fail", "error", "fatal", "panic", "refused", "denied", "not found", "no such", "timed out"},
		func(word string) bool { return strings.Contains(end, word) })
}

// withoutNoise leaves out what one failure says differently each time: when it was, how
// long it took, and the ids of its process, its request and its temporary files. Counts stay.
func withoutNoise(text string) string {
	for _, folder := range []string{"/tmp/", "/T/"} {
		text = withoutTemporaryNames(text, folder)
	}
	var kept strings.Builder
	from := 0
	for i := 0; i < len(text); i++ {
		if !isDigit(text[i]) {
			continue
		}
		start, end := i, i
		// The text may be JSON, in which the letter after a backslash is no part of a word.
		for start > from && inWord(text[start-1]) && (start < 2 || text[start-2] != '\\') {
			start--
		}
		for end < len(text) && inWord(text[end]) {
			end++
		}
		word := strings.Trim(text[start:end], ".:-")
		if isInstant(word) || isDuration(word, text[end:]) || isRandom(word) || isProcess(text[:i], text[i:end], text[end:]) {
			kept.WriteString(text[from:start])
			from = end
		}
		i = end
	}
	return kept.String() + text[from:]
}

// withoutTemporaryNames leaves out the folders below a temporary one, or the name of a file that is directly in it.
func withoutTemporaryNames(text, folder string) string {
	parts := strings.Split(text, folder)
	for i, part := range parts[1:] {
		path := part[:wordLength(part)]
		if last := strings.LastIndexByte(path, '/'); last >= 0 {
			path = path[:last]
		}
		parts[i+1] = part[len(path):]
	}
	return strings.Join(parts, folder)
}

func inWord(c byte) bool {
	return isDigit(c) || c|0x20-'a' < 26 || c == '.' || c == ':' || c == '-' || c == '_'
}

// isInstant reports whether a word has a time of day or a date, or is a Unix time in seconds or milliseconds.
func isInstant(word string) bool {
	if len(word) < len("0:00:00") {
		return false
	}
	whole, _, _ := strings.Cut(word, ".")
	isUnix := (len(whole) == 10 || len(whole) == 13) && whole[0] == '1' && isNumber(whole, "")
	return isUnix || hasShape(word, "0:00:00") || hasShape(word, "0000-00-00")
}

// isNumber reports whether a word has only digits, and some other characters.
func isNumber(word, others string) bool {
	for i := range len(word) {
		if !isDigit(word[i]) && strings.IndexByte(others, word[i]) < 0 {
			return false
		}
	}
	return true
}

// hasShape reports whether a part of a word is like the shape, in which 0 stands for any digit.
func hasShape(word, shape string) bool {
	for ; len(word) >= len(shape); word = word[1:] {
		n := 0
		for n < len(shape) && (word[n] == shape[n] || shape[n] == '0' && isDigit(word[n])) {
			n++
		}
		if n == len(shape) {
			return true
		}
	}
	return false
}

// isDuration takes a word such as 3s or 1m2.5s, or a number with its unit in what follows.
func isDuration(word, after string) bool {
	if isNumber(word, ".") {
		after = strings.TrimPrefix(after, " ")
		unit := strings.TrimRight(after[:wordLength(after[:min(len(after), 16)])], ".:;]")
		return slices.Contains([]string{"s", "ms", "µs", "sec", "secs", "second", "seconds", "milliseconds", "min", "minute", "minutes"}, unit)
	}
	return isDigit(word[0]) && isNumber(word, ".hmnus")
}

// isRandom reports whether a word has an address, or a long run of hexadecimal digits, or is a request's id.
func isRandom(word string) bool {
	const long = 8
	isUUID := len(word) >= 36 && word[len(word)-13] == '-' && isNumber(word[len(word)-36:], "abcdefABCDEF-")
	if isUUID || strings.HasPrefix(word, "req_") || len(word) >= long && strings.HasPrefix(word, "0x") {
		return true
	}
	run, letters := 0, false
	for i := range len(word) {
		switch c := word[i]; {
		case isDigit(c):
			run++
		case c|0x20-'a' < 6:
			run, letters = run+1, true
		default:
			run, letters = 0, false
		}
		if run >= long && letters {
			return true
		}
	}
	return false
}

// isProcess reports whether a number is that of a process or a thread, by what stands around it.
func isProcess(before, number, after string) bool {
	if !isNumber(number, ".:") {
		return false
	}
	if len(number) >= 3 && (strings.HasSuffix(before, "[") && strings.HasPrefix(after, "]") || strings.HasSuffix(before, "' (")) {
		return true
	}
	label := strings.ToLower(strings.TrimRight(before[max(0, len(before)-16):], ` :=#("\`))
	return slices.ContainsFunc([]string{"pid", "process", "thread", "goroutine", "(node"}, func(name string) bool { return strings.HasSuffix(label, name) }) ||
		slices.ContainsFunc([]string{" Segmentation", " Killed", " Aborted", " Terminated"}, func(end string) bool { return strings.HasPrefix(after, end) })
}
