package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"meshd/internal/agents"
	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/membership"
	"meshd/steer"
	"meshd/test/fixture"
)

// A floor is a team with agents at work, whose every claim is held against the hook.
type floor struct {
	t       *testing.T
	rand    *rand.Rand
	now     time.Time
	desks   []*desk
	order   []*line.Held
	waiting []delivery
	trace   []string
	reached map[string]int
}

type desk struct {
	*fixture.Machine
	skew time.Duration
	full bool
	// away is set while it is out of reach, and said has the receipts that it gave before that.
	away   bool
	said   map[*line.Held]status.Receipt
	agents []*agent
}

type agent struct {
	desk     *desk
	id, lane string
	// process is set for one that can crash.
	process *exec.Cmd
	crashed bool
	// fault is set once it runs whatever the hook would say. It is the word of the doubt that has to show that.
	fault string
}

type delivery struct {
	from, to *desk
	line     *line.Held
}

func TestWhateverIsClaimedTheHookDoes(t *testing.T) {
	reached := map[string]int{}
	for seed := *from; seed < *from+*seeds/4; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { newFloor(t, seed, reached).run() })
	}
	for _, what := range []string{"paused", "not paused", "OK", "a clock named", "a full disk", "a crash", "a lag",
		"away", "late", "free", "unguarded", "hook-gone", "failed-open", "unrecorded", "running", "other-user", "mcp-call"} {
		if t.Logf("%6d times: %s", reached[what], what); reached[what] == 0 && *seeds >= usualSeeds {
			t.Errorf("never: %s", what)
		}
	}
}

func newFloor(t *testing.T, seed uint64, reached map[string]int) *floor {
	cryptotest.SetGlobalRandom(t, seed)
	f := &floor{t: t, rand: rand.New(rand.NewPCG(seed, 1)), now: time.Now(), reached: reached}
	for _, name := range []string{"ana", "ben", "cy"} {
		d := &desk{said: map[*line.Held]status.Receipt{}}
		d.Machine = fixture.New(t, name, func() time.Time { return f.now.Add(d.skew) })
		if f.desks = append(f.desks, d); name == "ana" {
			d.Found()
		} else {
			f.desks[0].Admit(d.Machine, membership.Steer, 1)
		}
	}
	f.desks[1].Learn(f.desks[0].Shared().Edits()...)
	return f
}

func one[T any](f *floor, from ...T) T { return from[f.rand.IntN(len(from))] }

func (f *floor) note(d *desk, text string) { f.trace = append(f.trace, d.Team().Name()+": "+text) }

func (f *floor) fail(text string) { f.t.Fatalf("%s\nafter:\n%s", text, strings.Join(f.trace, "\n")) }

func (f *floor) run() {
	for range 40 {
		f.now = f.now.Add(one(f, 10*time.Millisecond, 10*time.Second, 2*time.Minute))
		switch d, n := one(f, f.desks...), f.rand.IntN(25); {
		case n < 4:
			f.startAgent(d)
		case n < 9:
			f.send(d)
		case n < 15:
			for range min(3, len(f.waiting)) {
				f.deliver()
			}
		case n < 17:
			d.skew = one(f, 0, -10*time.Minute, 10*time.Minute, -3*time.Minute)
			f.note(d, fmt.Sprint("the clock is off by ", d.skew))
		case n < 18:
			f.fill(d)
		case n < 19:
			f.note(d, "restarts")
			d.Restart()
		case n < 20:
			d.away = !d.away
			f.note(d, fmt.Sprint("it is out of reach: ", d.away))
		case n < 24 && len(d.agents) > 0:
			a := one(f, d.agents...)
			a.fault = one(f, "", "unguarded", "hook-gone", "failed-open", "unrecorded", "running", "running", "other-user", "mcp-call")
			f.note(d, fmt.Sprintf("%s has the fault %q", a.id, a.fault))
		case len(d.agents) > 0:
			f.crash(one(f, d.agents...))
		}
		f.check()
	}
}

func (a *agent) event(name string) (output string) {
	pid := 0
	if a.process != nil {
		pid = a.process.Process.Pid
	}
	output, _ = a.desk.Hook(fmt.Sprintf(`{"event":%q,"session":%q,"lane":%q,"pid":%d}`, name, a.id, a.lane, pid), "generic")
	return output
}

func (a *agent) refused() bool { return a.event("pre-tool") != "" }

func (f *floor) startAgent(d *desk) {
	a := &agent{desk: d, id: fmt.Sprint("s", len(f.trace)), lane: one(f, "", "run/build", "run/docs")}
	if f.rand.IntN(4) == 0 {
		a.process = exec.CommandContext(f.t.Context(), "sleep", "600")
		d.Must(a.process.Start())
		f.t.Cleanup(func() { _ = a.process.Wait() })
	}
	first := one(f, "start", "start", "pre-tool")
	a.event(first)
	d.agents = append(d.agents, a)
	f.note(d, fmt.Sprintf("%s begins in %q with %s", a.id, a.lane, first))
}

func (f *floor) crash(a *agent) {
	if a.process != nil && !a.crashed {
		a.desk.Must(a.process.Process.Kill())
		_ = a.process.Wait()
		a.crashed = true
		f.note(a.desk, a.id+" crashes")
	}
}

// fill has the hook's files be impossible to write, or possible again.
func (f *floor) fill(d *desk) {
	blocker := d.Store.Path("messages", ".admitted.jsonl.new", "x")
	if d.full = !d.full; d.full {
		d.Must(os.MkdirAll(blocker, 0o700))
	} else {
		d.Must(os.RemoveAll(filepath.Dir(blocker)))
	}
	f.note(d, fmt.Sprint("the disk is full: ", d.full))
}

func (f *floor) send(d *desk) {
	target := one(f, f.desks...)
	key := target.Team().Key().String()
	o := steer.Order{Kind: one(f, steer.Pause, steer.Pause, steer.Resume)}
	o.To = one(f, steer.Address{}, steer.Address{}, steer.Address{Node: key}, steer.Address{Lane: "run"}, steer.Address{Lane: "run/build", Node: key})
	if len(target.agents) > 0 && f.rand.IntN(5) == 0 {
		o.To = steer.Address{Node: key, Session: one(f, target.agents...).id}
	}
	if o.Kind == steer.Pause {
		o.ForMS, o.Stop = one(f, 0, (5*time.Minute).Milliseconds()), one(f, steer.Leave, steer.Suspend)
		o.AlsoNew = o.Stop != steer.Leave && o.To.Session == ""
	}
	sent, _ := d.Send(f.t.Context(), o) // On a full disk it is in the log all the same.
	h := sent[0]
	f.note(d, fmt.Sprintf("sends the %s, for %d ms", describe(&h.Message), o.ForMS))
	for _, to := range f.desks {
		if to != d && !h.LocalOnly {
			f.waiting = append(f.waiting, delivery{d, to, h})
		}
	}
	f.order = append(f.order, h)
}

func (f *floor) deliver() {
	i := f.rand.IntN(len(f.waiting))
	p := f.waiting[i]
	f.waiting = slices.Delete(f.waiting, i, i+1)
	// A line may come through a third machine, with no word of its sender's clock.
	if f.rand.IntN(3) > 0 {
		_ = p.to.NoteClock(f.t.Context(), p.line.Sender, p.to.skew-p.from.skew)
	}
	o, _ := p.to.Check(p.line.Raw)
	_ = p.to.Commit(f.t.Context(), o)
	f.note(p.to, "gets "+p.line.ID[:8])
}

// look does what the daemon does in a round, and returns what a command would see.
func (d *desk) look() *status.Snapshot {
	_ = d.Round(d.T.Context())
	records, err := session.NewTable(d.Store).Read(nil)
	d.Must(errors.Join(err, session.SaveClock(d.T.Context(), d.Store, records, d.Now())))
	s := d.Snapshot(records)
	s.Activity, s.AcceptStops = map[string]agents.Activity{}, steer.Suspend
	for _, a := range d.agents {
		if !a.crashed {
			a.show(s)
		}
	}
	return s
}

// show puts an agent's fault into a snapshot, as the process table and the hook's traces would.
func (a *agent) show(s *status.Snapshot) {
	fault := a.fault
	// While nobody steers, the hook records nothing before a call. A harness with no record is known by its process alone.
	if fault != "" && !slices.ContainsFunc(s.Sessions, func(r *session.Record) bool { return r.ID == a.id }) {
		fault = "unguarded"
	}
	switch fault {
	case "unguarded":
		s.Unguarded = append(s.Unguarded, agents.Agent{Session: steer.Session{ID: a.id, Lane: a.lane}})
	case "hook-gone":
		s.HookGone = append(s.HookGone, a.id)
	case "failed-open":
		s.FailedOpen = s.Now.Add(time.Hour) // It goes on failing, whatever becomes of the clock.
	case "unrecorded":
		s.Unrecorded++
	case "running":
		s.Activity[a.id] = agents.Activity{Processes: agents.Processes{Live: 1}}
	case "other-user", "mcp-call":
		s.Activity[a.id] = agents.Activity{Processes: agents.Processes{Unreached: []agents.Unreached{{Why: agents.Reason(a.fault), Count: 1}}}}
	}
}

// runsUnder reports whether a fault lets the agent go on under a pause that covers it.
func (a *agent) runsUnder(h *line.Held) bool {
	switch a.fault {
	case "running", "other-user", "mcp-call":
		return h.Stops() != steer.Leave
	case "unrecorded":
		return h.To.Session == "" // Nobody can have had its id.
	}
	return a.fault != ""
}

func (f *floor) check() {
	refused, views := map[*agent]bool{}, map[*desk]*status.Snapshot{}
	for _, d := range f.desks {
		views[d] = d.look()
		listed := status.Sessions(views[d].Machines()[:1], false)
		inForce, _ := views[d].InForce()
		for _, a := range d.agents {
			i := slices.IndexFunc(listed, func(s status.Session) bool { return s.ID == a.id })
			if a.crashed {
				if f.reached["a crash"]++; i >= 0 {
					f.fail(a.id + " has crashed, and is listed")
				}
				continue
			}
			refused[a] = a.refused()
			f.reached[map[bool]string{true: "paused", false: "not paused"}[refused[a]]]++
			if i >= 0 && listed[i].Paused != refused[a] || refused[a] && len(inForce) == 0 {
				f.fail(fmt.Sprintf("the hook refuses %s: %v; listed are %+v, and in force %+v", a.id, refused[a], listed, inForce))
			}
		}
	}
	for _, h := range f.order {
		if h.Kind == steer.Pause {
			f.checkReport(h, views, refused)
		}
	}
}

func (f *floor) checkReport(h *line.Held, views map[*desk]*status.Snapshot, refused map[*agent]bool) {
	sender := f.desks[slices.IndexFunc(f.desks, func(d *desk) bool { return d.Team().Key() == h.Sender })]
	view := views[sender]
	view.Receipts, view.Network.Peers = map[membership.Key]status.Receipt{}, map[membership.Key]status.Peer{}
	for _, d := range f.desks {
		away := d != sender && (d.away || sender.away)
		view.Network.Peers[d.Team().Key()] = status.Peer{Connected: !away}
		if r, answered := d.said[h]; away && answered {
			view.Receipts[d.Team().Key()] = r
		}
		if held := d.Line(h.Hash); d != sender && !away && held != nil && held.ForThisMachine {
			r := views[d].Receipt(held)
			r.Clock = d.Now().UnixMilli()
			r = r.Against(d.skew - sender.skew)
			view.Receipts[d.Team().Key()], d.said[h] = r, r
			for what, saw := range map[string]bool{"a clock named": strings.Contains(r.Reason, "sender's"), "a full disk": strings.Contains(r.Reason, "written"), "a lag": r.Lag > 0} {
				if saw {
					f.reached[what]++
				}
			}
		}
	}
	report := view.Report(sender.Line(h.Hash))
	for a, isRefused := range refused {
		i := slices.IndexFunc(report.Sessions, func(s status.SessionReceipt) bool { return s.ID == a.id })
		current := a.desk == sender || !a.desk.away && !sender.away
		if i >= 0 && current && report.Sessions[i].State != status.Overridden && !isRefused {
			f.fail(fmt.Sprintf("the report of %.8s has %+v, whose calls run", h.ID, report.Sessions[i]))
		}
	}
	for _, m := range report.Machines {
		for _, d := range m.Doubts {
			f.reached[d.Why]++
		}
	}
	if report.Outcome != status.OK {
		return
	}
	f.reached["OK"]++
	for a, isRefused := range refused {
		if named(h.To, a, sender) && (!isRefused || a.runsUnder(h)) {
			f.fail(fmt.Sprintf("%s is at the address of %.8s, and runs on under the report %+v", a.id, h.ID, report))
		}
	}
}

// named reports whether an address takes in an agent, whenever that began.
func named(to steer.Address, a *agent, sender *desk) bool {
	there := to.Reaches(a.desk.Team().Key().String(), sender.Team().Key().String())
	return there && (to.Session == a.id || to.Session == "" && strings.HasPrefix(a.lane, to.Lane))
}
