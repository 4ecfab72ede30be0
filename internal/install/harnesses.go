package install

import (
	"path/filepath"
	"time"
)

// A harness says where one harness keeps its hooks, and in what form.
type harness struct {
	name string
	// The config folder is $variable/underVariable, or else ~/underHome.
	variable, underVariable, underHome string
	projectDir                         string
	file                               string // in either folder
	format                             format
	steps                              []string // what only the user can do
}

func harnesses() []harness {
	return []harness{{
		name:     "claude",
		variable: "CLAUDE_CONFIG_DIR", underHome: ".claude",
		projectDir: ".claude", file: "settings.json",
		format: settings{
			harness: "claude",
			preTool: "PreToolUse",
			others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure", "SessionEnd"},
			unit:    time.Second,
		},
		steps: []string{"accept Claude Code's folder-trust dialog when it asks: no hook runs before that"},
	}, {
		name:     "codex",
		variable: "CODEX_HOME", underHome: ".codex",
		projectDir: ".codex", file: "hooks.json",
		format: settings{
			harness: "codex",
			preTool: "PreToolUse",
			others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "Interrupt", "SessionEnd"},
			unit:    time.Second,
		},
		steps: []string{
			"start codex and trust meshd's hooks when it asks, or under /hooks: until then it skips them without a word",
			"restart the Codex sessions that are running",
		},
	}, {
		name:     "gemini",
		variable: "GEMINI_CLI_HOME", underVariable: ".gemini", underHome: ".gemini",
		projectDir: ".gemini", file: "settings.json",
		format: settings{
			harness:     "gemini",
			preTool:     "BeforeTool",
			others:      []string{"SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"},
			unit:        time.Millisecond,
			handlerName: "meshd",
		},
		steps: []string{
			"trust each project's folder when Gemini CLI asks: it runs no hook in an untrusted folder",
			"restart the Gemini CLI sessions that are running",
		},
	}, {
		name:     "copilot",
		variable: "COPILOT_HOME", underHome: ".copilot",
		projectDir: ".github", file: "hooks/meshd.json",
		format: settings{
			harness: "copilot",
			preTool: "preToolUse",
			others:  []string{"sessionStart", "userPromptSubmitted", "postToolUse", "agentStop", "sessionEnd"},
			unit:    time.Second,
			flat:    true,
		},
		steps: []string{
			"restart the Copilot CLI sessions that are running; a project's own hooks need its folder trusted",
			"run \"meshd uninstall\" before you move or delete meshd-hook: Copilot refuses every tool when a hook is missing",
		},
	}, {
		name:     "opencode",
		variable: "XDG_CONFIG_HOME", underVariable: "opencode", underHome: ".config/opencode",
		projectDir: ".opencode", file: "plugins/meshd.js",
		format: plugin{},
		steps:  []string{"restart OpenCode, and with version 2 its background server"},
	}}
}

func (h harness) configDir(env Env) string {
	if dir := env.Getenv("OPENCODE_CONFIG_DIR"); dir != "" && h.name == "opencode" {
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
