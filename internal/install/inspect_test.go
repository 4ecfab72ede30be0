package install_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install/jsonc"
	"meshd/test/installtest"
)

func only(name, value string) func(string) string {
	return func(key string) string { return map[string]string{name: value}[key] }
}

func TestVariableOrProjectMovesTheFile(t *testing.T) {
	for _, tt := range []struct{ name, variable, moved, project string }{
		{"claude", "CLAUDE_CONFIG_DIR", "/x/settings.json", "/p/.claude/settings.json"},
		{"codex", "CODEX_HOME", "/x/hooks.json", "/p/.codex/hooks.json"},
		{"gemini", "GEMINI_CLI_HOME", "/x/.gemini/settings.json", "/p/.gemini/settings.json"},
		{"copilot", "COPILOT_HOME", "/x/hooks/meshd.json", "/p/.github/hooks/meshd.json"},
		{"opencode", "XDG_CONFIG_HOME", "/x/opencode/plugins/meshd.js", "/p/.opencode/plugins/meshd.js"},
		{"opencode", "OPENCODE_CONFIG_DIR", "/x/plugins/meshd.js", "/p/.opencode/plugins/meshd.js"},
	} {
		env := installtest.NewEnv(t)
		env.Getenv = only(tt.variable, env.Home+"/x")
		if got := installtest.Inspect(t, env, tt.name).Path; got != env.Home+tt.moved {
			t.Errorf("with $%s: %s", tt.variable, got)
		}
		env.Project = env.Home + "/p"
		if got := installtest.Inspect(t, env, tt.name).Path; got != env.Home+tt.project {
			t.Errorf("in a project: %s", got)
		}
	}
}

func TestHarnessIsFoundByFolderOrProgram(t *testing.T) {
	env := installtest.NewEnv(t)
	env.Getenv = only("PATH", env.Home+"/bin")
	installtest.Put(t, claudeSettings(env), "{}")
	installtest.Put(t, env.Home+"/bin/codex", "not executable")
	if err := os.Chmod(installtest.Put(t, env.Home+"/bin/gemini", "#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if got := setups.Found(env); len(got) != 2 || got[0].Name != "claude" || got[1].Name != "gemini" {
		t.Errorf("found %v", got)
	}
}

func TestSettingThatSwitchesHooksOffIsNamed(t *testing.T) {
	for _, tt := range []struct{ name, file, content, want string }{
		{"claude", ".claude/settings.json", `{"disableAllHooks":true}`, "disableAllHooks"},
		{"claude", "etc/claude-code/managed-settings.json", `{"allowManagedHooksOnly":true}`, "allowManagedHooksOnly"},
		{"codex", ".codex/config.toml", "[features]\nhooks = false", "features.hooks"},
		{"gemini", ".gemini/settings.json", `{"hooksConfig":{"enabled":false}}`, "hooksConfig.enabled"},
		{"gemini", ".gemini/settings.json", `{"hooksConfig":{"disabled":["meshd"]}}`, "hooksConfig.disabled"},
		{"copilot", ".copilot/hooks/meshd.json", `{"disableAllHooks":true}`, "disableAllHooks"},
	} {
		env := installtest.NewEnv(t)
		env.Root = env.Home
		if installtest.Apply(t, env.Install, tt.name); len(installtest.Inspect(t, env, tt.name).Disabled) > 0 {
			t.Errorf("%s is off from the start", tt.name)
		}
		path := installtest.Put(t, filepath.Join(env.Home, tt.file), tt.content)
		installtest.Apply(t, env.Install, tt.name)
		if got := installtest.Inspect(t, env, tt.name).Disabled; !slices.Equal(got, []string{tt.want + " in " + path}) {
			t.Errorf("%s: got %q", tt.content, got)
		}
	}
}

func TestSyntaxThatTheHarnessRejectsIsNamed(t *testing.T) {
	for _, tt := range []struct{ name, content, want string }{
		{"claude", "{\n// mine\n}", "line 2 has a comment"},
		{"claude", "{\"a\":[\n1,\n]}", "line 2 has a trailing comma"},
		{"claude", jsonc.ByteOrderMark + "{\"a\":\"//,]\"}\r\n", ""},
		{"codex", jsonc.ByteOrderMark + "{}", "byte order mark"},
		{"gemini", "{/* a, */}", ""},
		{"gemini", "{/* a */ \"b\":[1,]}", "line 1 has a trailing comma"},
		{"copilot", "{/* a */}", "line 1 has a comment"},
	} {
		env := installtest.NewEnv(t)
		installtest.Put(t, installtest.Inspect(t, env, tt.name).Path, tt.content)
		got := strings.Join(installtest.Apply(t, env.Install, tt.name).Warnings, "")
		if !strings.Contains(got, tt.want) || (got == "") != (tt.want == "") {
			t.Errorf("%s with %q: the warning is %q, want %q", tt.name, tt.content, got, tt.want)
		}
	}
}

func TestSettingsAtTheRepositorysRootCountInItsSubfolders(t *testing.T) {
	env := installtest.NewEnv(t)
	installtest.Apply(t, env.Install, "claude")
	installtest.Put(t, env.Home+"/shop/.git/HEAD", "")
	path := installtest.Put(t, env.Home+"/shop/.claude/settings.local.json", `{"disableAllHooks":true}`)
	env.Folder = env.Home + "/shop/cmd"
	if got := installtest.Inspect(t, env, "claude").Disabled; !slices.Equal(got, []string{"disableAllHooks in " + path}) {
		t.Errorf("got %q", got)
	}
}
