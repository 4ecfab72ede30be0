package web

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"meshd/test/internal/testbed"
)

const nginxConfig = `daemon off; master_process off; pid nginx.pid; events {}
http {
	access_log off;
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	server { listen %s; %s }
}`

// behindNginx returns the site as it is reached through nginx, with the location that the manual gives.
func (s site) behindNginx() site {
	t := s.t
	t.Helper()
	nginx := need(t, "nginx", "nginx", "/usr/sbin/nginx")
	manual, err := os.ReadFile(filepath.Join(programs.Root, "docs", "web.md"))
	check(t, err)
	location := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(string(manual))[1]
	location = regexp.MustCompile(`http://[^/]+`).ReplaceAllLiteralString(location, s.base())

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, listener.Addr(), location), 0o600))
	cmd := exec.CommandContext(t.Context(), nginx, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	var log strings.Builder
	cmd.Env, cmd.Stderr = []string{}, &log
	check(t, cmd.Start())
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // The end of the test has killed it.
			t.Log("nginx said:", log.String())
		}
	})
	// It writes that file once it listens.
	testbed.Local(t, programs).Wait("nginx starts", func() bool {
		_, err := os.Stat(filepath.Join(dir, "nginx.pid"))
		return err == nil
	})
	s.URL = strings.Replace(s.URL, s.base(), fmt.Sprintf("http://%s/meshd", listener.Addr()), 1)
	if response, body := s.call("/api/v1/status", ""); response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Server"), "nginx") {
		t.Fatalf("nginx answers %s: %s", response.Status, body)
	}
	return s
}
