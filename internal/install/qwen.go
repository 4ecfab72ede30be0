package install

import (
	"slices"
	"time"
)

func qwen() harness {
	return harness{
		name:     "qwen",
		variable: "QWEN_HOME", underHome: ".qwen",
		projectDir: ".qwen", file: "settings.json",
		format: settings{
			harness: "qwen",
			preTool: "PreToolUse",
			others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "SubagentStart", "SubagentStop", "Stop", "StopFailure", "SessionEnd"},
			unit:    time.Second, patience: time.Minute,
		},
		steps:   []string{"restart the Qwen Code sessions that are running; a project's own hooks need its folder trusted"},
		examine: examineQwen,
		hookRun: hookQwenRun,
	}
}

const qwenDefaults = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"

func (env Env) qwenSystemFile(variable, name string) []string {
	return env.systemFile(variable, "etc/qwen-code/"+name, "Library/Application Support/QwenCode/"+name)
}

func examineQwen(in *inspection) {
	syntax := dialect{comments: true, byteOrderMark: true}
	in.document(syntax)
	in.offIf(in.readLayers(syntax, slices.Concat(
		in.env.qwenSystemFile(qwenDefaults, "system-defaults.json"), []string{in.userFile("settings.json")},
		in.projectFiles(".qwen/settings.json"), in.env.qwenSystemFile("QWEN_CODE_SYSTEM_SETTINGS_PATH", "settings.json"))...), "disableAllHooks", "true")
	in.offIfSet("QWEN_CODE_SAFE_MODE")
	in.offIfSet("QWEN_CODE_SIMPLE")
}

// hookQwenRun adds the entries to a copy of the administrator's defaults.
func hookQwenRun(r *oneRun) error {
	var defaults []byte
	if paths := r.env.qwenSystemFile(qwenDefaults, "system-defaults.json"); len(paths) > 0 {
		defaults, _ = read(paths[0]) // Nor could the harness.
	}
	path, err := r.writeHooks("system-defaults.json", defaults)
	r.setenv(qwenDefaults, path)
	return err
}
