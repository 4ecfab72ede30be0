package web

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestOnlyTheOwnersTokenLearnsOfAPrivateSession(t *testing.T) {
	d := newDesk(t)
	folder := t.TempDir() + "/hush-repo"
	d.Must(os.MkdirAll(folder+"/.git", 0o700))
	d.WriteFile("config.toml", fmt.Sprintf("private_paths = [%q]", folder))
	d.restart()
	play := func(event string) {
		for id, cwd := range map[string]string{"hush-session": folder, "open-session": "/work"} {
			d.Hook(fmt.Sprintf(`{"event":%q,"session":%q,"cwd":%q,"tokens":7,"tool":"shell","command":"curl -u hush-password"}`, event, id, cwd), "generic")
		}
	}
	play("start")
	d.steer(Full, `{"kind":"pause","to":"hush-session","text":"hush-reason"}`)
	d.steer(Full, `{"kind":"pause","to":"all","for":"1h"}`)
	play("pre-tool")

	const alert = `{"alerts":[{"status":"firing","fingerprint":"f"}]}`
	for _, answer := range []string{
		d.want(http.StatusOK, Alerts, steers, `{"kind":"pause","to":"all","key":"k","for":"5m"}`, "open-session"),
		d.want(http.StatusOK, Alerts, steers, `{"kind":"lift","key":"k"}`),
		d.want(http.StatusOK, Alerts, steers, `{"kind":"pause","to":"repo:other"}`),
		d.want(http.StatusBadRequest, Alerts, steers, `{"kind":"pause","to":"hus"}`, "open-session"),
		d.want(http.StatusBadRequest, Alerts, "/api/v1/alertmanager?to=nobody", alert, "open-session"),
		d.want(http.StatusOK, Alerts, "/api/v1/alertmanager?to=all", alert, "open-session"),
		d.want(http.StatusOK, Metrics, "/metrics", "", "meshd_sessions_paused 1\n", `meshd_session_tokens{machine="ana",session="open-session"} 7`),
		d.want(http.StatusOK, Full, "/api/v1/history", "", `"blocked"`, "open-session"),
	} {
		if strings.Contains(answer, "hush") {
			t.Errorf("something private is in %s", answer)
		}
	}
	d.want(http.StatusOK, Full, "/api/v1/sessions", "", "hush-session")

	frames, leave := d.server.feed.join()
	defer leave()
	go d.server.feed.run(t.Context())
	for latest := range frames {
		if past := latest[historyEvent].data; past != "" {
			if !strings.Contains(past, "open-session") || strings.Contains(past, "hush") || strings.Contains(latest[boardEvent].data, "hush-password") {
				t.Errorf("the stream has %v", latest)
			}
			return
		}
	}
}
