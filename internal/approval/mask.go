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

	// secretWord ends a name that plainly says that its value is a secret.
	secretWord = `(?i:token|secret|passw(?:or)?d|api[_-]?key|credentials?|authorization|cookie|passphrase|(?:access|private)[_-]?key|bearer)`
	// shortWord does so only as a whole part of a name, as in db_pass or dbPass and not in bypass.
	shortWord = `(?:(?:\b|_)(?i:(?:store|key)?pass(?:in|out)?|pwd?|auth|otp|key)|Pass|Pwd|Auth|Key)`
	// secretName is a name with either, which may go on to say that it is the secret itself and not its file or its id.
	secretName = `[\w.-]*(?:` + secretWord + `|` + shortWord + `)(?i:s|[_-]?(?:key|value|string|base))*`
	// secretOption is an option that takes a secret.
	secretOption = `-` + secretName
	// variable is a name that is given a value: in a shell, in a URL's query, or as a program's setting such as env[0].value.
	variable = `(?:[A-Za-z_.][\w.\[\]-]*[+:]?|` + secretName + `)`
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
		{regexp.MustCompile(`((?:` + secretName + `|stringData)\\*["']\s*:\s*)(?:\[[^\]]*\]?|\{[^}]*\}?|\d+)`), "${1}" + hidden},
		{regexp.MustCompile(`(` + secretName + `\\*"\s*:\s*\\*")(?:\\.|[^"\\])*`), "${1}" + hidden},
		{regexp.MustCompile(`(` + secretName + `'\s*:\s*'|(?i:\b(?:password|identified\s+by))\s+')(?:''|[^'])*`), "${1}" + hidden},
		{regexp.MustCompile(`(` + secretName + `: +|` + secretWord + `:)[^\n'"]+`), "${1}" + hidden},
		// These are tokens that their issuers have made easy to recognise.
		{regexp.MustCompile(`(\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk[_-]|hv[sb]\.|npm_|pypi-|eyJ)|hooks\.slack\.com/)[\w./-]*[A-Za-z0-9]{16}[\w.-]*`), "${1}" + hidden},
	}
})

var takesSecret = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + secretOption + `$`) })

// passwordOptions finds the options that take a password although their names do not say so. It
// reads the masked words, and the second group of each is the password.
var passwordOptions = sync.OnceValue(func() []*regexp.Regexp {
	const word, further = `(` + value + `)`, `\b[^;|&]*? `
	return []*regexp.Regexp{
		regexp.MustCompile(`(\b(?:mysql|mariadb)\w*` + further + `-p)` + word),
		regexp.MustCompile(`(\b(?:mysql|mariadb)\w*` + further + `'-p)((?:'\\''|[^'])+)`),
		regexp.MustCompile(`(\b(?:sshpass|login|mongo\w*|twine)` + further + `-p ?)` + word),
		regexp.MustCompile(`(\bredis-cli` + further + `(?:-a|--pass) )` + word),
		regexp.MustCompile(`(\b(?:secret set|put-parameter)` + further + `(?:-b ?|--(?:body|value)[ =]))` + word),
		regexp.MustCompile(`(\b(?:sqlcmd|bcp)` + further + `-P ?)` + word),
		regexp.MustCompile(`(\bnuget` + further + `-k )` + word),
		regexp.MustCompile(`(\bpulumi config set (?:-\S+ )*\S+ )` + word),
		regexp.MustCompile(`(\bconfig(?:ure)? set \S*?` + secretName + ` )` + word),
		regexp.MustCompile(`(\bcurl` + further + `(?:-[a-zA-Z]*u ?|--(?:proxy-)?user[ =]))` + word),
	}
})

// mask returns a command's text without the values of variables, the credentials
// in URLs, or the values of the options and headers that are named as secrets.
func mask(words []string) string {
	spelt := make([]string, len(words))
	for i, word := range words {
		spelt[i] = quote(word)
	}
	return maskSpelt(words, spelt)
}

// maskSpelt is mask for words that each have a spelling, which those with no secret keep.
func maskSpelt(words, spelt []string) string {
	for i, word := range words {
		for _, s := range secrets() {
			word = s.finds.ReplaceAllString(word, s.with)
		}
		if i > 0 && takesSecret().MatchString(words[i-1]) && !strings.HasPrefix(word, "-") {
			word = hidden
		}
		if word != words[i] {
			spelt[i] = quote(word)
		}
	}
	text := strings.Join(spelt, " ")
	for _, option := range passwordOptions() {
		text = option.ReplaceAllString(text, "${1}"+hidden)
	}
	return text
}

var (
	shellWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(value) })
	quoting   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'([^']*)'?|"((?:\\.|[^"\\])*)"?|\\(.)`) })
)

// Mask is mask for a command that has not been read into words, and so has its own quotes.
func Mask(command string) string {
	spelt := shellWord().FindAllString(strings.Join(strings.Fields(command), " "), -1)
	words := make([]string, len(spelt))
	for i, word := range spelt {
		words[i] = quoting().ReplaceAllString(word, "$1$2$3")
	}
	return maskSpelt(words, spelt)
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
