package web

import (
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestTheAPIReportsWhatEachMachineSaid(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	command := atWork(tm.ben, "billing", "82671e3d")
	ana, cy := tm.serveByDaemon(t), tm.serve(t, tm.cy)
	report := func(s site, path, body, outcome string) (r testbed.Report) {
		t.Helper()
		response, text := s.call(path, body)
		if response.StatusCode != http.StatusOK || response.Header.Get("Meshd-Outcome") != outcome {
			t.Fatalf("%s, outcome %q, want %s: %s", response.Status, response.Header.Get("Meshd-Outcome"), outcome, text)
		}
		check(t, json.Unmarshal([]byte(text), &r))
		return r
	}
	const steers, stop = "/api/v1/steers", `{"kind":"stop","to":"all","text":"now","timeout":"30s"}`
	if r := report(cy, steers, stop, "failed"); r.Machine("ben").State != "refused" || command.State() != "running" {
		t.Errorf("a member's stop: %+v", r)
	}
	r := report(ana, steers, stop, "ok")
	if r.Session("82671e3d").Suspended != 1 || command.State() != "suspended" {
		t.Errorf("an admin's stop: %+v", r)
	}
	tm.Wait("cy has the receipts of ana's line", func() bool {
		response, _ := cy.call("/api/v1/receipts/"+r.ID[:8], "")
		return response.Header.Get("Meshd-Outcome") == "ok"
	})

	tm.ben.Stop()
	if r := report(ana, steers, `{"kind":"resume","to":"all"}`, "unsure"); r.Machine("ben").State != "pending" {
		t.Errorf("with ben away: %+v", r)
	}
	if response, _ := ana.call("/api/v1/history", ""); !strings.Contains(response.Header.Get("Meshd-Missing"), "ben") {
		t.Errorf("the history does not say that it lacks ben's part: %v", response.Header)
	}
	tm.ben.Start()
	tm.Wait("the command goes on", func() bool { return command.State() == "running" })
}

func TestTheDaemonFollowsTheWebSetting(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	tm := team{Cluster: c, ana: c.Found("ana", "--round", "100ms")}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := taken.Addr().String()
	tm.setWeb(address)
	c.Wait("the daemon says that the port is taken", func() bool { return strings.Contains(tm.ana.Logs(), "cannot serve the page") })
	if r := tm.ana.Run("web"); r.Code != 1 || r.Stdout != "" {
		t.Errorf("a link to another program's port: %v", r)
	}
	tm.ana.Steer("pause", "all")
	check(t, taken.Close())
	c.Wait("the daemon takes the port", func() bool { return strings.Contains(tm.ana.Logs(), "serving the page") })
	s := testbed.JSON[site](tm.ana, "web")
	s.t = t
	if response, text := s.call("/api/v1/status", ""); s.base() != "http://"+address || !strings.Contains(text, `"running":true`) {
		t.Errorf("%s: %s: %s", s.base(), response.Status, text)
	}

	out := tm.ana.Must("web", "--url", "ana.example.ts.net").Stdout
	link := "https://ana.example.ts.net/#token=" + s.Token
	if !strings.HasPrefix(out, link+"\n") {
		t.Errorf("got %s", out)
	}
	t.Run("the QR code is the link", func(t *testing.T) {
		if got := scan(t, out); got != link {
			t.Errorf("it reads %q, want %q", got, link)
		}
	})

	tm.ana.WriteFile("config.toml", "oops =")
	c.Wait("the daemon warns of the mistake", func() bool { return strings.Contains(tm.ana.Logs(), "oops") })
	if response, text := s.call("/api/v1/status", ""); response.StatusCode != http.StatusOK {
		t.Errorf("with a mistake in the settings: %s", text)
	}

	tm.setWeb("off")
	c.Wait("the daemon closes the port", func() bool {
		conn, err := net.Dial("tcp", address)
		return err != nil || conn.Close() != nil
	})
}
