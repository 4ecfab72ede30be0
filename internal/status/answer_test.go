package status_test

import (
	"testing"

	"meshd/admission"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/steer"
)

func TestOfAnAllowAndADenyOnlyTheOneThatSettledTheCallIsConfirmed(t *testing.T) {
	m := newStory(t)
	allow, deny := m.send(steer.Order{Kind: steer.Allow, Request: "aa"}), m.send(steer.Order{Kind: steer.Deny, Request: "aa"})
	unrelated := m.send(steer.Order{Kind: steer.Allow, Request: "bb"})
	for ran, loser := range map[bool]*line.Held{true: deny, false: allow} {
		local := &status.Local{Now: m.now, Enforced: m.enforced, Replies: m.enforced, Used: func(id string) bool { return ran && id == allow.ID }}
		for _, h := range []*line.Held{allow, deny, unrelated} {
			want := admission.Confirmed
			if h == loser {
				want = admission.Refused
			}
			if got := local.Receipt(h); got.State != want {
				t.Errorf("ran %v: the %s of %s is %s (%s), want %s", ran, h.Kind, h.Request, got.State, got.Reason, want)
			}
		}
	}
}
