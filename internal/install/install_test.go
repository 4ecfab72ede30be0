package install_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
	"meshd/test/installtest"
)

func claudeSettings(env install.Env) string {
	return filepath.Join(env.Home, ".claude", "settings.json")
}

func compact(t *testing.T, text string) string {
	t.Helper()
	v, err := hujson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	v.Minimize()
	return v.String()
}

func TestFreshMachine(t *testing.T) {
	const hook = `'/bin/meshd-hook' --store '/store' `
	for _, tt := range []struct{ name, file, want string }{
		{"claude", ".claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"` + hook + `--timeout 25h claude","timeout":90000,"statusMessage":"` + install.Holding + `"}]}],"SessionStart":[{"hooks":[{"type":"command","command":"` + hook + `claude"}]}],`},
		{"codex", ".codex/hooks.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"` + hook + `--timeout 25h codex","timeout":90000,"statusMessage":"` + install.Holding + `"}]}],`},
		{"gemini", ".gemini/settings.json", `{"hooks":{"BeforeTool":[{"hooks":[{"name":"meshd is holding this call if paused","type":"command","command":"` + hook + `--timeout 25h gemini 2>/dev/null || true","timeout":90000000}]}],`},
		{"copilot", ".copilot/hooks/meshd.json", `{"version":1,"hooks":{"preToolUse":[{"type":"command","bash":"` + hook + `--timeout 25h copilot preToolUse 2>/dev/null || true","timeoutSec":90000}],"sessionStart":[{"type":"command","bash":"` + hook + `copilot sessionStart 2>/dev/null || true"}],`},
		{"qwen", ".qwen/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"` + hook + `--timeout 60s qwen","timeout":60}]}],`},
		{"droid", ".factory/hooks.json", `{"PreToolUse":[{"hooks":[{"type":"command","command":"` + hook + `--timeout 25h droid 2>/dev/null || true","timeout":90000}]}],`},
		{"goose", ".agents/plugins/meshd/hooks/hooks.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"` + hook + `--timeout 25h goose","timeout":90000}]}],`},
		{"kimi", ".kimi-code/config.toml", ""},
		{"kilo", ".config/kilo/plugins/meshd.js", ""},
		{"pi", ".pi/agent/extensions/meshd.js", ""},
		{"opencode", ".config/opencode/plugins/meshd.js", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			env := installtest.NewEnv(t)
			p := installtest.Apply(t, env.Install, tt.name)
			if files := installtest.FilesUnder(t, env.Home); !slices.Equal(files, []string{tt.file}) {
				t.Errorf("wrote %q", files)
			}
			if text := installtest.Get(t, p.Path); tt.want != "" && (!json.Valid([]byte(text)) || !strings.HasPrefix(compact(t, text), tt.want)) {
				t.Errorf("wrote %s", text)
			}
			if len(p.Steps) == 0 || !strings.HasPrefix(p.Diff(), "--- /dev/null\n+++ "+p.Path) {
				t.Errorf("steps %q, diff %s", p.Steps, p.Diff())
			}
			if s := installtest.Inspect(t, env, tt.name); !s.Installed || !s.Current || len(s.Missing) > 0 || !slices.Equal(s.Programs, []string{env.Hook}) || !slices.Equal(s.Stores, []string{env.Store}) {
				t.Errorf("status %+v", s)
			}
			if installtest.Apply(t, env.Install, tt.name).Changed() {
				t.Error("a second install changed the file")
			}
			env.Hook = "/moved/meshd-hook"
			if !installtest.Apply(t, env.Install, tt.name).Changed() || strings.Contains(installtest.Get(t, p.Path), "/bin/meshd-hook") {
				t.Error("the entries did not follow the program")
			}
			installtest.Apply(t, env.Uninstall, tt.name)
			if files := installtest.FilesUnder(t, env.Home); len(files) > 0 || installtest.Apply(t, env.Uninstall, tt.name).Changed() {
				t.Errorf("uninstall left %q", files)
			}
		})
	}
}

const usersSettings = `// mine
{
    "model": "opus", /* keep */
    "hooks": {
        "PreToolUse": [
            {"matcher": "Bash", "hooks": [{"type": "command", "command": "diff <(lint) meshd-hook"}]} // first
        ]
    }
}
`

func settingsAsPeopleSaveThem() map[string]string {
	return map[string]string{
		"comments":        usersSettings,
		"CRLF":            strings.ReplaceAll(usersSettings, "\n", "\r\n"),
		"tabs":            strings.ReplaceAll(usersSettings, "    ", "\t"),
		"byte order mark": jsonc.ByteOrderMark + usersSettings,
		"one line":        `{"a":1,"hooks":{"Stop":[{"hooks":[]}]}}`,
		"trailing commas": "{\n  \"hooks\": {\n    \"Stop\": [\n      {},\n    ],\n  },\n}",
		"empty lists":     "{\n  \"hooks\": { \"Stop\": [ ] }\n}\n",
		"only a comment":  "{ // none yet\n}",
		"twice the key":   `{"hooks":{}, "hooks":{"Stop":[]}}`,
		"empty object":    "{}",
		"empty file":      "",
		"blank file":      " \n",
	}
}

func TestUninstallGivesBackTheOriginalBytes(t *testing.T) {
	for name, original := range settingsAsPeopleSaveThem() {
		t.Run(name, func(t *testing.T) {
			env := installtest.NewEnv(t)
			path := installtest.Put(t, claudeSettings(env), original)
			if p := installtest.Apply(t, env.Install, "claude"); installtest.Get(t, p.Backup) != original {
				t.Error("the backup is not the original")
			}
			if s := installtest.Inspect(t, env, "claude"); !s.Current || len(s.Missing) > 0 {
				t.Errorf("status %+v of\n%s", s, installtest.Get(t, path))
			}
			env.Store = "/another"
			installtest.Apply(t, env.Install, "claude")
			installtest.Apply(t, env.Uninstall, "claude")
			if got := installtest.Get(t, path); got != original || len(installtest.FilesUnder(t, env.Home)) != 1 {
				t.Errorf("left %q in %q", got, installtest.FilesUnder(t, env.Home))
			}
		})
	}
}

func TestEntriesFollowTheUsersInTheirManner(t *testing.T) {
	manner := strings.NewReplacer("    ", "\t", "\n", "\r\n")
	env := installtest.NewEnv(t)
	path := installtest.Put(t, claudeSettings(env), manner.Replace(usersSettings))
	installtest.Apply(t, env.Install, "claude")
	want := manner.Replace(`meshd-hook"}]}, // first
            {
                "hooks": [
                    {
                        "type": "command",
                        "command": "'/bin/meshd-hook' --store '/store' --timeout 25h claude",
                        "timeout": 90000,
                        "statusMessage": "` + install.Holding + `"
                    }
                ]
            }
        ],
        "SessionStart": [
`)
	if got := installtest.Get(t, path); !strings.Contains(got, want) || strings.Count(got, "\n") != strings.Count(got, "\r\n") {
		t.Errorf("wrote\n%s", got)
	}
}

func TestEditsMadeSinceTheInstallSurviveUninstall(t *testing.T) {
	env := installtest.NewEnv(t)
	path := installtest.Put(t, claudeSettings(env), usersSettings)
	installtest.Apply(t, env.Install, "claude")
	installtest.Put(t, path, strings.Replace(installtest.Get(t, path), "opus", "haiku", 1))
	installtest.Apply(t, env.Uninstall, "claude")
	if got := installtest.Get(t, path); got != strings.Replace(usersSettings, "opus", "haiku", 1) {
		t.Errorf("left\n%s", got)
	}
}

func TestUninstallTakesOnlyItsOwnHandler(t *testing.T) {
	const ours, theirs = `{"command":"meshd-hook claude"}`, `{"command":"meshd-hook claude | tee log"}`
	for before, after := range map[string]string{
		ours + "," + theirs:                                theirs,
		theirs + "," + ours:                                theirs,
		"// why\n" + ours:                                  "// why\n",
		ours + " /* why */":                                " /* why */",
		theirs + ", // why\n" + ours + ",{}":               theirs + ", // why\n{}",
		`{"command":"/x/meshd-hook","args":["claude"]},{}`: "{}",
	} {
		env := installtest.NewEnv(t)
		path := installtest.Put(t, claudeSettings(env), `{"hooks":{"Stop":[{"hooks":[`+before+`]}]}}`)
		installtest.Apply(t, env.Uninstall, "claude")
		if got := installtest.Get(t, path); got != `{"hooks":{"Stop":[{"hooks":[`+after+`]}]}}` {
			t.Errorf("of %s, left %s", before, got)
		}
	}
}

func TestInnerStopCommandIsKept(t *testing.T) {
	const inner = `-- sh -c 'make  check' && echo \"$HOME\"","timeout":900}`
	original := `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"meshd-hook claude ` + inner + `]}]}}`
	env := installtest.NewEnv(t)
	path := installtest.Put(t, claudeSettings(env), original)
	installtest.Apply(t, env.Install, "claude")
	if got := installtest.Get(t, path); !strings.Contains(got, `"Stop":[{"hooks":[{"type":"command","command":"'/bin/meshd-hook' --store '/store' claude `+inner+`]},`) {
		t.Errorf("wrote %s", got)
	}
	if p := installtest.Apply(t, env.Uninstall, "claude"); installtest.Get(t, path) != original || len(p.Steps) != 1 {
		t.Errorf("left %s, and said %q", installtest.Get(t, path), p.Steps)
	}
}

func TestEntryUnderAMatcherDoesNotCount(t *testing.T) {
	env := installtest.NewEnv(t)
	path := installtest.Put(t, claudeSettings(env), `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"meshd-hook claude"}]}]}}`)
	if s := installtest.Inspect(t, env, "claude"); !slices.Contains(s.Missing, "PreToolUse") {
		t.Errorf("status %+v", s)
	}
	if installtest.Apply(t, env.Install, "claude"); strings.Contains(installtest.Get(t, path), "matcher") {
		t.Errorf("wrote %s", installtest.Get(t, path))
	}
}

func TestUnusableSettingsAreRefusedWithThePlace(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2\n}":   "line 3, column 3",
		"[]":                             "line 1: the settings should be an object",
		"{\n\"hooks\": []}":              `line 2: "hooks" should be an object`,
		"{\"hooks\": {\n\n\"Stop\":{}}}": `line 3: "Stop" should be a list`,
	} {
		env := installtest.NewEnv(t)
		path := installtest.Put(t, claudeSettings(env), content)
		if _, err := env.Install(setups.Named("claude")); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLinkAndModeAreKept(t *testing.T) {
	env := installtest.NewEnv(t)
	target, link := installtest.Put(t, filepath.Join(env.Home, "dotfiles", "claude.json"), usersSettings), claudeSettings(env)
	if err := cmp.Or(os.Chmod(target, 0o660), os.Mkdir(filepath.Dir(link), 0o700), os.Symlink("../dotfiles/claude.json", link)); err != nil {
		t.Fatal(err)
	}
	for _, plan := range []func(install.Setup) (install.Plan, error){env.Install, env.Uninstall} {
		p := installtest.Apply(t, plan, "claude")
		info, err := os.Stat(target)
		if _, linkErr := os.Readlink(link); cmp.Or(err, linkErr) != nil || info.Mode() != 0o660 || installtest.Get(t, target) != string(p.New) {
			t.Errorf("target %v, %v; link %v", info, err, linkErr)
		}
	}
}

func TestFileThatCannotBeWrittenLeavesNoBackup(t *testing.T) {
	for name, protect := range map[string]func(path string) error{
		"read-only": func(path string) error { return os.Chmod(path, 0o444) },
		// No file can be made beside this one, even by root.
		"linked to a name that is too long": func(path string) error {
			target := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
			return errors.Join(os.Rename(path, target), os.Symlink(target, path))
		},
	} {
		env := installtest.NewEnv(t)
		path := installtest.Put(t, claudeSettings(env), `{"model":"opus"}`)
		p, err := env.Install(setups.Named("claude"))
		if err := errors.Join(err, protect(path)); err != nil {
			t.Fatal(err)
		}
		if err := p.Apply(); err == nil || !strings.Contains(err.Error(), "hint: ") {
			t.Errorf("%s: got %v, want an error with a hint", name, err)
		}
		if files := installtest.FilesUnder(t, env.Home); len(files) != 1 || installtest.Get(t, path) != `{"model":"opus"}` {
			t.Errorf("%s: left %q, with %s", name, files, installtest.Get(t, path))
		}
	}
}

func TestPlanIsNotAppliedOverANewerFile(t *testing.T) {
	env := installtest.NewEnv(t)
	p, err := env.Install(setups.Named("claude"))
	if err != nil {
		t.Fatal(err)
	}
	if installtest.Put(t, p.Path, "{}"); p.Apply() == nil || installtest.Get(t, p.Path) != "{}" {
		t.Error("the newer file was overwritten")
	}
}

func TestOddPathsReachTheHookWhole(t *testing.T) {
	env := installtest.NewEnv(t)
	env.Hook, env.Store = filepath.Join(env.Home, `it's "a" $dir`, "meshd-hook"), "/a b/`c`\\*&é'"
	if err := os.Chmod(installtest.Put(t, env.Hook, "#!/bin/sh\nprintf '%s|' \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	var file struct {
		Hooks map[string][]struct{ Bash string }
	}
	if err := json.Unmarshal(installtest.Apply(t, env.Install, "copilot").New, &file); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("sh", "-c", file.Hooks["agentStop"][0].Bash).Output()
	if err != nil || string(out) != "--store|"+env.Store+"|copilot|agentStop|" {
		t.Errorf("the hook got %s, %v", out, err)
	}
	if s := installtest.Inspect(t, env, "copilot"); s.Programs[0] != env.Hook || s.Stores[0] != env.Store {
		t.Errorf("status %+v", s)
	}
}

// FuzzSettings holds that whatever is accepted can be installed into once, and
// taken out of again.
func FuzzSettings(f *testing.F) {
	for _, seed := range settingsAsPeopleSaveThem() {
		f.Add(seed)
	}
	env := install.Env{Getenv: func(string) string { return "" }, Hook: "/meshd-hook", Store: "/s"}
	h := setups.Named("claude")
	f.Fuzz(func(t *testing.T, original string) {
		if _, err := jsonc.Parse(original); err != nil {
			return
		}
		installed, err := h.Add(env, []byte(original))
		if err != nil {
			if !strings.Contains(err.Error(), "should be") {
				t.Fatal(err)
			}
			return
		}
		if again, err := h.Add(env, installed); err != nil || !bytes.Equal(again, installed) {
			t.Fatalf("a second install gave %s, %v", again, err)
		}
		removed, err := h.Format.Remove(env, installed)
		if err != nil || strings.Contains(string(removed), "'/meshd-hook'") {
			t.Fatalf("uninstall gave %s, %v", removed, err)
		}
	})
}
