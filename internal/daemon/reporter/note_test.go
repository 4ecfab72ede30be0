package reporter

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/status"
	"meshd/steer"
)

func (m *member) hears(from *member, n note) {
	body, err := json.Marshal(n)
	must(m.t, err)
	m.Note(from.key, body)
}

func TestPeerSpeaksOnlyForItself(t *testing.T) {
	team := newTeam(t, "ana", "ben", "cy")
	ana, ben, cy := team[0], team[1], team[2]
	pause := ana.send(pauseAll())
	ana.Note(cy.key, []byte(strings.NewReplacer("BEN", ben.key.String(), "ID", pause.ID).Replace(
		`{"node":"BEN","presence":{"node":"BEN","sessions":[{"id":"s"}]},"receipts":[{"node":"BEN","id":"ID","state":"confirmed"}]}`)))
	if got := ana.Receipts.Of(pause.ID); len(got) != 1 || got[cy.key].State != admission.Confirmed {
		t.Errorf("receipts %v, want cy's alone", got)
	}
	if got := ana.Peers.All(time.Now(), false); len(got) != 1 || len(got[cy.key].Sessions) != 1 {
		t.Errorf("presence %v, want cy's alone", got)
	}
}

func TestPeerHasNoSayInLinesThatAreNotItsBusiness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := running(t, "ana", "ben", "cy")
		ana, ben, cy := team[0], team[1], team[2]
		ids := []string{"", "../key", strings.Repeat("0", 64), strings.ToUpper(ana.send(pauseAll()).ID)}
		for _, h := range []*line.Held{
			ana.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: ben.key.String()}}),
			ana.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here}}),
			cy.send(steer.Order{Kind: steer.Pause, To: steer.Address{Node: ben.key.String()}}, ana),
		} {
			ids = append(ids, h.ID)
		}
		pass(time.Minute)
		ana.drain()
		for _, id := range ids {
			ana.hears(cy, note{Receipts: []peers.Signed{{Receipt: status.Receipt{ID: id, State: admission.Confirmed}}}, Ask: []string{id}})
			if got := ana.Receipts.Of(id); len(got) != 0 {
				t.Errorf("filed %v for %q", got, id)
			}
		}
		pass(time.Minute)
		if notes, _ := ana.drain(); len(notes) != 0 {
			t.Errorf("answered with %+v", notes)
		}
	})
}

// wantTame checks that all that is kept of a peer is bounded and safe to print.
func wantTame(t *testing.T, m, peer *member, id string) {
	t.Helper()
	p := m.Peers.All(time.Now(), false)[peer.key]
	r, filed := m.Receipts.Get(id, peer.key)
	texts, instants := []string{p.Version, r.Reason}, []int64{p.Clock, p.LastHook}
	for _, s := range p.Sessions {
		texts, instants = append(texts, s.ID, s.Harness, s.Lane, s.Project, s.State), append(instants, s.Started, s.Seen)
	}
	for _, s := range r.Sessions {
		texts = append(texts, s.ID, s.State)
	}
	for _, text := range texts {
		if len(text) > 200 || steer.Printable(text) != text {
			t.Fatalf("kept %.300q", text)
		}
	}
	for _, ms := range instants {
		if time.UnixMilli(ms).Sub(time.Unix(0, 0)).Milliseconds() != ms {
			t.Fatalf("kept the instant %d", ms)
		}
	}
	if len(p.Sessions) > status.MaxSessions || len(r.Sessions) > status.MaxSessions {
		t.Fatalf("kept %d sessions and %d of a receipt", len(p.Sessions), len(r.Sessions))
	}
	if filed && !slices.Contains([]admission.State{admission.Confirmed, admission.Deferred, admission.Refused}, r.State) {
		t.Fatalf("kept the state %q", r.State)
	}
}

func TestOversizedNoteWithControlCharactersIsCutDown(t *testing.T) {
	team := newTeam(t, "ana", "ben")
	ana, ben := team[0], team[1]
	pause := ana.send(pauseAll())
	bad := "\x1b[2J\n\u202e" + strings.Repeat("é", 150)
	s := status.Announced{ID: bad, Harness: bad, Lane: bad, Project: bad, State: bad, Started: -1 << 63, Seen: 1<<63 - 1}
	ana.hears(ben, note{
		Presence: &status.Presence{Version: bad, Clock: 1<<63 - 1, Sessions: slices.Repeat([]status.Announced{s}, 501)},
		Receipts: []peers.Signed{{Receipt: status.Receipt{ID: pause.ID, State: admission.State(bad), Sessions: slices.Repeat([]status.SessionState{{ID: bad, State: bad}}, 501)}}},
	})
	wantTame(t, ana, ben, pause.ID)
	if r, _ := ana.Receipts.Get(pause.ID, ben.key); r.State != admission.Refused {
		t.Errorf("an unknown answer counts as %q", r.State)
	}
}

func FuzzNote(f *testing.F) {
	team := newTeam(f, "ana", "ben")
	ana, ben := team[0], team[1]
	pause := ana.send(pauseAll())
	f.Add(`{"presence":{"version":"1\u001b","clock":-5,"sessions":[{"id":"../a","lane":"\r","seen":9000000000000000000}]}}`)
	f.Add(`{"receipts":[{"id":"ID","state":"pending","reason":"\n","sessions":[{"id":"\u0000","state":"\u009b"}]}],"ask":["ID",""]}`)
	f.Add(`{"presence":null,"receipts":[null]}`)
	f.Add(`{"relayed":[{"sig":"00","id":"ID"}],"seek":[{"id":"ID","nodes":[],"hops":9}],"twin":true}`)
	f.Add(`[`)
	f.Fuzz(func(t *testing.T, body string) {
		// The line's id differs from run to run, so the corpus has a stand-in.
		ana.Note(ben.key, []byte(strings.ReplaceAll(body, "ID", pause.ID)))
		wantTame(t, ana, ben, pause.ID)
	})
}
