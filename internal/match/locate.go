package match

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// maxPath is the longest path that a system takes.
const maxPath = 4096

// locate returns the absolute path that a word names. If that depends on a variable
// that the call does not set, the best guess is the folder that the shell is in.
func (w *walker) locate(word string, at scope) string {
	if known, ok := w.expand(word, at); ok && !at.elsewhere && len(known) < maxPath {
		return known
	}
	return at.dir
}

func (w *walker) expand(word string, at scope) (path string, known bool) {
	const top = "git rev-parse --show-toplevel"
	if path, ok := besideScript(word, at.script); ok {
		return path, true
	}
	word = at.variables.fill(word)
	first, rest, _ := strings.Cut(word, "/")
	switch first {
	case "~", "$HOME", "${HOME}":
		return filepath.Join(w.getenv("HOME"), rest), w.getenv("HOME") != ""
	case "$PWD", "${PWD}", "$(pwd)":
		return filepath.Join(at.dir, rest), true
	case "$(" + top + ")", "`" + top + "`":
		return filepath.Join(cmp.Or(w.finder.Root(at.dir), at.dir), rest), true
	}
	if strings.HasPrefix(word, "$(mktemp") {
		w.temporary++
		return filepath.Join("/tmp", anyName+strconv.Itoa(w.temporary), word[strings.LastIndexByte(word, ')')+1:]), true
	}
	if filepath.IsAbs(word) {
		return filepath.Clean(word), true
	}
	return filepath.Join(at.dir, word), word != "" && !strings.ContainsAny(first[:min(1, len(first))], "$`")
}

// besideScript returns the path in a word such as $(dirname "$0")/.., by which a script finds its way from its own folder.
func besideScript(word, script string) (path string, ok bool) {
	_, rest, _ := strings.Cut(word, "$(dirname ")
	of, rest, _ := strings.Cut(rest, ")")
	if script == "" || !strings.HasPrefix(word, "$(") || !strings.Contains(of, "$0") && !strings.Contains(of, "BASH_SOURCE") {
		return "", false
	}
	end := strings.LastIndexByte(rest, ')') + 1
	return filepath.Join(filepath.Dir(script), strings.Repeat("../", strings.Count(rest[:end], "/..")), rest[end:]), true
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
