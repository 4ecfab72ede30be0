package install

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestRunsThatAreLeftAsTheyAre(t *testing.T) {
	env := newEnv(t)
	env.Hook = "meshd-hook"
	hooks, _ := gemini().format.add(env, nil)
	put(t, env.Home+"/.gemini/settings.json", string(hooks))
	put(t, env.Home+"/.copilot/settings.json", `{"disableAllHooks":true}`)
	for command, want := range map[string]string{
		"make test":           ErrNoHarness.Error(),
		"sh -c claude":        ErrNoHarness.Error(),
		"claude mcp list":     ErrNoHarness.Error(),
		"claude --bare -p hi": "no hook with --bare",
		"copilot -p hi":       "disableAllHooks in " + env.Home,
		"opencode attach x":   "the server that it attaches to",
		"gemini -p hi":        "",
	} {
		args, environ := strings.Fields(command), []string{"HOME=" + env.Home}
		run, err := HookRun(args, environ, env.Store, "/bin/sh", t.TempDir())
		said := err != nil && strings.Contains(err.Error(), want)
		if said == (want == "") || errors.Is(err, ErrNoHarness) != (run.Harness == "") || !slices.Equal(run.Args, args) || !slices.Equal(run.Env, environ) {
			t.Errorf("%s: got %+v, %v", command, run, err)
		}
	}
}

func TestHookingARunWritesNothingAtHome(t *testing.T) {
	for _, name := range Names() {
		env := newEnv(t)
		run, err := HookRun([]string{"/nowhere/" + name, "run", "a task"}, []string{"HOME=" + env.Home}, env.Store, env.Hook, t.TempDir())
		if err != nil || run.Harness != name || run.Args[len(run.Args)-1] != "a task" || len(filesUnder(t, env.Home)) > 0 {
			t.Errorf("%s: got %+v, %v, and wrote %q", name, run, err, filesUnder(t, env.Home))
		}
	}
}
