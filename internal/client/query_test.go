package client

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// A host is a machine whose ledger stands for its daemon's, with a teammate.
type host struct {
	*fixture.Machine
	ben *fixture.Machine
	now time.Time
}

func newHost(t testing.TB) *host {
	h := &host{now: time.Now()}
	clock := func() time.Time { return h.now }
	h.Machine, h.ben = fixture.New(t, "ana", clock), fixture.New(t, "ben", clock)
	h.Options.Home = t.TempDir()
	h.Restart()
	h.Found()
	h.Admit(h.ben, membership.Steer, 1)
	return h
}

// daemon serves queries, and is connected to nobody.
func (h *host) daemon(ctx context.Context, r control.Request, each func(control.Answer) bool) error {
	if r.Query == nil {
		h.Must(h.Sync(context.WithoutCancel(ctx)))
		each(control.Answer{Version: control.Version, Network: status.Network{Running: true}})
		return nil
	}
	Serve(ctx, h.Ledger, New(h.Ledger, h.Ledger.Home()).brake, h.daemon, r.Query, func(a control.Answer) error { each(a); return nil })
	return nil
}

func (h *host) command(lazy bool, call Caller) *Client {
	options := h.Options
	options.Lazy = lazy
	l, err := ledger.Read(h.Store, options)
	h.Must(err)
	c := New(l, options.Home)
	c.call = call
	return c
}

// remember saves sessions of every age and sort, enough for the daemon to pass over most.
func (h *host) remember(random *rand.Rand) {
	for i := range 300 {
		at := h.now.Add(-time.Duration(random.IntN(100)) * time.Hour).UnixMilli()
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
	for range 40 {
		h.now = h.now.Add(time.Duration(random.IntN(120)) * time.Second)
		if o := randomOrder(random); o.To.Node == "" {
			h.Offer(h.ben.Steer(o)[0].Raw)
		}
		lazy := h.command(true, h.daemon)
		sent, report, err := lazy.Steer(ctx, randomOrder(random), time.Minute)
		h.Must(err)
		direct := h.command(false, h.daemon)
		want, err := direct.Await(ctx, direct.ledger.Line(sent.Hash), time.Minute, UntilAnswered())
		h.Must(err)
		wantSameJSON(t, report, want)

		gotStatus, err := lazy.Status(ctx)
		h.Must(err)
		wantStatus, err := direct.Status(ctx)
		h.Must(err)
		wantSameJSON(t, gotStatus.Overview, wantStatus.Overview)

		gotListing, err := lazy.Sessions(ctx, false)
		h.Must(err)
		wantListing, err := direct.Sessions(ctx, false)
		h.Must(err)
		if wantSameJSON(t, gotListing, wantListing); !lazy.ledger.Unread() {
			t.Fatal("the command has read the log")
		}
	}
}

func TestAPauseIsInForceWhereverItsDaemonFails(t *testing.T) {
	for fails := range 3 {
		t.Run(fmt.Sprint("after ", fails, " answers"), func(t *testing.T) {
			h, left := newHost(t), fails
			c := h.command(true, func(ctx context.Context, r control.Request, each func(control.Answer) bool) error {
				if left > 0 {
					_ = h.daemon(ctx, r, func(a control.Answer) bool { left--; return left >= 0 && each(a) })
				}
				return control.ErrDown
			})
			_, report, err := c.Steer(t.Context(), steer.Order{Kind: steer.Pause, AlsoNew: true}, time.Minute)
			h.Must(err)
			direct := h.command(false, nil)
			if lines, enforced := direct.ledger.Lines(), direct.ledger.Local(nil).Enforced; len(lines) != 1 || len(enforced) != 1 || report.DaemonUp {
				t.Errorf("%d lines are in the log and %d in force, with the report %+v", len(lines), len(enforced), report)
			}
		})
	}
}

func TestTheDaemonOfAnotherVersionIsNotAskedToAnswer(t *testing.T) {
	h := newHost(t)
	q := query{Asker: h.command(true, nil).asker(), Status: true}
	for _, same := range []bool{true, false} {
		body, err := json.Marshal(q)
		h.Must(err)
		answered := false
		if Serve(t.Context(), h.Ledger, New(h.Ledger, h.Ledger.Home()).brake, h.daemon, body, func(control.Answer) error { answered = true; return nil }); answered != same {
			t.Errorf("to %+v, it answers: %v", q.Asker, answered)
		}
		q.Asker.Version += "+1"
	}
}

// FuzzQuery also shows that no query writes a line: only a command signs one.
func FuzzQuery(f *testing.F) {
	h := newHost(f)
	h.Steer(steer.Order{Kind: steer.Pause})
	asker, err := json.Marshal(h.command(true, nil).asker())
	h.Must(err)
	for _, seed := range []string{`"draft":{"kind":"resume"}`, `"await":{"timeout":-1}`, `"resolve":"lane:"`, `"lift":{"prefix":""}`, `"status":true`, `"sessions":true`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, fields string) {
		h.T = t
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		Serve(ctx, h.Ledger, New(h.Ledger, h.Ledger.Home()).brake, h.daemon, fmt.Appendf(nil, `{"asker":%s,%s}`, asker, fields), func(control.Answer) error { return nil })
		if h.Must(h.Refresh()); len(h.Lines()) != 1 {
			t.Errorf("the log has %d lines", len(h.Lines()))
		}
	})
}
