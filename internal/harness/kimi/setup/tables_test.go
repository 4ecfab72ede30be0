package setup_test

import (
	"bytes"
	"strings"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/install/jsonc"
	"meshd/test/installtest"
)

const usersTables = `# mine
default_model = "m"

[[hooks]] # first
event = "Stop"
command = """
make check
[[hooks]]
"""

[models.m]
provider = "p"
`

func tablesAsPeopleSaveThem() map[string]string {
	return map[string]string{
		"comments":        usersTables,
		"CRLF":            strings.ReplaceAll(usersTables, "\n", "\r\n"),
		"byte order mark": jsonc.ByteOrderMark + usersTables,
		"no line end":     strings.TrimSpace(usersTables),
		"an empty list":   "hooks = []\ndefault_model = 'm'\n",
		"empty file":      "",
	}
}

func TestKimisSettingsComeBackAsTheyWere(t *testing.T) {
	for name, original := range tablesAsPeopleSaveThem() {
		env := installtest.NewEnv(t)
		path := installtest.Put(t, env.Home+"/.kimi-code/config.toml", original)
		installtest.Apply(t, env.Install, "kimi")
		if s := installtest.Inspect(t, env, "kimi"); !s.Current || len(s.Missing)+len(s.Obstacles) > 0 || !strings.Contains(installtest.Get(t, path), "timeout = 600") {
			t.Errorf("%s: status %+v of\n%s", name, s, installtest.Get(t, path))
		}
		if installtest.Apply(t, env.Uninstall, "kimi"); installtest.Get(t, path) != original {
			t.Errorf("%s: left %q", name, installtest.Get(t, path))
		}
	}
}

func TestKimisSettingsThatCannotTakeTablesAreLeftAlone(t *testing.T) {
	for content, want := range map[string]string{
		`hooks = [{event = "Stop", command = "true"}]`: "[[hooks]] tables",
		"a = 1\nb = \n": "line 2",
	} {
		env := installtest.NewEnv(t)
		installtest.Put(t, env.Home+"/.kimi-code/config.toml", content)
		if _, err := env.Install(setups.Named("kimi")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

// FuzzTables holds that whatever is accepted can be installed into once, and taken out of again.
func FuzzTables(f *testing.F) {
	for _, seed := range tablesAsPeopleSaveThem() {
		f.Add(seed)
	}
	env := install.Env{Getenv: func(string) string { return "" }, Hook: "/meshd-hook", Store: "/s"}
	h := setups.Named("kimi")
	f.Fuzz(func(t *testing.T, original string) {
		installed, err := h.Add(env, []byte(original))
		if err != nil || strings.Contains(original, "meshd-hook") {
			return
		}
		if again, err := h.Add(env, installed); err != nil || !bytes.Equal(again, installed) {
			t.Fatalf("a second install gave %s, %v", again, err)
		}
		removed, err := h.Format.Remove(env, installed)
		if _, bad := h.Format.Entries(env, removed); err != nil || bad != nil || strings.Contains(string(removed), "meshd-hook") {
			t.Fatalf("uninstall gave %s, %v, %v", removed, err, bad)
		}
	})
}
