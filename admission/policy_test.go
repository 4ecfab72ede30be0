package admission_test

import (
	"strings"
	"testing"
	"time"

	"meshd/admission"
	"meshd/steer"
)

func noon() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC) }

type grant struct {
	node string
	role steer.Role
	live bool
}

// roster holds grants by id. A node's role is that of the grant with its name.
type roster map[string]grant

func (r roster) Role(node string) (steer.Role, bool) { return r[node].role, r[node].live }

func (r roster) Grant(id string) (node string, role steer.Role, live, held bool) {
	g, held := r[id]
	return g.node, g.role, g.live, held
}

func TestJudge(t *testing.T) {
	team := roster{
		"me": {"me", steer.Member, true}, "ana": {"ana", steer.Admin, true}, "ben": {"ben", steer.Steerer, true},
		"cy": {"cy", steer.Member, true}, "oz": {"oz", "observe", true}, "rex": {"rex", steer.Admin, false},
		"ana-as-steer": {"ana", steer.Steerer, true}, "ben-as-member": {"ben", steer.Member, true},
		"ben-before": {"ben", steer.Steerer, false}, "cy-as-steer": {"cy", steer.Steerer, false}, "oz-as-member": {"oz", steer.Member, false},
	}
	shared := admission.Policy{Self: "me", Roster: team}
	local, revoked := admission.Policy{Self: "me"}, admission.Policy{Self: "rex", Roster: team}
	apart := admission.Policy{Self: "me", Roster: team, Apart: true}
	steerers := admission.Policy{Self: "me", Roster: team, Tells: admission.Steerers}
	none := admission.Policy{Self: "me", Roster: team, Tells: admission.None}
	for _, c := range []struct {
		name        string
		policy      admission.Policy
		kind        steer.Kind
		node, grant string
		ahead       time.Duration
		want        string
	}{
		{"an admin's pause", shared, steer.Pause, "ana", "ana", 0, "confirmed admin"},
		{"a steerer's veto", shared, steer.Veto, "ben", "ben", 0, "confirmed steer"},
		{"a member's own pause", shared, steer.Pause, "me", "me", 0, "confirmed local"},
		{"a member's pause", shared, steer.Pause, "cy", "cy", 0, "refused the sender's role was member"},
		{"a member's resume", shared, steer.Resume, "cy", "cy", 0, "refused the sender's role was member"},
		{"a member's veto", shared, steer.Veto, "cy", "cy", 0, "refused the sender's role was member"},
		{"a member's lift", shared, steer.Lift, "cy", "cy", 0, "refused the sender's role was member"},
		{"a borrowed grant", shared, steer.Pause, "cy", "ana", 0, "refused the line names no grant"},
		{"no grant", shared, steer.Pause, "ana", "", 0, "refused the line names no grant"},
		{"a grant still on its way", shared, steer.Pause, "cy", "new", 0, "deferred the sender's grant has not arrived"},
		{"a pause from before a promotion", shared, steer.Pause, "ana", "ana-as-steer", 0, "confirmed steer"},
		{"a refused pause after a promotion", shared, steer.Pause, "ben", "ben-as-member", 0, "refused the sender's role was member"},
		{"a lapsed pause after a promotion", shared, steer.Pause, "ben", "ben-before", 0, "refused the sender was demoted"},
		{"a revoked admin's pause", shared, steer.Pause, "rex", "rex", 0, "refused the sender is not a member"},
		{"an unknown kind", shared, "halt", "ana", "ana", 0, "refused this version"},
		{"an admin on a local machine", local, steer.Pause, "ana", "ana", 0, `refused this machine is set to share = "local"`},
		{"an admin on a machine that keeps apart", apart, steer.Pause, "ana", "ana", 0, `refused this machine is set to share = "local"`},
		{"an earlier resume there", apart, steer.Resume, "ana", "ana", 0, "confirmed admin"},
		{"an earlier lift on a revoked machine", revoked, steer.Lift, "ben", "ben", 0, "confirmed steer"},
		{"a member's resume there", revoked, steer.Resume, "cy", "cy", 0, "refused the sender's role was member"},
		{"a local machine's own", local, steer.Pause, "me", "", 0, "confirmed local"},
		{"an admin on a revoked machine", revoked, steer.Pause, "ana", "ana", 0, "refused this machine is no longer a member"},
		{"a revoked machine's own", revoked, steer.Pause, "rex", "rex", 0, "confirmed local"},
		{"at the skew", shared, steer.Pause, "ana", "ana", time.Minute, "confirmed admin"},
		{"past the skew", shared, steer.Pause, "ana", "ana", time.Minute + time.Millisecond, "deferred the line is dated 1m0s ahead"},
		{"a member's pause past the skew", shared, steer.Pause, "cy", "cy", time.Hour, "refused"},
		{"an own pause after the clock went back", shared, steer.Pause, "me", "me", time.Hour, "confirmed local"},
		{"an own resume after the clock went back", shared, steer.Resume, "me", "me", time.Hour, "deferred the line is dated 1h0m0s ahead"},
		{"a member's tell", shared, steer.Tell, "cy", "cy", 0, "confirmed member"},
		{"a tell from before a demotion to member", shared, steer.Tell, "cy", "cy-as-steer", 0, "confirmed member"},
		{"an observer's tell", shared, steer.Tell, "oz", "oz", 0, "refused the role observe"},
		{"a tell from before a demotion to observe", shared, steer.Tell, "oz", "oz-as-member", 0, "refused the role observe"},
		{"a member's tell for steerers", steerers, steer.Tell, "cy", "cy", 0, `refused this machine is set to accept_tells = "steerers"`},
		{"a steerer's tell for steerers", steerers, steer.Tell, "ben", "ben", 0, "confirmed steer"},
		{"an admin's tell for none", none, steer.Tell, "ana", "ana", 0, `refused this machine is set to accept_tells = "none"`},
		{"an admin's pause for none", none, steer.Pause, "ana", "ana", 0, "confirmed admin"},
	} {
		m := steer.Message{Order: steer.Order{Kind: c.kind}, Node: c.node, Grant: c.grant, MS: noon().Add(c.ahead).UnixMilli()}
		v := c.policy.Judge(&m, noon())
		if got := string(v.State) + " " + string(v.Role) + v.Reason; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
	here := steer.Message{Order: steer.Order{Kind: steer.Pause, To: steer.Address{Node: steer.Here}}, Node: "ana", Grant: "ana"}
	if v := shared.Judge(&here, noon()); v.State != admission.Refused {
		t.Errorf("another machine's pause of itself: %v", v)
	}
}
