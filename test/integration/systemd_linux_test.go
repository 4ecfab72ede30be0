package integration

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// tickingAgent has one command, which writes the time in milliseconds twenty times a second.
const tickingAgent = `printf '{"event":"start","session":"s","pid":%d}' $$ | meshd-hook generic
MESHD_SESSION=s sh -c 'for i in $(seq 12000); do date +%s%3N; sleep 0.05; done' >>ticks &
wait`

func waitForDaemon(u *testbed.User) {
	u.WaitFor("meshd service status")
}

// outlastStop suspends the command, disturbs the service, and wants the command to
// do nothing until the stop expires, and then to go on. No meshd command runs after
// the disturbance, since one might continue it in the service's place.
func outlastStop(t *testing.T, u *testbed.User, span time.Duration, disturb string) {
	t.Helper()
	// A machine that was too busy to disturb the service in time gets a longer stop.
	for ; span < time.Minute; span *= 2 {
		u.Must("meshd service restart")
		waitForDaemon(u)
		expiry := time.Now().Add(span).UnixMilli() // or a little later
		u.Must("meshd stop here --for " + span.String())
		suspended := time.Now().UnixMilli()
		u.Must(disturb)
		inTime := time.Now().UnixMilli() < expiry
		u.WaitFor("test $(tail -n 1 ticks) -ge " + strconv.FormatInt(expiry, 10))
		for tick := range strings.FieldsSeq(u.Must("cat ticks")) {
			if at, _ := strconv.ParseInt(tick, 10, 64); suspended < at && at < expiry {
				t.Fatalf("the command ran %d ms before the stop expired", expiry-at)
			}
		}
		if inTime {
			return
		}
	}
	t.Fatal("every stop expired before the service had been disturbed")
}

func TestUnderSystemdAStopEndsOnTimeWhateverBecomesOfTheService(t *testing.T) {
	const (
		stop    = "systemctl --user stop meshd"
		restart = "systemctl --user restart meshd"
		// systemd starts the daemon again after 5 s.
		kill = `systemctl --user kill -s KILL --kill-whom=main meshd
			for i in $(seq 600); do test "$(systemctl --user show -P NRestarts meshd)" = 0 || exit 0; sleep 0.1; done; exit 1`
	)
	for name, c := range map[string]struct {
		span    time.Duration
		disturb string
	}{
		"stop":          {2 * time.Second, stop},
		"restart":       {2 * time.Second, restart},
		"restart, stop": {2 * time.Second, restart + "; " + stop},
		"uninstall":     {2 * time.Second, "meshd service uninstall"},
		"kill":          {7 * time.Second, kill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := userAtWork(t)
			outlastStop(t, u, c.span, c.disturb)
		})
	}
}

func userAtWork(t *testing.T) *testbed.User {
	u := testbed.UnderSystemd(t, programs)
	u.Must("meshd init --local; meshd service install")
	u.Must("cat >agent <<'END'\n" + tickingAgent + "\nEND\nsetsid sh agent >/dev/null 2>&1 &")
	u.WaitFor("test -s ticks")
	return u
}

func TestUnderSystemdSetupRenewsTheUnitOfRelease2(t *testing.T) {
	u := userAtWork(t)
	u.Must("sed -i /^KillMode=/d .config/systemd/user/meshd.service; systemctl --user daemon-reload; meshd service restart")
	outdated := regexp.MustCompile(`warning +service +\S+/meshd.service is out of date.*\n +fix: meshd service install`)
	if got := u.Must("meshd doctor || true"); !outdated.MatchString(got) {
		t.Errorf("doctor says:\n%s", got)
	}
	wantWords(t, "the service's status", u.Must("meshd service status"), "out of date")

	if got := u.Must("meshd setup || true; meshd service status"); strings.Contains(got, "out of date") {
		t.Errorf("after setup:\n%s", got)
	}
	outlastStop(t, u, 2*time.Second, "systemctl --user stop meshd")
}

func TestUnderSystemdTheDaemonComesBackUnlessTheServiceIsStopped(t *testing.T) {
	for _, signal := range []string{"TERM", "HUP"} {
		t.Run(signal, func(t *testing.T) {
			t.Parallel()
			u := testbed.UnderSystemd(t, programs)
			u.Must("meshd init --local; meshd service install")
			waitForDaemon(u)
			u.Must("systemctl --user kill --kill-whom=main -s " + signal + " meshd")
			u.WaitFor(`test "$(systemctl --user show -P NRestarts meshd)" = 1 && meshd service status`)
			wantWords(t, "the stopped unit", u.Must("systemctl --user stop meshd; systemctl --user show -p SubState meshd"), "SubState=dead")
		})
	}
}

func TestUnderSystemdTheShellsConfigFolderDoesNotMatter(t *testing.T) {
	t.Parallel()
	const (
		shell = `export XDG_CONFIG_HOME="$HOME/my config"; `
		gone  = `test -z "$(find . -name meshd.service)" && ! systemctl --user is-active meshd`
	)
	u := testbed.UnderSystemd(t, programs)
	u.Must(shell + "meshd init --local; meshd service install; meshd service restart")
	u.WaitFor(shell + "meshd service status")
	waitForDaemon(u)
	u.Must(shell + `cp .config/systemd/user/meshd.service unit; meshd service uninstall; ` + gone)
	// A unit that lies where systemd does not look can be removed too.
	u.Must(shell + `install -D unit "$XDG_CONFIG_HOME/systemd/user/meshd.service"; meshd service uninstall; ` + gone)
}

func TestUnderSystemdTheFirstTicketOrPassStartsTheDaemon(t *testing.T) {
	for _, command := range []string{"invite", "pass ci"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			u := testbed.UnderSystemd(t, programs)
			out := u.Must("meshd init acme --name ana; meshd " + command + "; meshd service status")
			wantWords(t, "the output", out, "now has the service")
			if ticket := regexp.MustCompile(`meshd join (\S+)`).FindStringSubmatch(out); command == "invite" {
				u.Must("meshd --store ben join " + ticket[1] + " --name ben")
			}
		})
	}
}
