package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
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
		env := newEnv(t)
		env.Getenv = only(tt.variable, env.Home+"/x")
		if got := inspect(t, env, tt.name).Path; got != env.Home+tt.moved {
			t.Errorf("with $%s: %s", tt.variable, got)
		}
		env.Project = env.Home + "/p"
		if got := inspect(t, env, tt.name).Path; got != env.Home+tt.project {
			t.Errorf("in a project: %s", got)
		}
	}
}

func TestHarnessIsFoundByFolderOrProgram(t *testing.T) {
	env := newEnv(t)
	env.Getenv = only("PATH", env.Home+"/bin")
	put(t, claudeSettings(env), "{}")
	put(t, env.Home+"/bin/codex", "not executable")
	if err := os.Chmod(put(t, env.Home+"/bin/gemini", ""), 0o700); err != nil {
		t.Fatal(err)
	}
	if got := env.Found(); !slices.Equal(got, []string{"claude", "gemini"}) {
		t.Errorf("found %q", got)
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
		env := newEnv(t)
		env.Root = env.Home
		if apply(t, env.Install, tt.name); len(inspect(t, env, tt.name).Disabled) > 0 {
			t.Errorf("%s is off from the start", tt.name)
		}
		path := put(t, filepath.Join(env.Home, tt.file), tt.content)
		apply(t, env.Install, tt.name)
		if got := inspect(t, env, tt.name).Disabled; !slices.Equal(got, []string{tt.want + " in " + path}) {
			t.Errorf("%s: got %q", tt.content, got)
		}
	}
}

func TestCodexTrustIsReadByPosition(t *testing.T) {
	env := newEnv(t)
	path := put(t, env.Home+"/.codex/hooks.json", `{"hooks":{"PreToolUse":[{"hooks":[{}]}],"Stop":[{"hooks":[{}]}]}}`)
	apply(t, env.Install, "codex")
	var config string
	for _, key := range []string{"pre_tool_use:1:0", "stop:0:0", "session_start:0:0"} {
		config += "[hooks.state.\"" + path + ":" + key + "\"]\ntrusted_hash = \"sha256:00\"\n"
	}
	put(t, env.Home+"/.codex/config.toml", config)
	if got := strings.Join(inspect(t, env, "codex").Untrusted, " "); got != "Stop UserPromptSubmit PostToolUse Interrupt SessionEnd" {
		t.Errorf("untrusted: %s", got)
	}
}
