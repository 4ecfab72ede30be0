package membership

import (
	"fmt"
	"slices"
	"strings"
)

// minPrefix keeps a mistyped name such as "ed" from matching someone's key.
const minPrefix = 4

// CleanName returns a member's name in lower case, or why it cannot be one.
func CleanName(s string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, notInName) {
		return "", fmt.Errorf("bad name %.40q: a name is 1 to %d of a-z 0-9 . _ -", s, maxName)
	}
	if name == "all" || name == "here" {
		return "", fmt.Errorf("bad name %q: \"all\" and \"here\" are addresses", s)
	}
	return name, nil
}

func notInName(c rune) bool {
	return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-'
}

// Find returns the key that a person means by a name, in any case, or by at
// least 4 digits of a key. It prefers a name to a key, and a current member to
// a former one.
func (r *Roster) Find(who string) (Key, error) {
	text := strings.ToLower(strings.TrimSpace(who))
	former := r.former()
	named := func(e Entry) bool { return e.Name == text }
	keyed := func(e Entry) bool { return len(text) >= minPrefix && strings.HasPrefix(e.Key.String(), text) }
	for _, found := range [][]Entry{
		filter(slices.Concat(r.sorted, r.passes), named), filter(former, named), filter(r.sorted, keyed), filter(former, keyed),
	} {
		if len(found) == 1 {
			return found[0].Key, nil
		}
		if len(found) > 1 {
			return Key{}, fmt.Errorf("%q could be %s\nhint: give the machine's id in place of the name", who, list(found, nameAndKey))
		}
	}
	return Key{}, fmt.Errorf("no member is called %.80q\nhint: the members are %s", who, list(r.sorted, nameOnly))
}

// former returns the keys that an edit names and that are not members now.
func (r *Roster) former() []Entry {
	var entries []Entry
	for key := range r.about {
		if _, ok := r.members[key]; !ok {
			entries = append(entries, Entry{Key: key, Name: r.Name(key)})
		}
	}
	sortEntries(entries)
	return entries
}

func filter(entries []Entry, keep func(Entry) bool) []Entry {
	var kept []Entry
	for _, e := range entries {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func nameOnly(e Entry) string   { return e.Name }
func nameAndKey(e Entry) string { return e.Name + " (" + e.Key.Short() + ")" }

// list words entries for an error message.
func list(entries []Entry, word func(Entry) string) string {
	const most = 10
	if len(entries) == 0 {
		return "none"
	}
	var words []string
	for _, e := range entries[:min(most, len(entries))] {
		words = append(words, word(e))
	}
	if len(entries) > most {
		words = append(words, fmt.Sprintf("and %d more", len(entries)-most))
	}
	return strings.Join(words, ", ")
}
