package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/history"
	"meshd/internal/words"
	"meshd/steer"
)

// historyStep is how often history --follow asks again.
const historyStep = time.Second

func (a *app) history() *cobra.Command {
	var since, until string
	var follow bool
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Show what happened, for the last 90 days",
		Long: `Show each steer and how it ended, each change to the team, and which sessions were
blocked, suspended or killed. It asks the connected members for their part, and names those
that are missing. With --follow and --json it prints one JSON object a line.`,
		Example: `  meshd history --since "2h ago"
  meshd history --since 2027-01-04 --until 2027-01-05 --json`,
		Args: arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			w, err := client.ParseWindow(since, until)
			if err != nil {
				return usageError{err}
			}
			if follow {
				return a.followHistory(ctx, c, w)
			}
			events, missing, err := c.History(ctx, w)
			if err != nil {
				return err
			}
			a.warnMissing(missing)
			return emit(a, events, func() {
				if len(events) == 0 {
					a.say("nothing has happened in that time")
					return
				}
				a.table("", append([][]string{{"WHEN", "MACHINE", "EVENT", "LINE", "WHAT"}}, historyRows(events...)...))
			})
		}),
	}
	cmd.Flags().StringVar(&since, "since", "", `the earliest `+"`time`"+`, such as "2h ago" or "2027-01-04 09:00"`)
	cmd.Flags().StringVar(&until, "until", "", "the latest `time`")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on to print events as they happen")
	cmd.MarkFlagsMutuallyExclusive("until", "follow")
	return cmd
}

func (a *app) warnMissing(names []string) {
	if len(names) > 0 {
		a.warn("this lacks the part of " + words.List(names) + ": not connected, too old a meshd, or more than one answer holds")
	}
}

func historyRows(events ...history.Event) (rows [][]string) {
	for _, e := range events {
		id := e.Line
		if e.Event == history.Member {
			id = "-"
		}
		row := []string{e.Time.Local().Format(time.DateTime), e.Machine, e.Event, fmt.Sprintf("%.8s", id), words.Happened(e)}
		for i := range row {
			row[i] = steer.Printable(row[i])
		}
		rows = append(rows, row)
	}
	return rows
}

// followHistory prints each event once, and of calls that are counted together only the new ones.
func (a *app) followHistory(ctx context.Context, c *client.Client, w history.Window) error {
	var named []string
	printed := map[string]int{}
	for first, tick := true, time.Tick(historyStep); ; first = false {
		asked := time.Now()
		events, missing, err := c.History(ctx, w)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if !slices.Equal(missing, named) {
			a.warnMissing(missing)
		}
		named = missing
		for _, e := range events {
			count, seen := printed[e.Key()]
			if printed[e.Key()] = max(count, e.Count); seen && e.Count <= count {
				continue
			}
			if seen {
				e.Time, e.Last, e.Count = cmp.Or(e.Last, e.Time), time.Time{}, e.Count-count
			}
			if err := emit(a, e, func() { a.table("", historyRows(e)) }); err != nil {
				return err
			}
		}
		// From now on only the last day is asked for, which every line that can still arrive is dated in.
		if recent := asked.Add(-steer.TTL); first && w.Since.Before(recent) {
			w.Since = recent
			events, _, _ = c.History(ctx, history.Window{Since: recent, Until: asked})
			for _, e := range events {
				printed[e.Key()] = e.Count
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}
