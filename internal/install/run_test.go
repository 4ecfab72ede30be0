package install_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/test/installtest"
)

func TestRunsThatAreLeftAsTheyAre(t *testing.T) {
	env := installtest.NewEnv(t)
	env.Hook = "meshd-hook"
	hooks, _ := setups.Named("gemini").Add(env, nil)
	installtest.Put(t, env.Home+"/.gemini/settings.json", string(hooks))
	installtest.Put(t, env.Home+"/.copilot/settings.json", `{"disableAllHooks":true}`)
	for command, want := range map[string]string{
		"make test":           setups.ErrNoHarness.Error(),
		"sh -c claude":        setups.ErrNoHarness.Error(),
		"claude mcp list":     setups.ErrNoHarness.Error(),
		"claude --bare -p hi": "no hook with --bare",
		"copilot -p hi":       "disableAllHooks in " + env.Home,
		"opencode attach x":   "the server that it attaches to",
		"gemini -p hi":        "",
	} {
		args, environ := strings.Fields(command), []string{"HOME=" + env.Home}
		run, err := setups.HookRun(args, environ, env.Store, "/bin/sh", t.TempDir())
		said := err != nil && strings.Contains(err.Error(), want)
		if said == (want == "") || errors.Is(err, setups.ErrNoHarness) != (run.Harness == "") || !slices.Equal(run.Args, args) || !slices.Equal(run.Env, environ) {
			t.Errorf("%s: got %+v, %v", command, run, err)
		}
	}
}

func TestHookingARunWritesNothingAtHome(t *testing.T) {
	for _, name := range setups.Names() {
		env := installtest.NewEnv(t)
		run, err := setups.HookRun([]string{"/nowhere/" + name, "run", "a task"}, []string{"HOME=" + env.Home}, env.Store, env.Hook, t.TempDir())
		if err != nil || run.Harness != name || run.Args[len(run.Args)-1] != "a task" || len(installtest.FilesUnder(t, env.Home)) > 0 {
			t.Errorf("%s: got %+v, %v, and wrote %q", name, run, err, installtest.FilesUnder(t, env.Home))
		}
	}
}
