package format

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"meshd/internal/line"
	"meshd/internal/peers"
	"meshd/internal/store"
	"meshd/steer"
)

func TestTheGoldenStoreOpensWhole(t *testing.T) {
	m := golden(t)
	must(t, open(m))
	var got []string
	for _, member := range m.Shared().Members() {
		got = append(got, fmt.Sprint(member.Name, " is ", member.Role))
	}
	invites, err := m.Team().Invites(m.Now())
	must(t, err)
	for _, v := range invites {
		got = append(got, fmt.Sprintf("invite for %s, used %d of %d", v.Role, v.Used, v.Uses))
	}
	for _, h := range m.Lines() {
		must(t, h.Verify(m.Shared().Collective()))
		got = append(got, fmt.Sprintf("%ds %s %s %q %s %s", time.UnixMilli(h.Arrived).Sub(noon())/time.Second, h.Name, h.Kind, h.Text, h.Verdict.State, h.Role))
		for node, r := range peers.OpenReceipts(m.Store).Of(h.ID) {
			got = append(got, fmt.Sprintf("  on %s %s, %s %s", m.Shared().Name(node), r.State, r.Sessions[0].ID, r.Sessions[0].State))
		}
	}
	refusals, err := m.Refusals()
	must(t, err)
	for _, r := range refusals {
		got = append(got, fmt.Sprint("refused ", r.Kind, ": ", r.Reason))
	}
	for node, peer := range peers.LoadNetwork(m.Store).Peers {
		got = append(got, fmt.Sprint(m.Shared().Name(node), " was seen with ", peer.Sessions[0].ID))
	}
	want := []string{
		"ana is admin", "ben is steer", "cy is member", "oz is observe",
		"invite for observe, used 1 of 3",
		`1s ben pause "deploying" confirmed steer`,
		`2s ben resume "deployed" confirmed steer`,
		`3s ben pause "the build is broken" confirmed steer`,
		`4s ana veto "release freeze" confirmed local`,
		"  on ben confirmed, bens shown",
		`5s ben veto "no shell" confirmed steer`,
		`6s ben lift "" confirmed steer`,
		`7s cy pause "a member's" refused `,
		`8s cy tell "check the retry logic" confirmed member`,
		`9s cy tell "lunch at one: café" confirmed member`,
		`10s ana tell "not shown yet" confirmed local`,
		"refused pause: the sender's role was member, and a pause needs steer or admin",
		"ben was seen with bens",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, file := range []string{store.Key, store.Edits, store.Log} {
		if !bytes.Equal(read(t, m.Store.Path(file)), read(t, format1+"/store/"+file)) {
			t.Errorf("opening changed %s", file)
		}
	}
}

func TestTheHookEnforcesTheGoldenStoreBeforeAndAfterAWriterOpensIt(t *testing.T) {
	wantAnswers(t, golden, []answer{
		{event{Event: "pre-tool", Session: "held", Tool: "Read"}, "paused by ben (steer)", "deploying"},
		{event{Event: "pre-tool", Session: "free", Tool: "Bash", Command: "cd x && git push"}, "release freeze", "no shell"},
		{event{Event: "pre-tool", Session: "free", Tool: "Bash", Command: "ls"}, "", "deny"},
		{event{Event: "prompt", Session: "free"}, "not shown yet", "lunch"},
		{event{Event: "prompt", Session: "private"}, "release freeze", "lunch"},
		{event{Event: "prompt", Session: "held"}, "lunch at one: café", "retry logic"},
		{event{Event: "start", Session: "reviewer", Lane: "OPS-152/review/2"}, "check the retry logic", "lunch"},
	})
}

func TestUnknownFieldsAndKindsPassThroughANodeAndACompaction(t *testing.T) {
	later := read(t, format1+"/later.jsonl")
	m := golden(t)
	must(t, open(m))
	for raw := range store.Lines(later) {
		hear(m, raw)
	}
	must(t, store.Append(m.Store.Path(store.Log), []byte("torn")))
	must(t, m.Round(t.Context()))
	if log := read(t, m.Store.Path(store.Log)); !bytes.Equal(log, slices.Concat(read(t, format1+"/store/"+store.Log), later)) {
		t.Fatalf("after a compaction the log is:\n%s", log)
	}

	must(t, open(m))
	next := golden(t)
	must(t, open(next))
	buckets, _ := m.Buckets()
	for _, s := range buckets {
		for _, e := range s.Entries {
			hear(next, m.Line(e.ID).Raw)
		}
	}
	for raw := range store.Lines(later) {
		l, err := line.Parse(raw)
		must(t, err)
		if h := next.Line(l.Hash); h == nil || !bytes.Equal(h.Raw, raw) || h.Counts() != (l.Kind == steer.Pause) {
			t.Errorf("the next node has %+v for %s", h, raw)
		}
	}
	if out := fire(next, event{Event: "pre-tool", Session: "free", Tool: "Read"}); !strings.Contains(out, "from the future") {
		t.Errorf("the pause with an unknown field does not hold: %s", out)
	}
}

func TestANewerStoreIsRefusedUntouchedAndTheHookFailsOpen(t *testing.T) {
	m := golden(t)
	must(t, open(m))
	must(t, os.WriteFile(m.Store.Path(store.FormatFile), fmt.Appendln(nil, store.Format+1), 0o600))
	_, running := m.Send(t.Context(), steer.Order{Kind: steer.Pause})
	for _, err := range []error{running, open(m)} {
		if err == nil || !strings.Contains(err.Error(), fmt.Sprint("has format ", store.Format+1)) || !strings.Contains(err.Error(), "upgrade meshd") {
			t.Errorf("got %v", err)
		}
	}
	if !bytes.Equal(read(t, m.Store.Path(store.Log)), read(t, format1+"/store/"+store.Log)) {
		t.Error("the log changed")
	}
	for _, phase := range []string{"pre-tool", "prompt", "stop"} {
		if out := fire(m, event{Event: phase, Session: "held", Tool: "Read"}); out != "" {
			t.Errorf("at %s the hook printed %s", phase, out)
		}
	}
}
