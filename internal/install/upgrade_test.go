package install_test

import (
	"path/filepath"
	"strings"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/test/installtest"
)

func TestEntriesOfRelease2HoldAndAreUpgradedAndRemoved(t *testing.T) {
	files, _ := filepath.Glob("../../test/harness/testdata/release2/*")
	if len(files) == 0 {
		t.Fatal("there are no files of release 2")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
		for _, upgrades := range []bool{false, true} {
			env := installtest.NewEnv(t)
			written := strings.NewReplacer("@HOOK@", env.Hook, "@STORE@", env.Store).Replace(installtest.Get(t, file))
			path := installtest.Put(t, setups.Named(name).Path(env), written)
			before := installtest.Inspect(t, env, name)
			if !before.Installed || len(before.Missing)+len(before.Obstacles) > 0 {
				t.Errorf("%s: status %+v", name, before)
			}
			if upgrades {
				installtest.Apply(t, env.Install, name)
				got, fresh := installtest.Get(t, path), installtest.NewEnv(t)
				installtest.Apply(t, fresh.Install, name)
				entries := strings.Count(installtest.Get(t, setups.Named(name).Path(fresh)), fresh.Hook)
				if !installtest.Inspect(t, env, name).Current || strings.Count(got, env.Hook) != entries {
					t.Errorf("%s: upgraded to %s", name, got)
				}
			}
			if installtest.Apply(t, env.Uninstall, name); len(installtest.FilesUnder(t, env.Home)) > 0 {
				t.Errorf("%s: uninstall left %q", name, installtest.FilesUnder(t, env.Home))
			}
		}
	}
}
