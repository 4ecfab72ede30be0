package doctor

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"meshd/internal/harnesses/setups"
	"meshd/internal/install"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/version"
	"meshd/steer"
	"meshd/test/fixture"
)

// desk is a healthy machine: Claude Code's hook has fired, and its session is paused and has a tell due.
type desk struct {
	*testing.T
	install.Env
	host *fixture.Machine
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	home := t.TempDir()
	host := fixture.In(t, home+"/store", "ana", time.Now)
	m := &desk{t, install.Env{Getenv: func(string) string { return "" }, Home: home, Hook: home + "/meshd-hook", Store: home + "/store"}, host}
	m.check(os.WriteFile(m.Hook, []byte("#!/bin/sh\n"), 0o700))
	m.install(m.Env, "claude")
	m.fire("SessionStart")
	for _, kind := range []steer.Kind{steer.Pause, steer.Tell} {
		host.Steer(steer.Order{Kind: kind, Text: "migrating", AlsoNew: true})
	}
	return m
}

func (m *desk) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *desk) install(env install.Env, harness string) {
	m.Helper()
	plan, err := env.Install(setups.Named(harness))
	m.check(err)
	m.check(plan.Apply())
}

func (m *desk) fire(event string) string {
	out, _ := m.host.Hook(`{"session_id":"s1","hook_event_name":"`+event+`"}`, "claude")
	return out
}

// edit replaces the first occurrence of some text in the one file that matches a pattern under the home.
func (m *desk) edit(pattern, old, text string) {
	m.Helper()
	path := m.find(pattern)
	data, err := os.ReadFile(path)
	m.check(err)
	m.check(os.WriteFile(path, bytes.Replace(data, []byte(old), []byte(text), 1), 0o600))
}

func (m *desk) find(pattern string) string {
	m.Helper()
	paths, _ := filepath.Glob(filepath.Join(m.Home, pattern))
	if len(paths) != 1 {
		m.Fatalf("%s matches %q", pattern, paths)
	}
	return paths[0]
}

// obstruct makes a file unreadable, even for root.
func (m *desk) obstruct(pattern string) {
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
		fault func(*desk)
		state State
		text  string
	}{
		{"none", func(*desk) {}, OK, "has fired"},
		{"no store", func(m *desk) { m.check(os.RemoveAll(m.Store)) }, Broken, "there is no store"},
		{"newer format", func(m *desk) { m.edit("store/format", "1", "2") }, Broken, "the hook lets every call pass"},
		{"damaged key", func(m *desk) { m.edit("store/key", "", "x") }, Broken, "key, "},
		{"bad settings", func(m *desk) { m.edit("store/config.toml", "", "shar = 1\n") }, Broken, `unknown setting "shar"`},
		{"open folder", func(m *desk) { m.check(os.Chmod(m.Store, 0o755)) }, Warning, "wider than"},
		{"writable folder", func(m *desk) { m.check(os.Chmod(m.Store, 0o770)) }, Broken, "other users can write"},
		{"readable key", func(m *desk) { m.check(os.Chmod(m.Store, 0o755)); m.check(os.Chmod(m.Store+"/key", 0o644)) }, Broken, "can read this machine's identity file"},
		{"unreadable admissions", func(m *desk) { m.obstruct("store/" + store.Admitted) }, Broken, "no pause holds"},
		{"unreadable session", func(m *desk) { m.obstruct("store/sessions/*") }, Broken, "no pause holds for it"},
		{"damaged session", func(m *desk) { m.edit("store/sessions/*", "{", "") }, Warning, "/sessions/"},
		{"no harness", func(m *desk) { m.check(os.RemoveAll(m.Home + "/.claude")) }, Warning, "no harness was found"},
		{"not installed", func(m *desk) { m.check(os.Mkdir(m.Home+"/.gemini", 0o700)) }, Broken, "not installed"},
		{"not fired", func(m *desk) { m.install(m.Env, "opencode") }, Pending, "has not fired yet"},
		{"not trusted", func(m *desk) { m.install(m.Env, "codex") }, Pending, "not trusted"},
		{"hook deleted", func(m *desk) { m.check(os.Remove(m.Hook)) }, Broken, "missing or cannot be run"},
		{"another store", func(m *desk) { m.edit(settings, "/store", "/other") }, Broken, "another store"},
		{"entry missing", func(m *desk) { m.edit(settings, "PreToolUse", "PreCompact") }, Broken, "no entry for PreToolUse"},
		{"no entry for dialogs", func(m *desk) { m.edit(settings, "PermissionRequest", "PreCompact") }, Warning, "no entry for PermissionRequest: a pause holds"},
		{"switched off", func(m *desk) { m.edit(settings, "{", `{"disableAllHooks":true,`) }, Broken, "disableAllHooks"},
		{"short timeout", func(m *desk) { m.edit(settings, "90000", "5") }, Warning, "not as this meshd writes them"},
		{"settings damaged", func(m *desk) { m.edit(settings, "{", "{{") }, Broken, "cannot use"},
		{"only in the project", func(m *desk) {
			m.check(os.Remove(m.find(settings)))
			m.Project = m.Home + "/project"
			m.install(m.Env, "claude")
		}, OK, "project/" + settings},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newDesk(t)
			c.fault(m)
			existed := m.host.Store.Exists()
			want(t, Examine(t.Context(), m.Env), c.state, c.text)
			if m.host.Store.Exists() != existed {
				t.Error("a store was made")
			}
		})
	}
}

func TestDamageThatOpeningRepairsIsStillNamed(t *testing.T) {
	for _, name := range []string{store.Log, store.Admitted, store.SteerIndex, store.TellIndex} {
		t.Run(name, func(t *testing.T) {
			m := newDesk(t)
			m.edit("store/"+name, "\n", "\n{torn\n")
			want(t, Examine(t.Context(), m.Env), Warning, m.host.Store.Path(name))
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
	m := newDesk(t)
	m.check(os.Chmod(m.host.Store.Path(store.Admitted), 0o400))
	want(t, Examine(t.Context(), m.Env), Broken, store.Admitted)
}

func TestDaemon(t *testing.T) {
	for _, c := range []struct {
		network status.Network
		shares  bool
		state   State
		text    string
	}{
		{status.Network{}, false, OK, "not needed"},
		{status.Network{}, true, Broken, "pauses do not arrive"},
		{status.Network{Stuck: true}, false, Broken, "does not answer"},
		{status.Network{Running: true, Version: version.String()}, true, OK, "running"},
		{status.Network{Running: true, Version: "0.0.1"}, true, Warning, "meshd 0.0.1"},
		{status.Network{Running: true, Trouble: "port in use"}, true, Broken, "port in use"},
	} {
		var f Findings
		f.daemon(c.network, c.shares)
		want(t, f, c.state, c.text)
	}
}

func TestAMacThatIsRefusedTheLocalNetworkIsGivenAWayRoundTheSettings(t *testing.T) {
	pings := []status.Ping{{Attempts: []status.Attempt{{Error: syscall.EHOSTUNREACH.Error()}}}}
	for system, advised := range map[string]bool{"darwin": true, "linux": false} {
		if _, mend := cutOff(nil, pings, system == "darwin"); strings.Contains(mend, "meshd run going in Terminal") != advised {
			t.Errorf("%s: %s", system, mend)
		}
	}
}

func TestPeers(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		change func(*status.Machine)
		state  State
		text   string
	}{
		{func(m *status.Machine) { m.Ahead = 2 * time.Second }, OK, "ben is connected"},
		{func(m *status.Machine) { m.Connected, m.Seen = false, now.Add(-2*time.Hour) }, Warning, "2h ago"},
		{func(m *status.Machine) { m.Version = "0.9" }, Warning, "ben runs meshd 0.9"},
		{func(m *status.Machine) { m.LastHook = time.Time{} }, Warning, "no hook event"},
		{func(m *status.Machine) { m.LastHook, m.Role = time.Time{}, "observe" }, OK, "ben is connected"},
		{func(m *status.Machine) { m.Ahead = 45 * time.Second }, Warning, "45s ahead"},
		{func(m *status.Machine) { m.Ahead = -5 * time.Minute }, Broken, "5m behind this one, so this machine's pauses"},
	} {
		self := status.Machine{Name: "ana", Connected: true, Version: "1.0", LastHook: now}
		peer := self
		peer.Name = "ben"
		c.change(&peer)
		var f Findings
		f.peers(self, []status.Machine{peer}, now)
		want(t, f, c.state, c.text)
	}
}
