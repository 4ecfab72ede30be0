package cli_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"meshd/internal/cli"
	"meshd/internal/client"
	"meshd/internal/session"
	"meshd/internal/web"
	"meshd/node"
	"meshd/steer"
	"meshd/test/fixture"
)

func TestTheCommandLineTheAPIAndNodeRefuseTheSameOrders(t *testing.T) {
	ctx, home := t.Context(), t.TempDir()
	m := fixture.New(t, "ana", time.Now)
	record := session.Record{Session: steer.Session{ID: "abc111", Started: 1}, Progress: session.Progress{Harness: "generic", Seen: time.Now().UnixMilli()}}
	m.Must(record.Save(m.Store))
	n, err := node.Open(ctx, string(m.Store), node.Options{Home: home})
	m.Must(err)
	defer n.Close()
	token, err := web.Token(ctx, m.Store, web.Full, false)
	m.Must(err)
	listener, err := web.Listen(ctx, "127.0.0.1:0")
	m.Must(err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = web.Serve(ctx, listener, client.New(m.Ledger, home), slog.New(slog.DiscardHandler)) })
	t.Cleanup(serving.Wait)

	long, day := strings.Repeat("x", steer.MaxText+1), steer.TTL.Milliseconds()
	for _, c := range []struct {
		want string
		// args is nil where the command has no flag with which to make the mistake.
		args  []string
		body  string
		order steer.Order
	}{
		{"the text is empty", []string{"tell", "all", " "}, `"kind":"tell","to":"all","text":" "`, steer.Order{Kind: steer.Tell, Text: " "}},
		{"the text is empty", []string{"veto", "all", ""}, `"kind":"veto","to":"all"`, steer.Order{Kind: steer.Veto}},
		{"the text takes 4001 bytes", []string{"pause", "all", long}, `"kind":"pause","to":"all","text":"` + long + `"`, steer.Order{Kind: steer.Pause, Text: long}},
		{
			"is 48h0m0s, and must be above 0 and at most 24h", []string{"stop", "all", "--for", "2d"},
			`"kind":"stop","to":"all","for":"2d"`, steer.Order{Kind: steer.Pause, Stop: steer.Suspend, ForMS: 2 * day},
		},
		{
			"unless the veto has a pattern", []string{"veto", "all", "no", "--for", "2d"},
			`"kind":"veto","to":"all","text":"no","for":"2d"`, steer.Order{Kind: steer.Veto, Text: "no", ForMS: 2 * day},
		},
		{
			"a[", []string{"veto", "all", "no", "--path", "a["},
			`"kind":"veto","to":"all","text":"no","paths":["a["]`, steer.Order{Kind: steer.Veto, Text: "no", Paths: []string{"a["}},
		},
		{"a key is printable", []string{"pause", "all", "--key", long}, `"kind":"pause","to":"all","key":"` + long + `"`, steer.Order{Kind: steer.Pause, Key: long}},
		{
			"which is one session", []string{"pause", "abc111", "--also-new"},
			`"kind":"pause","to":"abc111","also_new":true`, steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here, Session: "abc111"}, AlsoNew: true},
		},
		{"a lift needs", []string{"lift", "--force"}, `"kind":"lift"`, steer.Order{Kind: steer.Lift}},
		{"must be one of: stop, pause", nil, `"kind":"halt","to":"all"`, steer.Order{Kind: "halt"}},
		{"does not go with resume", nil, `"kind":"resume","to":"all","for":"1h"`, steer.Order{Kind: steer.Resume, ForMS: 1000}},
		{"does not go with tell", nil, `"kind":"tell","to":"all","text":"hi","park":true`, steer.Order{Kind: steer.Tell, Text: "hi", Park: true}},
		{"does not go with pause", nil, `"kind":"pause","to":"all","tools":["shell"]`, steer.Order{Kind: steer.Pause, Tools: []string{"shell"}}},
	} {
		var said strings.Builder
		getenv := func(name string) string { return map[string]string{"HOME": home, "MESHD_HOME": string(m.Store)}[name] }
		if c.args != nil {
			if exit := cli.Run(ctx, cli.Process{Args: c.args, Getenv: getenv, Stdout: &said, Stderr: &said}); exit != 2 || !strings.Contains(said.String(), c.want) {
				t.Errorf("the command exits %d with %q, want %q", exit, said.String(), c.want)
			}
		}

		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+listener.Addr().String()+"/api/v1/steers", strings.NewReader("{"+c.body+"}"))
		m.Must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		m.Must(err)
		answer, err := io.ReadAll(response.Body)
		m.Must(errors.Join(err, response.Body.Close()))
		if response.StatusCode != http.StatusBadRequest || !strings.Contains(string(answer), c.want) {
			t.Errorf("the API answers %d with %s, want %q", response.StatusCode, answer, c.want)
		}

		// The good order beside it is not sent either.
		if ids, err := n.Send(ctx, steer.Order{Kind: steer.Pause}, c.order); ids != nil || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("node returns %v and %v, want %q", ids, err, c.want)
		}
	}
	m.Must(m.Refresh())
	if lines := m.Lines(); len(lines) > 0 {
		t.Errorf("%d lines were sent", len(lines))
	}
}
