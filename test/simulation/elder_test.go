package simulation

import (
	_ "embed"
	"encoding/gob"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/index"
	"meshd/internal/line"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/internal/testbed"
)

//go:embed testdata/puppet.go
var puppetSource string

// A puppet is a process that runs release 1's own code.
type puppet struct {
	in  *gob.Encoder
	out *gob.Decoder
}

// These are as in testdata/puppet.go.
type (
	request struct {
		Now          time.Time
		Open, Send   string
		Edits, Lines [][]byte
		Compare      []byte
		Round        bool
	}
	answer struct {
		Edits, Lines [][]byte
		Compare      []byte
		Held         []string
		Holding      string
		Err          string
	}
)

func startPuppet(t *testing.T) *puppet {
	built := testbed.BuildRelease(t, testbed.Release1, map[string]string{"cmd/puppet/main.go": puppetSource}, "./cmd/puppet")
	cmd := exec.CommandContext(t.Context(), filepath.Join(built.Dir, "puppet"))
	cmd.Env, cmd.Stderr = []string{}, t.Output()
	in, noIn := cmd.StdinPipe()
	out, noOut := cmd.StdoutPipe()
	if err := errors.Join(noIn, noOut, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return &puppet{gob.NewEncoder(in), gob.NewDecoder(out)}
}

// An elder is a member that steers, and runs release 1. It only ever catches up.
type elder struct {
	*puppet
	// member has its store, which this version made, and opens again at the end.
	*member
}

func (w *world) addElder(p *puppet) {
	w.elder = &elder{p, w.newMember("old")}
	w.join(w.elder.member, membership.Steer)
	w.ask(request{Open: string(w.elder.Store)})
}

func (w *world) ask(r request) (a answer) {
	r.Now = w.now
	w.must(errors.Join(w.elder.in.Encode(r), w.elder.out.Decode(&a)))
	if a.Err != "" && !strings.Contains(a.Err, "dated in the future") {
		w.t.Fatal("release 1: " + a.Err)
	}
	return a
}

func (w *world) elderActs(with *member) {
	if w.oneIn(2) {
		w.meetElder(with)
		return
	}
	for _, raw := range w.ask(request{Send: pick(w, "pause", "resume", "tell")}).Lines {
		l, err := line.Parse(raw)
		w.must(err)
		w.record(l)
		w.note("release 1 sends the " + describe(&l.Message))
		w.gossip(packet{from: w.elder.member, lines: [][]byte{raw}})
	}
}

// meetElder runs a whole catch-up, and returns how many items it moved.
func (w *world) meetElder(m *member) (items int) {
	for p, ok := (packet{compare: m.view().Open()}), m.knows(w.elder.member); ok; {
		r := request{Lines: p.lines, Compare: p.compare}
		for _, e := range p.edits {
			r.Edits = append(r.Edits, e.Bytes())
		}
		a := w.ask(r)
		items += len(r.Edits) + len(r.Lines) + len(a.Edits)
		// Release 1 ignores keep lines, and goes on offering what they have dropped.
		held := m.Lines()
		for _, raw := range a.Lines {
			l, err := line.Parse(raw)
			if w.must(err); !isDropped(l, held) {
				items++
			}
		}
		back := packet{from: w.elder.member, to: m, lines: a.Lines, compare: a.Compare, turn: p.turn + 1}
		for _, raw := range a.Edits {
			e, err := membership.ParseEdit(m.roster().Collective(), raw)
			w.must(err)
			back.edits = append(back.edits, e)
		}
		p, ok = w.receive(back)
	}
	return items
}

// checkElder holds once all agree: release 1 keeps every line, whether or not it knows
// its kind, obeys each pause of all, and leaves a store that this version opens whole.
func (w *world) checkElder() {
	founder, got := w.machines[0], w.ask(request{Round: true})
	for _, h := range founder.Lines() {
		_, member := founder.roster().Member(h.Sender)
		if member && !h.LocalOnly && h.Kept() >= w.now.Add(-day).UnixMilli() && !founder.filled && !slices.Contains(got.Held, h.ID) {
			w.t.Fatalf("release 1 lacks the %s", describe(&h.Message))
		}
		w.saw(sawElderCarry, h.To.Repo != "" && slices.Contains(got.Held, h.ID))
	}
	upgraded := w.open(w.elder.member)
	for _, id := range got.Held {
		// A revoked member's lines count on neither, and this version drops them sooner.
		sender, _ := membership.ParseKey(w.sent[id].Node)
		dropped := isDropped(w.lines[id], upgraded.Lines())
		if !founder.roster().Revoked(sender) && !dropped && !slices.ContainsFunc(upgraded.Lines(), func(h *line.Held) bool { return h.ID == id }) {
			w.t.Fatalf("the upgrade lost %.8s", id)
		}
	}
	steers, err := index.OpenSteers(w.elder.Store, w.now)
	w.must(err)
	defer steers.Close()
	// Release 1 may hold more, since it ends no pause by a lift or a key. It goes by
	// dates alone, and its receipt says so if a resume beats the pause of a slow clock.
	pause := steers.Holding(&steer.Session{ID: "plain"}, w.now)
	if w.saw(sawElderHold, pause != nil); pause != nil && got.Holding == "" && !founder.filled && len(w.sent[pause.ID].Outranks) == 0 {
		w.t.Fatalf("the %s holds after the upgrade, and did not before", describe(w.sent[pause.ID]))
	}
}
