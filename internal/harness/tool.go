package harness

import (
	"cmp"
	"slices"
	"strings"
)

// fileOf returns an edit tool's file, under any of the names that they have for it.
func fileOf(a object) string {
	return cmp.Or(a.text("file_path"), a.text("path"), a.text("filePath"), a.text("notebook_path"), a.text("dirPath"))
}

func (e *Event) readArguments(a object) {
	e.Command, e.Paths = effects(e.Tool, a)
	e.Dir, e.Repo = dirOf(a), repoOf(a)
}

// effects returns the shell text that a call runs and the files that it writes.
// One list serves all harnesses, as they run each other's hook entries and do
// not use one name for two things.
func effects(tool string, a object) (command string, paths []string) {
	switch tool {
	case "Write", "Edit", "MultiEdit", "NotebookEdit", // Claude Code
		"apply_patch",           // Codex, Copilot and VS Code
		"write_file", "replace", // Gemini
		"create", "edit", "str_replace", "insert", "str_replace_editor", // Copilot
		"create_file", "create_directory", "insert_edit_into_file", "edit_notebook_file", // VS Code
		"replace_string_in_file", "multi_replace_string_in_file", "edit_files", "editFiles", "createFile",
		"write", "notebook_edit", // Goose and Qwen Code
		"Create", "ApplyPatch", // Droid
		"Delete": // Cursor
		return "", written(a)
	case "write_bash", "write_powershell": // Copilot types into a shell that is running.
		command = a.text("input")
	case "create_and_run_task":
		task := a.object("task")
		command = strings.Join(append([]string{task.text("command")}, task.texts("args")...), " ")
	default:
		// Whatever takes a command is taken to run it, so that a new tool, or
		// an MCP server's, is seen without being listed.
		command = a.text("command")
	}
	// apply_patch is a program in Codex's shell as well as a tool.
	if strings.Contains(command, "apply_patch") {
		paths = PatchedFiles(command)
	}
	return command, paths
}

// written returns the files that an edit tool's arguments name.
func written(a object) []string {
	if a.text("command") == "view" { // str_replace_editor also reads.
		return nil
	}
	paths := slices.Concat([]string{fileOf(a)}, a.texts("files"), PatchedFiles(cmp.Or(a.text("patch"), a.text("input"), a.text("command"))))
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
func repoOf(a object) string {
	name := cmp.Or(a.text("repo"), a.text("repository"))
	if owner := a.text("owner"); owner != "" && name != "" {
		return owner + "/" + name
	}
	return name
}

// dirOf returns the folder in which a shell tool is told to run, if it is.
func dirOf(a object) string {
	return cmp.Or(a.text("workdir"), a.text("dir_path"), a.text("directory"), a.text("cwd"))
}

// isServed reports whether an MCP server serves a tool. Most harnesses show that only in how they name it.
func isServed(harness, tool string, in object) bool {
	switch harness {
	case "gemini":
		return in["mcp_context"].IsObject()
	case "copilot":
		return strings.Contains(tool, "-")
	case "droid":
		return strings.Contains(tool, "___")
	case "goose":
		extension, _, ok := strings.Cut(tool, "__")
		return ok && !isGoosesOwn(extension)
	case "cursor":
		return strings.HasPrefix(tool, "MCP:")
	case "vscode":
		return strings.HasPrefix(tool, "mcp_")
	}
	return strings.HasPrefix(tool, "mcp__")
}
