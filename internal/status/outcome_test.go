package status

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"meshd/admission"
	"meshd/internal/agents"
	"meshd/internal/line"
	"meshd/steer"
)

// harmless are the fields of a receipt that leave no agent running, each with the reason.
var harmless = map[string]string{
	"ID": "names the line", "Reason": "goes with a state", "Reached": "a machine may have no session", "Settled": "says when to stop asking",
	"NoHook":   "an agent there would be unguarded",
	"Unhooked": "HookGone counts the sessions that need the hook", "FailedOpen": "FailedSince says if that bears on the line",
	"Omitted": "Unlisted counts those that are not held", "EndedOwn": "is of a resume", "Lag": "Late says if that was too little", "Clock": "orders receipts",
	"Released":    "is of a resume",
	"Sessions.ID": "names the session", "Sessions.NeedsPrompt": "it is idle", "Sessions.Terminal": "helps to find it",
	"Sessions.Suspended": "is the aim", "Sessions.Killed": "is the aim", "Sessions.KillsAt": "the command is held until then", "Sessions.Spends": "its calls are held",
}

// doubtful has a value of each other field with which a stop is not ok.
var doubtful = map[string]func(*Receipt){
	"Level":              func(r *Receipt) { r.Level = Level - 1 },
	"Rules":              func(r *Receipt) { r.Rules = "another" },
	"RulesSkipped":       func(r *Receipt) { r.RulesSkipped = 1 },
	"RulesOff":           func(r *Receipt) { r.RulesOff = 1 },
	"Unmeasured":         func(r *Receipt) { r.Unmeasured = []Unmeasured{{"budget", "tokens", "droid"}} },
	"Stale":              func(r *Receipt) { r.Stale = true },
	"State":              func(r *Receipt) { r.State = "a later word" },
	"Overridden":         func(r *Receipt) { r.Overridden = true },
	"Unlisted":           func(r *Receipt) { r.Unlisted = 1 },
	"Free":               func(r *Receipt) { r.Free = 1 },
	"Unguarded":          func(r *Receipt) { r.Unguarded = 1 },
	"Subagents":          func(r *Receipt) { r.Subagents = 1 },
	"HookGone":           func(r *Receipt) { r.HookGone = 1 },
	"FailedSince":        func(r *Receipt) { r.FailedSince = true },
	"Unrecorded":         func(r *Receipt) { r.Unrecorded = 1 },
	"RanAnyway":          func(r *Receipt) { r.RanAnyway = 1 },
	"Hookless":           func(r *Receipt) { r.Hookless = 1 },
	"Stops":              func(r *Receipt) { r.Stops = steer.Leave },
	"Late":               func(r *Receipt) { r.Late = true },
	"Sessions.State":     func(r *Receipt) { r.Sessions[0].State = Overridden },
	"Sessions.Running":   func(r *Receipt) { r.Sessions[0].Running = 1 },
	"Sessions.Unreached": func(r *Receipt) { r.Sessions[0].Unreached = []agents.Unreached{{Why: "a later word", Count: 1}} },
}

func judged(change func(*Receipt)) (Outcome, []Doubt) {
	now := time.Now()
	stop := &line.Held{}
	stop.Order, stop.MS = steer.Order{Kind: steer.Pause, Stop: steer.Suspend}, now.UnixMilli()
	said := Receipt{Level: Level, State: admission.Confirmed, Stops: steer.Suspend, Sessions: []SessionState{{State: Blocked, Suspended: 1}}}
	change(&said)
	return judge(stop, MachineReceipt{Said: said, Connected: true}, now)
}

func TestEveryFieldOfAReceiptIsADoubtOrKnownToBeNone(t *testing.T) {
	if outcome, doubts := judged(func(*Receipt) {}); outcome != OK || len(doubts) > 0 {
		t.Fatalf("a sound receipt is %s: %v", outcome, doubts)
	}
	var names []string
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Receipt]()) {
		if !f.Anonymous && f.Name != "Sessions" {
			names = append(names, f.Name)
		}
	}
	for _, f := range reflect.VisibleFields(reflect.TypeFor[SessionState]()) {
		names = append(names, "Sessions."+f.Name)
	}
	for _, name := range names {
		if change := doubtful[name]; change != nil {
			if outcome, doubts := judged(change); outcome == OK || len(doubts) == 0 {
				t.Errorf("%s is no doubt", name)
			}
		} else if harmless[name] == "" {
			t.Errorf("%s is new: have judge doubt it and raise Level, or list it as harmless", name)
		}
	}
	if len(names) != len(harmless)+len(doubtful) {
		t.Errorf("the lists have a field that is not among %q", names)
	}
}

func TestAReceiptOfALaterLevelIsADoubt(t *testing.T) {
	if outcome, doubts := judged(func(r *Receipt) { r.Level++ }); outcome != Unsure || doubts[0].Why != Upgrade {
		t.Errorf("got %s: %v", outcome, doubts)
	}
}

func TestASessionThatThereIsNoRoomForIsStillADoubt(t *testing.T) {
	outcome, doubts := judged(func(r *Receipt) {
		r.Sessions = slices.Repeat([]SessionState{{State: Working, Running: 1}}, 3)
		*r = r.Cleaned(0)
	})
	if outcome != Unsure || doubts[0].Why != "unlisted" {
		t.Errorf("got %s: %v", outcome, doubts)
	}
}

func TestAMachineThatIsTooOldForRulesIsADoubtAndNoFailure(t *testing.T) {
	asking := &line.Held{}
	asking.Order, asking.MS = steer.Order{Kind: steer.Rules, Rules: "1"}, time.Now().UnixMilli()
	// The reason is as releases 1 and 2 word it.
	said := Receipt{State: admission.Refused, Reason: "this version of meshd does not know the line's kind"}
	if outcome, doubts := judge(asking, MachineReceipt{Said: said, Connected: true}, time.Now()); outcome != Unsure || doubts[0].Why != Upgrade {
		t.Errorf("got %s: %v", outcome, doubts)
	}
}
