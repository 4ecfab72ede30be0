package recorder_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

func record(m *fixture.Machine) (notices []history.Event, dropped int) {
	m.Must(m.Round(m.T.Context()))
	notices, dropped, err := recorder.New(m.Store).Record(m.T.Context(), func() *status.Snapshot { return m.Snapshot(nil) })
	m.Must(err)
	return notices, dropped
}

func TestEachWayInWhichAPauseEndsIsRecordedAndNoticed(t *testing.T) {
	for how, end := range map[string]func(ana, ben *fixture.Machine, id string, now *time.Time){
		"resumed": func(ana, _ *fixture.Machine, _ string, _ *time.Time) { ana.Steer(steer.Order{Kind: steer.Resume}) },
		"lifted": func(ana, _ *fixture.Machine, id string, _ *time.Time) {
			ana.Steer(steer.Order{Kind: steer.Lift, Lifts: id})
		},
		"replaced": func(ana, ben *fixture.Machine, _ string, _ *time.Time) {
			ana.Offer(ben.Steer(steer.Order{Kind: steer.Pause, Key: "k"})[0].Raw)
		},
		"expired": func(_, _ *fixture.Machine, _ string, now *time.Time) { *now = now.Add(61 * time.Second) },
		"lapsed": func(ana, _ *fixture.Machine, _ string, now *time.Time) {
			ana.Change(func(t *team.Team) error {
				_, err := t.Change(team.Change{Member: "ben", Role: membership.Revoked}, *now)
				return err
			})
		},
	} {
		t.Run(how, func(t *testing.T) {
			now := time.Now()
			clock := func() time.Time { return now }
			ana, ben := fixture.New(t, "ana", clock), fixture.New(t, "ben", clock)
			ana.Found()
			ana.Admit(ben, membership.Steer, 1)
			pause := ben.Steer(steer.Order{Kind: steer.Pause, Key: "k", ForMS: 60_000})[0]
			ana.Offer(pause.Raw)
			began, _ := record(ana)
			end(ana, ben, pause.ID, &now)
			ended, _ := record(ana)
			if len(began) != 1 || !slices.ContainsFunc(ended, func(e history.Event) bool { return e.Line == pause.ID && e.How == how }) {
				t.Errorf("the notices are %+v and %+v", began, ended)
			}

			now = now.AddDate(0, 0, 80)
			record(ana)
			events, err := recorder.Read(ana.Store, ana.Snapshot(nil), history.Window{})
			events = slices.DeleteFunc(events, func(e history.Event) bool { return e.Line != pause.ID })
			if err != nil || len(events) != 2 || events[0].Signed != string(pause.Raw) || events[1].How != how {
				t.Errorf("80 days on: %+v, %v", events, err)
			}
		})
	}
}

func TestNoticesHaveARateLimit(t *testing.T) {
	m := fixture.New(t, "ana", time.Now)
	for _, want := range []int{15, 5, 0} {
		m.Steer(slices.Repeat([]steer.Order{{Kind: steer.Pause}}, 15)...)
		if notices, dropped := record(m); len(notices) != want || dropped != 15-want {
			t.Errorf("%d notices and %d dropped, want %d of 15", len(notices), dropped, want)
		}
	}
}

func TestTheNotifyProgramGetsNoShellAndCanBeCutShort(t *testing.T) {
	out := t.TempDir() + "/$(x) y"
	if err := recorder.Notify(t.Context(), []string{"tee", out}, history.Event{Text: "`reboot`"}); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(out); !bytes.Contains(got, []byte("\"text\":\"`reboot`\"")) {
		t.Errorf("it got %q, %v", got, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := recorder.Notify(ctx, []string{"sleep", "300"}, history.Event{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestATimeInWhichNoDaemonWatchedAStopIsADoubt(t *testing.T) {
	now := time.Now()
	clock := func() time.Time { return now }
	ana := fixture.New(t, "ana", clock)
	ana.Found()
	ana.Admit(fixture.New(t, "ben", clock), membership.Steer, 1)
	ana.Steer(steer.Order{Kind: steer.Pause, Stop: steer.Suspend})
	w := recorder.NewWitness(ana.Store, time.Second)
	for _, c := range []struct {
		later time.Duration
		want  []string
	}{{0, nil}, {recorder.LookStep, []string{"ben pending"}}, {time.Hour, []string{"ben pending", "ana unwatched"}}} {
		now = now.Add(c.later)
		_, err := w.Look(t.Context(), ana.Snapshot(nil), func(string) map[membership.Key]status.Receipt { return nil })
		events, unread := history.Read(ana.Store, history.Window{}, history.Answers)
		ana.Must(errors.Join(err, unread))
		var got []string
		for _, e := range events {
			if e.Event == history.Doubt {
				got = append(got, e.Machine+" "+e.Why)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v later: got %q, want %q", c.later, got, c.want)
		}
	}
}

func TestAGuestThatConfirmsAndGoesBetweenTwoLooksIsRecordedOnce(t *testing.T) {
	ana, guest, silent := fixture.New(t, "ana", time.Now), membership.Key{1}, membership.Key{2}
	ana.Found()
	ana.Steer(steer.Order{Kind: steer.Pause, Stop: steer.Kill})
	w := recorder.NewWitness(ana.Store, time.Second)
	for range 2 {
		s := ana.Snapshot(nil)
		s.Network.Departed = map[membership.Key]string{guest: "ci/1", silent: "ci/2"}
		_, err := w.Look(t.Context(), s, func(id string) map[membership.Key]status.Receipt {
			return map[membership.Key]status.Receipt{guest: {ID: id, State: admission.Confirmed}}
		})
		ana.Must(err)
	}
	events, err := history.Read(ana.Store, history.Window{}, history.Answers)
	events = slices.DeleteFunc(events, func(e history.Event) bool { return e.Machine == "ana" })
	if err != nil || len(events) != 1 || events[0].Event != history.Confirmed || events[0].Machine != "ci/1" {
		t.Errorf("got %+v, %v", events, err)
	}
}
