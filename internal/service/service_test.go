package service

import (
	"context"
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"meshd/internal/store"
)

// A fakeManager notes the commands that it is given, and fails those that start
// with one of failing.
type fakeManager struct {
	Env
	commands []string
	failing  []string
	prints   string
	// unloading counts down the calls of launchctl for which an unload goes on.
	unloading int
}

func newFakeManager(t *testing.T, manager string) *fakeManager {
	m := &fakeManager{}
	m.Env = Env{
		Manager: manager, Getenv: func(string) string { return "" }, Home: t.TempDir(), UID: 501, Program: "/bin/meshd", Store: "/store",
		Run: func(_ context.Context, program string, args ...string) ([]byte, error) {
			command := program + " " + strings.Join(args, " ")
			m.commands = append(m.commands, command)
			if m.launchdRefuses(command) || slices.ContainsFunc(m.failing, func(prefix string) bool { return strings.HasPrefix(command, prefix) }) {
				return []byte("it went wrong\n"), errors.New("exit status 1")
			}
			return []byte(m.prints), nil
		},
	}
	return m
}

// launchdRefuses plays an unload, after which the agent is listed for a while,
// and cannot be loaded for a little longer.
func (m *fakeManager) launchdRefuses(command string) bool {
	switch {
	case strings.HasPrefix(command, "launchctl bootout"):
		m.unloading = 5
	case m.unloading > 0:
		m.unloading--
		listed := m.unloading > 2
		return strings.HasPrefix(command, "launchctl print") != listed
	}
	return false
}

// expect runs an action and checks the commands with which it changed anything.
func (m *fakeManager) expect(t *testing.T, action func(context.Context) (Result, error), changed bool, want ...string) Result {
	t.Helper()
	m.commands = nil
	r, err := action(t.Context())
	got := slices.DeleteFunc(m.commands, func(c string) bool {
		return strings.Contains(c, " show") || strings.Contains(c, " print ") || strings.Contains(c, " is-active ")
	})
	got = slices.Compact(got)
	if err != nil || r.Changed != changed || !slices.Equal(got, want) {
		t.Fatalf("got %+v, %v after %q; want %q", r, err, got, want)
	}
	return r
}

func content(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestLifeOfASystemdUnit(t *testing.T) {
	const ctl = "systemctl --user "
	m := newFakeManager(t, "systemd")
	m.Program, m.Store = "/my $apps/100%/meshd", `/a "b"\$c%h`
	r := m.expect(t, m.Install, true, ctl+"daemon-reload", ctl+"enable meshd.service", ctl+"restart meshd.service")
	want := `ExecStart="/my $apps/100%%/meshd" --store "/a \"b\"\\$$c%%h" run` + "\nRestart=always\n"
	if r.Path != m.Home+"/.config/systemd/user/meshd.service" || !strings.Contains(content(t, r.Path), want) {
		t.Errorf("wrote %s:\n%s", r.Path, content(t, r.Path))
	}
	if !strings.Contains(strings.Join(r.Notes, " "), "enable-linger") {
		t.Errorf("notes %q do not mention lingering", r.Notes)
	}
	m.prints = "Linger=yes\n"
	r = m.expect(t, m.Install, false, ctl+"daemon-reload", ctl+"enable meshd.service", ctl+"start meshd.service")
	if strings.Contains(strings.Join(r.Notes, " "), "enable-linger") {
		t.Error("asks for lingering that is on")
	}
	if r = m.expect(t, m.Restart, false, ctl+"restart meshd.service"); !r.Installed || !r.Active {
		t.Errorf("after a restart: %+v", r)
	}
	m.failing = []string{ctl + "is-active"}
	if r = m.expect(t, m.Status, false); !r.Installed || r.Active {
		t.Errorf("after a failure: %+v", r)
	}
	m.expect(t, m.Uninstall, true, ctl+"disable --now meshd.service", ctl+"daemon-reload")
	m.expect(t, m.Uninstall, false)
}

func TestTheUnitGoesWhereSystemdLooks(t *testing.T) {
	m := newFakeManager(t, "systemd")
	shell := t.TempDir()
	m.Getenv = func(string) string { return shell }
	for _, config := range []string{m.Home + "/its config", shell} {
		m.prints = `"` + config + `/systemd/user.control" /etc/systemd/user` + "\n"
		if r, err := m.Install(t.Context()); err != nil || r.Path != config+"/systemd/user/meshd.service" {
			t.Errorf("with the manager's settings in %s: %+v, %v", config, r, err)
		}
	}
}

func TestSystemdAcceptsTheUnitForAnyPath(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	for _, folder := range []string{"plain", "it's", `a "b" $c 100%`, `back\slash`, "a=b; [c]*", "$HOME %h"} {
		m := newFakeManager(t, "systemd")
		m.Program, m.Store = filepath.Join(m.Home, folder, "meshd"), filepath.Join(m.Home, folder, "store")
		if err := errors.Join(write(m.Program, []byte("#!/bin/sh\n")), os.Chmod(m.Program, 0o700)); err != nil {
			t.Fatal(err)
		}
		r, err := m.Install(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		verify := exec.CommandContext(t.Context(), "systemd-analyze", "--user", "verify", r.Path)
		verify.Env = []string{"HOME=" + m.Home, "XDG_RUNTIME_DIR=" + t.TempDir()}
		if out, err := verify.CombinedOutput(); err != nil || strings.Contains(string(out), "meshd.service") {
			t.Errorf("%v: %s\n%s", err, out, content(t, r.Path))
		}
	}
}

func TestLifeOfALaunchdAgent(t *testing.T) { synctest.Test(t, lifeOfALaunchdAgent) }

func lifeOfALaunchdAgent(t *testing.T) {
	m := newFakeManager(t, "launchd")
	m.Store = `/R&D/<it's "a">`
	path := m.Home + "/Library/LaunchAgents/meshd.plist"
	m.failing = []string{"launchctl print gui/501/meshd"}
	m.expect(t, m.Install, true, "launchctl bootstrap gui/501 "+path)
	var plist struct {
		Args []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(content(t, path)), &plist); err != nil || !slices.Equal(plist.Args, []string{m.Program, "--store", m.Store, "run"}) {
		t.Errorf("arguments %q, %v", plist.Args, err)
	}
	for key, want := range map[string]string{"ProcessType": "Interactive", "PATH": "/opt/homebrew/bin:.*/usr/local/bin:.*/usr/bin:/bin:.*"} {
		if !regexp.MustCompile("<key>" + key + `</key>\s*<string>` + want + "</string>").MatchString(content(t, path)) {
			t.Errorf("%s is not %s in\n%s", key, want, content(t, path))
		}
	}
	if !regexp.MustCompile(`<key>KeepAlive</key>\s*<true/>`).MatchString(content(t, path)) {
		t.Errorf("a daemon that ends well is not started again:\n%s", content(t, path))
	}
	m.failing = nil
	m.expect(t, m.Install, false, "launchctl kickstart gui/501/meshd")
	m.expect(t, m.Restart, false, "launchctl kickstart -k gui/501/meshd")
	m.Store = "/another"
	m.expect(t, m.Install, true, "launchctl bootout gui/501/meshd", "launchctl bootstrap gui/501 "+path)
	m.expect(t, m.Uninstall, true, "launchctl bootout gui/501/meshd")
	m.expect(t, m.Uninstall, false)
}

func TestEarlierReleasesDefinitionIsOutdatedUntilItIsInstalledAgain(t *testing.T) {
	for manager, addedSince := range map[string]string{"systemd": `KillMode=process\n`, "launchd": `(?s)\t<key>EnvironmentVariables.*Interactive</string>\n`} {
		synctest.Test(t, func(t *testing.T) {
			m := newFakeManager(t, manager)
			want := func(action func(context.Context) (Result, error), changed, outdated bool) Result {
				t.Helper()
				r, err := action(t.Context())
				if err != nil || r.Changed != changed || r.Outdated != outdated {
					t.Fatalf("%s: got %+v, %v", manager, r, err)
				}
				return r
			}
			want(m.Status, false, false)
			path := want(m.Install, true, false).Path
			askedFromElsewhere := m.Env
			askedFromElsewhere.Program = "/it's/another/meshd"
			want(askedFromElsewhere.Status, false, false)

			if err := write(path, []byte(regexp.MustCompile(addedSince).ReplaceAllString(content(t, path), ""))); err != nil {
				t.Fatal(err)
			}
			want(m.Status, false, true)
			want(m.Restart, false, true)
			want(m.Install, true, false)
			want(m.Status, false, false)
		})
	}
}

func TestNothingIsWrittenWithoutAManager(t *testing.T) {
	for _, manager := range []string{"systemd", "launchd", "none"} {
		m := newFakeManager(t, manager)
		m.failing = []string{""}
		_, err := m.Install(t.Context())
		if files, _ := os.ReadDir(m.Home); !errors.Is(err, ErrNoManager) || !strings.Contains(err.Error(), "meshd run") || len(files) > 0 {
			t.Errorf("%s: got %v, and wrote %v", manager, err, files)
		}
	}
}

func TestUnitThatFailedToStartCanBeRemovedWithoutAManager(t *testing.T) {
	m := newFakeManager(t, "systemd")
	m.failing = []string{"systemctl --user restart"}
	if _, err := m.Install(t.Context()); err == nil || !strings.Contains(err.Error(), "it went wrong") {
		t.Errorf("got %v, want what systemctl said", err)
	}
	m.failing = []string{""}
	if r := m.expect(t, m.Uninstall, true); len(r.Notes) == 0 {
		t.Error("does not say that the daemon may still run")
	}
}

func TestPathCannotAddALineToTheUnit(t *testing.T) {
	m := newFakeManager(t, "systemd")
	m.Store = "/a\nUser=root"
	if _, err := m.Install(t.Context()); err == nil {
		t.Error("a path with a line break was accepted")
	}
}

func TestEachStoreHasAServiceOfItsOwn(t *testing.T) {
	for _, manager := range []string{"systemd", "launchd"} {
		m := newFakeManager(t, manager)
		first, second := m.Env, m.Env
		first.Store, second.Store = filepath.Join(m.Home, `a "$1" & 100%`), filepath.Join(m.Home, "b")
		path := func(r Result, err error) string {
			if err != nil {
				t.Fatal(err)
			}
			return r.Path
		}
		if err := errors.Join(os.Mkdir(first.Store, 0o700), os.Mkdir(second.Store, 0o700), store.Dir(first.Store).Mark(), store.Dir(second.Store).Mark()); err != nil {
			t.Fatal(err)
		}
		one, two := path(first.Install(t.Context())), path(second.Install(t.Context()))
		if one == two || path(first.Install(t.Context())) != one || !strings.HasPrefix(filepath.Base(one), "meshd.") {
			t.Errorf("%s: the services are %s and %s", manager, one, two)
		}
		respelt := second
		respelt.Store = filepath.Join(m.Home, "link")
		if err := os.Symlink(second.Store, respelt.Store); err != nil {
			t.Fatal(err)
		}
		if got := path(respelt.Install(t.Context())); got != two {
			t.Errorf("%s: by another path, the second store has the service %s", manager, got)
		}
		path(first.Uninstall(t.Context()))
		if r, _ := second.Status(t.Context()); r.Path != two || !r.Installed {
			t.Errorf("%s: after the first has gone, the second has %+v", manager, r)
		}
	}
}

func TestACommandWithAnotherHomeLeavesTheRealServiceAlone(t *testing.T) {
	for _, manager := range []string{"systemd", "launchd"} {
		m := newFakeManager(t, manager)
		if _, err := m.Install(t.Context()); err != nil {
			t.Fatal(err)
		}
		m.AccountHome = t.TempDir()
		m.prints, m.commands = m.AccountHome+"/.config/systemd/user.control /etc/systemd/user\n", nil
		for _, action := range []func(context.Context) (Result, error){m.Install, m.Restart} {
			if _, err := action(t.Context()); !errors.Is(err, ErrNoManager) || !strings.Contains(err.Error(), m.AccountHome) {
				t.Errorf("%s: %v", manager, err)
			}
		}
		if slices.ContainsFunc(m.commands, func(c string) bool { return !strings.Contains(c, " show") }) {
			t.Errorf("%s was told %q", manager, m.commands)
		}
		m.expect(t, m.Uninstall, true)
	}
}
