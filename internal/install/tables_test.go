package install

import (
	"strings"
	"testing"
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
		"byte order mark": byteOrderMark + usersTables,
		"no line end":     strings.TrimSpace(usersTables),
		"an empty list":   "hooks = []\ndefault_model = 'm'\n",
		"empty file":      "",
	}
}

func TestKimisSettingsComeBackAsTheyWere(t *testing.T) {
	for name, original := range tablesAsPeopleSaveThem() {
		env := newEnv(t)
		path := put(t, env.Home+"/.kimi-code/config.toml", original)
		apply(t, env.Install, "kimi")
		if s := inspect(t, env, "kimi"); !s.Current || len(s.Missing)+len(s.Obstacles) > 0 || !strings.Contains(get(t, path), "timeout = 600") {
			t.Errorf("%s: status %+v of\n%s", name, s, get(t, path))
		}
		if apply(t, env.Uninstall, "kimi"); get(t, path) != original {
			t.Errorf("%s: left %q", name, get(t, path))
		}
	}
}

func TestKimisSettingsThatCannotTakeTablesAreLeftAlone(t *testing.T) {
	for content, want := range map[string]string{
		`hooks = [{event = "Stop", command = "true"}]`: "[[hooks]] tables",
		"a = 1\nb = \n": "line 2",
	} {
		env := newEnv(t)
		put(t, env.Home+"/.kimi-code/config.toml", content)
		if _, err := env.Install("kimi"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

// FuzzTables holds that whatever is accepted can be installed into once, and taken out of again.
func FuzzTables(f *testing.F) {
	for _, seed := range tablesAsPeopleSaveThem() {
		f.Add(seed)
	}
	env := Env{Getenv: func(string) string { return "" }, Hook: "/meshd-hook", Store: "/s"}
	f.Fuzz(func(t *testing.T, original string) {
		installed, err := tables{}.add(env, []byte(original))
		if err != nil || strings.Contains(original, "meshd-hook") {
			return
		}
		if again, err := (tables{}).add(env, installed); err != nil || !same(again, installed) {
			t.Fatalf("a second install gave %s, %v", again, err)
		}
		removed, err := tables{}.remove(env, installed)
		if _, bad := parseTables(removed); err != nil || bad != nil || strings.Contains(string(removed), "meshd-hook") {
			t.Fatalf("uninstall gave %s, %v, %v", removed, err, bad)
		}
	})
}
