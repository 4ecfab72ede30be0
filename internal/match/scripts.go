package match

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"meshd/internal/match/programs"

	"github.com/tidwall/gjson"
)

// The bounds on what is read of the disk to see what one call runs.
const (
	maxFiles    = 32
	maxFileSize = 256 << 10
	// maxLevels is how many scripts deep it goes. Each package script and each make is one.
	maxLevels = 3
)

// contents returns a file's text, as the call itself has left it so far, or "" if it is out of bounds.
func (w *walker) contents(path string, limit int64) string {
	if text, known := w.texts[path]; known {
		return text
	}
	// What is no regular file might never end.
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit || w.opened == maxFiles {
		return ""
	}
	data, _ := os.ReadFile(path)
	w.opened++
	w.texts[path] = strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n")
	return w.texts[path]
}

// descend walks text that begins at a line of a file.
func (w *walker) descend(text, file string, line int, at scope) {
	w.descended += max(len(text), minParsed)
	if w.descended > maxFileSize {
		return
	}
	at.source, at.firstLine, at.line = relative(w.start, file), line, line
	// The chain of wrappers starts anew, as the levels have a bound of their own.
	at.levels, at.depth, at.workspace = at.levels+1, 0, ""
	w.script(text, at)
}

func (at *scope) mayDescend() bool { return !at.elsewhere && at.levels < maxLevels }

// localScript walks a shell script that a command names by its path, or gives to a shell.
func (w *walker) localScript(words []string, sameShell bool, at scope) {
	file, known := w.expand(words[0], at)
	if !known || !at.mayDescend() {
		return
	}
	text := w.contents(file, maxScript)
	if text == "" || !isShellScript(text) {
		return
	}
	if !sameShell {
		w.inherit(&at)
	}
	at.bind(words[1:])
	at.script = file
	w.descend(text, file, 1, at)
}

func isShellScript(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	interpreter, named := strings.CutPrefix(first, "#!")
	for word := range strings.FieldsSeq(interpreter) {
		if row, _ := programs.Lookup(path.Base(word)); named && row.Runs == programs.Shell {
			return true
		}
	}
	return !named && !strings.Contains(text, "\x00")
}

// pickWorkspace notes the packages of a monorepo in which a package manager is told to run.
func (in *invocation) pickWorkspace(at *scope) {
	switch picked := in.value(in.top.Workspace); {
	case picked != "":
		at.workspace = picked
	case in.Workspace == "1":
		at.workspace = nth(in.texts(operand), 0)
	case in.Workspace == "*" || in.has(in.top.Everywhere):
		at.workspace = "*"
	}
}

// packageScripts walks scripts of package.json, each with those that run before and after it.
func (w *walker) packageScripts(names, args []string, at scope) {
	if !at.mayDescend() {
		return
	}
	for _, file := range w.manifests(at) {
		manifest := w.contents(file, maxFileSize)
		scripts := gjson.Get(manifest, "scripts")
		at.dir = filepath.Dir(file)
		for _, name := range names {
			name = at.variables.fill(name)
			scripts.ForEach(func(key, script gjson.Result) bool {
				there, text := at, script.Str
				if there.bind(args); like(name, key.Str) {
					text += ` "$@"`
				} else if key.Str != "pre"+name && key.Str != "post"+name {
					return true
				}
				before, _, _ := strings.Cut(manifest[scripts.Index:], key.Raw)
				w.descend(text, file, 1+strings.Count(manifest[:scripts.Index+len(before)], "\n"), there)
				return true
			})
		}
	}
}

// manifests returns the nearest package.json, or those of the packages that were picked.
func (w *walker) manifests(at scope) (files []string) {
	dir := at.dir
	for filepath.IsAbs(dir) && w.contents(filepath.Join(dir, programs.PackageScript), maxFileSize) == "" {
		if dir == w.finder.Root(dir) || dir == filepath.Dir(dir) {
			return nil
		}
		dir = filepath.Dir(dir)
	}
	top := filepath.Join(dir, programs.PackageScript)
	if at.workspace == "" {
		return []string{top}
	}
	picked := strings.TrimPrefix(strings.Trim(at.workspace, ".{}^"), "/")
	for _, folders := range w.workspaces(dir) {
		found, _ := filepath.Glob(filepath.Join(dir, strings.ReplaceAll(folders, "**", "*"), programs.PackageScript))
		for _, file := range found {
			folder := relative(dir, filepath.Dir(file))
			if like(picked, folder) || picked == path.Base(folder) {
				files = append(files, file)
			}
		}
		for i := 0; files == nil && i < len(found); i++ {
			if name := gjson.Get(w.contents(found[i], maxFileSize), "name").Str; like(picked, name) || picked == path.Base(name) {
				files = append(files, found[i])
			}
		}
	}
	return files
}

// workspaces returns the globs for the packages of a monorepo.
func (w *walker) workspaces(dir string) (globs []string) {
	listed := gjson.Get(w.contents(filepath.Join(dir, programs.PackageScript), maxFileSize), "workspaces")
	for _, glob := range gjson.Parse(cmp.Or(listed.Get("packages").Raw, listed.Raw)).Array() {
		globs = append(globs, glob.Str)
	}
	for line := range strings.Lines(w.contents(filepath.Join(dir, "pnpm-workspace.yaml"), maxFileSize)) {
		if glob, ok := strings.CutPrefix(strings.TrimSpace(line), "- "); ok {
			globs = append(globs, strings.Trim(glob, ` '"`))
		}
	}
	return globs[:min(len(globs), maxFiles)]
}
