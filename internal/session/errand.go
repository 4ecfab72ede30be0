package session

import (
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
	"path"
	"slices"
	"strings"
	"unicode"
)

const (
	maxErrands = 16
	// maxWords is the most words of a command that an errand keeps.
	maxWords = 128
	// inSomeFolder goes before the name of a file whose path is kept.
	inSomeFolder = "*/"
)

// An Errand is a tool call whose work may go on outside the tree of its command, where no
// parent or mark leads back to the session. Only its time and its words show what it started.
type Errand struct {
	// Call is the harness's id for it, if there is one, and Agent the subagent that made it.
	Call  string `json:"call,omitempty"`
	Agent string `json:"agent,omitempty"`
	Tool  string `json:"tool"`
	// Server is set for a call to an MCP server.
	Server bool `json:"server,omitempty"`
	// Words is what [Errand.Spell] keeps of its command.
	Words string `json:"words,omitempty"`
	// Jobs is how many jobs that may ask a server for.
	Jobs int `json:"jobs,omitempty"`
	// From and To are Unix milliseconds. To is zero while it is open.
	From int64 `json:"from"`
	To   int64 `json:"to,omitempty"`
}

// Words splits shell text into its words.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(";&|()<>=`'\"\\", r) })
}

// Spell keeps the words of the errand's command. Of a path it keeps the file's name, since the shell may yet change
// the rest. One that is written out from a slash is also kept whole, to tell it from a file of that name elsewhere.
func (e *Errand) Spell(words []string) {
	var kept []string
	for _, word := range words {
		if path.IsAbs(word) && !strings.ContainsAny(word, "$*?[{") {
			kept = append(kept, path.Clean(word), inSomeFolder+path.Base(word))
		} else {
			kept = append(kept, path.Base(word))
		}
	}
	e.Words = Digest(kept)
}

// Digest returns a short hash of each word. A record lasts for a week, and a command may have a secret in it.
func Digest(words []string) string {
	var hashes []string
	for _, word := range words {
		h := fnv.New32a()
		_, _ = h.Write([]byte(word))
		hash := hex.EncodeToString(binary.BigEndian.AppendUint32(nil, h.Sum32())[:3])
		if len(hashes) < maxWords && !slices.Contains(hashes, hash) {
			hashes = append(hashes, hash)
		}
	}
	return strings.Join(hashes, " ")
}

// Mentions reports whether the errand's command can have given a process all of some words.
func (e Errand) Mentions(words ...string) bool {
	had := strings.Fields(e.Words)
	kept := func(form string) bool { return slices.Contains(had, Digest([]string{form})) }
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.ContainsFunc(formsOf(word), kept) })
}

// formsOf returns what [Errand.Spell] may have kept of a process's word. A path may have been written as the end of one, as in "$PWD"/bin/job.
func formsOf(word string) []string {
	forms := []string{path.Base(word)}
	if !path.IsAbs(word) {
		return append(forms, inSomeFolder+path.Base(word))
	}
	word = path.Clean(word)
	for i := range word {
		if word[i] == '/' {
			forms = append(forms, word[i:])
		}
	}
	return forms
}

// BeginErrand notes an errand. To make room it drops the oldest that has ended, or joins it to the next call to a server.
func (r *Record) BeginErrand(e Errand) {
	errands := append(slices.Clone(r.Errands), e)
	if len(errands) > maxErrands {
		i := max(0, slices.IndexFunc(errands, func(e Errand) bool { return e.To != 0 }))
		oldest := errands[i]
		errands = slices.Delete(errands, i, i+1)
		if next := slices.IndexFunc(errands, func(e Errand) bool { return e.Server }); oldest.Server && next >= 0 {
			errands[next].From = min(errands[next].From, oldest.From)
		} else if oldest.Server {
			errands = append([]Errand{oldest}, errands[1:]...)
		}
	}
	r.Errands = errands
}

// EndErrand ends the oldest open errand that is wanted, and reports whether there was one.
func (r *Record) EndErrand(ms int64, wanted func(Errand) bool) bool {
	i := slices.IndexFunc(r.Errands, func(e Errand) bool { return e.To == 0 && wanted(e) })
	if i >= 0 {
		r.Errands = slices.Clone(r.Errands)
		r.Errands[i].To = ms
	}
	return i >= 0
}
