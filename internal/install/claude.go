package install

import (
	"fmt"
	"slices"
	"time"

	"github.com/tailscale/hujson"
)

func claude() harness {
	return harness{
		name:     "claude",
		variable: "CLAUDE_CONFIG_DIR", underHome: ".claude",
		projectDir: ".claude", file: "settings.json",
		format: settings{
			harness: "claude",
			preTool: "PreToolUse",
			others:  []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure", "SessionEnd"},
			held:    "UserPromptSubmit",
			added:   []string{waiter},
			unit:    time.Second,
			label:   "statusMessage",
			// Copilot runs a project's entries too.
			absorbsInProject: true,
		},
		steps:   []string{"accept Claude Code's folder-trust dialog when it asks: no hook runs before that"},
		examine: examineClaude,
		hookRun: asPlugin(".claude-plugin/plugin.json", "hooks/hooks.json"),
	}
}

func examineClaude(in *inspection) {
	syntax := dialect{byteOrderMark: true}
	doc := in.document(syntax)
	for _, group := range items(member(member(&doc.root, "hooks"), "PreToolUse")) {
		if !isKind(member(group.value, "hooks"), '[') {
			in.ignored(fmt.Sprintf(`the entry at line %d has no list of "hooks"`, doc.lineAt(group.start)))
		}
	}
	for _, setting := range items(&doc.root) {
		if !claudeAccepts(setting.name, setting.value) {
			in.Unchecked = append(in.Unchecked, setting.name)
		}
	}

	managed := in.readLayers(syntax, in.env.systemFiles(
		"etc/claude-code/managed-settings.json", "etc/claude-code/managed-settings.d/[^.]*.json",
		"Library/Application Support/ClaudeCode/managed-settings.json", "Library/Application Support/ClaudeCode/managed-settings.d/[^.]*.json")...)
	all := slices.Concat(
		in.readLayers(syntax, in.userFile("settings.json")),
		in.readLayers(syntax, in.projectFiles(".claude/settings.json", ".claude/settings.local.json")...),
		managed)
	in.offIf(all, "disableAllHooks", "true")
	in.offIfManaged(managed)
	for _, variable := range []string{"CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"} {
		in.offIf(all, "env."+variable, "1", "true")
		in.offIfSet(variable)
	}
}

// claudeAccepts reports whether a setting is a common one with a value that
// Claude Code is known to take. Its schema is large and changes often, so false
// only means that meshd cannot tell.
func claudeAccepts(name string, v *hujson.Value) bool {
	allText := func(v *hujson.Value, kind hujson.Kind) bool {
		return isKind(v, kind) && !slices.ContainsFunc(items(v), func(it item) bool { return !isKind(it.value, '"') })
	}
	switch name {
	case "hooks":
		return true
	case "$schema", "model", "apiKeyHelper", "outputStyle", "language", "agent":
		return isKind(v, '"')
	case "disableAllHooks", "allowManagedHooksOnly", "includeCoAuthoredBy", "alwaysThinkingEnabled", "enableAllProjectMcpServers":
		return isKind(v, 't') || isKind(v, 'f')
	case "env":
		return allText(v, '{')
	case "permissions":
		return isKind(v, '{') && !slices.ContainsFunc(items(v), func(it item) bool {
			if it.name == "defaultMode" {
				return !slices.Contains([]string{"default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"}, literal(it.value))
			}
			return !slices.Contains([]string{"allow", "ask", "deny", "additionalDirectories"}, it.name) || !allText(it.value, '[')
		})
	}
	return false
}
