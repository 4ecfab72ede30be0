package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"meshd/internal/cli/doctor"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/steer"
)

type teamDiagnosis struct {
	diagnosis
	Machines []doctor.Member `json:"machines"`
}

func (a *app) doctorTeam(ctx context.Context) error {
	c, err := a.open()
	if err != nil {
		return err
	}
	s, err := c.Look(ctx)
	if err != nil {
		return err
	}
	members, findings := doctor.Team(s)
	d := teamDiagnosis{diagnosis{findings.Count(doctor.Broken) == 0, findings}, members}
	return errors.Join(emit(a, d, func() { a.printTeam(d, s.Now) }), d.verdict())
}

func (a *app) printTeam(d teamDiagnosis, now time.Time) {
	rows := [][]string{{"MACHINE", "STATE", "HARNESS", "HOOK", "VERSION", "RULES", "AS OF"}}
	unknown := 0
	for _, m := range d.Machines {
		age := "now"
		if !m.Current {
			age = human.Ago(m.Seen, now)
		}
		if !m.Current || m.Health == nil {
			unknown++
		}
		for _, hook := range hookCells(m.Health) {
			rows = append(rows, []string{m.Name, a.paint(string(m.State)), hook[0], hook[1], cmp.Or(m.Version, "-"), rulesCell(m.Health), age})
		}
	}
	a.table("", rows)

	rows = nil
	for _, f := range slices.DeleteFunc(slices.Clone(d.Findings), func(f doctor.Finding) bool { return f.State == doctor.OK }) {
		rows = append(rows, []string{a.paint(string(f.State)), f.Machine, steer.Printable(f.Text)}, []string{"", "", "fix: " + steer.Printable(f.Mend)})
	}
	if len(rows) > 0 {
		a.say("")
		a.table("", rows)
	}
	if d.OK && unknown > 0 {
		a.say("", fmt.Sprintf("nothing is known to be broken, but there is no current word of the hooks of %s", human.Count(unknown, "machine")))
		return
	}
	a.printVerdict(d.diagnosis)
}

// hookCells returns a harness and its hook for each of a machine's rows.
func hookCells(h *status.Health) (cells [][2]string) {
	switch {
	case h == nil:
		return [][2]string{{"unknown", "unknown"}}
	case len(h.Hooks) == 0:
		return [][2]string{{"none", "-"}}
	}
	for _, hook := range h.Hooks {
		state := string(hook.State)
		if hook.Managed {
			state += ", managed"
		}
		cells = append(cells, [2]string{hook.Harness, state})
	}
	return cells
}

func rulesCell(h *status.Health) string {
	switch {
	case h == nil || h.Rules.Unwritten:
		return "unknown"
	case h.Rules.Version == "":
		return "none"
	}
	r := h.Rules
	if all := r.InForce + r.Off + r.Skipped; all != r.InForce {
		return fmt.Sprintf("%d of %d (%s)", r.InForce, all, r.Version)
	}
	return fmt.Sprintf("%d (%s)", r.InForce, r.Version)
}
