package agents

import (
	"cmp"
	"slices"

	"meshd/internal/harnesses"
	"meshd/internal/session"
	"meshd/internal/sys"
)

// generic stands for every agent that is no harness that meshd knows. They all have one mark.
const generic = "generic"

// sessions finds a snapshot's sessions by what a process may show of them.
type sessions struct {
	records []*session.Record
	// hosted has the sessions of each running process, and fronted the open ones that it shows for a shared server.
	hosted, fronted map[sys.ID]Claim
	// heirs has the successor of each session that has one.
	heirs map[string]*session.Record
	// families are the harnesses whose marks are worth looking for, and withErrands the sessions that have any.
	families    []string
	withErrands []*session.Record
	// Most sessions are long over, so these are made only if a process names one.
	byID  map[string]*session.Record
	byTag map[sys.Tag]Claim
}

func indexSessions(s Snapshot, runs func(sys.ID) bool) *sessions {
	x := &sessions{records: s.Sessions, hosted: make(map[sys.ID]Claim, min(len(s.Sessions), len(s.Table))), fronted: map[sys.ID]Claim{}, heirs: map[string]*session.Record{}}
	seen := map[string]bool{}
	for _, r := range s.Sessions {
		if runs(r.Process) {
			x.hosted[r.Process] = append(x.hosted[r.Process], r)
		}
		if r.Terminal != r.Process && runs(r.Terminal) {
			x.fronted[r.Terminal] = append(x.fronted[r.Terminal], r)
		}
		if !seen[r.Harness] && familyOf(r) != generic {
			x.families = append(x.families, r.Harness)
		}
		seen[r.Harness] = true
		if len(r.Errands) > 0 {
			x.withErrands = append(x.withErrands, r)
		}
		for _, id := range r.Follows {
			x.heirs[id] = r
		}
	}
	x.families = append(x.families, generic)
	return x
}

// familyOf returns the harness whose mark a session's commands have.
func familyOf(r *session.Record) string { return cmp.Or(harnesses.Named(r.Harness).Name, generic) }

func (x *sessions) index() {
	if x.byID != nil {
		return
	}
	x.byID, x.byTag = map[string]*session.Record{}, map[sys.Tag]Claim{}
	for _, r := range x.records {
		if x.byID[r.ID] = r; r.Process.PID != 0 && r.Process.Visible() {
			x.byTag[r.Process.Tag()] = append(x.byTag[r.Process.Tag()], r)
		}
	}
}

func (x *sessions) withID(id string) *session.Record {
	x.index()
	return x.byID[id]
}

func (x *sessions) withTag(tag sys.Tag) Claim {
	x.index()
	return x.byTag[tag]
}

// current returns the session that now answers for another's commands.
func (x *sessions) current(r *session.Record) *session.Record { return cmp.Or(x.heirs[r.ID], r) }

// oneOf narrows a harness's sessions to those that may have started a process.
func (w *walk) oneOf(hosted Claim, p *Entry) (claim Claim) {
	if len(hosted) > 1 {
		calling := slices.DeleteFunc(slices.Clone(hosted), func(r *session.Record) bool { return !w.WasCalling(r, p.Began) })
		if len(calling) > 0 {
			hosted = calling
		}
	}
	for _, r := range hosted {
		if r = w.current(r); !slices.Contains(claim, r) {
			claim = append(claim, r)
		}
	}
	return claim
}

// callsOf returns the work of a session's that has no process to suspend.
func (s Snapshot) callsOf(r *session.Record) (calls []Call) {
	if r.Ended != 0 {
		return nil
	}
	for _, e := range r.Errands {
		if e.Server && e.To == 0 {
			calls = append(calls, Call{Session: r, Why: OpenCall, Tool: e.Tool, Began: e.From})
		}
	}
	// With no process to start from, and no environment to read, nothing shows a shell to be an agent's.
	unseen := harnesses.IsEditor(r.Harness) || !s.Tags && r.Process.PID == 0
	if unseen && r.Working && r.Blocked == "" && r.Seen > s.Now-session.Silence.Milliseconds() {
		calls = append(calls, Call{Session: r, Why: Unseen, Began: r.Seen})
	}
	return calls
}
