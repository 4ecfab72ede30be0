package repo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A setting is one line of git's configuration. Its key is as "git config --list" prints it.
type setting struct{ key, value string }

// cleanKey puts a key's section and name in lower case. What is between them keeps its case.
func cleanKey(key string) string {
	first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
	if first < 0 {
		return key
	}
	return strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:])
}

// parseConfig returns the settings of one file. It passes over a line that git would refuse.
func parseConfig(text string) (settings []setting) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	var section string
	for {
		text = strings.TrimLeft(text, " \t\n")
		switch end := strings.IndexAny(text, "= \t\n#;"); {
		case text == "":
			return settings
		case text[0] == '[':
			section, text = parseHeader(text[1:])
		case end == 0:
			_, text, _ = strings.Cut(text, "\n")
		default:
			if end < 0 {
				end = len(text)
			}
			s := setting{section + "." + strings.ToLower(text[:end]), "true"}
			var hasValue bool
			if text, hasValue = strings.CutPrefix(strings.TrimLeft(text[end:], " \t"), "="); hasValue {
				s.value, text = parseValue(text, strings.HasSuffix(s.key, "url"))
			}
			settings = append(settings, s)
		}
	}
}

func parseHeader(text string) (section, rest string) {
	end := strings.IndexAny(text, "]\"\n")
	if end < 0 {
		return "", ""
	}
	section = strings.ToLower(strings.TrimSpace(text[:end]))
	if text[end] != '"' {
		return section, text[end+1:]
	}
	var sub []byte
	for end++; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' && end+1 < len(text) {
			end++
		}
		sub = append(sub, text[end])
	}
	_, rest, _ = strings.Cut(text[end:], "]")
	return section + "." + string(sub), rest
}

// passwordEnd returns the place of the last @ in the first word of a URL's line, or -1.
func passwordEnd(text string) int {
	start := len(text) - len(strings.TrimLeft(text, " \t"))
	if end := strings.IndexAny(text[start:], " \t\n"); end >= 0 {
		text = text[:start+end]
	}
	return strings.LastIndexByte(text, '@')
}

// parseValue reads a value as git does, except that no comment begins inside a URL's password.
// Git would keep the start of the password, which would then pass for the repository's path.
func parseValue(text string, isURL bool) (value, rest string) {
	var out []byte
	password := -1
	if isURL {
		password = passwordEnd(text)
	}
	// kept is the length of the value without the spaces at its end.
	kept, quoted, i := 0, false, 0
	for ; i < len(text) && text[i] != '\n' && (quoted || i < password || text[i] != '#' && text[i] != ';'); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			if escape := strings.IndexByte("ntb", text[i]); escape >= 0 {
				out = append(out, "\n\t\b"[escape])
			} else if text[i] != '\n' {
				out = append(out, text[i])
			}
		case !quoted && (c == ' ' || c == '\t'):
			if len(out) > 0 {
				out = append(out, ' ')
			}
			continue
		default:
			out = append(out, c)
		}
		kept = len(out)
	}
	_, rest, _ = strings.Cut(text[i:], "\n")
	return string(out[:kept]), rest
}

func (f *Finder) getenv(name string) string {
	if f.Getenv == nil {
		return os.Getenv(name)
	}
	return f.Getenv(name)
}

// configFiles returns the system's and the user's files, the weakest first.
func (f *Finder) configFiles() (files []string) {
	if !isTrue(f.getenv("GIT_CONFIG_NOSYSTEM")) {
		files = append(files, cmp.Or(f.getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if global := f.getenv("GIT_CONFIG_GLOBAL"); global != "" {
		return append(files, global)
	}
	if home := f.getenv("HOME"); home != "" {
		files = append(files, cmp.Or(f.getenv("XDG_CONFIG_HOME"), home+"/.config")+"/git/config", home+"/.gitconfig")
	}
	return files
}

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// load reads all of the configuration that holds in the clone.
func (c *Clone) load() {
	for _, file := range c.finder.configFiles() {
		c.include(file)
	}
	if c.common != "" {
		c.include(filepath.Join(c.common, "config"))
	}
	if c.IsSet("extensions.worktreeConfig") {
		c.include(filepath.Join(c.git, "config.worktree"))
	}
	count, _ := strconv.Atoi(c.finder.getenv("GIT_CONFIG_COUNT"))
	for i := range min(count, maxIncluded) {
		n := strconv.Itoa(i)
		c.Add(c.finder.getenv("GIT_CONFIG_KEY_"+n), c.finder.getenv("GIT_CONFIG_VALUE_"+n))
	}
}

func (c *Clone) include(file string) {
	if c.included++; c.included > maxIncluded {
		return
	}
	for _, s := range parseConfig(read(file)) {
		c.settings = append(c.settings, s)
		condition, conditional := between(s.key, "includeif.", ".path")
		if s.key == "include.path" || conditional && c.meets(condition, filepath.Dir(file)) {
			c.include(from(filepath.Dir(file), c.finder.withHome(s.value)))
		}
	}
}

func between(key, prefix, suffix string) (string, bool) {
	rest, hasPrefix := strings.CutPrefix(key, prefix)
	rest, hasSuffix := strings.CutSuffix(rest, suffix)
	return rest, hasPrefix && hasSuffix
}

func (f *Finder) withHome(path string) string {
	if strings.HasPrefix(path, "~/") {
		return f.getenv("HOME") + path[1:]
	}
	return path
}

// meets reports whether the condition of an includeIf holds. Its file is in dir.
func (c *Clone) meets(condition, dir string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch kind {
	case "onbranch":
		return glob(pattern, c.Branch)
	case "hasconfig":
		return slices.ContainsFunc(slices.Concat(c.settings, parseConfig(read(filepath.Join(c.common, "config")))), func(s setting) bool {
			_, isURL := between(s.key, "remote.", ".url")
			return isURL && glob(strings.TrimPrefix(pattern, "remote.*.url:"), s.value)
		})
	case "gitdir", "gitdir/i":
		if pattern = c.finder.withHome(pattern); strings.HasPrefix(pattern, "./") {
			pattern = dir + pattern[1:]
		} else if !filepath.IsAbs(pattern) {
			pattern = "**/" + pattern
		}
		fixed, rest := doublestar.SplitPattern(pattern)
		if filepath.IsAbs(fixed) {
			pattern = filepath.Join(c.finder.Resolve(fixed), rest)
		}
		return glob(pattern, c.git) || kind == "gitdir/i" && glob(strings.ToLower(pattern), strings.ToLower(c.git))
	}
	return false
}

// glob matches as git does, to which braces are plain text.
func glob(pattern, text string) bool {
	ok, _ := doublestar.Match(strings.ReplaceAll(pattern, "{", `\{`), text)
	return ok
}

// All returns every value of a key.
func (c *Clone) All(key string) (values []string) {
	key = cleanKey(key)
	for _, s := range c.settings {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

// Get returns the value of a key that counts, or "".
func (c *Clone) Get(key string) string {
	if values := c.All(key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// IsSet reports whether a key is true.
func (c *Clone) IsSet(key string) bool { return isTrue(c.Get(key)) }

// Add gives a key one more value. Like Set, it changes nothing on the disk.
func (c *Clone) Add(key, value string) {
	if len(c.settings) < maxSettings {
		c.settings, c.names = append(slices.Clip(c.settings), setting{cleanKey(key), value}), nil
	}
}

// Set gives a key a value in place of those that it had.
func (c *Clone) Set(key, value string) {
	key = cleanKey(key)
	c.settings = slices.DeleteFunc(slices.Clone(c.settings), func(s setting) bool { return s.key == key })
	c.Add(key, value)
}

// Rename moves the settings of a remote or a branch to a new name, as kind says.
func (c *Clone) Rename(kind, old, name string) {
	c.settings, c.names = slices.Clone(c.settings), nil
	for i, s := range c.settings {
		if last, ok := strings.CutPrefix(s.key, kind+"."+old+"."); ok && !strings.Contains(last, ".") {
			c.settings[i].key = kind + "." + name + "." + last
		}
		namesRemote := s.key == "remote.pushdefault" || strings.HasPrefix(s.key, "branch.") && strings.HasSuffix(s.key, "remote")
		if kind == "remote" && namesRemote && s.value == old {
			c.settings[i].value = name
		}
	}
	if kind == "branch" && c.Branch == old {
		c.Branch = name
	}
}
