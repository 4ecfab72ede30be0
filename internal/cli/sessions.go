package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
)

func (a *app) sessions() *cobra.Command {
	var all, attention bool
	cmd := &cobra.Command{
		Use:     "sessions",
		Short:   "List every member's sessions",
		Example: "  meshd sessions\n  meshd sessions --attention\n  meshd sessions --all --json",
		Args:    arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			s, err := c.Sessions(ctx, all)
			if err != nil {
				return err
			}
			if !s.Running && !s.Alone {
				trouble := "is not running"
				if s.Stuck {
					trouble = "does not answer"
				}
				a.warn("the daemon " + trouble + ", so other machines' sessions are as it last heard")
			}
			if len(s.Unguarded) > 0 {
				a.warn("agents with no hook run on " + words.List(s.Unguarded) + ", and are not listed: meshd doctor there names each")
			}
			if attention {
				s.Sessions = slices.DeleteFunc(s.Sessions, func(s status.Session) bool { return !s.WantsAttention() })
			}
			return emit(a, s.Sessions, func() {
				if attention && len(s.Sessions) == 0 {
					a.say("no session is known to need a person, to repeat itself or to be at a limit")
					return
				}
				a.printSessions(s.Sessions)
			})
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "add the ended and long silent ones")
	cmd.Flags().BoolVar(&attention, "attention", false, "list only those that need a person, repeat themselves or have met a limit")
	return a.lazily(cmd)
}

func (a *app) printSessions(sessions []status.Session) {
	if len(sessions) == 0 {
		a.say("no sessions; one is listed from its first hook event (meshd doctor checks the hooks)")
		return
	}
	var ids []string
	for _, s := range sessions {
		ids = append(ids, s.ID)
	}
	short, now := status.ShortIDs(ids), time.Now()
	rows := [][]string{{"ID", "MACHINE", "HARNESS", "PROJECT", "REPO", "LANE", "SEEN", "STATE", "CALLS/MIN", "REPEATS", "TOKENS", "RUNNING"}}
	for _, s := range sessions {
		state := []string{a.paint(words.State(s))}
		add := func(when bool, word string) {
			if when {
				state = append(state, a.paint(word))
			}
		}
		add(s.Needs != "", "needs "+words.Needs(s, now))
		add(s.Limit != "", "limit "+s.Limit)
		add(s.Interrupted && !s.Paused, "interrupted")
		add(s.Private, "private")
		add(s.Stale, "machine not connected")
		rows = append(rows, []string{
			short[s.ID], s.Machine, s.Harness, cmp.Or(s.Project, "-"), cmp.Or(s.Repo, "-"), cmp.Or(s.Lane, "-"), human.Ago(s.Seen, now), strings.Join(state, ", "),
			strconv.Itoa(s.Calls), strconv.Itoa(s.Repeats), words.Tokens(s), words.Running(s, now),
		})
	}
	a.table("", rows)
	for _, s := range sessions {
		if s.Limit != "" && s.State != status.Ended {
			a.say(short[s.ID] + "@" + s.Machine + " is held by the rule " + s.Limit + " until a resume: " + s.LimitText)
		}
	}
}
