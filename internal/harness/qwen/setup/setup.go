// Package setup says how the hook is installed in Qwen Code, and what keeps it from running there.
//
// The hook can be switched off by a trailing comma, disableAllHooks, or safe or bare mode. One run is
// hooked by a copy of the system's default settings.
package setup

import (
	"slices"
	"time"

	"meshd/internal/harness/claude"
	"meshd/internal/harness/qwen"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// New returns the harness's setup.
func New() install.Setup {
	h := install.Setup{
		Program: qwen.Program(),
		File:    qwen.SettingsFile,
		Format: install.HookLists{
			PreTool: "PreToolUse",
			Others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "SubagentStart", "SubagentStop", "Stop", "StopFailure", "SessionEnd"},
			Dialog:  claude.DialogEvent,
			Unit:    time.Second,
		},
		Steps:   []string{"restart the Qwen Code sessions that are running; a project's own hooks need its folder trusted"},
		Examine: examine,
		HookRun: hookRun,
	}
	h.Managed = &install.Managed{
		Linux: "etc/qwen-code", MacOS: "Library/Application Support/QwenCode",
		File: qwen.SettingsFile, Format: install.Pinned(h.Format, "disableAllHooks", "false"),
		Examine: func(in *install.Inspection) {
			examine(in)
			in.OffIfMoved("QWEN_CODE_SYSTEM_SETTINGS_PATH")
		},
	}
	return h
}

const defaultsVariable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"

func systemFile(env install.Env, variable, name string) []string {
	return env.SystemFile(variable, "etc/qwen-code/"+name, "Library/Application Support/QwenCode/"+name)
}

func examine(in *install.Inspection) {
	syntax := jsonc.Syntax{Comments: true, ByteOrderMark: true}
	in.Document(syntax)
	in.OffIf(in.ReadLayers(syntax, slices.Concat(
		systemFile(in.Env, defaultsVariable, "system-defaults.json"), []string{in.UserFile("settings.json")},
		in.ProjectFiles(".qwen/settings.json"), systemFile(in.Env, "QWEN_CODE_SYSTEM_SETTINGS_PATH", "settings.json"))...), "disableAllHooks", "true")
	in.OffIfSet("QWEN_CODE_SAFE_MODE")
	in.OffIfSet("QWEN_CODE_SIMPLE")
}

// hookRun adds the entries to a copy of the administrator's defaults.
func hookRun(r *install.OneRun) error {
	var defaults []byte
	if paths := systemFile(r.Machine, defaultsVariable, "system-defaults.json"); len(paths) > 0 {
		defaults, _ = install.Read(paths[0]) // Nor could the harness.
	}
	path, err := r.WriteHooks("system-defaults.json", defaults)
	r.Setenv(defaultsVariable, path)
	return err
}
