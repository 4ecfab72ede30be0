package install

import (
	"path/filepath"
	"slices"
)

// A harness says where one harness keeps its hooks, in what form, and what can
// keep them from running.
type harness struct {
	name string
	// The config folder is $variable/underVariable, or else ~/underHome.
	variable, underVariable, underHome string
	// dirVariable, if set, names the folder itself and wins over both.
	dirVariable string
	// projectDir is empty if it takes no hooks from a project.
	projectDir string
	// sign is the folder under home that shows it to be in use, if that is not the config folder.
	sign   string
	file   string // in either folder
	format format
	steps  []string // what only the user can do
	// firesAtPrompt is set if no hook runs before a session's first prompt.
	firesAtPrompt bool
	// examine notes in the status whatever would keep an installed hook from holding a pause.
	examine func(*inspection)
	// hookRun hooks one run, without a change to the user's files.
	hookRun func(*oneRun) error
}

func harnesses() []harness {
	return []harness{claude(), codex(), gemini(), copilot(), opencode(), pi(), kilo(), qwen(), kimi(), droid(), goose()}
}

func (h harness) configDir(env Env) string {
	if dir := env.Getenv(h.dirVariable); h.dirVariable != "" && dir != "" {
		return dir
	}
	if dir := env.Getenv(h.variable); dir != "" {
		return filepath.Join(dir, h.underVariable)
	}
	return filepath.Join(env.Home, h.underHome)
}

// path returns the file that has, or is to have, the entries of env's store.
func (h harness) path(env Env) string {
	all := h.plugins(env)
	if ours := env.ours(all); len(ours) > 0 {
		return ours[0].file
	}
	path := h.usualPath(env)
	if slices.ContainsFunc(all, func(e entry) bool { return e.file == path }) {
		return filepath.Join(filepath.Dir(path), env.ownName()+filepath.Ext(path))
	}
	return path
}

func (h harness) usualPath(env Env) string {
	if env.Project != "" {
		return filepath.Join(env.Project, h.projectDir, h.file)
	}
	return filepath.Join(h.configDir(env), h.file)
}

func named(name string) harness {
	all := harnesses()
	return all[slices.IndexFunc(all, func(h harness) bool { return h.name == name })]
}
