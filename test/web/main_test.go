// Package web tests the page in Chromium and behind nginx, the webhook with Alertmanager and the
// metrics with promtool, against the built programs. A test whose program is
// missing is skipped, unless $MESHD_REQUIRE_WEB is 1.
package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// programs are built once for all the tests.
var programs *testbed.Programs

func TestMain(m *testing.M) {
	testbed.RunPerCore(2)
	var err error
	if programs, err = testbed.Build(context.Background()); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if browser.stop != nil {
		browser.stop()
	}
	if err := programs.Remove(); err != nil {
		log.Fatal(err)
	}
}

// need returns the path of the first of some names for a program.
func need(t *testing.T, debian string, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	testbed.Lacks(t, "MESHD_REQUIRE_WEB", fmt.Errorf("%s is not installed: apt-get install %s", names[0], debian))
	return ""
}

// A team is three connected daemons. Ana is the admin, Ben may steer and Cy may not.
type team struct {
	*testbed.Cluster
	ana, ben, cy *testbed.Node
}

func newTeam(t *testing.T) team {
	c := testbed.Local(t, programs)
	ana := c.Found("ana", "--round", "500ms")
	tm := team{c, ana, c.Join(ana, "ben", "steer"), c.Join(ana, "cy", "member")}
	c.WaitConnected()
	return tm
}

// A site is where a machine serves the page.
type site struct {
	URL, Token string

	t *testing.T
}

// serve runs meshd web.
func (tm team) serve(t *testing.T, n *testbed.Node) site {
	t.Helper()
	p := n.Spawn(testbed.Command{Args: []string{"web", "--listen", "127.0.0.1:0", "--json"}})
	s := site{t: t}
	tm.Wait("meshd web prints its link", func() bool {
		if p.Done() {
			t.Fatal(p.Wait())
		}
		return json.Unmarshal([]byte(p.Stdout()), &s) == nil
	})
	return s
}

// serveByDaemon has Ana's daemon serve the page.
func (tm team) serveByDaemon(t *testing.T) site {
	t.Helper()
	before := strings.Count(tm.ana.Logs(), "serving the page")
	tm.setWeb("127.0.0.1:0")
	tm.Wait("the daemon serves the page", func() bool { return strings.Count(tm.ana.Logs(), "serving the page") > before })
	s := testbed.JSON[site](tm.ana, "web")
	s.t = t
	return s
}

func (tm team) setWeb(address string) {
	tm.ana.WriteFile("config.toml", fmt.Sprintf("share = \"team\"\nweb = %q\n", address))
}

func (s site) base() string {
	base, _, _ := strings.Cut(s.URL, "/#")
	return base
}

// call makes a GET, or with a body a POST.
func (s site) call(path, body string) (*http.Response, string) {
	s.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.base()+path, strings.NewReader(body))
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(s.t, err)
	return response, string(answer)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// atWork starts a session in mid-turn, with a command that runs.
func atWork(n *testbed.Node, folder, id string) testbed.Child {
	agent := n.Launch("claude", folder)
	agent.Fire("SessionStart", id)
	agent.Fire("UserPromptSubmit", id)
	agent.Refused(id)
	return agent.Start("AI_AGENT=claude-code_agent CLAUDE_CODE_SESSION_ID="+id, "exec sleep 300", false)
}
