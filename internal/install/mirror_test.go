package install_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/internal/sys"
	"meshd/test/installtest"
)

func TestWhatAHarnessWritesInAMirrorOutlastsTheRun(t *testing.T) {
	for name, at := range map[string]struct{ variable, under, users string }{
		"gemini": {"GEMINI_CLI_HOME", ".gemini", ".gemini"},
		"kimi":   {"KIMI_CODE_HOME", "", ".kimi-code"},
		"goose":  {"GOOSE_PATH_ROOT", ".agents", ".agents"},
	} {
		env := installtest.NewEnv(t)
		users := filepath.Join(env.Home, at.users)
		installtest.Put(t, users+"/login", "expired")
		run, err := setups.HookRun([]string{"/nowhere/" + name, "run", "a task"}, []string{"HOME=" + env.Home}, env.Store, env.Hook, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		seen := filepath.Join(sys.Env(run.Env).Get(at.variable), at.under)
		installtest.Put(t, seen+"/login.new", "renewed")
		installtest.Put(t, seen+"/chats/one", "hello")
		if err := os.Rename(seen+"/login.new", seen+"/login"); err != nil {
			t.Fatal(err)
		}
		if err := run.Keep(); err != nil {
			t.Fatal(err)
		}
		login, _ := os.ReadFile(users + "/login")
		chat, _ := os.ReadFile(users + "/chats/one")
		files := installtest.FilesUnder(t, env.Home)
		if got := []string{string(login), string(chat)}; !slices.Equal(got, []string{"renewed", "hello"}) || len(files) != 2 {
			t.Errorf("%s: kept %q, in %q", name, got, files)
		}
	}
}
