package harness

import (
	"encoding/binary"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Result is what a tool call has come to.
type Result struct {
	// Text is its output in any form that stays the same, and is empty if the harness does not give it.
	Text string
	// Failed is set if it failed, or if the harness does not say and it may have. Unsure is then set too.
	Failed, Unsure bool
	// Volatile are the labels after which the harness puts a word that differs each time, such as an id.
	Volatile []string
}

// Known reports whether there is anything to compare.
func (r Result) Known() bool { return r.Text != "" || r.Failed }

// Recorded is a call that has ended, as a transcript has it. Its result counts as failed only if it has had no event.
type Recorded struct {
	Call, Tool, Input string
	// At is in Unix milliseconds.
	At     int64
	Result Result
}

// A Digest is a hash of some texts, by FNV-1a.
type Digest uint64

// DigestOf returns the digest of some texts.
func DigestOf(texts ...string) Digest { return Digest(0).With(texts...) }

// With adds texts.
func (d Digest) With(texts ...string) Digest {
	h := fnv.New64a()
	h.Write(binary.BigEndian.AppendUint64(nil, uint64(d)))
	for _, text := range texts {
		h.Write([]byte(text))
		h.Write([]byte{0xff})
	}
	return Digest(h.Sum64())
}

// CallDigest is the same whenever the same call is made. The other arguments of a shell
// tool, such as a description, are left out, as a model words those anew each time.
func (e Event) CallDigest() Digest {
	d := DigestOf(e.Tool, e.Command, e.Dir, e.Repo, e.Input).With(e.Paths...)
	if e.Command == "" || e.Server || len(e.Paths) > 0 {
		for _, key := range slices.Sorted(maps.Keys(e.Args)) {
			d = d.With(key, e.Args[key].Raw)
		}
	}
	return d
}

// WithResult adds a call's result, without what the harness adds to each, and without timings such as "0.31s" and "12 ms".
func (d Digest) WithResult(e *Event) Digest {
	r, text := e.Result, e.Result.Text
	for _, label := range r.Volatile {
		text = withoutWordsAfter(text, label)
	}
	if e.Failing() {
		text = withoutNoise(text)
	}
	return d.withoutTimings(text).With(strconv.FormatBool(r.Failed))
}

// withoutTimings adds the parts of a text between its timings. It makes no copy, since a result can be long.
func (d Digest) withoutTimings(text string) Digest {
	from := 0
	for i := 0; i < len(text); {
		if !isDigit(text[i]) {
			i++
			continue
		}
		end, timing := number(text, i)
		if timing {
			d, from = d.With(text[from:i]), end
		}
		i = end
	}
	return d.With(text[from:])
}

func withoutWordsAfter(text, label string) string {
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(text, label)
		if !found && kept.Len() == 0 {
			return text
		}
		if kept.WriteString(before); !found {
			return kept.String()
		}
		kept.WriteString(label)
		text = after[wordLength(after):]
	}
}

func wordLength(text string) int {
	if i := strings.IndexAny(text, " \n\\\",>})"); i >= 0 {
		return i
	}
	return len(text)
}

func isDigit(c byte) bool { return c-'0' < 10 }

// number returns the end of the number at the start, and whether it is a time in milliseconds or in fractions of a second.
func number(text string, start int) (end int, timing bool) {
	fraction := false
	for end = start; end < len(text) && (isDigit(text[end]) || text[end] == '.'); end++ {
		fraction = fraction || text[end] == '.' && end+1 < len(text) && isDigit(text[end+1])
	}
	rest := strings.TrimPrefix(text[end:], " ")
	letters := 0
	for letters < len(rest) && rest[letters]|0x20-'a' < 26 {
		letters++
	}
	switch rest[:letters] {
	case "ms":
		return end, true
	case "s", "sec", "secs", "seconds":
		return end, fraction
	}
	return end, false
}

// shortestWait is the least number of seconds for which a command that sleeps is taken to wait for something.
const shortestWait = 2

// Waits reports whether the call is there to let time pass.
func (e Event) Waits() bool {
	if tool := strings.ToLower(e.Tool); strings.Contains(tool, "sleep") || strings.Contains(tool, "wait") {
		return true
	}
	// A tool that reads a running command's output is told how long to wait for more.
	if e.Command == "" && (e.Args["block"].Bool() || e.Args["delay"].Num >= shortestWait || e.Args["yield_time_ms"].Num >= 1000*shortestWait) {
		return true
	}
	if strings.Contains(e.Command, "wait") && slices.Contains(strings.Fields(e.Command), "wait") {
		return true
	}
	for rest, found := strings.ToLower(e.Command), true; found; {
		if _, rest, found = strings.Cut(rest, "sleep"); found && isLongSleep(rest) {
			return true
		}
	}
	return false
}

// isLongSleep takes what follows the word sleep, in a shell or in a script's function call.
func isLongSleep(rest string) bool {
	amount := strings.TrimLeft(rest, ` ("'`)
	if amount == rest {
		return false
	}
	if strings.HasPrefix(amount, "$") {
		return true
	}
	unit := strings.TrimLeft(amount, "0123456789.")
	n, err := strconv.ParseFloat(amount[:len(amount)-len(unit)], 64)
	return err == nil && (n >= shortestWait || strings.HasPrefix(unit, "m") || strings.HasPrefix(unit, "h"))
}
