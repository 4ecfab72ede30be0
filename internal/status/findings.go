package status

import (
	"cmp"
	"fmt"
	"time"

	"meshd/internal/agents"
	"meshd/internal/harness"
	"meshd/internal/human"
	"meshd/internal/version"
	"meshd/membership"
)

// A Grade says how much a finding matters.
type Grade string

// The grades.
const (
	GradeOK Grade = "ok"
	// GradePending waits for a step that only the user can take.
	GradePending Grade = "pending"
	// GradeWarning is not known to keep a machine from steering or being steered.
	GradeWarning Grade = "warning"
	GradeBroken  Grade = "broken"
)

// A Finding is the outcome of one check. Its texts are not safe to print as they are.
type Finding struct {
	// Check is store, history, team, daemon, service, network, peer, clock, version, rules, agents, hooks or a harness's name.
	Check string `json:"check"`
	State Grade  `json:"state"`
	Text  string `json:"text"`
	// Mend is empty only if the state is OK.
	Mend string `json:"mend"`
	// Machine is empty where there is no store to have a name.
	Machine string `json:"machine"`
}

// rulesWait is how long a new version of the rules may take to show on a connected machine.
const rulesWait = 30 * time.Second

const upgradeThere = "upgrade meshd there, and run meshd setup"

// Findings returns what a member's own word shows of its version, hooks, agents and rules.
// Of one that is away, that is how things stood when it was last seen.
func (s *Snapshot) Findings(m Machine) (all []Finding) {
	add := func(check string, grade Grade, text, mend string) {
		all = append(all, Finding{check, grade, text, mend, m.Name})
	}
	ask := "meshd doctor there names them"
	switch {
	case m.Left:
		add("team", GradeWarning, "it has left the team, so no pause reaches its agents", "meshd members revoke "+m.Name+", and send a ticket if it is to come back")
		return all
	case m.Role == string(membership.Guest):
		ask = "the job's log says why"
	case m.Version == "":
		return nil
	case m.Health == nil && m.Self:
	case m.Health == nil && len(s.Rules.Team.Rules) > 0:
		add("version", GradeBroken, "its meshd is too old to say whether its hooks work, or that it enforces the rules", upgradeThere)
	case m.Health == nil:
		add("version", GradeWarning, "its meshd is too old to say whether its hooks work", upgradeThere)
	default:
		if version.Differ(m.Version, version.String()) {
			add("version", GradeWarning, fmt.Sprintf("it runs meshd %s, and this is %s", m.Version, version.String()), "upgrade the older one, and restart its daemon")
		}
		findHooks(m, add)
		s.findRules(m, add)
	}
	if m.Unguarded > 0 {
		add("agents", GradeBroken, "it runs "+human.Count(m.Unguarded, "agent")+" that no hook covers", ask)
	}
	return all
}

// ShutOut returns a finding for each machine that joined with a ticket unknown to the admin who ended it. Only a person can tell whether it is the leaver's.
func (s *Snapshot) ShutOut() (all []Finding) {
	if s.Roster == nil || s.Revoked() {
		return nil
	}
	for _, e := range s.Roster.ShutOut() {
		all = append(all, Finding{
			Check: "team", State: GradeBroken, Machine: e.Name,
			Text: "it is out and gets no pause: a revocation ended its ticket before that admin had heard of its joining",
			Mend: fmt.Sprintf("if it is not the leaver's: meshd members set %s %s; or else: meshd members revoke %[1]s", e.Key.Short(), e.Role),
		})
	}
	return all
}

// flags returns the texts of the findings that need someone.
func (s *Snapshot) flags(m Machine) []string {
	flags := []string{}
	for _, f := range s.Findings(m) {
		if f.State == GradeWarning || f.State == GradeBroken {
			flags = append(flags, f.Text)
		}
	}
	return flags
}

type addFinding func(check string, grade Grade, text, mend string)

func findHooks(m Machine, add addFinding) {
	for _, hook := range m.Health.Hooks {
		grade, text, mend := judgeHook(hook)
		subject := "the hook for "
		if hook.Managed {
			subject = "the managed hook for "
		}
		add(hook.Harness, grade, subject+hook.Harness+" "+text, mend)
	}
	if len(m.Health.Hooks) == 0 && m.Role != string(membership.Observe) {
		add("hooks", GradePending, "it has found no harness, so there is nothing to pause there", "if agents run there, run meshd setup there as their user")
	}
	if n := m.Health.HookGone; n > 0 {
		add("agents", GradeBroken, "the hook is gone or switched off for "+human.Count(n, "live session"), "run meshd doctor there, in each session's folder")
	}
	if m.Health.FailedOpen {
		add("hooks", GradeWarning, "its hook has failed open in the last hour, and let a call pass unchecked", "meshd doctor there says why")
	}
}

func judgeHook(hook agents.Hook) (grade Grade, text, mend string) {
	again, ask := "there: meshd install "+hook.Harness, "meshd doctor there says more"
	if hook.Managed {
		again = "there, as root: meshd install --system " + hook.Harness
	}
	switch hook.State {
	case harness.HookWorks:
		return GradeOK, "is installed, and has fired", ""
	case harness.HookSilent:
		return GradePending, "is installed, but has not fired yet", "there: start a session, and send a prompt"
	case harness.HookOutdated:
		return GradeWarning, "is out of date", again
	case harness.HookOtherBuild:
		return GradeWarning, "runs a meshd-hook of another version than the daemon, and may not enforce the rules", "there: install both programs together, and run meshd setup"
	case harness.HookInProjects:
		return GradeWarning, "is installed only in some projects", again
	case harness.HookIncomplete:
		return GradeBroken, "lacks some of its entries", again
	case harness.HookMissing:
		return GradeBroken, "is not installed", again
	case harness.HookOff:
		return GradeBroken, "is switched off", "meshd doctor there names the setting"
	case harness.HookUntrusted:
		return GradeBroken, "is skipped until its user trusts it", ask
	case harness.HookElsewhere:
		return GradeBroken, "reads another store", ask
	case harness.HookNoProgram:
		return GradeBroken, "runs a program that is missing or cannot be run", again
	case harness.HookUnreadable, harness.HookIgnored:
		return GradeBroken, "is in settings that are not loaded", ask
	}
	return GradeBroken, fmt.Sprintf("is %q, which this meshd does not know", hook.State), "upgrade this machine; " + ask
}

func (s *Snapshot) findRules(m Machine, add addFinding) {
	theirs, team := m.Health.Rules, &s.Rules.Team
	if current := shortVersion(team.Version); theirs.Version != current {
		text := fmt.Sprintf("its version of the rules is %s, and this machine's is %s", cmp.Or(theirs.Version, "none"), cmp.Or(current, "none"))
		if m.Connected && current != "" && s.Now.Sub(team.Time) > rulesWait {
			add("rules", GradeBroken, text, "meshd doctor there says why")
		} else {
			add("rules", GradeWarning, text, "none is needed if it gets them once it is connected")
		}
	}
	if theirs.Unwritten {
		add("rules", GradeBroken, "its hook does not have the rules that it holds", "meshd doctor there repairs that")
	}
	if theirs.Skipped > 0 {
		add("rules", GradeBroken, "its meshd does not understand all of the rules, and enforces only the rest", upgradeThere)
	}
	if theirs.Off > 0 {
		add("rules", GradeWarning, "its owner has switched off "+human.Count(theirs.Off, "rule")+" for up to a day", "meshd rules says which")
	}
}
