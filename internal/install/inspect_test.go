package install

import (
	"fmt"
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
	// Without its label the entry is release 1's, which install must leave so.
	put(t, path, strings.Replace(get(t, path), `,"statusMessage":"`+holding+`"`, "", 1))
	if apply(t, env.Install, "codex").Changed() {
		t.Error("an upgrade would cost Codex's trust")
	}
	// The hashes are those that Codex 0.177.3 wrote for these entries.
	config := "[hooks.state]\n"
	for key, hash := range map[string]string{
		"pre_tool_use:1:0":  "aeecf013f8c646e245b3b7e607eefe7cbdf49051a17a4997d3b99bd81f6be24c",
		"session_start:0:0": "33a3f1e0226b77531450c9b2f552ebf2c9af1f86ead1a8dff54d55659630cf55",
		"stop:0:0":          "c3e6d023ff1186bfa23e86e7c655e5cc14f4cb711e85f79f4362975177fd3c9e", // of another position
		"post_tool_use:0:0": "00",                                                               // of another text
	} {
		config += fmt.Sprintf("%q.trusted_hash = \"sha256:%s\"\n", path+":"+key, hash)
	}
	put(t, env.Home+"/.codex/config.toml", config)
	if got := strings.Join(inspect(t, env, "codex").Untrusted, " "); got != "Stop UserPromptSubmit PostToolUse Interrupt SessionEnd" {
		t.Errorf("untrusted: %s", got)
	}
}

func TestSyntaxThatTheHarnessRejectsIsNamed(t *testing.T) {
	for _, tt := range []struct{ name, content, want string }{
		{"claude", "{\n// mine\n}", "line 2 has a comment"},
		{"claude", "{\"a\":[\n1,\n]}", "line 2 has a trailing comma"},
		{"claude", byteOrderMark + "{\"a\":\"//,]\"}\r\n", ""},
		{"codex", byteOrderMark + "{}", "byte order mark"},
		{"gemini", "{/* a, */}", ""},
		{"gemini", "{/* a */ \"b\":[1,]}", "line 1 has a trailing comma"},
		{"copilot", "{/* a */}", "line 1 has a comment"},
	} {
		env := newEnv(t)
		put(t, inspect(t, env, tt.name).Path, tt.content)
		got := strings.Join(apply(t, env.Install, tt.name).Warnings, "")
		if !strings.Contains(got, tt.want) || (got == "") != (tt.want == "") {
			t.Errorf("%s with %q: the warning is %q, want %q", tt.name, tt.content, got, tt.want)
		}
	}
}

func TestLongestRuleDecidesGeminisTrust(t *testing.T) {
	env := newEnv(t)
	apply(t, env.Install, "gemini")
	put(t, env.Home+"/.gemini/trustedFolders.json", `{"/src":"TRUST_FOLDER","/src/theirs":"DO_NOT_TRUST","/work/shop":"TRUST_PARENT"}`)
	for folder, want := range map[string][2]int{"/src/mine": {}, "/work/api": {}, "/src/theirs/sub": {1, 0}, "/srcs": {0, 1}} {
		env.Folder = folder
		if s := inspect(t, env, "gemini"); [2]int{len(s.Obstacles), len(s.Doubts)} != want {
			t.Errorf("in %s: %v and %v", folder, s.Obstacles, s.Doubts)
		}
	}
}

func TestSettingsAtTheRepositorysRootCountInItsSubfolders(t *testing.T) {
	env := newEnv(t)
	apply(t, env.Install, "claude")
	put(t, env.Home+"/shop/.git/HEAD", "")
	path := put(t, env.Home+"/shop/.claude/settings.local.json", `{"disableAllHooks":true}`)
	env.Folder = env.Home + "/shop/cmd"
	if got := inspect(t, env, "claude").Disabled; !slices.Equal(got, []string{"disableAllHooks in " + path}) {
		t.Errorf("got %q", got)
	}
}
