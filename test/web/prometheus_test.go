package web

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

const alertmanagerConfig = `
route: {receiver: meshd, group_by: [alertname], group_wait: 0s, group_interval: 1s, repeat_interval: 1s}
receivers:
  - name: meshd
    webhook_configs:
      - url: %s/api/v1/alertmanager?to=all
        send_resolved: true
        http_config:
          authorization: {credentials_file: %s}
`

// alertmanager starts one that notifies a site, and returns where it listens.
func alertmanager(t *testing.T, tm team, program string, s site) site {
	dir := t.TempDir()
	config, token := filepath.Join(dir, "alertmanager.yml"), filepath.Join(dir, "token")
	check(t, os.WriteFile(token, []byte(tm.ana.Must("web", "token", "--alerts").Stdout), 0o600))
	check(t, os.WriteFile(config, fmt.Appendf(nil, alertmanagerConfig, s.base(), token), 0o600))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	cmd := exec.CommandContext(t.Context(), program, "--config.file="+config, "--storage.path="+dir,
		"--web.listen-address="+free.Addr().String(), "--cluster.listen-address=")
	cmd.Env, cmd.Stderr = []string{}, t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	am := site{URL: "http://" + free.Addr().String(), t: t}
	tm.Wait("Alertmanager is ready", func() bool {
		response, err := http.Get(am.URL + "/-/ready")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return am
}

// number returns a series' value, or -1.
func (s site) number(series string) (value float64) {
	_, text := s.call("/metrics", "")
	_, rest, _ := strings.Cut(text, "\n"+series+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return -1
	}
	return value
}

func TestAlertmanagerLeavesOnePauseForEachAlertThatFires(t *testing.T) {
	t.Parallel()
	program := need(t, "prometheus-alertmanager", "prometheus-alertmanager", "alertmanager")
	tm := newTeam(t)
	am := alertmanager(t, tm, program, tm.serveByDaemon(t))
	post := func(start, end time.Time, instances ...string) {
		t.Helper()
		var alerts []string
		for _, instance := range instances {
			alerts = append(alerts, fmt.Sprintf(`{"labels":{"alertname":"Overload","instance":%q},"annotations":{"summary":"too many queries"},"startsAt":%q,"endsAt":%q}`,
				instance, start.Format(time.RFC3339Nano), end.Format(time.RFC3339Nano)))
		}
		response, err := http.Post(am.URL+"/api/v2/alerts", "application/json", strings.NewReader("["+strings.Join(alerts, ",")+"]"))
		check(t, err)
		if check(t, response.Body.Close()); response.StatusCode != http.StatusOK {
			t.Fatal(response.Status)
		}
	}
	waitInForce := func(want ...string) {
		t.Helper()
		tm.Wait(fmt.Sprintf("cy has %q in force", want), func() bool {
			var got []string
			for _, l := range tm.cy.Status().InForce {
				got = append(got, l.Text)
			}
			slices.Sort(got)
			return slices.Equal(got, want)
		})
	}
	const db1, db2, own = "alert Overload on db1: too many queries", "alert Overload on db2: too many queries", "by hand"
	start, far := time.Now(), time.Now().Add(time.Hour)
	post(start, far, "db1", "db2")
	waitInForce(db1, db2)
	agent := tm.cy.Claude("later", "")
	call := tm.cy.Spawn(agent.Command("PreToolUse", "--timeout", "10m"))
	tm.Wait("the call is parked", func() bool { return tm.cy.Sessions()[0].State == "blocked" })

	const sent = `alertmanager_notifications_total{integration="webhook"}`
	before := am.number(sent)
	tm.Wait("Alertmanager repeats itself", func() bool { return am.number(sent) >= before+2 })
	if lines := tm.ana.Log(); len(lines) != 2 {
		t.Errorf("repeats have sent more lines: %+v", lines)
	}

	byHand := tm.ana.Steer("pause", "ben", own)
	post(start, time.Now(), "db1")
	waitInForce(db2, own)
	if call.Done() {
		t.Fatalf("the call went on while an alert fired: %v", call.Wait())
	}
	start2 := time.Now()
	post(start2, far, "db1")
	waitInForce(db1, db2, own)
	post(start2, time.Now(), "db1", "db2")
	waitInForce(own)
	if refusal := call.Wait().Answer().Deny; refusal != "" {
		t.Errorf("the parked call was refused: %s", refusal)
	}
	tm.ana.Steer("lift", byHand.ID)
}

func TestMetricsCountTheTeamAndPassPromtool(t *testing.T) {
	t.Parallel()
	promtool := need(t, "prometheus", "promtool")
	tm := newTeam(t)
	s := tm.serve(t, tm.ana)
	s.Token = testbed.JSON[site](tm.ana, "web", "token", "--metrics").Token
	want := func(values map[string]float64) {
		t.Helper()
		for series, value := range values {
			tm.Wait(fmt.Sprint(series, " is ", value), func() bool { return s.number(series) == value })
		}
		_, text := s.call("/metrics", "")
		cmd := exec.CommandContext(t.Context(), promtool, "check", "metrics")
		cmd.Stdin = strings.NewReader(text)
		if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
			t.Fatalf("promtool: %v\n%s\n%s", err, out, text)
		}
	}
	const blocked = `meshd_blocked_calls_total{machine="ben"}`
	want(map[string]float64{"meshd_members_connected": 3, "meshd_daemon_up": 1, blocked: 0, `meshd_steers_in_force{kind="pause"}`: 0})

	agent := tm.ben.Claude("s", "")
	tm.cy.Claude("quiet", "")
	tm.ana.Steer("pause", "all")
	agent.Try()
	agent.Try()
	tm.ana.Launch("claude", "shop", "--bare")
	want(map[string]float64{
		blocked: 2, `meshd_sessions{state="blocked"}`: 1, `meshd_sessions{state="idle"}`: 1, "meshd_sessions_paused": 2,
		`meshd_steers_in_force{kind="pause"}`: 1, "meshd_unguarded_agents": 1, "meshd_confirm_duration_seconds_count": 2,
	})
	if sum := s.number("meshd_confirm_duration_seconds_sum"); sum <= 0 {
		t.Errorf("the confirmations took %v s", sum)
	}

	tm.ben.Stop()
	want(map[string]float64{"meshd_members_connected": 2, "meshd_members": 3, `meshd_sessions{state="unknown"}`: 1, blocked: 2})
}
