package harness

import (
	"cmp"
	"strings"
)

// toolArgs holds the arguments that say what a shell or edit tool will do.
// Others, such as a file's new content, are skipped and never copied.
type toolArgs struct {
	Command      string `json:"command"`
	FilePath     string `json:"file_path"`
	Path         string `json:"path"`
	NotebookPath string `json:"notebook_path"`
	Input        string `json:"input"`
	Patch        string `json:"patch"`
}

// file returns the file that an edit tool's arguments name, if they name one.
func (a toolArgs) file() []string {
	if path := cmp.Or(a.FilePath, a.Path, a.NotebookPath); path != "" {
		return []string{path}
	}
	return nil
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
