package install_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"meshd/internal/harness"
	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/test/installtest"
)

// sharedMachine has a root of its own, and a user whose store is in the usual place.
func sharedMachine(t *testing.T) install.Env {
	env := installtest.NewEnv(t)
	env.Root, env.Hook, env.Store = t.TempDir(), t.TempDir()+"/meshd-hook", env.Home+"/.local/share/meshd"
	if err := os.WriteFile(env.Hook, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return env
}

func managedSetups() []install.Setup {
	return slices.DeleteFunc(setups.All(), func(h install.Setup) bool { return h.Managed == nil })
}

func wireSystem(t *testing.T, env install.Env, h install.Setup, remove bool) (changed bool) {
	t.Helper()
	plan, err := env.PlanSystem(h, remove)
	if err == nil {
		err = plan.Apply()
	}
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(plan.Files, install.Plan.Changed)
}

// tree returns the mode and content of everything under a folder.
func tree(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, _ error) error {
		info, err := d.Info()
		content, _ := os.ReadFile(path)
		all[strings.TrimPrefix(path, root)] = info.Mode().String() + string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestManagedEntriesServeEachUserAndLeaveNothingBehind(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	for _, h := range managedSetups() {
		env := sharedMachine(t)
		before := tree(t, env.Root)
		if !wireSystem(t, env, h, false) || wireSystem(t, env, h, false) {
			t.Errorf("%s: only the first install is to change something", h.Name)
		}
		other := sharedMachine(t)
		other.Root = env.Root
		for _, user := range []install.Env{env, other} {
			if s := user.Standing(h); s.State != harness.HookWorks || !s.Managed {
				t.Errorf("%s: %+v", h.Name, s)
			}
		}
		if other.Store = t.TempDir(); other.Standing(h).State != harness.HookElsewhere {
			t.Errorf("%s: a store that the hook would not find is %+v", h.Name, other.Standing(h))
		}
		if wireSystem(t, env, h, true); !maps.Equal(tree(t, env.Root), before) {
			t.Errorf("%s leaves %q", h.Name, tree(t, env.Root))
		}
	}
}

const adminsHook = `"hooks":{"Stop":[{"hooks":[{"type":"command","command":"/opt/audit"}]}]}`

var adminsFiles = []struct{ harness, file, content string }{
	{"codex", "hooks.json", "{" + adminsHook + "}"},
	{"codex", "requirements.toml", ""},
	{"codex", "requirements.toml", "# policy\nallowed_sandbox_modes = [\"read-only\"]"},
	{"codex", "requirements.toml", "\uFEFF[features] # ours\r\napps = false\r\n[other]\r\na = 1\r\n"},
	{"codex", "requirements.toml", "features.apps = false\n[other]\ntext = '''\n[features]\n'''\n"},
	{"codex", "requirements.toml", "[features]\nhooks = true\n"},
	{"gemini", "settings.json", "// policy\r\n{\r\n\t" + adminsHook + "\r\n}"},
	{"gemini", "settings.json", `{"hooksConfig":{"enabled":true}}`},
	{"gemini", "settings.json", `{"hooksConfig":{},"hooks":{}}`},
	{"qwen", "settings.json", `{"disableAllHooks":false}`},
	{"droid", "settings.json", "{" + adminsHook + "}\n"},
	{"opencode", "opencode.json", `{"plugin":["audit",], /* ours */ "share":"disabled"}`},
	{"kilo", "kilo.json", `{"plugin":[]}`},
	{"claude", "managed-settings.d/10-policy.json", `{"allowManagedHooksOnly":true}`},
}

func TestAnAdministratorsFilesComeBackToTheByte(t *testing.T) {
	for _, c := range adminsFiles {
		env, h := sharedMachine(t), setups.Named(c.harness)
		path := installtest.Put(t, env.ManagedPath(h, c.file), c.content)
		before := tree(t, env.Root)
		wireSystem(t, env, h, true)
		wireSystem(t, env, h, false)
		if s := env.Standing(h); s.State != harness.HookWorks || c.harness == "codex" && !s.Enforced {
			t.Errorf("beside %q: %+v", c.content, s)
		}
		if strings.Contains(c.content, "audit") != strings.Contains(installtest.Get(t, path), "audit") {
			t.Errorf("%q has become %q", c.content, installtest.Get(t, path))
		}
		env.Hook = "/moved/meshd-hook"
		wireSystem(t, env, h, false)
		if wireSystem(t, env, h, true); !maps.Equal(tree(t, env.Root), before) {
			t.Errorf("%q has become %q", c.content, tree(t, env.Root))
		}
	}
}

func TestWhatAnAdministratorAddsLaterStays(t *testing.T) {
	for _, c := range []struct{ harness, file, before, old, text, want string }{
		{"codex", "requirements.toml", "", "hooks = true", "apps = false\nhooks = true", "[features] # added by meshd\napps = false\n"},
		{"gemini", "settings.json", `{"a":1}`, `"a":1`, `"a":2`, `{"a":2}`},
		{"qwen", "settings.json", `{"a":1,"disableAllHooks":false}`, `"a":1`, `"a":2`, `{"a":2,"disableAllHooks":false}`},
		{"opencode", "opencode.json", `{"a":1}`, `"plugin":[`, `"plugin":["audit",`, `{"a":1,"plugin":["audit"]}`},
	} {
		env, h := sharedMachine(t), setups.Named(c.harness)
		path := installtest.Put(t, env.ManagedPath(h, c.file), c.before)
		wireSystem(t, env, h, false)
		installtest.Put(t, path, strings.Replace(installtest.Get(t, path), c.old, c.text, 1))
		if wireSystem(t, env, h, true); installtest.Get(t, path) != c.want {
			t.Errorf("got %q, want %q", installtest.Get(t, path), c.want)
		}
	}
}

func TestAFileThatCannotBeEditedLeavesAllOfTheHarnesssAlone(t *testing.T) {
	for content, mode := range map[string]fs.FileMode{"[features": 0o644, "features = { apps = false }\n": 0o644, "a = 1\n": 0o444} {
		env, h := sharedMachine(t), setups.Named("codex")
		path := installtest.Put(t, env.ManagedPath(h, "requirements.toml"), content)
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
		before := tree(t, env.Root)
		plan, err := env.PlanSystem(h, false)
		if err == nil {
			err = plan.Apply()
		}
		if err == nil || !strings.Contains(err.Error(), path) || !maps.Equal(tree(t, env.Root), before) {
			t.Errorf("%q: %v, with %q", content, err, tree(t, env.Root))
		}
	}
}

func TestEntriesThatAnAdministratorWroteCount(t *testing.T) {
	for _, c := range []struct{ harness, file, content string }{
		{"claude", "managed-settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"HOOK claude"}]}]}}`},
		{"codex", "requirements.toml", "[hooks]\nmanaged_dir = '/opt'\n[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = 'command'\ncommand = 'HOOK codex'\n"},
	} {
		env, h := sharedMachine(t), setups.Named(c.harness)
		installtest.Put(t, env.ManagedPath(h, c.file), strings.ReplaceAll(c.content, "HOOK", env.Hook))
		if s := env.Standing(h); s.Fault != "" || !s.ByHand || wireSystem(t, env, h, true) {
			t.Errorf("%s: %+v", c.harness, s)
		}
	}
}

func TestManagedEntriesThatDoNotHoldAreKnown(t *testing.T) {
	for fault, c := range map[string]struct {
		harness, file, content string
		mode                   fs.FileMode
	}{
		"disableAllHooks":     {"claude", "managed-settings.json", `{"disableAllHooks":true}`, 0o644},
		"features.hooks":      {"codex", "requirements.toml", "[features]\nhooks = false\n", 0o644},
		"hooksConfig.enabled": {"gemini", "settings.json", `{"hooksConfig":{"enabled":false}}`, 0o644},
		"only its owner":      {"qwen", "settings.json", "{}", 0o600},
		"can write to it":     {"copilot", "policy.d/meshd.json", "{}", 0o666},
	} {
		env, h := sharedMachine(t), setups.Named(c.harness)
		if err := os.Chmod(installtest.Put(t, env.ManagedPath(h, c.file), c.content), c.mode); err != nil {
			t.Fatal(err)
		}
		if wireSystem(t, env, h, false); !strings.Contains(env.Standing(h).Fault, fault) {
			t.Errorf("want %q, got %+v", fault, env.Standing(h))
		}
	}
}

func TestOnlyAProgramThatAllCanRunAndNoneCanReplaceIsShared(t *testing.T) {
	if err := install.CheckShared("/bin/sh"); err != nil {
		t.Error(err)
	}
	for _, mode := range []fs.FileMode{0o700, 0o777} {
		hook := sharedMachine(t).Hook
		if err := os.Chmod(filepath.Dir(hook), mode); err != nil || install.CheckShared(hook) == nil {
			t.Errorf("a hook in a folder of mode %v is taken: %v", mode, err)
		}
	}
}
