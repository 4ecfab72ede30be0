package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/team"
	"meshd/internal/words"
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
				rows := [][]string{{"NAME", "ID", "ROLE", "LINK", "WAY", "ROUND TRIP", "VERSION", "LAST HOOK"}}
				for _, m := range machines {
					hook := human.Ago(m.LastHook, time.Now())
					if m.Version == "" {
						hook = "-"
					}
					role, link, trip := m.Role, a.link(m, time.Now()), "-"
					if m.Relays {
						role += ", relays"
					}
					if m.Via != "" {
						link, trip = a.paint("connected"), words.RoundTrip(m.RTT)
					}
					if m.Guests != nil {
						link = "a pass, with " + human.Count(*m.Guests, "guest")
					}
					rows = append(rows, []string{m.Name, m.Node.Short(), role, link, cmp.Or(words.Way(m.Via, m.Relay), "-"), trip, cmp.Or(m.Version, "-"), hook})
				}
				a.table("", rows)
				for _, m := range machines {
					for _, flag := range m.Flags {
						a.say(a.paint("warning") + ": " + m.Name + ": " + flag)
					}
				}
				for _, f := range s.ShutOut() {
					a.say(a.paint("warning")+": "+f.Machine+": "+f.Text, "  "+f.Mend)
				}
			})
		}),
	}
	cmd.AddCommand(
		a.membersAdd(),
		a.changer(&cobra.Command{
			Use:     "set NAME ROLE",
			Short:   "Give a member a role: admin, steer, member or observe",
			Long:    "Give a member a role. A promotion keeps its pauses; a demotion ends its pauses and resumes on every other machine.",
			Example: "  meshd members set ben steer\n  meshd members set kim admin --recovery-key key.txt",
			Args:    arity(2, 2),
		}),
		a.changer(&cobra.Command{
			Use:     "revoke NAME...",
			Short:   "Remove members for good",
			Long:    "Remove members or passes for good. A member's steers end too, as do the ticket that they came in with, and the tickets and passes that they made.",
			Example: "  meshd members revoke cy --dry-run\n  meshd members revoke ana --recovery-key key.txt --undo-since \"3h ago\"",
			Args:    arity(1, math.MaxInt),
		}))
	return cmd
}

// changer completes a command that gives a member the role in its second argument, or revokes all that it names.
func (a *app) changer(cmd *cobra.Command) *cobra.Command {
	keyFile := cmd.Flags().String("recovery-key", "", "sign with the recovery key in this `file`; - is standard input")
	since := cmd.Flags().String("undo-since", "", "also undo the member's edits that were first seen here after this `time`")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would end, and change nothing")
	cmd.RunE = a.withStore(func(ctx context.Context, c *client.Client, args []string) (err error) {
		change := team.Change{Role: membership.Revoked}
		if cmd.Name() == "set" {
			if change.Role, err = grantable(args[1]); err != nil {
				return err
			}
			args = args[:1]
		}
		if *since != "" {
			if change.UndoSince, err = human.ParseTime(*since, time.Now()); err != nil {
				return usageError{err}
			}
		}
		if change.RecoveryKey, err = a.readKey(ctx, *keyFile); err != nil {
			return err
		}
		return a.changeAll(ctx, c, change, args, *dryRun)
	})
	return a.forPeople(cmd)
}

func (a *app) readKey(ctx context.Context, path string) (string, error) {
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
	text, err := a.readSecret(ctx, from, "recovery key")
	if err != nil {
		return "", err
	}
	_, err = membership.ParseRecoveryKey(text)
	return text, err
}

// changeAll makes one change to each member. If any would be refused it makes none.
// Its JSON is an object for one name, and a list for several.
func (a *app) changeAll(ctx context.Context, c *client.Client, change team.Change, members []string, dryRun bool) (err error) {
	var changes []team.Change
	for _, member := range members {
		change.Member = member
		changes = append(changes, change)
	}
	var all []client.Changed
	var running bool
	if dryRun {
		all, err = c.TryChange(ctx, changes...)
	} else {
		a.changed = c
		all, running, err = c.Change(ctx, changes...)
	}
	if err != nil {
		return err
	}
	if !dryRun && !running && slices.ContainsFunc(all, func(c client.Changed) bool { return c.Changed }) {
		a.warn("the daemon is not running, so the other members hear of this when it starts: meshd run")
	}
	if len(members) == 1 {
		return emit(a, all[0], func() { a.printChange(all[0]) })
	}
	return emit(a, all, func() {
		for _, one := range all {
			a.printChange(one)
		}
	})
}

func (a *app) printChange(out client.Changed) {
	if !out.Changed {
		a.say(fmt.Sprintf("%s is %s already", out.Name, out.Role))
		return
	}
	headline, undid := "%s (%s) is now %s; was %s", "undid "
	if out.DryRun {
		headline, undid = "dry run, so nothing has changed: %s (%s) would be %s, and is %s", "undoes "
	}
	a.say(fmt.Sprintf(headline, out.Name, out.Node.Short(), out.Role, out.Was))
	mention := func(text string, who []string) {
		if len(who) > 0 {
			a.say(text + strings.Join(who, ", "))
		}
	}
	if out.Undone > 0 {
		a.say(undid + human.Count(out.Undone, "edit") + " of theirs")
	}
	if out.RulesUndone {
		a.say("the rules go back to what they were before those edits")
	}
	if out.Relay {
		a.say("it is a relay, so those who reach the team only through it are cut off")
	}
	mention("tickets that end: ", out.Tickets)
	if len(out.Tickets) > 0 {
		a.say("  those who have joined stay, unless this machine has yet to hear of them: meshd doctor --team then names them")
	}
	if out.Was == membership.Admin && out.Role == membership.Revoked {
		a.say("every ticket that they made ends, and those who have joined with one stay")
	}
	mention("passes that end: ", out.Passes)
	if len(out.Passes) > 0 {
		a.say("  their jobs leave the team's reach: a stopped one stays so, and is killed when its stop runs out; the others run on")
	}
	mention("admins whom they appointed, who stay: ", out.Appointed)
	mention("restored: ", out.Restored)
	mention("lost their membership or role: ", out.Dropped)
	a.printLasting("these lapse, except on their sender's own machine:", out.Lapsed, time.Now())
	a.printLasting("these come back, since what ended them has lapsed:", out.Returned, time.Now())
}
