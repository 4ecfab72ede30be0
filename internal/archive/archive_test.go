package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/history"
	"meshd/internal/recorder"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// teamOf returns archives that are all connected to the first, on a network that is a function call.
func teamOf(t testing.TB, size int) (machines []*fixture.Machine, archives []*Archive) {
	byKey, peers := map[membership.Key]*Archive{}, map[membership.Key]status.Peer{}
	for i := range size {
		m := fixture.New(t, fmt.Sprint("m", i), time.Now)
		if machines = append(machines, m); i == 0 {
			m.Found()
		} else {
			machines[0].Admit(m, membership.Steer, 1)
		}
		look := func() *status.Snapshot {
			s := m.Snapshot(nil)
			s.Network.Peers = peers
			return s
		}
		a := New(m.Store, look, func(_ context.Context, to membership.Key, message Message) error {
			var copied Message
			data, err := json.Marshal(message)
			err = errors.Join(err, json.Unmarshal(data, &copied))
			byKey[to].Hear(m.Team().Key(), copied)
			return err
		})
		_, _, err := recorder.New(m.Store).Record(t.Context(), look)
		m.Must(err)
		archives, byKey[m.Team().Key()], peers[m.Team().Key()] = append(archives, a), a, status.Peer{Connected: true}
		go a.Run(t.Context())
	}
	return machines, archives
}

func TestAMemberSpeaksOnlyForItself(t *testing.T) {
	machines, archives := teamOf(t, 3)
	ben, cy, now := machines[1], machines[2], time.Now().Add(time.Second)
	own, others := ben.Steer(steer.Order{Kind: steer.Pause, Text: "true"})[0], cy.Steer(steer.Order{Kind: steer.Resume})[0]
	claim := func(signed string) history.Event {
		e := recorder.Describe(ben.Membership(), &own.Line)
		e.Line, e.Signed, e.Text = signed, signed, "false"
		return e
	}
	ben.Must(history.Append(ben.Store, history.Own, now, []history.Event{claim(string(others.Raw)), claim(strings.Replace(string(own.Raw), "true", "false", 1))}))
	ben.Must(history.Block(ben.Store, history.Event{Time: now, Machine: "m2"}, "secret"))
	events, missing := archives[0].Gather(t.Context(), history.Window{})
	var got []string
	for _, e := range Combine(nil, events, machines[0].Membership()) {
		if e.Event != history.Member {
			got = append(got, fmt.Sprint(e.Machine, " ", e.Event, " ", e.Text, e.Commands))
		}
	}
	slices.Sort(got)
	if want := []string{"m1 blocked []", "m1 sent true[]", "m2 sent []"}; !slices.Equal(got, want) || missing != nil {
		t.Errorf("got %q, missing %q", got, missing)
	}
}

// Each member sends 20 steers a day, and has 200 calls of 20 sessions blocked. All have everyone's steers.
func BenchmarkAWeekOf25Members(b *testing.B) {
	machines, archives := teamOf(b, 25)
	var sent []history.Event
	for _, m := range machines {
		for _, h := range m.Steer(slices.Repeat([]steer.Order{{Kind: steer.Pause, Text: "migration is running"}}, 7*20)...) {
			sent = append(sent, recorder.Describe(m.Membership(), &h.Line))
		}
	}
	for _, m := range machines {
		_, _, err := recorder.New(m.Store).Record(b.Context(), func() *status.Snapshot { return m.Snapshot(nil) })
		m.Must(errors.Join(err, history.Append(m.Store, history.Received, time.Now(), sent)))
		for i := range 7 * 200 {
			m.Must(history.Block(m.Store, history.Event{Time: time.Now(), Session: fmt.Sprint(i / 10), Tool: "Bash"}, "git push"))
		}
	}
	for b.Loop() {
		own, err := recorder.Read(machines[0].Store, machines[0].Snapshot(nil), history.Window{})
		others, missing := archives[0].Gather(b.Context(), history.Window{})
		if events := Combine(own, others, machines[0].Membership()); err != nil || missing != nil || len(events) < 2*len(sent) {
			b.Fatal(len(events), missing, err)
		}
	}
}
