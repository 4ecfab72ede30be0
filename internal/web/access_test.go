package web

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/client"
)

func TestEachRouteTakesOnlyItsTokens(t *testing.T) {
	d := newDesk(t)
	id := d.steer(Full, `{"kind":"pause","to":"all"}`).ID
	for _, route := range []struct {
		path, body string
		allowed    []Right
	}{
		{"/api/v1/status", "", []Right{Full}}, {"/api/v1/sessions?all", "", []Right{Full}}, {"/api/v1/history?since=2h", "", []Right{Full}},
		{"/api/v1/receipts/" + id[:8], "", []Right{Full}}, {"/api/v1/events", "", nil}, {"/board", "", nil},
		{"/board/history?limit=9", "", []Right{Full}}, {"/board", `{"kind":"stop","to":"all"}`, nil},
		{steers, `{"kind":"pause","to":"all"}`, []Right{Full, Alerts}}, {webhook, `{"alerts":[]}`, []Right{Full, Alerts}},
		{"/metrics", "", []Right{Full, Metrics}},
	} {
		d.want(http.StatusUnauthorized, "", route.path, route.body, "token")
		for _, right := range rights() {
			if slices.Contains(route.allowed, right) {
				d.want(http.StatusOK, right, route.path, route.body)
			} else if right != Full {
				d.want(http.StatusForbidden, right, route.path, route.body)
			}
		}
	}
}

func TestAnotherSiteCannotUseTheServer(t *testing.T) {
	d := newDesk(t)
	for _, method := range []string{http.MethodPost, http.MethodOptions} {
		r := httptest.NewRequest(method, steers+"?token="+d.tokens[Full], strings.NewReader(`{"kind":"pause","to":"all"}`))
		r.Header.Set("Origin", "https://elsewhere.example")
		r.Header.Set("Cookie", "token="+d.tokens[Full])
		r.SetBasicAuth("ana", d.tokens[Full]) // A browser would repeat this unasked.
		w := httptest.NewRecorder()
		d.server.routes().ServeHTTP(w, r)
		if w.Code < http.StatusBadRequest || w.Header().Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s: %d %v", method, w.Code, w.Header())
		}
	}
	d.wantInForce()
	w := d.call("", "/", "")
	csp := w.Header().Get("Content-Security-Policy")
	if w.Code != http.StatusOK || !strings.Contains(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") || strings.Contains(csp, "unsafe") {
		t.Errorf("%d with the policy %q", w.Code, csp)
	}
}

func TestTokenFiles(t *testing.T) {
	d := newDesk(t)
	path, token := d.Store.Path(folder, string(Full)), d.tokens[Full]
	for content, header := range map[string]string{token + "\r\n": "bearer  " + token + " ", byteOrderMark + token: "Bearer " + token} {
		d.Must(os.WriteFile(path, []byte(content), 0o600))
		if again, err := Token(t.Context(), d.Store, Full, false); rightOf(d.Store, header) != Full || again != token {
			t.Errorf("%q is not the token: %v", content, err)
		}
	}
	for _, content := range []string{"", "\n", "short"} {
		d.Must(os.WriteFile(path, []byte(content), 0o600))
		if right := rightOf(d.Store, "Bearer "+content); right != "" {
			t.Errorf("%q is a %s", content, right)
		}
	}
	if _, err := Token(t.Context(), d.Store, Full, false); err == nil {
		t.Error("a token that does not work was handed out")
	}
	d.Must(os.Chmod(path, 0o644))
	fresh, err := Token(t.Context(), d.Store, Full, true)
	d.Must(err)
	info, err := os.Stat(path)
	d.Must(err)
	if info.Mode() != 0o600 || rightOf(d.Store, "Bearer "+token) != "" || rightOf(d.Store, "Bearer "+fresh) != Full {
		t.Errorf("the mode is %v, or the wrong token works", info.Mode())
	}
}

func TestAFloodDoesNotHoldUpAStop(t *testing.T) {
	d := newDesk(t)
	for b := range d.server.limits {
		d.server.limits[b] = rate.NewLimiter(0, 3)
	}
	for _, flood := range []struct {
		right      Right
		path, body string
	}{{"", steers, "{}"}, {Alerts, steers, "{}"}, {Full, "/api/v1/receipts/0", ""}} {
		for range 3 {
			d.call(flood.right, flood.path, flood.body)
		}
		d.want(http.StatusTooManyRequests, flood.right, flood.path, flood.body)
	}
	d.steer(Full, `{"kind":"stop","to":"all"}`)
}

func TestStreams(t *testing.T) {
	d := newDesk(t)
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	l, err := Listen(ctx, "127.0.0.1:0")
	d.Must(err)
	c, err := client.Open(d.Store, t.TempDir())
	d.Must(err)
	served := make(chan error)
	go func() { served <- Serve(ctx, l, c, slog.New(slog.DiscardHandler)) }()
	defer func() { cancel(); d.Must(<-served) }()
	open := func() *http.Response {
		r, err := http.NewRequestWithContext(ctx, http.MethodGet, Base(l.Addr().String(), "")+"api/v1/events", nil)
		d.Must(err)
		r.Header.Set("Authorization", "Bearer "+d.tokens[Full])
		response, err := http.DefaultClient.Do(r)
		d.Must(err)
		return response
	}
	first := open()
	lines := bufio.NewScanner(first.Body)
	// next returns the data of the next event of a name.
	next := func(name string) string {
		for lines.Scan() {
			if lines.Text() == "event: "+name && lines.Scan() {
				return lines.Text()
			}
		}
		t.Fatalf("the stream ended before %s: %v", name, lines.Err())
		return ""
	}
	if got := next(statusEvent); !strings.Contains(got, `"in_force":[]`) {
		t.Errorf("at first: %s", got)
	}
	// Another process sends it. A status that had not changed would come before this one.
	for lines.Scan() && lines.Text() != ": alive" {
	}
	id := d.steer(Full, `{"kind":"pause","to":"all","text":"one\ntwo"}`).ID
	for _, name := range []string{statusEvent, receiptsEvent} {
		if got := next(name); !strings.Contains(got, id) {
			t.Errorf("%s: %s", name, got)
		}
	}
	for !strings.Contains(next(historyEvent), id) {
	}

	for n := 2; n <= maxStreams+1; n++ {
		if got := open().StatusCode; (got == http.StatusTooManyRequests) != (n > maxStreams) {
			t.Fatalf("stream %d: %d", n, got)
		}
	}
	_, err = Token(ctx, d.Store, Full, true)
	d.Must(err)
	if _, err := io.Copy(io.Discard, first.Body); err != nil {
		t.Errorf("with its token replaced the stream is to end: %v", err)
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"7434": "127.0.0.1 7434", ":80": "127.0.0.1 80", " http://LocalHost:1/ ": "localhost 1", "[::1]:2": "::1 2", "0.0.0.0:3": "0.0.0.0 3",
		"localhost": " ", "host:99999": " ", "": " ",
	} {
		if host, port, err := SplitAddress(text); host+" "+port != want || (err != nil) != (want == " ") {
			t.Errorf("%q: %q %q %v", text, host, port, err)
		}
	}
	for address, exposed := range map[string]bool{"127.0.0.1:1": false, "[::1]:1": false, "0.0.0.0:1": true, "[::]:1": true, "192.0.2.1:1": true} {
		if got := Exposure(address); strings.Contains(got, "plain HTTP") != exposed {
			t.Errorf("%s: %q", address, got)
		}
	}
	if got := Base("[::]:1", "box"); got != "http://box:1/" {
		t.Errorf("got %s", got)
	}
	for text, want := range map[string]string{
		" ops.example ": "https://ops.example/", "HTTP://ops.example:8/meshd/#token=old": "http://ops.example:8/meshd/", "ftp://x": "", "https://": "", "x/?a=b": "",
	} {
		if got, _ := ParseBase(text); got != want {
			t.Errorf("%q: %q, want %q", text, got, want)
		}
	}
}
