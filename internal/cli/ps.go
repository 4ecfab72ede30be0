package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"meshd/internal/agents/brake"
	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/steer"
)

func (a *app) ps() *cobra.Command {
	return &cobra.Command{
		Use:   "ps [SESSION]",
		Short: "List the processes of this machine's agents, and what a stop does not hold",
		Long: `List every process that comes from an agent on this machine. A stop suspends those that are
running, never signals a harness or its servers, and cannot hold those that are unreached.`,
		Example: "  meshd ps\n  meshd ps 82671e --json",
		Args:    arity(0, 1),
		RunE: a.withStoreAnyway(func(ctx context.Context, c *client.Client, args []string) error {
			rows, err := c.Processes()
			if err == nil && len(args) > 0 {
				rows, err = ofSession(ctx, c, rows, strings.TrimSpace(args[0]))
			}
			if err != nil {
				return err
			}
			return emit(a, rows, func() { a.printProcesses(rows) })
		}),
	}
}

func ofSession(ctx context.Context, c *client.Client, rows []brake.Row, name string) ([]brake.Row, error) {
	// A harness with no hook has an id only here.
	id := name
	if !slices.ContainsFunc(rows, func(r brake.Row) bool { return r.Session == name }) {
		to, err := c.Resolve(ctx, name)
		if err != nil {
			return nil, err
		}
		if self := c.Team().Self.String(); to.Session == "" || !to.Reaches(self, self) {
			return nil, fmt.Errorf("%q is not a session on this machine\nhint: meshd sessions lists them, and each machine's owner can run meshd ps there", name)
		}
		id = to.Session
	}
	return slices.DeleteFunc(rows, func(r brake.Row) bool { return !slices.Contains(r.Sessions, id) }), nil
}

func (a *app) printProcesses(processes []brake.Row) {
	if len(processes) == 0 {
		a.say("no agent is running anything on this machine")
		return
	}
	var ids []string
	for _, p := range processes {
		ids = append(ids, p.Session)
	}
	const longest = 60
	short := status.ShortIDs(ids)
	rows := [][]string{{"SESSION", "PID", "USER", "AGE", "STATE", "COMMAND", "WHY"}}
	for _, p := range processes {
		command := ansi.Truncate(steer.Printable(strings.Join(strings.Fields(p.Command), " ")), longest, "…")
		rows = append(rows, []string{short[p.Session], strconv.Itoa(p.PID), p.User, human.Span(max(0, time.Since(p.Since))), a.paint(p.State), command, p.Why})
	}
	a.table("", rows)
}
