// Package setup says how the hook is installed in Copilot CLI, and what keeps it from running there.
//
// The hook can be switched off by a comment or trailing comma, disableAllHooks (also in a project's
// settings for Claude Code, whose hooks it runs), disabledHooks or a managed policy. One run is hooked
// by --plugin-dir.
package setup

import (
	"os"
	"slices"
	"time"

	claudesetup "meshd/internal/harness/claude/setup"
	"meshd/internal/harness/copilot"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// New returns the harness's setup.
func New() install.Setup {
	return install.Setup{
		Program: copilot.Program(),
		File:    "hooks/meshd.json",
		Format: install.HookLists{
			PreTool: "preToolUse",
			Others:  []string{"sessionStart", "userPromptSubmitted", "postToolUse", "agentStop", "sessionEnd", "postToolUseFailure"},
			Held:    "userPromptSubmitted",
			Dialog:  copilot.DialogEvent,
			Unit:    time.Second,
			Flat:    true,
			Absorbs: true,
		},
		Steps:         []string{"restart the Copilot CLI sessions that are running; a project's own hooks need its folder trusted"},
		FiresAtPrompt: true,
		Examine:       examine,
		HookRun:       claudesetup.AsPlugin("plugin.json", "hooks.json"),
		Managed: &install.Managed{
			Linux: "etc/github-copilot", MacOS: "etc/github-copilot",
			File: "policy.d/meshd.json", Others: []string{"policy.d/[^.]*.json"},
			Examine: examineManaged,
		},
	}
}

func examineManaged(in *install.Inspection) {
	in.Document(jsonc.Syntax{})
	if info, err := os.Stat(in.Path); err == nil && info.Mode()&0o022 != 0 {
		in.Ignored("others than its owner can write to it")
	}
	in.Enforced = true
}

func examine(in *install.Inspection) {
	in.OffIf(install.Layers{{Path: in.Path, Root: &in.Document(jsonc.Syntax{}).Root}}, "disableAllHooks", "true")

	lenient := jsonc.Syntax{ByteOrderMark: true, Comments: true, TrailingCommas: true}
	user := in.ReadLayers(lenient, in.UserFile("config.json"), in.UserFile("settings.json"))
	// Copilot reads a project's settings for Claude Code too, but not the user's.
	project := slices.DeleteFunc(
		in.ProjectFiles(".claude/settings.json", ".claude/settings.local.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"),
		func(path string) bool {
			return path == claudesetup.New().Path(install.Env{Getenv: in.Env.Getenv, Home: in.Env.Home})
		})
	all := slices.Concat(user, in.ReadLayers(lenient, project...))
	in.OffIf(all, "disableAllHooks", "true")
	claudesetup.OffIfManaged(in, in.ReadLayers(lenient, in.Env.SystemFiles("etc/github-copilot/managed-settings.json", "Library/Application Support/GitHubCopilot/managed-settings.json")...))
	if keys, path := all.Get("disabledHooks"); len(jsonc.Items(keys)) > 0 {
		in.Doubts = append(in.Doubts, install.Problem{Text: "disabledHooks in " + path + " switches off some hooks, and meshd cannot tell which", Mend: "switch them on again in copilot"})
	}

	trusted, _ := user.Get("trustedFolders")
	covers := func(folder string) bool { return install.Within(in.Env.Project, folder) }
	if in.Env.Project != "" && !slices.ContainsFunc(jsonc.Literals(trusted), covers) {
		in.Doubts = append(in.Doubts, install.Problem{Text: "Copilot CLI loads " + in.Path + " only once it trusts that folder", Mend: "start copilot there, and trust the folder for good"})
	}
}
