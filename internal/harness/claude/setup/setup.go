// Package setup says how the hook is installed in Claude Code, and what keeps it from running there.
//
// The hook can be switched off by a comment or trailing comma in its settings, disableAllHooks, safe
// or bare mode, or a managed policy. One rejected value makes it drop the whole file. One run is
// hooked by --plugin-dir.
package setup

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailscale/hujson"

	"meshd/internal/harness/claude"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
)

// New returns the harness's setup.
func New() install.Setup {
	return install.Setup{
		Program: claude.Program(),
		File:    claude.SettingsFile,
		Format: install.HookLists{
			PreTool: "PreToolUse",
			Others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure", "SessionEnd"},
			Held:    "UserPromptSubmit",
			Batch:   claude.BatchEvent,
			Wakes:   true,
			Dialog:  claude.DialogEvent,
			Unit:    time.Second,
			Label:   "statusMessage",
			// Copilot runs a project's entries too.
			AbsorbsInProject: true,
		},
		Steps:   []string{"accept Claude Code's folder-trust dialog when it asks: no hook runs before that"},
		Examine: examine,
		HookRun: AsPlugin(".claude-plugin/plugin.json", "hooks/hooks.json"),
		Managed: &install.Managed{
			Linux: "etc/claude-code", MacOS: "Library/Application Support/ClaudeCode",
			File: "managed-settings.d/meshd.json", Others: []string{"managed-settings.json", "managed-settings.d/[^.]*.json"},
			Examine: examineManaged,
		},
	}
}

var syntax = jsonc.Syntax{ByteOrderMark: true}

// examineManaged heeds only an administrator's settings, since no flag or setting of a user's switches their hooks off.
func examineManaged(in *install.Inspection) {
	checkShape(in)
	in.OffIf(managedLayers(in), "disableAllHooks", "true")
	in.Enforced = true
}

func managedLayers(in *install.Inspection) install.Layers {
	return in.ReadLayers(syntax, in.Env.SystemFiles(
		"etc/claude-code/managed-settings.json", "etc/claude-code/managed-settings.d/[^.]*.json",
		"Library/Application Support/ClaudeCode/managed-settings.json", "Library/Application Support/ClaudeCode/managed-settings.d/[^.]*.json")...)
}

// checkShape notes what may make Claude Code drop the file.
func checkShape(in *install.Inspection) {
	doc := in.Document(syntax)
	for _, group := range jsonc.Items(jsonc.Member(jsonc.Member(&doc.Root, "hooks"), "PreToolUse")) {
		if !jsonc.IsKind(jsonc.Member(group.Value, "hooks"), '[') {
			in.Ignored(fmt.Sprintf(`the entry at line %d has no list of "hooks"`, doc.LineAt(group.Start)))
		}
	}
	for _, setting := range jsonc.Items(&doc.Root) {
		if !accepts(setting.Name, setting.Value) {
			in.Unchecked = append(in.Unchecked, setting.Name)
		}
	}
}

func examine(in *install.Inspection) {
	checkShape(in)
	managed := managedLayers(in)
	all := slices.Concat(
		in.ReadLayers(syntax, in.UserFile("settings.json")),
		in.ReadLayers(syntax, in.ProjectFiles(".claude/settings.json", ".claude/settings.local.json")...),
		managed)
	in.OffIf(all, "disableAllHooks", "true")
	OffIfManaged(in, managed)
	for _, variable := range []string{"CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"} {
		in.OffIf(all, "env."+variable, "1", "true")
		in.OffIfSet(variable)
	}
}

// accepts reports whether a setting is a common one with a value that
// Claude Code is known to take. Its schema is large and changes often, so false
// only means that meshd cannot tell.
func accepts(name string, v *hujson.Value) bool {
	allText := func(v *hujson.Value, kind hujson.Kind) bool {
		return jsonc.IsKind(v, kind) && !slices.ContainsFunc(jsonc.Items(v), func(it jsonc.Item) bool { return !jsonc.IsKind(it.Value, '"') })
	}
	switch name {
	case "hooks":
		return true
	case "$schema", "model", "apiKeyHelper", "outputStyle", "language", "agent":
		return jsonc.IsKind(v, '"')
	case "disableAllHooks", "allowManagedHooksOnly", "includeCoAuthoredBy", "alwaysThinkingEnabled", "enableAllProjectMcpServers":
		return jsonc.IsKind(v, 't') || jsonc.IsKind(v, 'f')
	case "env":
		return allText(v, '{')
	case "permissions":
		return jsonc.IsKind(v, '{') && !slices.ContainsFunc(jsonc.Items(v), func(it jsonc.Item) bool {
			if it.Name == "defaultMode" {
				return !slices.Contains([]string{"default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"}, jsonc.Literal(it.Value))
			}
			return !slices.Contains([]string{"allow", "ask", "deny", "additionalDirectories"}, it.Name) || !allText(it.Value, '[')
		})
	}
	return false
}

// OffIfManaged notes an administrator's settings that allow no hook of the user's.
func OffIfManaged(in *install.Inspection, managed install.Layers) {
	in.OffIf(managed, "allowManagedHooksOnly", "true")
	in.OffIf(managed, "strictPluginOnlyCustomization", "true", "hooks")
}

// AsPlugin hooks a harness that takes a folder of hooks for one session.
func AsPlugin(manifest, hooks string) func(*install.OneRun) error {
	return func(r *install.OneRun) error {
		_, errManifest := r.Write(manifest, []byte(`{"name":"`+r.Machine.OwnName()+`"}`))
		_, errHooks := r.WriteHooks(hooks, nil)
		r.AddFlags("--plugin-dir=" + r.Scratch)
		return errors.Join(errManifest, errHooks)
	}
}
