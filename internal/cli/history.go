package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/archive"
	"meshd/internal/client"
	"meshd/internal/history"
	"meshd/internal/words"
	"meshd/steer"
)

// historyStep is how often history --follow asks again.
const historyStep = time.Second

func (a *app) history() *cobra.Command {
	var since, until string
	var q archive.Query
	var follow bool
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Show what happened, for the last 90 days",
		Long: `Show each steer, which machines confirmed it and how it ended, each change to the team, and
which sessions were blocked, suspended or killed. It asks the connected members for their part,
and names those that are missing. --line tells one steer's whole story, for a post-mortem.
With --follow and --json it prints one JSON object a line.`,
		Example: `  meshd history --since "2 hours ago"
  meshd history --line 3f2a9c1e
  meshd history --since 2027-01-04 --until 2027-01-05 --json`,
		Args: arity(0, 0),
	}
	cmd.RunE = a.withStore(func(ctx context.Context, c *client.Client, _ []string) (err error) {
		for _, name := range []string{"line", "session", "rule"} {
			if f := cmd.Flag(name); f.Changed && strings.TrimSpace(f.Value.String()) == "" {
				return usagef("--%s is empty", name)
			}
		}
		if q.Window, err = client.ParseWindow(since, until); err != nil {
			return usageError{err}
		}
		q.Brief = !a.json && !follow
		if follow {
			return a.followHistory(ctx, c, q)
		}
		p, err := c.Recall(ctx, q)
		if a.warnMissing(p.Missing); err != nil {
			return err
		}
		if !p.From.IsZero() {
			a.warn("nothing is kept from before " + p.From.Local().Format(time.DateTime) + ": history_days in config.toml sets how long")
		}
		return emit(a, p.Events, func() { a.printHistory(q, p) })
	})
	cmd.Flags().StringVar(&since, "since", "", `the earliest `+"`time`"+`, such as "2h ago", yesterday or "2027-01-04 09:00 UTC"`)
	cmd.Flags().StringVar(&until, "until", "", "the latest `time`; a day includes all of that day")
	cmd.Flags().StringVar(&q.Line, "line", "", "tell the story of the steer with this `id`")
	cmd.Flags().StringVar(&q.Session, "session", "", "only what concerns the session with this `id`")
	cmd.Flags().StringVar(&q.Rule, "rule", "", "only what concerns the rule with this `name`, or the steers with this key")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on to print events as they happen")
	cmd.MarkFlagsMutuallyExclusive("until", "follow")
	return cmd
}

func (a *app) printHistory(q archive.Query, p client.Past) {
	switch {
	case len(p.Events) == 0 && (q.Session+q.Rule != "" || !p.From.IsZero() || len(p.Missing) > 0):
		a.say("the history has nothing about that")
	case len(p.Events) == 0:
		a.say("nothing has happened in that time")
	case p.Line != "":
		a.say(p.Story(time.Now()))
	default:
		a.table("", append([][]string{{"WHEN", "LINE", "WHAT"}}, historyRows(p.Events...)...))
		if q.Session != "" {
			a.say(words.Whereabouts(p.Events)...)
		}
	}
}

func (a *app) warnMissing(names []string) {
	if len(names) > 0 {
		a.warn(words.Lacks(names))
	}
}

func historyRows(events ...history.Event) (rows [][]string) {
	for _, e := range events {
		id := steer.Printable(fmt.Sprintf("%.8s", e.Line))
		if e.Event == history.Member || id == "" {
			id = "-"
		}
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), id, e.Says})
		for _, command := range e.Commands {
			rows = append(rows, []string{"", "", "  $ " + steer.Printable(command)})
		}
	}
	return rows
}

// followHistory prints each event once, and of calls that are counted together only the new ones.
func (a *app) followHistory(ctx context.Context, c *client.Client, q archive.Query) error {
	var named []string
	printed := map[string]int{}
	for first, tick := true, time.Tick(historyStep); ; first = false {
		asked := time.Now()
		p, err := c.Recall(ctx, q)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if !slices.Equal(p.Missing, named) {
			a.warnMissing(p.Missing)
		}
		named = p.Missing
		for _, e := range p.Events {
			key := e.Key() + e.How // A doubt is printed again when it ends.
			count, seen := printed[key]
			if printed[key] = max(count, e.Count); seen && e.Count <= count {
				continue
			}
			if seen {
				e.Time, e.Last, e.Count = cmp.Or(e.Last, e.Time), time.Time{}, e.Count-count
				e.Says = words.Happened(e)
			}
			if err := emit(a, e, func() { a.table("", historyRows(e)) }); err != nil {
				return err
			}
		}
		// From now on only the last day is asked for, which every line that can still arrive is dated in.
		if recent := asked.Add(-steer.TTL); first && q.Line == "" && q.Since.Before(recent) {
			q.Since = recent
			events, _, _ := c.History(ctx, history.Window{Since: recent, Until: asked})
			for _, e := range events {
				printed[e.Key()+e.How] = e.Count
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}
