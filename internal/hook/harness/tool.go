package harness

import (
	"cmp"
	"slices"
	"strings"
)

// toolArgs holds the arguments that say what a tool will run or write. Others,
// such as a file's new content, are skipped and never copied.
type toolArgs struct {
	Command string `json:"command"`
	Input   string `json:"input"`
	Patch   string `json:"patch"`
	fileArgs
	// These are VS Code's.
	Files        []string   `json:"files"`
	Replacements []fileArgs `json:"replacements"`
	Task         struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	} `json:"task"`
}

// fileArgs are the names that edit tools have for their file.
type fileArgs struct {
	Path         string `json:"path"`
	SnakePath    string `json:"file_path"`
	CamelPath    string `json:"filePath"`
	NotebookPath string `json:"notebook_path"`
	DirPath      string `json:"dirPath"`
}

func (a fileArgs) file() string {
	return cmp.Or(a.SnakePath, a.Path, a.CamelPath, a.NotebookPath, a.DirPath)
}

// effects returns the shell text that a call runs and the files that it writes.
// One list serves all harnesses, as they run each other's hook entries and do
// not use one name for two things.
func (a toolArgs) effects(tool string) (command string, paths []string) {
	switch tool {
	case "Write", "Edit", "MultiEdit", "NotebookEdit", // Claude Code
		"apply_patch",           // Codex, Copilot and VS Code
		"write_file", "replace", // Gemini
		"create", "edit", "str_replace", "insert", "str_replace_editor", // Copilot
		"create_file", "create_directory", "insert_edit_into_file", "edit_notebook_file", // VS Code
		"replace_string_in_file", "multi_replace_string_in_file", "edit_files", "editFiles", "createFile",
		"Delete": // Cursor
		return "", a.written()
	case "write_bash", "write_powershell": // Copilot types into a shell that is running.
		command = a.Input
	case "create_and_run_task":
		command = strings.Join(append([]string{a.Task.Command}, a.Task.Args...), " ")
	default:
		// Whatever takes a command is taken to run it, so that a new tool, or
		// an MCP server's, is seen without being listed.
		command = a.Command
	}
	// apply_patch is a program in Codex's shell as well as a tool.
	if strings.Contains(command, "apply_patch") {
		paths = patchedFiles(command)
	}
	return command, paths
}

// written returns the files that an edit tool's arguments name.
func (a toolArgs) written() []string {
	if a.Command == "view" { // str_replace_editor also reads.
		return nil
	}
	paths := slices.Concat([]string{a.file()}, a.Files, patchedFiles(cmp.Or(a.Patch, a.Input, a.Command)))
	for _, r := range a.Replacements {
		paths = append(paths, r.file())
	}
	if paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" }); len(paths) == 0 {
		return nil
	}
	return paths
}

// patchedFiles returns the files that an apply_patch text adds, updates,
// deletes or moves to.
func patchedFiles(patch string) []string {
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
