package top

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"meshd/admission"
	"meshd/internal/client"
	"meshd/steer"
	"meshd/test/fixture"
)

// localStore makes a store with no daemon, and opens it a second time as top would.
func localStore(t testing.TB) (*fixture.Machine, *client.Client) {
	m := fixture.New(t, "ana", time.Now)
	c, err := client.Open(m.Store, "")
	m.Must(err)
	return m, c
}

func TestPipedSnapshotIsPlainAndWhole(t *testing.T) {
	m, c := localStore(t)
	text := strings.Repeat("long ", 14) + "end"
	m.Steer(steer.Order{Kind: steer.Veto, Text: text, Commands: []string{"git push*"}})
	var out strings.Builder
	if err := Print(t.Context(), c, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"daemon is not running", "this machine", "In force", "left  [command git push*] " + text} {
		if !strings.Contains(out.String(), want) || strings.ContainsAny(out.String(), "\x1b>") {
			t.Errorf("want %q and no styles or selection in:\n%s", want, &out)
		}
	}
}

func TestTheRulesAreShownAsInForce(t *testing.T) {
	m, c := localStore(t)
	_, _, err := m.ApplyRules(t.Context(), "[[rule]]\nname = 'no-push'\ncommands = ['git push']", true)
	m.Must(err)
	m.Steer(m.Rules().Own.Lift("no-push"))
	var out strings.Builder
	m.Must(Print(t.Context(), c, &out))
	for _, want := range []string{"In force: 1 rule", "SWITCHED OFF: no-push on ana"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in:\n%s", want, &out)
		}
	}
}

func TestPauseConfirmedJustBeforeQuittingGoesOut(t *testing.T) {
	_, c := localStore(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := Run(ctx, c, Options{In: strings.NewReader("Pstop\rq"), Out: io.Discard}); err != nil || ctx.Err() != nil {
		t.Fatal(err, ctx.Err())
	}
	if got := (&reader{client: c}).read(c.Look(ctx)).lasting; len(got) != 1 || got[0].Kind != steer.Pause || got[0].Text != "stop" {
		t.Errorf("in force: %+v", got)
	}
}

func TestEachOrderGetsItsOwnReceipts(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	requests, done, reports := make(chan request), make(chan error), make(chan outcome, 1024)
	_, c := localStore(t)
	s := sender{client: c, post: func(msg tea.Msg) { reports <- msg.(outcome) }}
	go func() { done <- s.serve(ctx, requests) }()
	defer func() {
		cancel()
		close(requests)
		if err := <-done; err != nil {
			t.Error(err)
		}
	}()
	for serial, kind := range []steer.Kind{steer.Pause, steer.Resume} {
		requests <- request{serial, steer.Order{Kind: kind}}
		got := outcome{serial: -1}
		for got.serial != serial && ctx.Err() == nil {
			select {
			case got = <-reports:
			case <-ctx.Done():
			}
		}
		if got.report == nil || got.report.Kind != kind || got.report.Machines[0].State != admission.Confirmed {
			t.Fatalf("the %s: %+v", kind, got)
		}
	}
}

func TestReaderGoesThroughTheLogOnlyWhenItChanges(t *testing.T) {
	m, c := localStore(t)
	r := reader{client: c}
	r.read(c.Look(t.Context()))
	m.Steer(steer.Order{Kind: steer.Pause})
	r.read(c.Look(t.Context()))
	a, b := r.read(c.Look(t.Context())), r.read(c.Look(t.Context()))
	if len(b.lasting) != 1 || &a.lasting[0] != &b.lasting[0] {
		t.Errorf("want the same one pause twice, got %p %v and %p %v", a.lasting, a.lasting, b.lasting, b.lasting)
	}
}

func TestExpiredPauseLeavesWithNoDaemon(t *testing.T) {
	m, c := localStore(t)
	r := reader{client: c}
	m.Steer(steer.Order{Kind: steer.Pause, ForMS: 500})
	deadline := time.Now().Add(time.Minute)
	for range time.Tick(20 * time.Millisecond) {
		if s := r.read(c.Look(t.Context())); len(s.lasting) == 0 && len(s.newest) == 1 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("still in force: %+v", s.lasting)
		}
	}
}

func BenchmarkIdleFrameWithAFullLog(b *testing.B) {
	host, c := localStore(b)
	host.Steer(slices.Repeat([]steer.Order{{Kind: steer.Pause, Text: "stop"}}, 500)...)
	host.Steer(slices.Repeat([]steer.Order{{Kind: steer.Tell, Text: "hello"}}, 2000)...)
	r, m := reader{client: c}, newModel(Options{}, nil)
	r.read(c.Look(b.Context()))
	for b.Loop() {
		m.Update(r.read(c.Look(b.Context())))
		m.View()
	}
}
