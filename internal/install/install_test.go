package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

func newEnv(t *testing.T) Env {
	return Env{Getenv: func(string) string { return "" }, Home: t.TempDir(), Hook: "/bin/meshd-hook", Store: "/store"}
}

func put(t *testing.T, path, content string) string {
	t.Helper()
	if err := write(path, []byte(content)); err != nil {
		t.Fatal(err)
	}
	return path
}

func get(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func apply(t *testing.T, plan func(string) (Plan, error), name string) Plan {
	t.Helper()
	p, err := plan(name)
	if err == nil {
		err = p.Apply()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func inspect(t *testing.T, env Env, name string) Status {
	t.Helper()
	s, err := env.Inspect(name)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func filesUnder(t *testing.T, dir string) (files []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, strings.TrimPrefix(path, dir+"/"))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func claudeSettings(env Env) string { return filepath.Join(env.Home, ".claude", "settings.json") }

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
		{"claude", ".claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"` + hook + `--timeout 25h claude","timeout":90000,"statusMessage":"` + holding + `"}]}],"SessionStart":[{"hooks":[{"type":"command","command":"` + hook + `claude"}]}],`},
		{"codex", ".codex/hooks.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"` + hook + `--timeout 25h codex","timeout":90000,"statusMessage":"` + holding + `"}]}],`},
		{"gemini", ".gemini/settings.json", `{"hooks":{"BeforeTool":[{"hooks":[{"name":"` + holdingName + `","type":"command","command":"` + hook + `--timeout 25h gemini 2>/dev/null || true","timeout":90000000}]}],`},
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
			env := newEnv(t)
			p := apply(t, env.Install, tt.name)
			if files := filesUnder(t, env.Home); !slices.Equal(files, []string{tt.file}) {
				t.Errorf("wrote %q", files)
			}
			if text := get(t, p.Path); tt.want != "" && (!json.Valid([]byte(text)) || !strings.HasPrefix(compact(t, text), tt.want)) {
				t.Errorf("wrote %s", text)
			}
			if len(p.Steps) == 0 || !strings.HasPrefix(p.Diff(), "--- /dev/null\n+++ "+p.Path) {
				t.Errorf("steps %q, diff %s", p.Steps, p.Diff())
			}
			if s := inspect(t, env, tt.name); !s.Installed || !s.Current || len(s.Missing) > 0 || !slices.Equal(s.Programs, []string{env.Hook}) || !slices.Equal(s.Stores, []string{env.Store}) {
				t.Errorf("status %+v", s)
			}
			if apply(t, env.Install, tt.name).Changed() {
				t.Error("a second install changed the file")
			}
			env.Hook = "/moved/meshd-hook"
			if inspect(t, env, tt.name).Current || !apply(t, env.Install, tt.name).Changed() || strings.Contains(get(t, p.Path), "/bin/meshd-hook") {
				t.Error("the entries did not follow the program")
			}
			apply(t, env.Uninstall, tt.name)
			if files := filesUnder(t, env.Home); len(files) > 0 || apply(t, env.Uninstall, tt.name).Changed() {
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
		"byte order mark": byteOrderMark + usersSettings,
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
			env := newEnv(t)
			path := put(t, claudeSettings(env), original)
			if p := apply(t, env.Install, "claude"); get(t, p.Backup) != original {
				t.Error("the backup is not the original")
			}
			if s := inspect(t, env, "claude"); !s.Current || len(s.Missing) > 0 {
				t.Errorf("status %+v of\n%s", s, get(t, path))
			}
			env.Store = "/another"
			apply(t, env.Install, "claude")
			apply(t, env.Uninstall, "claude")
			if got := get(t, path); got != original || len(filesUnder(t, env.Home)) != 1 {
				t.Errorf("left %q in %q", got, filesUnder(t, env.Home))
			}
		})
	}
}

func TestEntriesFollowTheUsersInTheirManner(t *testing.T) {
	manner := strings.NewReplacer("    ", "\t", "\n", "\r\n")
	env := newEnv(t)
	path := put(t, claudeSettings(env), manner.Replace(usersSettings))
	apply(t, env.Install, "claude")
	want := manner.Replace(`meshd-hook"}]}, // first
            {
                "hooks": [
                    {
                        "type": "command",
                        "command": "'/bin/meshd-hook' --store '/store' --timeout 25h claude",
                        "timeout": 90000,
                        "statusMessage": "` + holding + `"
                    }
                ]
            }
        ],
        "SessionStart": [
`)
	if got := get(t, path); !strings.Contains(got, want) || strings.Count(got, "\n") != strings.Count(got, "\r\n") {
		t.Errorf("wrote\n%s", got)
	}
}

func TestEditsMadeSinceTheInstallSurviveUninstall(t *testing.T) {
	env := newEnv(t)
	path := put(t, claudeSettings(env), usersSettings)
	apply(t, env.Install, "claude")
	put(t, path, strings.Replace(get(t, path), "opus", "haiku", 1))
	apply(t, env.Uninstall, "claude")
	if got := get(t, path); got != strings.Replace(usersSettings, "opus", "haiku", 1) {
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
		env := newEnv(t)
		path := put(t, claudeSettings(env), `{"hooks":{"Stop":[{"hooks":[`+before+`]}]}}`)
		apply(t, env.Uninstall, "claude")
		if got := get(t, path); got != `{"hooks":{"Stop":[{"hooks":[`+after+`]}]}}` {
			t.Errorf("of %s, left %s", before, got)
		}
	}
}

func TestInnerStopCommandIsKept(t *testing.T) {
	const inner = `-- sh -c 'make  check' && echo \"$HOME\"","timeout":900}`
	original := `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"meshd-hook claude ` + inner + `]}]}}`
	env := newEnv(t)
	path := put(t, claudeSettings(env), original)
	apply(t, env.Install, "claude")
	if got := get(t, path); !strings.Contains(got, `"Stop":[{"hooks":[{"type":"command","command":"'/bin/meshd-hook' --store '/store' claude `+inner+`]},`) {
		t.Errorf("wrote %s", got)
	}
	if p := apply(t, env.Uninstall, "claude"); get(t, path) != original || len(p.Steps) != 1 {
		t.Errorf("left %s, and said %q", get(t, path), p.Steps)
	}
}

func TestEntryUnderAMatcherDoesNotCount(t *testing.T) {
	env := newEnv(t)
	path := put(t, claudeSettings(env), `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"meshd-hook claude"}]}]}}`)
	if s := inspect(t, env, "claude"); !slices.Contains(s.Missing, "PreToolUse") {
		t.Errorf("status %+v", s)
	}
	if apply(t, env.Install, "claude"); strings.Contains(get(t, path), "matcher") {
		t.Errorf("wrote %s", get(t, path))
	}
}

func TestUnusableSettingsAreRefusedWithThePlace(t *testing.T) {
	for content, want := range map[string]string{
		"{\n  \"a\": 1\n  \"b\": 2\n}":   "line 3, column 3",
		"[]":                             "line 1: the settings should be an object",
		"{\n\"hooks\": []}":              `line 2: "hooks" should be an object`,
		"{\"hooks\": {\n\n\"Stop\":{}}}": `line 3: "Stop" should be a list`,
	} {
		env := newEnv(t)
		path := put(t, claudeSettings(env), content)
		if _, err := env.Install("claude"); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLinkAndModeAreKept(t *testing.T) {
	env := newEnv(t)
	target, link := put(t, filepath.Join(env.Home, "dotfiles", "claude.json"), usersSettings), claudeSettings(env)
	if err := cmp.Or(os.Chmod(target, 0o660), os.Mkdir(filepath.Dir(link), 0o700), os.Symlink("../dotfiles/claude.json", link)); err != nil {
		t.Fatal(err)
	}
	for _, plan := range []func(string) (Plan, error){env.Install, env.Uninstall} {
		p := apply(t, plan, "claude")
		info, err := os.Stat(target)
		if _, linkErr := os.Readlink(link); cmp.Or(err, linkErr) != nil || info.Mode() != 0o660 || get(t, target) != string(p.New) {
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
		env := newEnv(t)
		path := put(t, claudeSettings(env), `{"model":"opus"}`)
		p, err := env.Install("claude")
		if err := errors.Join(err, protect(path)); err != nil {
			t.Fatal(err)
		}
		if err := p.Apply(); err == nil || !strings.Contains(err.Error(), "hint: ") {
			t.Errorf("%s: got %v, want an error with a hint", name, err)
		}
		if files := filesUnder(t, env.Home); len(files) != 1 || get(t, path) != `{"model":"opus"}` {
			t.Errorf("%s: left %q, with %s", name, files, get(t, path))
		}
	}
}

func TestPlanIsNotAppliedOverANewerFile(t *testing.T) {
	env := newEnv(t)
	p, err := env.Install("claude")
	if err != nil {
		t.Fatal(err)
	}
	if put(t, p.Path, "{}"); p.Apply() == nil || get(t, p.Path) != "{}" {
		t.Error("the newer file was overwritten")
	}
}

func TestOddPathsReachTheHookWhole(t *testing.T) {
	env := newEnv(t)
	env.Hook, env.Store = filepath.Join(env.Home, `it's "a" $dir`, "meshd-hook"), "/a b/`c`\\*&é'"
	if err := os.Chmod(put(t, env.Hook, "#!/bin/sh\nprintf '%s|' \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	var file struct {
		Hooks map[string][]struct{ Bash string }
	}
	if err := json.Unmarshal(apply(t, env.Install, "copilot").New, &file); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("sh", "-c", file.Hooks["agentStop"][0].Bash).Output()
	if err != nil || string(out) != "--store|"+env.Store+"|copilot|agentStop|" {
		t.Errorf("the hook got %s, %v", out, err)
	}
	if s := inspect(t, env, "copilot"); s.Programs[0] != env.Hook || s.Stores[0] != env.Store {
		t.Errorf("status %+v", s)
	}
}

// FuzzSettings holds that whatever is accepted can be installed into once, and
// taken out of again.
func FuzzSettings(f *testing.F) {
	for _, seed := range settingsAsPeopleSaveThem() {
		f.Add(seed)
	}
	env := Env{Getenv: func(string) string { return "" }, Hook: "/meshd-hook", Store: "/s"}
	format := harnesses()[0].format
	f.Fuzz(func(t *testing.T, original string) {
		if _, err := parseDocument(original); err != nil {
			return
		}
		installed, err := format.add(env, []byte(original))
		if err != nil {
			if !strings.Contains(err.Error(), "should be") {
				t.Fatal(err)
			}
			return
		}
		if again, err := format.add(env, installed); err != nil || !same(again, installed) {
			t.Fatalf("a second install gave %s, %v", again, err)
		}
		removed, err := format.remove(env, installed)
		if err != nil || strings.Contains(string(removed), "'/meshd-hook'") {
			t.Fatalf("uninstall gave %s, %v", removed, err)
		}
	})
}
