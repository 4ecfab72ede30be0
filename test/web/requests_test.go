package web

import (
	"net/http"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestARequestIsAnsweredInTwoTapsOrOverHTTP(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	s := tm.serve(t, tm.ben)
	b := open(t, s)
	tm.ana.Steer("veto", "all", "release freeze", "--key", "freeze", "--command", "git push", "--ask")
	push := func(branch string) *testbed.Process {
		input := `{"event":"pre-tool","session":"82671e3d","command":"git push origin ` + branch + `"}`
		return tm.cy.Spawn(testbed.Command{Program: testbed.MeshdHook, Args: []string{"generic", "--timeout", "10m"}, Stdin: input})
	}
	call := push("hotfix")
	b.waitText("#requests li", "freeze", "@cy", "git push origin hotfix")
	b.look("request")
	b.click("#requests li button")
	b.click("#go")
	if got := call.Wait().Answer(); got.Deny != "" {
		t.Errorf("got %+v", got)
	}
	b.wait("the request goes", func() bool { return b.text("#requests-title") == "" })

	call = push("main")
	b.waitText("#requests li", "git push origin main")
	b.click("#requests li button + button")
	b.click("#go")
	if got := call.Wait().Answer(); !strings.Contains(got.Deny, "deny from ben") {
		t.Errorf("got %+v", got)
	}
	tm.ben.WaitRequests(0)

	call = push("next")
	route := "/api/v1/requests/" + tm.ben.WaitRequests(1)[0].ID
	lesser := s
	lesser.Token = testbed.JSON[site](tm.ben, "web", "token", "--alerts").Token
	for _, c := range []struct {
		site             site
		path, body, want string
		code             int
	}{
		{s, "/api/v1/requests", "", "git push origin next", http.StatusOK},
		{lesser, "/api/v1/requests", "", "not for this route", http.StatusForbidden},
		{lesser, route, `{"answer":"allow"}`, "not for this route", http.StatusForbidden},
		{tm.serve(t, tm.cy), route, `{"answer":"allow"}`, "steer and admin", http.StatusConflict},
		{s, route, `{"answer":"yes"}`, "allow or deny", http.StatusBadRequest},
		{s, "/api/v1/requests/zz", `{"answer":"allow"}`, "no open request", http.StatusNotFound},
		{s, route, `{"answer":" Deny ","text":"not today"}`, `"kind":"deny"`, http.StatusOK},
	} {
		if response, body := c.site.call(c.path, c.body); response.StatusCode != c.code || !strings.Contains(body, c.want) {
			t.Errorf("%s %s: got %d %s", c.path, c.body, response.StatusCode, body)
		}
	}
	if got := call.Wait().Answer(); !strings.Contains(got.Deny, "not today") {
		t.Errorf("got %+v", got)
	}
}
