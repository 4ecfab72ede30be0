package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestPluginAgainstTheRecordedArguments(t *testing.T) {
	node, err := exec.LookPath("node")
	if err != nil {
		t.Skip("node is not installed")
	}
	env := newEnv(t)
	env.Hook, env.Store = filepath.Join(env.Home, "it's $here", "meshd-hook"), env.Home
	if err := os.Chmod(put(t, env.Hook, get(t, "testdata/recording-hook.sh")), 0o700); err != nil {
		t.Fatal(err)
	}
	put(t, filepath.Join(env.Home, "package.json"), `{"type":"module"}`)
	cmd := exec.CommandContext(t.Context(), node, "testdata/opencode.test.mjs")
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + env.Home, "MESHD_LANE=a/b",
		"PLUGIN=" + apply(t, env.Install, "opencode").Path, "HOOK=" + env.Hook, "STORE=" + env.Store,
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestPluginOfTheSameNameIsLeftAlone(t *testing.T) {
	env := newEnv(t)
	put(t, env.Home+"/.config/opencode/plugins/meshd.js", "export default {}")
	if _, err := env.Install("opencode"); err == nil || apply(t, env.Uninstall, "opencode").Changed() {
		t.Error("the user's plugin would be overwritten or removed")
	}
}
