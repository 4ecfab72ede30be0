// Package setup says how the hook is installed in Gemini CLI, and what keeps it from running there.
//
// The hook can be switched off by a folder that it does not trust, hooksConfig.enabled or
// hooksConfig.disabled. One run is hooked by a config folder of links to the user's. What Gemini adds
// or replaces there is copied back when the run ends, except the settings that hold the hook.
package setup

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/harness/gemini"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// holdingName is the name of the pre-tool hook. It is short, as Gemini also prints it after each of its notices.
const holdingName = "meshd is holding this call if paused"

// New returns the harness's setup.
func New() install.Setup {
	h := install.Setup{
		Program: gemini.Program(),
		File:    gemini.SettingsFile,
		Format: install.HookLists{
			PreTool:     "BeforeTool",
			Others:      []string{"SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"},
			Dialog:      gemini.DialogEvent,
			Unit:        time.Millisecond,
			HandlerName: "meshd",
			Label:       "name", LabelText: holdingName,
			Absorbs: true,
		},
		Steps: []string{
			"trust each project's folder when Gemini CLI asks: it runs no hook in an untrusted folder",
			"restart the Gemini CLI sessions that are running",
		},
		Examine: examine,
		// It takes an administrator's settings only from a folder that is root's.
		HookRun: install.InMirror,
	}
	h.Managed = &install.Managed{
		Linux: "etc/gemini-cli", MacOS: "Library/Application Support/GeminiCli",
		File: gemini.SettingsFile, Format: install.Pinned(h.Format, "hooksConfig.enabled", "true"),
		Steps: []string{"each user trusts their projects' folders: Gemini CLI runs no hook in an untrusted one"},
		Examine: func(in *install.Inspection) {
			examine(in)
			in.OffIfMoved("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
		},
	}
	return h
}

func examine(in *install.Inspection) {
	syntax := jsonc.Syntax{Comments: true}
	in.Document(syntax)
	system := func(variable, name string) []string {
		return in.Env.SystemFile(variable, "etc/gemini-cli/"+name, "Library/Application Support/GeminiCli/"+name)
	}
	below := in.ReadLayers(syntax, append(system("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "system-defaults.json"), in.UserFile("settings.json"))...)
	above := in.ReadLayers(syntax, system("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "settings.json")...)
	var project install.Layers
	if in.Folder() != "" && in.Folder() != in.Env.Home {
		project = in.ReadLayers(syntax, filepath.Join(in.Folder(), ".gemini", "settings.json"))
	}
	all := slices.Concat(below, project, above)
	in.OffIf(all, "hooksConfig.enabled", "false")
	for _, l := range all { // These lists add up.
		in.OffIf(install.Layers{l}, "hooksConfig.disabled", "meshd", holdingName)
	}

	asksForTrust, _ := slices.Concat(below, above).Get("security.folderTrust.enabled")
	switch trust := in.Env.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case in.Env.Getenv("GEMINI_RESTRICTED_MODE") == "true":
		in.OffIfSet("GEMINI_RESTRICTED_MODE")
	case trust == "false":
		in.SwitchedOff("$GEMINI_CLI_TRUST_WORKSPACE", "this shell's environment")
	case trust != "true" && jsonc.Literal(asksForTrust) != "false" && in.Folder() != "":
		checkTrust(in, syntax)
	}
}

// checkTrust follows Gemini's rule: the longest path that covers the folder decides.
func checkTrust(in *install.Inspection, syntax jsonc.Syntax) {
	path := cmp.Or(in.Env.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), in.UserFile("trustedFolders.json"))
	var longest, level string
	for _, l := range in.ReadLayers(syntax, path) {
		for _, rule := range jsonc.Items(l.Root) {
			covered := rule.Name
			if jsonc.Literal(rule.Value) == "TRUST_PARENT" {
				covered = filepath.Dir(covered)
			}
			if install.Within(in.Folder(), covered) && len(rule.Name) > len(longest) {
				longest, level = rule.Name, jsonc.Literal(rule.Value)
			}
		}
	}
	switch level {
	case "TRUST_FOLDER", "TRUST_PARENT":
	case "DO_NOT_TRUST":
		in.Obstacles = append(in.Obstacles, install.Problem{
			Text: "Gemini CLI does not trust " + longest + ", and runs no hook there", Mend: "trust that folder under /permissions in gemini, or in " + path})
	default:
		in.Doubts = append(in.Doubts, install.Problem{
			Text: "Gemini CLI runs no hook in " + in.Folder() + " until it trusts that folder", Mend: "start gemini there and trust it, or run meshd doctor in a project's folder"})
	}
}
