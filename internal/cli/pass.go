package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/membership"
)

type passed struct {
	Name string `json:"name"`
	Pass string `json:"pass"`
}

func (a *app) pass() *cobra.Command {
	return a.forPeople(&cobra.Command{
		Use:   "pass NAME",
		Short: "Make a secret with which CI jobs and containers obey the team",
		Long: `Make a reusable secret for meshd exec. Any number of guests can run under it at once.
They obey the team's steers and can send none. meshd members revoke NAME ends it.
` + startsService,
		Example: "  meshd pass ci --json | jq -r .pass | gh secret set MESHD_PASS",
		Args:    arity(1, 1),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, args []string) error {
			name, err := membership.CleanName(args[0])
			if err != nil {
				return usageError{err}
			}
			a.startFirstDaemon(ctx, c)
			a.changed = c
			pass, err := c.Pass(ctx, name)
			if err != nil {
				return err
			}
			if !pass.Network.Running {
				a.warn("the daemon is not running, and no member knows of the pass until it does: meshd run")
			}
			if len(pass.LeftOut) > 0 {
				a.warn("the team has more addresses than a pass can hold, so a guest cannot come in by " + strings.Join(pass.LeftOut, ", "))
			}
			if !pass.Public {
				a.warn("the pass has only private addresses, so it works on this network or VPN alone; for a hosted runner, first add a relay with meshd init --relay")
			}
			return emit(a, passed{pass.Name, pass.String()}, func() {
				a.say(fmt.Sprintf("made the pass %s. It is a secret, and is shown only now:", pass.Name), "", "  MESHD_PASS="+pass.String(), "",
					"With that set: meshd exec -- COMMAND", "To end it: meshd members revoke "+pass.Name)
			})
		}),
	})
}
