package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/team"
	"meshd/membership"
)

func (a *app) members() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "members",
		Short:   "List the members, or change one's role",
		Example: "  meshd members\n  meshd members set ben steer",
		Args:    arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			s, err := c.Look(ctx)
			if err != nil {
				return err
			}
			machines := s.Members()
			return emit(a, machines, func() {
				rows := [][]string{{"NAME", "KEY", "ROLE", "LINK", "VERSION", "LAST HOOK"}}
				for _, m := range machines {
					hook := human.Ago(m.LastHook, time.Now())
					if m.Version == "" {
						hook = "-"
					}
					rows = append(rows, []string{m.Name, m.Node.Short(), m.Role, a.link(m, time.Now()), cmp.Or(m.Version, "-"), hook})
				}
				a.table("", rows)
			})
		}),
	}
	cmd.AddCommand(
		a.changer(&cobra.Command{
			Use:     "set NAME ROLE",
			Short:   "Give a member a role: admin, steer, member or observe",
			Long:    "Give a member a role. A promotion keeps its pauses; a demotion ends its pauses and resumes on every other machine.",
			Example: "  meshd members set ben steer\n  meshd members set kim admin --recovery-key key.txt",
			Args:    arity(2, 2),
		}),
		a.changer(&cobra.Command{
			Use:     "revoke NAME",
			Short:   "Remove a member for good",
			Example: "  meshd members revoke cy\n  meshd members revoke ana --recovery-key key.txt --undo-since \"3h ago\"",
			Args:    arity(1, 1),
		}))
	return cmd
}

// changer completes a command that gives a member the role in its second argument, or else revokes it.
func (a *app) changer(cmd *cobra.Command) *cobra.Command {
	keyFile := cmd.Flags().String("recovery-key", "", "sign with the recovery key in this `file`; - is standard input")
	since := cmd.Flags().String("undo-since", "", "also undo the member's edits that were first seen here after this `time`")
	cmd.RunE = a.withStore(func(ctx context.Context, c *client.Client, args []string) (err error) {
		change := team.Change{Member: args[0], Role: membership.Revoked}
		if len(args) == 2 {
			if change.Role, err = grantable(args[1]); err != nil {
				return err
			}
		}
		if *since != "" {
			if change.UndoSince, err = human.ParseTime(*since, time.Now()); err != nil {
				return usageError{err}
			}
		}
		if change.RecoveryKey, err = a.readKey(*keyFile); err != nil {
			return err
		}
		return a.change(ctx, c, change)
	})
	return a.forPeople(cmd)
}

func (a *app) readKey(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	from := a.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if _, pasted := membership.ParseRecoveryKey(path); err != nil && pasted == nil {
			return "", usagef("%s takes a file, or - for standard input: on the command line the key stays in the shell's history", "--recovery-key")
		} else if err != nil {
			return "", fmt.Errorf("cannot read the recovery key: %w", err)
		}
		defer f.Close()
		from = f
	}
	data, err := io.ReadAll(io.LimitReader(from, maxPaste))
	if err != nil {
		return "", fmt.Errorf("cannot read the recovery key: %w", err)
	}
	_, err = membership.ParseRecoveryKey(string(data))
	return string(data), err
}

type changed struct {
	Name    string          `json:"name"`
	Node    membership.Key  `json:"node"`
	Role    membership.Role `json:"role"`
	Was     membership.Role `json:"was"`
	Changed bool            `json:"changed"`
	// Lapsed and Returned are the steers that this ends, and those that it brings back.
	Lapsed   []status.Line `json:"lapsed"`
	Returned []status.Line `json:"returned"`
	// Appointed are the admins whom the member appointed, who stay.
	Appointed []string `json:"appointed"`
	Undone    int      `json:"undone"`
	Restored  []string `json:"restored"`
	Dropped   []string `json:"dropped"`
}

func (a *app) change(ctx context.Context, c *client.Client, change team.Change) error {
	a.changed = c
	before := inForce(c)
	o, running, err := c.Change(ctx, change)
	if err != nil {
		return err
	}
	after := inForce(c)
	if !running && !o.Unchanged {
		a.warn("the daemon is not running, so the other members hear of this when it starts: meshd run")
	}
	out := changed{
		Name: o.Name, Node: o.Key, Role: o.New, Was: o.Old, Changed: !o.Unchanged,
		Lapsed: missing(before, after, false), Returned: missing(after, before, true),
		Appointed: names(o.Appointed), Undone: o.Undone, Restored: names(o.Restored), Dropped: names(o.Dropped),
	}
	return emit(a, out, func() { a.printChange(out) })
}

// missing returns the lines that are not among others. If wider is set, so is
// a pause that is resumed for more there than here.
func missing(lines, others []status.Line, wider bool) []status.Line {
	return slices.DeleteFunc(slices.Clone(lines), func(l status.Line) bool {
		return slices.ContainsFunc(others, func(o status.Line) bool { return o.ID == l.ID && (!wider || len(o.Except) <= len(l.Except)) })
	})
}

func names(entries []membership.Entry) []string {
	out := []string{}
	for _, e := range entries {
		out = append(out, e.Name)
	}
	return out
}

func (a *app) printChange(out changed) {
	if !out.Changed {
		a.say(fmt.Sprintf("%s is %s already", out.Name, out.Role))
		return
	}
	a.say(fmt.Sprintf("%s (%s) is now %s; was %s", out.Name, out.Node.Short(), out.Role, out.Was))
	mention := func(text string, who []string) {
		if len(who) > 0 {
			a.say(text + strings.Join(who, ", "))
		}
	}
	if out.Undone > 0 {
		a.say("undid " + human.Count(out.Undone, "edit") + " of theirs")
	}
	mention("admins whom they appointed, who stay: ", out.Appointed)
	mention("restored: ", out.Restored)
	mention("lost their membership or role: ", out.Dropped)
	a.printLasting("these lapse, except on their sender's own machine:", out.Lapsed, time.Now())
	a.printLasting("these come back, since what ended them has lapsed:", out.Returned, time.Now())
}
