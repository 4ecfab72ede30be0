package approval

import (
	"regexp"
	"strings"
	"sync"

	"meshd/steer"
)

const (
	hidden = "***"
	// MaxCommand is the most bytes of a command that a request carries.
	MaxCommand = 2000

	// secretName is a name that says that its value is a secret.
	secretName = `[\w.-]*(?i:token|secret|passw(?:or)?d|api[_-]?key|credentials?|authorization|cookie|passphrase|(?:access|private)[_-]?key|bearer)`
	// secretOption is an option that takes a secret. The short names are parts of too many others to count inside those.
	secretOption = `--?(?:` + secretName + `|(?:[\w-]+-)?(?:pass|auth|otp))`
	// variable is a name that is given a value, in a shell or in a URL's query.
	variable = `(?:[A-Za-z_][\w-]*\+?|` + secretName + `)`
	// value is one word of shell text that is itself inside a word.
	value = `(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.|[^\s'"\\])+`
)

// A secret finds one kind in a word, and says what takes its place.
type secret struct {
	finds *regexp.Regexp
	with  string
}

// secrets are compiled on first use, so that only a call that asks pays for them.
var secrets = sync.OnceValue(func() []secret {
	return []secret{
		{regexp.MustCompile(`(?s)^((?:--?[\w-]+=|-\w)?` + variable + `=).+`), "${1}" + hidden},
		{regexp.MustCompile(`(://)\S*@`), "${1}" + hidden + "@"},
		{regexp.MustCompile(`(^|[\s=])[\w.-]+:[^\s@/]+@([\w.-]+[:/(])`), "${1}" + hidden + "@${2}"},
		{regexp.MustCompile(`(?s)([\s;&|(?#,'"=]` + variable + `=|` + secretName + `=|\s` + secretOption + `\s+)` + value), "${1}" + hidden},
		{regexp.MustCompile(`(` + secretName + `"\s*:\s*")(?:\\.|[^"\\])*`), "${1}" + hidden},
		{regexp.MustCompile(`(` + secretName + `'\s*:\s*'|(?i:\b(?:password|identified\s+by))\s+')(?:''|[^'])*`), "${1}" + hidden},
		{regexp.MustCompile(`(` + secretName + `: *)[^\n'"]+`), "${1}" + hidden},
	}
})

var takesSecret = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + secretOption + `$`) })

// passwordOptions finds the options that take a password although their names do not say so. It
// reads the masked words, and the second group of each is the password.
var passwordOptions = sync.OnceValue(func() []*regexp.Regexp {
	const word, further = `('(?:'\\''|[^'])*'|[^\s']+)`, `\b[^;|&]*? `
	return []*regexp.Regexp{
		regexp.MustCompile(`(\b(?:mysql|mariadb)\w*` + further + `-p)([^\s']+)`),
		regexp.MustCompile(`(\b(?:mysql|mariadb)\w*` + further + `'-p)((?:'\\''|[^'])+)`),
		regexp.MustCompile(`(\b(?:sshpass|login|mongo\w*|twine)` + further + `-p ?)` + word),
		regexp.MustCompile(`(\bredis-cli` + further + `(?:-a|--pass) )` + word),
		regexp.MustCompile(`(\bsecret set` + further + `(?:-b ?|--body ))` + word),
		regexp.MustCompile(`(\bconfig(?:ure)? set \S*?` + secretName + ` )` + word),
		regexp.MustCompile(`(\bcurl` + further + `(?:-[a-zA-Z]*u ?|--(?:proxy-)?user[ =]))` + word),
	}
})

// mask returns a command's text without the values of variables, the credentials
// in URLs, or the values of the options and headers that are named as secrets.
func mask(words []string) string { return maskAs(words, quote) }

func maskAs(words []string, spell func(string) string) string {
	var masked []string
	for i, word := range words {
		for _, s := range secrets() {
			word = s.finds.ReplaceAllString(word, s.with)
		}
		if i > 0 && takesSecret().MatchString(words[i-1]) && !strings.HasPrefix(word, "-") {
			word = hidden
		}
		masked = append(masked, spell(word))
	}
	text := strings.Join(masked, " ")
	for _, option := range passwordOptions() {
		text = option.ReplaceAllString(text, "${1}"+hidden)
	}
	return text
}

// Mask is mask for a command that has not been read into words, and so has its own quotes.
func Mask(command string) string {
	return maskAs(strings.Fields(command), func(word string) string { return word })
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
