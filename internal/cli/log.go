package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

func (a *app) log() *cobra.Command {
	var refused, follow bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the lines held, and what became of each",
		Long: `List the lines that this machine holds, and what became of each here.
One that is "admitted" counts here: its sender may send it, and it has not ended.
With --follow and --json it prints one JSON object a line, since the list has no end.`,
		Example: "  meshd log --follow\n  meshd log --refused",
		Args:    arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			list := func(s *status.Snapshot, err error) ([]status.Line, error) {
				if !refused {
					return s.Log(), err
				}
				refusals, unread := c.Refusals()
				return s.Refused(refusals), errors.Join(err, unread)
			}
			if follow {
				return a.followLog(ctx, c, list)
			}
			lines, err := list(c.Look(ctx))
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

func (a *app) logRows(lines []status.Line, when func(t, now time.Time) string) (rows [][]string) {
	now := time.Now()
	for _, l := range lines {
		from, text := l.From, words.Terms(l)
		if l.Role != "" {
			from += " (" + string(l.Role) + ")"
		}
		if l.Reason != "" {
			text = strings.TrimSpace("(" + steer.Printable(l.Reason) + ") " + text)
		}
		if l.ResumedBy != "" && l.ResumedBy != l.From {
			text = strings.TrimSpace("(resumed by " + l.ResumedBy + ") " + text)
		}
		id, kind := fmt.Sprintf("%.8s", steer.Printable(l.ID)), fmt.Sprintf("%.16s", steer.Printable(l.Verb()))
		rows = append(rows, []string{cmp.Or(id, "-"), when(l.Time, now), cmp.Or(kind, "-"), cmp.Or(from, "-"), cmp.Or(l.To, "-"), a.paint(l.State), text})
	}
	return rows
}

func (a *app) followLog(ctx context.Context, c *client.Client, list func(*status.Snapshot, error) ([]status.Line, error)) (err error) {
	type sighting struct{ id, state string }
	var printed map[sighting]bool
	var warned string
	c.Watch(ctx, func(s *status.Snapshot, failure error) bool {
		lines, trouble := list(s, failure)
		if trouble != nil && trouble.Error() != warned {
			warned = trouble.Error()
			a.warn(warned)
		}
		seen := map[sighting]bool{}
		for _, l := range lines {
			seen[sighting{l.ID, l.State}] = true
			if !printed[sighting{l.ID, l.State}] && err == nil {
				err = emit(a, l, func() { a.table("", a.logRows([]status.Line{l}, human.Clock)) })
			}
		}
		printed = seen
		return err == nil
	})
	return err
}
