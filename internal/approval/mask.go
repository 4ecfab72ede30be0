package approval

import (
	"regexp"
	"strings"

	"meshd/steer"
)

const (
	hidden = "***"
	// MaxCommand is the most bytes of a command that a request carries.
	MaxCommand = 2000

	// secretName is a name that says that its value is a secret.
	secretName = `[\w.-]*(?i:token|secret|passw(?:or)?d|api[_-]?key|credentials?|authorization)`
	// variable is a name that is given a value, in a shell or in a URL's query.
	variable = `(?:[A-Za-z_][\w-]*\+?|` + secretName + `)`
	// value is one word of shell text that is itself inside a word.
	value = `(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.|[^\s'"\\])+`
)

// Mask returns commands as one line of text, without the values of variables, the
// credentials in URLs, or the values of the options and headers that are named as secrets.
func Mask(commands [][]string) string {
	// They are compiled here, so that only a call that asks pays for them.
	rules := []struct {
		finds *regexp.Regexp
		with  string
	}{
		{regexp.MustCompile(`(?s)^((?:--?[\w-]+=|-\w)?` + variable + `=).+`), "${1}" + hidden},
		{regexp.MustCompile(`(://)\S*@`), "${1}" + hidden + "@"},
		{regexp.MustCompile(`(^|[\s=])[\w.-]+:[^\s@/]+@([\w.-]+[:/(])`), "${1}" + hidden + "@${2}"},
		{regexp.MustCompile(`(?s)([\s;&|(?#,'"=]` + variable + `=|\s--?` + secretName + `\s+)` + value), "${1}" + hidden},
		{regexp.MustCompile(`(` + secretName + `: *)[^\n'"]+`), "${1}" + hidden},
	}
	takesSecret := regexp.MustCompile(`^--?` + secretName + `$`)
	var texts []string
	for _, words := range commands {
		var masked []string
		for i, word := range words {
			for _, r := range rules {
				word = r.finds.ReplaceAllString(word, r.with)
			}
			if i > 0 && takesSecret.MatchString(words[i-1]) && !strings.HasPrefix(word, "-") {
				word = hidden
			}
			masked = append(masked, quote(word))
		}
		texts = append(texts, strings.Join(masked, " "))
	}
	return Cut(strings.Join(texts, "; "))
}

// quote shows where a word with spaces begins and ends.
func quote(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\n;'") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Cut makes a request's text safe to print, and says so if it is too long to be shown whole.
func Cut(text string) string {
	const more = " … (too long: the rest is NOT shown)"
	if text = steer.Printable(text); len(text) > MaxCommand {
		return strings.ToValidUTF8(text[:MaxCommand-len(more)], "") + more
	}
	return text
}
