package install

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"
)

func gemini() harness {
	return harness{
		name:     "gemini",
		variable: "GEMINI_CLI_HOME", underVariable: ".gemini", underHome: ".gemini",
		projectDir: ".gemini", file: "settings.json",
		format: settings{
			harness:     "gemini",
			preTool:     "BeforeTool",
			others:      []string{"SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"},
			unit:        time.Millisecond,
			handlerName: "meshd",
			label:       "name",
			absorbs:     true,
		},
		steps: []string{
			"trust each project's folder when Gemini CLI asks: it runs no hook in an untrusted folder",
			"restart the Gemini CLI sessions that are running",
		},
		examine: examineGemini,
		// It takes an administrator's settings only from a folder that is root's.
		hookRun: inMirror,
	}
}

func examineGemini(in *inspection) {
	syntax := dialect{comments: true}
	in.document(syntax)
	system := func(variable, name string) []string {
		return in.env.systemFile(variable, "etc/gemini-cli/"+name, "Library/Application Support/GeminiCli/"+name)
	}
	below := in.readLayers(syntax, append(system("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json"), in.userFile("settings.json"))...)
	above := in.readLayers(syntax, system("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "settings.json")...)
	var project layers
	if in.folder() != "" && in.folder() != in.env.Home {
		project = in.readLayers(syntax, filepath.Join(in.folder(), ".gemini", "settings.json"))
	}
	all := slices.Concat(below, project, above)
	in.offIf(all, "hooksConfig.enabled", "false")
	for _, l := range all { // These lists add up.
		in.offIf(layers{l}, "hooksConfig.disabled", "meshd", holdingName)
	}

	asksForTrust, _ := slices.Concat(below, above).get("security.folderTrust.enabled")
	switch trust := in.env.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case in.env.Getenv("GEMINI_RESTRICTED_MODE") == "true":
		in.offIfSet("GEMINI_RESTRICTED_MODE")
	case trust == "false":
		in.switchedOff("$GEMINI_CLI_TRUST_WORKSPACE", "this shell's environment")
	case trust != "true" && literal(asksForTrust) != "false" && in.folder() != "":
		in.checkGeminiTrust(syntax)
	}
}

// checkGeminiTrust follows Gemini's rule: the longest path that covers the folder decides.
func (in *inspection) checkGeminiTrust(syntax dialect) {
	path := cmp.Or(in.env.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), in.userFile("trustedFolders.json"))
	var longest, level string
	for _, l := range in.readLayers(syntax, path) {
		for _, rule := range items(l.root) {
			covered := rule.name
			if literal(rule.value) == "TRUST_PARENT" {
				covered = filepath.Dir(covered)
			}
			if within(in.folder(), covered) && len(rule.name) > len(longest) {
				longest, level = rule.name, literal(rule.value)
			}
		}
	}
	switch level {
	case "TRUST_FOLDER", "TRUST_PARENT":
	case "DO_NOT_TRUST":
		in.Obstacles = append(in.Obstacles, Problem{
			"Gemini CLI does not trust " + longest + ", and runs no hook there", "trust that folder under /permissions in gemini, or in " + path})
	default:
		in.Doubts = append(in.Doubts, Problem{
			"Gemini CLI runs no hook in " + in.folder() + " until it trusts that folder", "start gemini there and trust it, or run meshd doctor in a project's folder"})
	}
}
