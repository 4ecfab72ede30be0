package setup_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/test/installtest"
)

func TestPluginAgainstTheRecordedArguments(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil {
		t.Skip("node is not installed")
	}
	env := installtest.NewEnv(t)
	env.Hook, env.Store = filepath.Join(env.Home, "it's $here", "meshd-hook"), env.Home
	if err := os.Chmod(installtest.Put(t, env.Hook, installtest.Get(t, "testdata/recording-hook.sh")), 0o700); err != nil {
		t.Fatal(err)
	}
	installtest.Put(t, filepath.Join(env.Home, "package.json"), `{"type":"module"}`)
	cmd := exec.CommandContext(t.Context(), node, "testdata/opencode.test.mjs")
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + env.Home, "MESHD_LANE=a/b",
		"PLUGIN=" + installtest.Apply(t, env.Install, "opencode").Path, "HOOK=" + env.Hook, "STORE=" + env.Store,
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestPluginOfTheSameNameIsLeftAlone(t *testing.T) {
	env := installtest.NewEnv(t)
	installtest.Put(t, env.Home+"/.config/opencode/plugins/meshd.js", "export default {}")
	if _, err := env.Install(setups.Named("opencode")); err == nil || installtest.Apply(t, env.Uninstall, "opencode").Changed() {
		t.Error("the user's plugin would be overwritten or removed")
	}
}
