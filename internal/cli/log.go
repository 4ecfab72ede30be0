package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/config"
	"meshd/internal/human"
	"meshd/internal/store"
	"meshd/steer"
)

const followStep = 100 * time.Millisecond

func (a *app) log() *cobra.Command {
	var refused, follow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the lines held, and what became of each",
		Long: `List the lines that this machine holds, and what became of each here.
With --follow and --json it prints one JSON object a line, since the list has no end.`,
		Example: "  meshd log --follow\n  meshd log --refused",
		Args:    arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			list := func() ([]client.Line, error) { return c.Log(), nil }
			if refused {
				list = c.Refused
			}
			if follow {
				return a.followLog(ctx, c, list)
			}
			lines, err := list()
			if err != nil {
				return err
			}
			return emit(a, lines, func() {
				if len(lines) == 0 {
					a.say("no lines")
					return
				}
				a.table("", append([][]string{{"ID", "WHEN", "KIND", "FROM", "TO", "STATE", "TEXT"}}, a.logRows(lines, human.Ago)...))
			})
		}),
	}
	cmd.Flags().BoolVar(&refused, "refused", false, "list only what this machine refused, with the reasons")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on to print lines as they come or change")
	return cmd
}

func (a *app) logRows(lines []client.Line, when func(t, now time.Time) string) (rows [][]string) {
	now := time.Now()
	for _, l := range lines {
		from, text := l.From, l.Terms()
		if l.Role != "" {
			from += " (" + string(l.Role) + ")"
		}
		if l.Reason != "" {
			text = strings.TrimSpace("(" + steer.Printable(l.Reason) + ") " + text)
		}
		id, kind := fmt.Sprintf("%.8s", steer.Printable(l.ID)), fmt.Sprintf("%.16s", steer.Printable(string(l.Kind)))
		rows = append(rows, []string{cmp.Or(id, "-"), when(l.Time, now), cmp.Or(kind, "-"), cmp.Or(from, "-"), cmp.Or(l.To, "-"), a.paint(l.State), text})
	}
	return rows
}

func (a *app) followLog(ctx context.Context, c *client.Client, list func() ([]client.Line, error)) error {
	type sighting struct{ id, state string }
	var printed map[sighting]bool
	var stamps []store.Stamp
	var looked time.Time
	for tick := time.Tick(followStep); ; {
		var now []store.Stamp
		for _, name := range []string{store.Log, store.Admitted, store.Dropped, store.Edits} {
			now = append(now, store.StampOf(c.Dir().Path(name)))
		}
		// A line can expire, or stop being deferred, with no file changing.
		if !slices.Equal(now, stamps) || time.Since(looked) > config.DefaultRound {
			looked = time.Now()
			if err := c.Round(ctx); err != nil && ctx.Err() == nil {
				a.warn(err.Error())
			}
			lines, err := list()
			if err != nil {
				return err
			}
			seen := map[sighting]bool{}
			for _, l := range lines {
				if seen[sighting{l.ID, l.State}] = true; printed[sighting{l.ID, l.State}] {
					continue
				}
				if err := emit(a, l, func() { a.table("", a.logRows([]client.Line{l}, human.Clock)) }); err != nil {
					return err
				}
			}
			printed, stamps = seen, now
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}
