package integration

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// cloneIn makes a repository under a machine's home, and returns its folder.
func cloneIn(t *testing.T, n *testbed.Node, folder, origin string) string {
	t.Helper()
	path := filepath.Join(n.Home, folder)
	must(t, os.MkdirAll(path+"/.git", 0o700), os.WriteFile(path+"/.git/config", []byte("[remote \"origin\"]\nurl = "+origin+"\n"), 0o600))
	return path
}

// startIn starts a session in a folder, on each of the stores whose hooks its harness runs.
func startIn(id, cwd string, stores ...*testbed.Node) {
	for _, n := range stores {
		n.Generic(testbed.Event{Event: "start", Session: id, Cwd: cwd})
	}
}

// wantTold has a viewer steer the machine, so that it has heard all that the machine would tell. It then
// waits for the sessions, each as ID or ID:REPO, and checks that nothing that it has heard says "hush".
func wantTold(t *testing.T, c *testbed.Cluster, viewer *testbed.Node, want ...string) {
	t.Helper()
	for _, s := range viewer.Steer("pause", "all").Sessions {
		if !slices.ContainsFunc(want, func(w string) bool { return strings.HasPrefix(w+":", s.ID+":") }) {
			t.Errorf("%s's report has the session %s", viewer.Name, s.ID)
		}
	}
	viewer.Steer("resume", "all")
	c.Wait(viewer.Name+" sees just "+strings.Join(want, ", "), func() bool {
		var got []string
		listing := viewer.Must("sessions", "--all", "--json")
		for _, s := range testbed.Decode[[]struct{ ID, Repo string }](listing) {
			got = append(got, strings.TrimSuffix(s.ID+":"+s.Repo, ":"))
		}
		if strings.Contains(listing.Stdout, "hush") {
			t.Fatalf("%s has heard %s", viewer.Name, listing.Stdout)
		}
		return slices.Equal(got, want)
	})
	if past := viewer.Must("history", "--json").Stdout; strings.Contains(past, "hush") {
		t.Errorf("%s's history has %s", viewer.Name, past)
	}
}

func connectedPair(t *testing.T) (c *testbed.Cluster, ana, ben *testbed.Node) {
	t.Helper()
	c = testbed.Local(t, programs)
	ana = c.Found("ana")
	ben = c.Join(ana, "ben", "member", "--round", "200ms")
	c.WaitConnected()
	return c, ana, ben
}

func TestARecordThatHoldsACredentialIsNotAnnouncedWithIt(t *testing.T) {
	t.Parallel()
	c, ana, ben := connectedPair(t)
	ben.Stop()
	startIn("kept", cloneIn(t, ben, "shop", "https://ben:abc/hush@host/acme/shop"), ben)
	startIn("gone", cloneIn(t, ben, "old", "https://host/acme/shop.git?private_token=hush"), ben)
	records, err := filepath.Glob(ben.Store + "/sessions/*")
	must(t, err, os.RemoveAll(ben.Home+"/old"))
	for _, path := range records {
		name := "sessions/" + filepath.Base(path)
		record := regexp.MustCompile(`"repo_cwd":"[^"]*",`).ReplaceAllString(ben.ReadFile(name), "")
		ben.WriteFile(name, strings.Replace(record, `"repo":"`, `"repo":"hush-host/`, 1))
	}
	ben.Start()
	c.WaitConnected()
	wantTold(t, c, ana, "kept:acme/shop", "gone")
}

func TestNoNewSessionIsAnnouncedWhileTheSettingsCannotBeRead(t *testing.T) {
	t.Parallel()
	const good = `private_paths = ["~/personal"]` + "\n"
	for name, spoil := range map[string]func(path string) error{
		"a typo":            func(path string) error { return os.WriteFile(path, []byte(good+"shar = 1"), 0o600) },
		"a wrong value":     func(path string) error { return os.WriteFile(path, []byte(good+`wake = "often"`), 0o600) },
		"a folder":          func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) },
		"a link to nothing": func(path string) error { return errors.Join(os.Remove(path), os.Symlink("unmounted", path)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, ana, ben := connectedPair(t)
			personal, path := cloneIn(t, ben, "personal", "host:ben/hush"), ben.Store+"/config.toml"
			startIn("before", ben.Home, ben)
			wantTold(t, c, ana, "before")
			must(t, spoil(path))
			startIn("hush", personal, ben)
			startIn("after", ben.Home, ben)
			ben.Generic(testbed.Event{Event: "prompt", Session: "before", Cwd: personal})
			hold := ana.Steer("pause", "all")
			for id, cwd := range map[string]string{"hush": personal, "after": ben.Home} {
				if ben.Generic(testbed.Event{Event: "pre-tool", Session: id, Cwd: cwd}).Deny == "" {
					t.Errorf("the session %s does not obey %s", id, hold.ID)
				}
			}
			wantTold(t, c, ana, "before")
			must(t, os.Remove(path), os.WriteFile(path, []byte(good), 0o600))
			wantTold(t, c, ana, "before", "after")
		})
	}
}

func TestLostSettingsKeepTheirPrivateFolders(t *testing.T) {
	t.Parallel()
	c, ana, ben := connectedPair(t)
	ben.WriteFile("config.toml", `private_paths = ["~/personal"]`)
	ben.Must("status")
	ben.Stop()
	must(t, os.Remove(ben.Store+"/config.toml"))
	ben.Start()
	c.WaitConnected()
	startIn("hush", cloneIn(t, ben, "personal", "host:ben/hush"), ben)
	startIn("open", ben.Home, ben)
	wantTold(t, c, ana, "open")
	wantWords(t, "status", ben.Must("status").Stderr, "missing or empty")
}

// twoTeams has ben, who is in ana's team by his default store, about to join kim's with a second.
type twoTeams struct {
	*testbed.Cluster
	ana, kim, first, second *testbed.Node
	acme, zenith            string
}

func newTwoTeams(t *testing.T) twoTeams {
	t.Helper()
	c := testbed.Local(t, programs)
	m := twoTeams{Cluster: c, ana: c.Found("ana"), kim: c.Node("kim"), first: c.Node("ben"), second: c.Node("ben")}
	m.kim.Must("init", "zenith", "--name", "kim")
	m.kim.Start()
	m.first.Store = m.first.Home + "/.local/share/meshd"
	m.second.Home, m.second.Store = m.first.Home, m.first.Store+"-zenith"
	m.first.Must("join", m.ana.Invite("member"), "--name", "ben")
	m.first.Start("--round", "200ms")
	m.WaitConnected(m.ana, m.first)
	m.acme, m.zenith = cloneIn(t, m.first, "work/acme", "host:acme/shop"), cloneIn(t, m.first, "work/zenith", "host:zenith/app")
	startIn("early", m.acme, m.first)
	return m
}

// work starts the second daemon, and a session for each team.
func (m twoTeams) work() {
	m.second.Start("--round", "200ms")
	m.WaitConnected(m.kim, m.second)
	startIn("for-zenith", m.zenith, m.first, m.second)
	startIn("for-acme", m.acme, m.first, m.second)
}

func TestASecondTeamThatAScriptJoinsIsToldNothingUntilThatIsSettled(t *testing.T) {
	t.Parallel()
	m := newTwoTeams(t)
	wantWords(t, "join", m.second.Must("join", m.kim.Invite("member"), "--name", "ben").Stderr, "neither is told", "only_paths")
	m.work()
	wantTold(t, m.Cluster, m.ana, "early:acme/shop", "for-acme:acme/shop")
	wantTold(t, m.Cluster, m.kim)
	wantWords(t, "status", m.first.Must("status").Stderr, "neither is told")
	m.kim.Steer("pause", "all")
	if m.second.Generic(testbed.Event{Event: "pre-tool", Session: "for-zenith"}).Deny == "" {
		t.Error("the second team's pause does not hold")
	}

	m.second.WriteFile("config.toml", `only_paths = ["~/work/zenith"]`)
	startIn("elsewhere", m.first.Home, m.first, m.second)
	wantTold(t, m.Cluster, m.kim, "for-zenith:zenith/app")
	wantTold(t, m.Cluster, m.ana, "early:acme/shop", "for-acme:acme/shop", "elsewhere")

	m.first.WriteFile("config.toml", `only_paths = ["~/work"]`)
	m.first.Generic(testbed.Event{Event: "prompt", Session: "early", Cwd: m.zenith})
	wantTold(t, m.Cluster, m.ana, "early", "for-acme:acme/shop")
	m.first.WriteFile("config.toml", `only_paths = ["/"]`)
	wantTold(t, m.Cluster, m.ana, "early:zenith/app", "for-zenith:zenith/app", "for-acme:acme/shop", "elsewhere")
	wantTold(t, m.Cluster, m.kim, "for-zenith:zenith/app")
}

func TestASecondJoinSettlesTheFolders(t *testing.T) {
	t.Parallel()
	for name, join := range map[string]func(*testing.T, twoTeams, string){
		"by its flag": func(t *testing.T, m twoTeams, ticket string) {
			if r := m.second.Run("join", ticket, "--only-path", "~/nowhere"); r.Code != 2 {
				t.Error(r)
			}
			m.second.Must("join", ticket, "--name", "ben", "--only-path", m.zenith)
		},
		"at a terminal": func(t *testing.T, m twoTeams, ticket string) {
			cmd := exec.CommandContext(t.Context(), "script", "-qec", programs.Dir+"/meshd join "+ticket+" --name ben", "/dev/null")
			cmd.Env, cmd.Stdin = []string{"HOME=" + m.second.Home, "MESHD_HOME=" + m.second.Store}, strings.NewReader("~/nowhere\n ~/work/zenith/ \n\n")
			if exec.Command("script", "--version").Run() != nil {
				t.Skip("util-linux's script is not installed")
			}
			out, err := cmd.CombinedOutput()
			wantWords(t, "join", string(out), "is in acme too", `no folder "~/nowhere"`, "joined zenith")
			must(t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newTwoTeams(t)
			join(t, m, m.kim.Invite("member"))
			m.work()
			wantTold(t, m.Cluster, m.kim, "for-zenith:zenith/app")
			wantTold(t, m.Cluster, m.ana, "early:acme/shop", "for-acme:acme/shop")
		})
	}
}

func TestStoresInUnusualPlacesMeetInAHarness(t *testing.T) {
	t.Parallel()
	c, ana, ben := connectedPair(t)
	second := c.Node("second")
	second.Home = ben.Home
	second.Must("init", "zenith")
	ben.Must("install", "claude")
	second.Must("install", "claude")
	startIn("hush", cloneIn(t, ben, "zenith", "host:zenith/hush"), ben, second)
	wantTold(t, c, ana)
}

func TestTheNextTeamIsNotToldOfTheLastOnesSessions(t *testing.T) {
	t.Parallel()
	c, _, ben := connectedPair(t)
	startIn("hush", cloneIn(t, ben, "acme", "host:acme/hush"), ben)
	ben.Generic(testbed.Event{Event: "end", Session: "hush"})
	ben.Must("leave")
	kim := c.Found("kim")
	ben.Must("join", kim.Invite("member"), "--name", "ben")
	c.WaitConnected(kim, ben)
	startIn("new", ben.Home, ben)
	wantTold(t, c, kim, "new")
}

func TestADaemonThatFailedOnABusyPortIsNotRunning(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	n := testbed.Local(t, programs).Node("ana")
	n.Must("init", "acme")
	if r := n.Run("run", "--listen", taken.Addr().String()); r.Code != 1 {
		t.Fatal(r)
	}
	wantWords(t, "status", n.Must("status").Stdout, "not running")
}
