package doctor

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/cli/setup/install"
	"meshd/internal/client"
	"meshd/internal/hook"
	"meshd/internal/ledger"
	"meshd/internal/presence"
	"meshd/internal/store"
	"meshd/internal/version"
	"meshd/steer"
)

// machine is healthy: Claude Code's hook has fired, and its session is paused and has a tell due.
type machine struct {
	*testing.T
	install.Env
	dir store.Dir
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	home := t.TempDir()
	m := &machine{t, install.Env{Getenv: func(string) string { return "" }, Home: home, Hook: home + "/meshd-hook", Store: home + "/store"}, store.Dir(home + "/store")}
	m.check(os.WriteFile(m.Hook, []byte("#!/bin/sh\n"), 0o700))
	_, err := ledger.Create(t.Context(), m.dir, "ana")
	m.check(err)
	m.install(m.Env, "claude")
	m.fire("SessionStart")
	c, err := client.Open(t.Context(), m.dir, home)
	m.check(err)
	for _, kind := range []steer.Kind{steer.Pause, steer.Tell} {
		_, _, err = c.Steer(t.Context(), steer.Order{Kind: kind, Text: "migrating", AlsoNew: true}, 0)
		m.check(err)
	}
	return m
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) install(env install.Env, harness string) {
	m.Helper()
	plan, err := env.Install(harness)
	m.check(err)
	m.check(plan.Apply())
}

func (m *machine) fire(event string) string {
	var out bytes.Buffer
	hook.Run(m.Context(), hook.Process{
		Args: []string{"--store", m.Store, "claude"}, Getenv: m.Getenv, Now: time.Now, Stdout: &out, Stderr: io.Discard,
		Stdin: strings.NewReader(`{"session_id":"s1","hook_event_name":"` + event + `"}`),
	})
	return out.String()
}

// edit replaces the first occurrence of some text in the one file that matches a pattern under the home.
func (m *machine) edit(pattern, old, text string) {
	m.Helper()
	path := m.find(pattern)
	data, err := os.ReadFile(path)
	m.check(err)
	m.check(os.WriteFile(path, bytes.Replace(data, []byte(old), []byte(text), 1), 0o600))
}

func (m *machine) find(pattern string) string {
	m.Helper()
	paths, _ := filepath.Glob(filepath.Join(m.Home, pattern))
	if len(paths) != 1 {
		m.Fatalf("%s matches %q", pattern, paths)
	}
	return paths[0]
}

// obstruct makes a file unreadable, even for root.
func (m *machine) obstruct(pattern string) {
	m.Helper()
	path := m.find(pattern)
	m.check(os.Remove(path))
	m.check(os.MkdirAll(path+"/in-the-way", 0o700))
}

// want checks that some finding is as given, and that none is worse.
func want(t *testing.T, f Findings, state State, text string) {
	t.Helper()
	order := []State{OK, Pending, Warning, Broken}
	if !slices.ContainsFunc(f, func(one Finding) bool { return one.State == state && strings.Contains(one.Text, text) }) {
		t.Errorf("nothing is %s with %q in %q", state, text, f)
	}
	for _, one := range f {
		if slices.Index(order, one.State) > slices.Index(order, state) || (one.Mend == "") != (one.State == OK) {
			t.Errorf("unexpected finding %q", one)
		}
	}
}

func TestEachFaultIsNamedWithItsMend(t *testing.T) {
	const settings = ".claude/settings.json"
	for _, c := range []struct {
		name  string
		fault func(*machine)
		state State
		text  string
	}{
		{"none", func(*machine) {}, OK, "has fired"},
		{"no store", func(m *machine) { m.check(os.RemoveAll(m.Store)) }, Broken, "there is no store"},
		{"newer format", func(m *machine) { m.edit("store/format", "1", "2") }, Broken, "the hook lets every call pass"},
		{"damaged key", func(m *machine) { m.edit("store/key", "", "x") }, Broken, "key, "},
		{"bad settings", func(m *machine) { m.edit("store/config.toml", "", "shar = 1\n") }, Broken, `unknown setting "shar"`},
		{"open folder", func(m *machine) { m.check(os.Chmod(m.Store, 0o755)) }, Warning, "wider than"},
		{"writable folder", func(m *machine) { m.check(os.Chmod(m.Store, 0o770)) }, Broken, "other users can write"},
		{"readable key", func(m *machine) { m.check(os.Chmod(m.Store, 0o755)); m.check(os.Chmod(m.Store+"/key", 0o644)) }, Broken, "can read the node's key"},
		{"unreadable admissions", func(m *machine) { m.obstruct("store/" + store.Admitted) }, Broken, "no pause holds"},
		{"unreadable session", func(m *machine) { m.obstruct("store/sessions/*") }, Broken, "no pause holds for it"},
		{"damaged session", func(m *machine) { m.edit("store/sessions/*", "{", "") }, Warning, "/sessions/"},
		{"no harness", func(m *machine) { m.check(os.RemoveAll(m.Home + "/.claude")) }, Warning, "no harness was found"},
		{"not installed", func(m *machine) { m.check(os.Mkdir(m.Home+"/.gemini", 0o700)) }, Broken, "not installed"},
		{"not fired", func(m *machine) { m.install(m.Env, "opencode") }, Pending, "has not fired yet"},
		{"not trusted", func(m *machine) { m.install(m.Env, "codex") }, Pending, "not trusted"},
		{"hook deleted", func(m *machine) { m.check(os.Remove(m.Hook)) }, Broken, "missing or not a program"},
		{"another store", func(m *machine) { m.edit(settings, "/store", "/other") }, Broken, "another store"},
		{"entry missing", func(m *machine) { m.edit(settings, "PreToolUse", "PreCompact") }, Broken, "no entry for PreToolUse"},
		{"switched off", func(m *machine) { m.edit(settings, "{", `{"disableAllHooks":true,`) }, Broken, "disableAllHooks"},
		{"short timeout", func(m *machine) { m.edit(settings, "90000", "5") }, Warning, "not as this meshd writes them"},
		{"settings damaged", func(m *machine) { m.edit(settings, "{", "{{") }, Broken, "cannot use"},
		{"only in the project", func(m *machine) {
			m.check(os.Remove(m.find(settings)))
			m.Project = m.Home + "/project"
			m.install(m.Env, "claude")
		}, OK, "project/" + settings},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMachine(t)
			c.fault(m)
			existed := m.dir.Exists()
			want(t, Examine(t.Context(), m.Env), c.state, c.text)
			if m.dir.Exists() != existed {
				t.Error("a store was made")
			}
		})
	}
}

func TestDamageThatOpeningRepairsIsStillNamed(t *testing.T) {
	for _, name := range []string{store.Log, store.Admitted, store.SteerIndex, store.TellIndex} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.edit("store/"+name, "\n", "\n{torn\n")
			want(t, Examine(t.Context(), m.Env), Warning, m.dir.Path(name))
			want(t, Examine(t.Context(), m.Env), OK, "with 2 lines")
			if !strings.Contains(m.fire("PreToolUse"), "migrating") {
				t.Error("the pause no longer holds")
			}
		})
	}
}

func TestFilesThatTheUserCannotWrite(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can write any file")
	}
	m := newMachine(t)
	m.check(os.Chmod(m.dir.Path(store.Admitted), 0o400))
	want(t, Examine(t.Context(), m.Env), Broken, store.Admitted)
}

func TestDaemon(t *testing.T) {
	running := func(v presence.View) client.Network { return client.Network{View: v, Running: true} }
	for _, c := range []struct {
		network client.Network
		shares  bool
		state   State
		text    string
	}{
		{client.Network{}, false, OK, "not needed"},
		{client.Network{}, true, Broken, "pauses do not arrive"},
		{client.Network{Stuck: true}, false, Broken, "does not answer"},
		{running(presence.View{Version: version.String()}), true, OK, "running"},
		{running(presence.View{Version: "0.0.1"}), true, Warning, "meshd 0.0.1"},
		{running(presence.View{Trouble: "port in use"}), true, Broken, "port in use"},
	} {
		var f Findings
		f.daemon(c.network, c.shares)
		want(t, f, c.state, c.text)
	}
}

func TestPeers(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		change func(*client.Machine)
		state  State
		text   string
	}{
		{func(m *client.Machine) { m.Ahead = 2 * time.Second }, OK, "ben is connected"},
		{func(m *client.Machine) { m.Connected, m.Seen = false, now.Add(-2*time.Hour) }, Warning, "2h ago"},
		{func(m *client.Machine) { m.Version = "0.9" }, Warning, "ben runs meshd 0.9"},
		{func(m *client.Machine) { m.LastHook = time.Time{} }, Warning, "no hook event"},
		{func(m *client.Machine) { m.LastHook, m.Role = time.Time{}, "observe" }, OK, "ben is connected"},
		{func(m *client.Machine) { m.Ahead = 45 * time.Second }, Warning, "45s ahead"},
		{func(m *client.Machine) { m.Ahead = -5 * time.Minute }, Broken, "5m behind this one, so this machine's pauses"},
	} {
		self := client.Machine{Name: "ana", Connected: true, Version: "1.0", LastHook: now}
		peer := self
		peer.Name = "ben"
		c.change(&peer)
		var f Findings
		f.peers(self, []client.Machine{peer}, now)
		want(t, f, c.state, c.text)
	}
}
