package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"meshd/internal/cli/doctor"
	"meshd/internal/human"
	"meshd/steer"
)

type diagnosis struct {
	// OK is set if nothing is broken.
	OK       bool            `json:"ok"`
	Findings doctor.Findings `json:"findings"`
}

func (a *app) doctor() *cobra.Command {
	var project string
	var team bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find what is broken, and say how to fix it",
		Long: `Check the store, the daemon, each peer with its clock and version, and that each
harness's hook is installed and has really fired. It exits 1 if anything is
broken; a warning, or a hook that has yet to fire, does not count as that.

With --team, show what every member says of its own hooks, version and rules.`,
		Example: "  meshd doctor\n  meshd doctor --team\n  meshd doctor --json | jq '.findings[] | select(.state != \"ok\")'",
		Args:    arity(0, 0),
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if team {
				return a.doctorTeam(ctx)
			}
			d, err := a.diagnose(ctx, project)
			if err != nil {
				return err
			}
			return errors.Join(emit(a, d, func() { a.printDiagnosis(d) }), d.verdict())
		}),
	}
	cmd.Flags().StringVar(&project, "project", "", "also check the settings of the project in this `folder` (default: the current one)")
	cmd.Flags().BoolVar(&team, "team", false, "check every member, from what each says of itself")
	cmd.MarkFlagsMutuallyExclusive("team", "project")
	return cmd
}

func (a *app) diagnose(ctx context.Context, project string) (diagnosis, error) {
	cwd, _ := os.Getwd() // A folder that is gone has no settings.
	env, err := a.installEnv(cmp.Or(project, cwd))
	if err != nil {
		return diagnosis{}, err
	}
	findings := doctor.Examine(ctx, env)
	return diagnosis{findings.Count(doctor.Broken) == 0, findings}, nil
}

func (d diagnosis) verdict() error {
	if d.OK {
		return nil
	}
	return exit(exitFailed)
}

func (a *app) printDiagnosis(d diagnosis) {
	var rows [][]string
	for _, f := range d.Findings {
		rows = append(rows, []string{a.paint(string(f.State)), f.Check, steer.Printable(f.Text)})
		if f.Mend != "" {
			rows = append(rows, []string{"", "", "fix: " + steer.Printable(f.Mend)})
		}
	}
	a.table("", rows)
	a.printVerdict(d)
}

func (a *app) printVerdict(d diagnosis) {
	switch pending := d.Findings.Count(doctor.Pending); {
	case d.Findings.Count(doctor.Broken) > 0:
		a.say("", human.Count(d.Findings.Count(doctor.Broken), "thing")+" to fix")
	case pending > 0:
		a.say("", "nothing is broken, but do not count on a pause in a harness until its hook has fired")
	default:
		a.say("", "nothing is broken")
	}
}
