package web

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"meshd/internal/client"
	"meshd/internal/status"
	"meshd/test/fixture"
)

const steers = "/api/v1/steers"

// A desk is a server on a machine with no daemon, on a clock that the test can move on.
type desk struct {
	*fixture.Machine
	server *server
	tokens map[Right]string
	ahead  time.Duration
}

func newDesk(t *testing.T) *desk {
	d := &desk{tokens: map[Right]string{}}
	d.Machine = fixture.New(t, "ana", func() time.Time { return time.Now().Add(d.ahead) })
	for _, right := range rights() {
		token, err := Token(t.Context(), d.Store, right, false)
		d.Must(err)
		d.tokens[right] = token
	}
	d.restart()
	return d
}

func (d *desk) restart() {
	d.Restart()
	d.server = newServer(client.New(d.Ledger, d.T.TempDir()), slog.New(slog.DiscardHandler))
	for _, limit := range d.server.limits {
		limit.SetLimit(rate.Inf)
	}
}

// call makes a GET, or with a body a POST.
func (d *desk) call(right Right, path, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodGet, path, strings.NewReader(body))
	if body != "" {
		r.Method = http.MethodPost
	}
	if right != "" {
		r.Header.Set("Authorization", "Bearer "+d.tokens[right])
	}
	w := httptest.NewRecorder()
	d.server.routes().ServeHTTP(w, r)
	return w
}

func (d *desk) want(code int, right Right, path, body string, words ...string) string {
	d.T.Helper()
	w := d.call(right, path, body)
	text := strings.ReplaceAll(w.Body.String(), `\"`, `"`)
	if w.Code != code || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
		d.T.Fatalf("%s %.200s: got %d %.500s, want %d with %q", path, body, w.Code, text, code, words)
	}
	return w.Body.String()
}

func (d *desk) steer(right Right, body string) (r status.Report) {
	d.T.Helper()
	d.Must(json.Unmarshal([]byte(d.want(http.StatusOK, right, steers, body)), &r))
	return r
}

func (d *desk) inForce() []status.Line {
	lines, _ := d.Snapshot(nil).InForce()
	return lines
}

// wantInForce compares the texts of the steers in force.
func (d *desk) wantInForce(want ...string) {
	d.T.Helper()
	var got []string
	for _, l := range d.inForce() {
		got = append(got, l.Text)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		d.T.Fatalf("in force: %q, want %q", got, want)
	}
}
