package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// A host is a machine whose ledger stands for its daemon's, with a teammate.
type host struct {
	*fixture.Machine
	ben *fixture.Machine
	// now is in milliseconds.
	now atomic.Int64
}

func newHost(t testing.TB) *host {
	h := &host{}
	h.now.Store(time.Now().UnixMilli())
	clock := func() time.Time { return time.UnixMilli(h.now.Load()) }
	h.Machine, h.ben = fixture.New(t, "ana", clock), fixture.New(t, "ben", clock)
	h.Options.Home = t.TempDir()
	h.Restart()
	h.Found()
	h.Admit(h.ben, membership.Steer, 1)
	return h
}

// routes answers as a daemon does that is connected to nobody.
func (h *host) routes() *http.ServeMux {
	view := func(ctx context.Context, _ control.Request, each func(control.Answer) bool) error {
		err := h.Sync(context.WithoutCancel(ctx))
		each(control.Answer{Network: status.Network{Running: true}})
		return err
	}
	mux := http.NewServeMux()
	control.View.Handle(mux, func(ctx context.Context, r control.Request, send func(control.Answer) error) {
		_ = view(ctx, r, func(a control.Answer) bool { return send(a) == nil })
	})
	HandleQueries(mux, func() *Client { return InDaemon(h.Ledger, New(h.Ledger, h.Ledger.Home()).brake, view) })
	return mux
}

// serve listens on the store's socket until the test ends.
func (h *host) serve(routes http.Handler) {
	h.Must(os.MkdirAll(filepath.Dir(h.Store.Path(store.Socket)), 0o700))
	server, err := control.Listen(h.Store)
	h.Must(err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(h.T.Context(), routes) })
	h.T.Cleanup(serving.Wait)
}

func (h *host) command(lazy bool) *Client {
	options := h.Options
	options.Lazy = lazy
	l, err := ledger.Read(h.Store, options)
	h.Must(err)
	c := New(l, options.Home)
	c.queryWait = time.Minute // A busy machine must not decide which way is tested.
	return c
}

func (h *host) steer(c *Client, order steer.Order, timeout time.Duration) (*line.Held, status.Report) {
	sent, err := c.Send(h.T.Context(), order)
	h.Must(err)
	report, err := c.Await(h.T.Context(), sent[0], timeout)
	h.Must(err)
	return sent[0], report
}

// remember saves sessions of every age and sort, enough for the daemon to pass over most.
func (h *host) remember(random *rand.Rand) {
	for i := range 300 {
		at := h.Now().Add(-time.Duration(random.IntN(100)) * time.Hour).UnixMilli()
		r := session.Record{
			Session:  steer.Session{ID: fmt.Sprint("s", i), Started: at - 1000, Lane: []string{"", "", "", "run/a", "run/b"}[random.IntN(5)]},
			Progress: session.Progress{Harness: []string{"claude", "codex", "pi"}[random.IntN(3)], Seen: at},
		}
		if random.IntN(10) > 0 {
			r.Ended = at
		}
		h.Must(r.Save(h.Store))
	}
}

func randomOrder(random *rand.Rand) steer.Order {
	places := []steer.Address{{}, {}, {Lane: "run"}, {Lane: "run/a"}, {Node: steer.Here}, {Node: steer.Here, Session: fmt.Sprint("s", random.IntN(300))}}
	kinds := []steer.Kind{steer.Pause, steer.Resume, steer.Veto, steer.Tell}
	return steer.Order{Kind: kinds[random.IntN(len(kinds))], To: places[random.IntN(len(places))], Text: "why"}
}

func wantSameJSON[T any](t *testing.T, got, want T) {
	t.Helper()
	a, errA := json.Marshal(got)
	b, errB := json.Marshal(want)
	if errA != nil || errB != nil || string(a) != string(b) {
		t.Fatalf("the daemon says\n%s\nand the store\n%s", a, b)
	}
}

func TestTheDaemonAnswersWhatTheCommandWouldHaveFound(t *testing.T) {
	h, random, ctx := newHost(t), rand.New(rand.NewPCG(1, 2)), t.Context()
	h.remember(random)
	h.serve(h.routes())
	for range 40 {
		h.now.Add(1000 * random.Int64N(120))
		if o := randomOrder(random); o.To.Node == "" {
			h.Offer(h.ben.Steer(o)[0].Raw)
		}
		lazy := h.command(true)
		sent, report := h.steer(lazy, randomOrder(random), time.Minute)
		direct := h.command(false)
		want, err := direct.Await(ctx, direct.ledger.Line(sent.Hash), time.Minute)
		h.Must(err)
		wantSameJSON(t, wholeOf(report), wholeOf(want))

		gotStatus, err := lazy.Status(ctx)
		h.Must(err)
		wantStatus, err := direct.Status(ctx)
		h.Must(err)
		wantSameJSON(t, gotStatus, wantStatus)

		gotListing, err := lazy.Sessions(ctx, false)
		h.Must(err)
		wantListing, err := direct.Sessions(ctx, false)
		h.Must(err)
		if wantSameJSON(t, gotListing, wantListing); !lazy.ledger.Unread() {
			t.Fatal("the command has read the log")
		}
	}
}

// notInJSON returns the fields that the JSON of a type, or of any type inside it, does not have.
func notInJSON(t reflect.Type) (names []string) {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Pointer {
		return notInJSON(t.Elem())
	}
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		f := t.Field(i)
		if f.Tag.Get("json") == "-" {
			names = append(names, t.Name()+"."+f.Name)
		}
		if f.IsExported() {
			names = append(names, notInJSON(f.Type)...)
		}
	}
	return names
}

func TestEachFieldThatJSONLeavesOutOfAnAnswerIsAccountedFor(t *testing.T) {
	got := slices.Concat(notInJSON(reflect.TypeFor[status.Report]()), notInJSON(reflect.TypeFor[Listing]()))
	if want := []string{"MachineReceipt.Indirect", "MachineReceipt.Said", "Report.Unasked", "Report.DaemonUp", "Session.Listed"}; !slices.Equal(got, want) {
		t.Errorf("JSON leaves out %v, and the queries restore %v", got, want)
	}
	report := status.Report{Unasked: true, DaemonUp: true, Machines: []status.MachineReceipt{{Indirect: true, Said: status.Receipt{Clock: 7}}}}
	var whole wholeReport
	data, err := json.Marshal(wholeOf(report))
	if err := cmp.Or(err, json.Unmarshal(data, &whole)); err != nil || !reflect.DeepEqual(whole.report(), report) {
		t.Errorf("got %+v, %v", whole.report(), err)
	}
}

func (h *host) wantOnePauseInForce(r status.Report) {
	h.T.Helper()
	direct := h.command(false)
	if lines, enforced := direct.ledger.Lines(), direct.ledger.Local(nil).Enforced; len(lines) != 1 || len(enforced) != 1 || r.DaemonUp || r.Outcome != status.Unsure {
		h.T.Errorf("%d lines are in the log and %d in force, with the report %+v", len(lines), len(enforced), r)
	}
}

func TestAPauseIsInForceWhereverItsDaemonFails(t *testing.T) {
	for answers := range int32(3) {
		t.Run(fmt.Sprint("after ", answers, " answers"), func(t *testing.T) {
			h := newHost(t)
			routes := h.routes()
			var asked atomic.Int32
			h.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if asked.Add(1) <= answers {
					routes.ServeHTTP(w, r)
				}
			}))
			_, report := h.steer(h.command(true), steer.Order{Kind: steer.Pause, AlsoNew: true}, time.Minute)
			h.wantOnePauseInForce(report)
		})
	}
}

func TestAStopHoldsAndAsksForARestartIfTheDaemonSpeaksAnotherProtocol(t *testing.T) {
	h := newHost(t)
	h.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })) // It hangs up without a word.
	c := h.command(true)
	_, report := h.steer(c, steer.Order{Kind: steer.Pause, Stop: steer.Suspend}, time.Minute)
	h.wantOnePauseInForce(report)
	if notes := strings.Join(report.Notes, "\n"); !strings.Contains(notes, "restart it") {
		t.Errorf("the notes are %q", notes)
	}
	if err := c.CheckDaemon(t.Context()); !errors.Is(err, control.ErrNotUnderstood) {
		t.Errorf("the check of the daemon gives %v", err)
	}
	if s, err := c.Status(t.Context()); err != nil || !s.Stuck || s.Overview.Running {
		t.Errorf("the status is %+v, %v", s, err)
	}
}

func TestTheDaemonOfAnotherVersionIsNotAskedToAnswer(t *testing.T) {
	h := newHost(t)
	h.serve(h.routes())
	q := question[struct{}]{Asker: h.command(true).asker()}
	for _, same := range []bool{true, false} {
		if _, err := control.Route[question[struct{}], Status](statusQuery).Ask(t.Context(), h.Store, q); (err == nil) != same {
			t.Errorf("to %+v, it answers with the error %v", q.Asker, err)
		}
		q.Asker.Version += "+1"
	}
}

// FuzzQuery also shows that no query writes a line: only a command signs one.
func FuzzQuery(f *testing.F) {
	h := newHost(f)
	pause := h.Steer(steer.Order{Kind: steer.Pause})[0]
	asker, err := json.Marshal(h.command(true).asker())
	h.Must(err)
	for name, args := range map[string]string{
		"draft": `[{"kind":"resume"}]`, "enforce": `"` + pause.ID + `"`, "await": `{"id":"` + pause.ID + `","timeout":-1}`,
		"resolve": `"lane:"`, "lift": `{"prefix":""}`, "status": `{}`, "sessions": `{}`,
	} {
		f.Add(name, args)
	}
	f.Fuzz(func(t *testing.T, name, args string) {
		h.T = t
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		body := strings.NewReader(fmt.Sprintf(`{"asker":%s,"args":%s}`, asker, args))
		h.routes().ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/query/"+url.PathEscape(name), body))
		if h.Must(h.Refresh()); len(h.Lines()) != 1 {
			t.Errorf("the log has %d lines", len(h.Lines()))
		}
	})
}
