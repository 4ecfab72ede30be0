package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"meshd/admission"
	"meshd/internal/client"
	"meshd/internal/config"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/version"
	"meshd/internal/words"
	"meshd/membership"
)

func (a *app) status() *cobra.Command {
	return a.lazily(&cobra.Command{
		Use:     "status",
		Short:   "Show this machine, its peers and the steers in force",
		Example: "  meshd status\n  meshd status --json | jq .in_force",
		Args:    arity(0, 0),
		RunE: a.withStore(func(ctx context.Context, c *client.Client, _ []string) error {
			s, err := c.Status(ctx)
			if err != nil {
				return err
			}
			if s.Behind {
				a.warn(words.Behind)
			}
			a.caution(c)
			return emit(a, s.Overview, func() { a.printStatus(s) })
		}),
	})
}

func (a *app) printStatus(all client.Status) {
	s, now := all.Overview, time.Now()
	standing := a.paint(s.Role) + " in " + s.Collective
	switch {
	case s.Role == string(membership.Revoked):
		standing = a.paint(s.Role) + " from " + s.Collective + "; it steers only itself (meshd leave starts afresh)"
	case s.Collective == "":
		standing = "in no team"
	case s.Share == config.Local:
		standing += `, but not sharing (share = "local")`
	}
	daemon := a.paint("running")
	switch {
	case all.Stuck:
		daemon = a.paint("not answering") + "; restart it"
	case s.Trouble != "":
		daemon += ", but off the network: " + s.Trouble
	case !s.Running && s.Share == config.Team:
		daemon = a.paint("not running") + ", so the team's pauses do not arrive; start it with meshd run or meshd setup"
	case !s.Running:
		daemon = "not running, and not needed to steer this machine"
	}
	rows := [][]string{{"node", fmt.Sprintf("%s (%s), %s", s.Name, s.Node.Short(), standing)}, {"daemon", daemon}}
	for _, addr := range s.Addrs {
		rows = append(rows, []string{"", addr})
	}
	rows = append(rows, []string{"sessions", all.Tallies[s.Node]})
	if s.Unguarded > 0 {
		rows = append(rows, []string{"", "no pause holds an unguarded agent: meshd doctor names each"})
	}
	a.table("", rows)

	if len(s.Peers) > 0 {
		rows = nil
		for _, m := range s.Peers {
			rows = append(rows, []string{m.Name, m.Role, a.link(m, now), all.Tallies[m.Node]})
		}
		a.say("", "peers:")
		a.table("  ", rows)
	}
	if s.UnwrittenStop {
		a.say("", words.UnwrittenStop)
	}
	if all.OwnerHolds != "" {
		a.say("", all.OwnerHolds)
	}
	if all.Rules != "" {
		a.say("", "rules in force: "+all.Rules)
	} else if len(s.InForce) == 0 && !s.UnwrittenStop && all.OwnerHolds == "" {
		a.say("", "no pause or standing veto is in force")
	}
	a.printLasting("in force:", s.InForce, now)
	a.printLasting(fmt.Sprintf("NO LONGER in force, pushed out by %d newer steers:", admission.Keep), s.Evicted, now)
	for _, l := range s.Overridden[max(0, len(s.Overridden)-3):] {
		a.say("", fmt.Sprintf("%s's resume has ended your own pause of %s (%.8s)%s", l.ResumedBy, l.To, l.ID, words.Quote(l.Text)))
	}
}

func (a *app) printLasting(title string, lines []status.Line, now time.Time) {
	if len(lines) == 0 {
		return
	}
	var rows [][]string
	for _, l := range lines {
		rows = append(rows, []string{l.ID[:8], l.Verb() + " " + l.To, fmt.Sprintf("%s (%s)", l.From, l.Role), human.Span(l.Expires.Sub(now)) + " left", words.Terms(l)})
	}
	a.say("", title)
	a.table("  ", rows)
}

// link says how a machine can be reached.
func (a *app) link(m status.Machine, now time.Time) string {
	switch {
	case m.Self:
		return "this machine"
	case m.Connected && m.Relayed:
		return a.paint("connected") + " by relay"
	case m.Connected:
		return a.paint("connected")
	case m.Left:
		return "left the team"
	case m.Seen.IsZero():
		return "never seen"
	}
	return "last seen " + human.Ago(m.Seen, now)
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  meshd version",
		Args:    arity(0, 0),
		RunE: a.action(func(context.Context, []string) error {
			v := struct {
				Version string `json:"version"`
			}{version.String()}
			return emit(a, v, func() { a.say("meshd " + v.Version) })
		}),
	}
}
