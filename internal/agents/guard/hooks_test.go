package guard

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"meshd/internal/agents"
	"meshd/internal/harness"
	"meshd/internal/harnesses/setups"
	"meshd/internal/store"
	"meshd/test/installtest"
)

func TestAHookOfAnotherBuildIsSaidToBe(t *testing.T) {
	env, source := installtest.NewEnv(t), t.TempDir()
	env.Hook = filepath.Join(t.TempDir(), "meshd-hook")
	installtest.Put(t, source+"/go.mod", "module hook")
	installtest.Put(t, source+"/main.go", "package main\nfunc main() {}")
	build := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a; go build -buildvcs=true -o "$0"`, env.Hook)
	build.Dir, build.Env = source, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	same, err := buildinfo.ReadFile(env.Hook)
	if err != nil {
		t.Fatal(err)
	}
	settings, _ := setups.Named("claude").Add(env, nil)
	installtest.Put(t, env.Home+"/.claude/settings.json", string(settings))
	for self, want := range map[*debug.BuildInfo]harness.HookState{same: harness.HookSilent, {Main: debug.Module{Version: "v9.0.0"}}: harness.HookOtherBuild} {
		in := &Inspector{dir: store.Dir(env.Store), home: env.Home, self: self}
		if got := in.Hooks(); !slices.Equal(got, []agents.Hook{{Harness: "claude", State: want}}) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestAHookThatCannotRunIsSeenAtOnce(t *testing.T) {
	env := installtest.NewEnv(t)
	env.Hook = installtest.Put(t, env.Home+"/meshd-hook", "#!/bin/sh\n")
	settings, _ := setups.Named("claude").Add(env, nil)
	installtest.Put(t, env.Home+"/.claude/settings.json", string(settings))
	in := NewInspector(store.Dir(env.Store), env.Home)
	want := func(state harness.HookState, err error) {
		t.Helper()
		if got := in.Hooks(); err != nil || len(got) != 1 || got[0].State != state {
			t.Errorf("got %+v, %v; want %s", got, err, state)
		}
	}
	want(harness.HookSilent, os.Chmod(env.Hook, 0o700))
	want(harness.HookNoProgram, os.Chmod(env.Hook, 0o600))
	want(harness.HookSilent, os.Chmod(env.Hook, 0o700))
	want(harness.HookNoProgram, os.Truncate(env.Hook, 0))
}
