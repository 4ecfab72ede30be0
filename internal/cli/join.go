package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/team"
	"meshd/membership"
	"meshd/steer"
)

func (a *app) join() *cobra.Command {
	var name string
	var only []string
	cmd := &cobra.Command{
		Use:     "join TICKET",
		Short:   "Join a team",
		Long:    "Join a team with a ticket from meshd invite. The inviter's daemon must be running. A TICKET of - is read from standard input.",
		Example: "  meshd join meshd1... --name ben\n  pbpaste | meshd join -",
		// A ticket that was wrapped and not quoted comes as several arguments.
		Args: arity(1, math.MaxInt),
		RunE: a.action(func(ctx context.Context, args []string) (err error) {
			if name, err = cleanName(name); err != nil {
				return err
			}
			text, err := a.pasted(ctx, "ticket", args)
			if err != nil {
				return err
			}
			ticket, err := membership.ParseTicket(text)
			if err != nil {
				return mistaken(text, err)
			}
			// A failed join keeps the key that it made, so that the same key can try again.
			c, _, err := a.openOrCreate(ctx, name)
			if err != nil {
				return err
			}
			if t := c.Team(); t.Roster != nil && t.Roster.Collective() != ticket.Collective && !t.Revoked() {
				return secondTeam(c, ticket, name)
			}
			if err := a.keepApart(ctx, c, ticket.Name, only); err != nil {
				return err
			}
			a.changed = c
			if err := c.Join(ctx, ticket, name); err != nil {
				return err
			}
			a.caution(c)
			id := identityOf(c)
			return emit(a, id, func() {
				a.say(fmt.Sprintf("joined %s as %s (%s), with the role %s", id.Collective, id.Name, id.Node.Short(), id.Role), "",
					"You may "+powers(membership.Role(id.Role))+".",
					"Members with the role admin or steer can pause, resume and veto your sessions.",
					stopsMay(c.Config().Stops()),
					"All members see each session's id, harness, lane, project, repository, state",
					"and times, the names of the programs that it runs and of the tools that it was",
					"refused, and never a prompt, an argument or a file. To keep a folder's sessions",
					"out of this, list it under private_paths in "+c.Dir().Path("config.toml"), "",
					"If a rule makes a call wait for approval, those with the role admin or steer see",
					"that one command or file name, with variables' values and URLs' credentials",
					"masked. With share_requests = false they see only the rule and the program.", "",
					a.next())
			})
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "this machine's `name` (default: the host's)")
	onlyPathFlag(cmd, &only)
	return a.forPeople(cmd)
}

// secondTeam gives the commands with which a machine that is in one team joins another beside it.
func secondTeam(c *client.Client, ticket membership.Ticket, name string) error {
	other := string(c.Dir()) + "-" + team.DefaultName(ticket.Name)
	flag := "--store " + shellWord(other)
	return fmt.Errorf(`this machine is already a member of %s, and a store holds one team
hint: to be in %s as well, give it a store of its own:
  meshd %s join %s --name %s
  meshd %[3]s setup
join asks which folders are %[2]s's, or takes them as --only-path, and neither team is told of the other's sessions.
To change teams instead, run meshd leave first`, c.Team().Collective, ticket.Name, flag, ticket, cmp.Or(name, c.Team().Name))
}

// next names the step after joining or founding, on the store that was given.
func (a *app) next() string {
	if a.store == "" {
		return nextSetup
	}
	return strings.Replace(nextSetup, "meshd", "meshd --store "+shellWord(a.store), 1)
}

func shellWord(word string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func powers(role membership.Role) string {
	switch role {
	case membership.Admin:
		return "change the membership, and pause, resume, veto and tell on every machine"
	case membership.Steer:
		return "pause, resume, veto and tell on every machine"
	case membership.Member:
		return "tell any session, and pause, resume and veto only your own"
	}
	return "see sessions and lines, and steer only your own sessions"
}

func stopsMay(most steer.Stop) string {
	switch most {
	case steer.Kill:
		return "Their stop can suspend or kill your agents' running commands (accept_stops)."
	case steer.Suspend:
		return "Their stop can suspend your agents' running commands, but not kill them (accept_stops)."
	}
	return "Their stop leaves your agents' running commands alone (accept_stops)."
}
