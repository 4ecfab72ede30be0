package install

import (
	"slices"
	"time"
)

func copilot() harness {
	return harness{
		name:     "copilot",
		variable: "COPILOT_HOME", underHome: ".copilot",
		projectDir: ".github", file: "hooks/meshd.json",
		format: settings{
			harness: "copilot",
			preTool: "preToolUse",
			others:  []string{"sessionStart", "userPromptSubmitted", "postToolUse", "agentStop", "sessionEnd"},
			held:    "userPromptSubmitted",
			added:   []string{"postToolUseFailure"},
			unit:    time.Second,
			flat:    true,
			absorbs: true,
		},
		steps:         []string{"restart the Copilot CLI sessions that are running; a project's own hooks need its folder trusted"},
		firesAtPrompt: true,
		examine:       examineCopilot,
		hookRun:       asPlugin("plugin.json", "hooks.json"),
	}
}

func examineCopilot(in *inspection) {
	in.offIf(layers{{in.Path, &in.document(dialect{}).root}}, "disableAllHooks", "true")

	lenient := dialect{byteOrderMark: true, comments: true, trailingCommas: true}
	user := in.readLayers(lenient, in.userFile("config.json"), in.userFile("settings.json"))
	// Copilot reads a project's settings for Claude Code too, but not the user's.
	project := slices.DeleteFunc(
		in.projectFiles(".claude/settings.json", ".claude/settings.local.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"),
		func(path string) bool { return path == claude().path(Env{Getenv: in.env.Getenv, Home: in.env.Home}) })
	all := slices.Concat(user, in.readLayers(lenient, project...))
	in.offIf(all, "disableAllHooks", "true")
	in.offIfManaged(in.readLayers(lenient, in.env.systemFiles("etc/github-copilot/managed-settings.json", "Library/Application Support/GitHubCopilot/managed-settings.json")...))
	if keys, path := all.get("disabledHooks"); len(items(keys)) > 0 {
		in.Doubts = append(in.Doubts, Problem{"disabledHooks in " + path + " switches off some hooks, and meshd cannot tell which", "switch them on again in copilot"})
	}

	trusted, _ := user.get("trustedFolders")
	covers := func(folder string) bool { return within(in.env.Project, folder) }
	if in.env.Project != "" && !slices.ContainsFunc(literals(trusted), covers) {
		in.Doubts = append(in.Doubts, Problem{"Copilot CLI loads " + in.Path + " only once it trusts that folder", "start copilot there, and trust the folder for good"})
	}
}
