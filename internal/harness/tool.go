package harness

import (
	"cmp"
	"slices"
	"strings"
)

// ReadArguments fills in the shell text that the call runs, the files that it writes, and where it does so. It goes by
// the tools of all the harnesses, as they take over each other's tools and do not use one name for two things.
func (e *Event) ReadArguments(all []Program) {
	e.Dir, e.Repo = dirOf(e.Args), repoOf(e.Args)
	for i := range all {
		p := &all[i]
		if slices.Contains(p.Protocol.EditTools, e.Tool) {
			e.Paths = written(e.Args)
			return
		}
		if p.Protocol.CommandOf != nil {
			e.Command = cmp.Or(e.Command, p.Protocol.CommandOf(e.Tool, e.Args))
		}
	}
	// Whatever takes a command is taken to run it, so that a new tool, or
	// an MCP server's, is seen without being listed.
	e.Command = cmp.Or(e.Command, e.Args.Text("command"))
	// apply_patch may be a program in the shell as well as a tool.
	if strings.Contains(e.Command, "apply_patch") {
		e.Paths = PatchedFiles(e.Command)
	}
}

// fileOf returns an edit tool's file, under any of the names that they have for it.
func fileOf(a Object) string {
	return cmp.Or(a.Text("file_path"), a.Text("path"), a.Text("filePath"), a.Text("notebook_path"), a.Text("dirPath"))
}

// written returns the files that an edit tool's arguments name.
func written(a Object) []string {
	if a.Text("command") == "view" { // str_replace_editor also reads.
		return nil
	}
	paths := slices.Concat([]string{fileOf(a)}, a.Texts("files"), PatchedFiles(cmp.Or(a.Text("patch"), a.Text("input"), a.Text("command"))))
	for _, r := range a["replacements"].Array() {
		paths = append(paths, fileOf(r.Map()))
	}
	if paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" }); len(paths) == 0 {
		return nil
	}
	return paths
}

// PatchedFiles returns the files that an apply_patch text adds, updates,
// deletes or moves to.
func PatchedFiles(patch string) []string {
	var paths []string
	for line := range strings.Lines(patch) {
		header, ok := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		if !ok {
			continue
		}
		switch action, path, _ := strings.Cut(header, ": "); action {
		case "Add File", "Update File", "Delete File", "Move to":
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	return paths
}

// repoOf returns the repository that a tool's arguments name, as those of a forge's MCP server do.
func repoOf(a Object) string {
	name := cmp.Or(a.Text("repo"), a.Text("repository"))
	if owner := a.Text("owner"); owner != "" && name != "" {
		return owner + "/" + name
	}
	return name
}

// dirOf returns the folder in which a shell tool is told to run, if it is.
func dirOf(a Object) string {
	return cmp.Or(a.Text("workdir"), a.Text("dir_path"), a.Text("directory"), a.Text("cwd"))
}
