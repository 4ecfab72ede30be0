package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/words"
)

// conclude prints a report, and exits by it.
func (a *app) conclude(r status.Report) error {
	if err := emit(a, r, func() { a.printReport(r) }); err != nil {
		return err
	}
	return verdict(r)
}

func verdict(r status.Report) error {
	switch r.Outcome {
	case status.OK:
		return nil
	case status.Failed:
		return exit(exitFailed)
	}
	return exit(exitPending)
}

func (a *app) printReport(r status.Report) {
	now := time.Now()
	a.say(fmt.Sprintf("%s: %s (%.8s)", a.paint(string(r.Outcome)), words.Effect(r, now), r.ID))
	var rows [][]string
	for _, m := range r.Machines {
		rows = append(rows, []string{m.Name, a.paint(words.Answer(m)), words.Detail(r, m, now)})
	}
	a.table("  ", rows)
	a.say(r.Notes...)
}

func (a *app) receipts() *cobra.Command {
	var watch bool
	var timeout duration
	cmd := &cobra.Command{
		Use:   "receipts ID",
		Short: "Show what became of a line",
		Long:  "Show what became of a line on each machine and in each session. It exits as the sending command would now.",
		Example: `  meshd receipts 7f3a9c21
  meshd receipts 7f3a --watch`,
		Args: arity(1, 1),
		RunE: a.withStoreAnyway(func(ctx context.Context, c *client.Client, args []string) error {
			h, err := c.Find(args[0])
			if err != nil {
				return err
			}
			if !watch && !timeout.given {
				timeout = duration{client.FetchWait, true}
			}
			if timeout.given {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, max(timeout.Duration, leastWait))
				defer cancel()
			}
			return a.followReport(ctx, c, h, watch)
		}),
	}
	cmd.Flags().Var(&timeout, "timeout", "the longest to wait; --watch exits 3 then (default: 2s, or with --watch never)")
	cmd.Flags().BoolVar(&watch, "watch", false, "follow until no session is working or has yet to read the line")
	return cmd
}

// leastWait lets the daemon say what it holds.
const leastWait = 200 * time.Millisecond

func (a *app) followReport(ctx context.Context, c *client.Client, h *line.Held, watch bool) error {
	var shown *status.Report
	show := func(r status.Report) {
		if a.json || shown != nil && sameStates(*shown, r) {
			return
		}
		if shown != nil {
			a.say("")
		}
		a.printReport(r)
		a.printSessionReceipts(r)
		shown = &r
	}
	unanswered, more := client.UntilAnswered(), false
	answersDue := time.Now().Add(client.FetchWait)
	each := func(r status.Report) bool {
		// Each machine is asked again, and is in doubt until it answers. That is news only if it lasts.
		if shown != nil || !r.Settling() || time.Now().After(answersDue) {
			show(r)
		}
		more = unanswered(r) || r.Has(status.Working) || r.Has(status.Due)
		return more
	}
	if !watch {
		each = c.UntilFetched(h)
	}
	r, err := c.Follow(ctx, h, each)
	if err != nil {
		return err
	}
	show(r)
	if err := cmp.Or(emit(a, r, func() {}), verdict(r)); err != nil || !watch || !more {
		return err
	}
	return exit(exitPending)
}

func sameStates(a, b status.Report) bool {
	return a.State == b.State && slices.Equal(a.Sessions, b.Sessions) &&
		slices.EqualFunc(a.Machines, b.Machines, func(x, y status.MachineReceipt) bool { return x.State == y.State && x.Warning == y.Warning })
}

func (a *app) printSessionReceipts(r status.Report) {
	if len(r.Sessions) == 0 {
		return
	}
	var ids []string
	for _, s := range r.Sessions {
		ids = append(ids, s.ID)
	}
	short := status.ShortIDs(ids)
	var rows [][]string
	for _, s := range r.Sessions {
		rows = append(rows, []string{short[s.ID] + "@" + s.Machine, a.paint(words.StateIn(r, s)), words.Processes(s)})
	}
	a.say("sessions:")
	a.table("  ", rows)
}
