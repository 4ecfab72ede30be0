package install

import "path/filepath"

// A harness says where one harness keeps its hooks, in what form, and what can
// keep them from running.
type harness struct {
	name string
	// The config folder is $variable/underVariable, or else ~/underHome.
	variable, underVariable, underHome string
	// dirVariable, if set, names the folder itself and wins over both.
	dirVariable string
	projectDir  string
	file        string // in either folder
	format      format
	steps       []string // what only the user can do
	// firesAtPrompt is set if no hook runs before a session's first prompt.
	firesAtPrompt bool
	// examine notes in the status whatever would keep an installed hook from holding a pause.
	examine func(*inspection)
}

func harnesses() []harness {
	return []harness{claude(), codex(), gemini(), copilot(), opencode()}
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

func (h harness) path(env Env) string {
	if env.Project != "" {
		return filepath.Join(env.Project, h.projectDir, h.file)
	}
	return filepath.Join(h.configDir(env), h.file)
}
