package doctor

import (
	"fmt"
	"time"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/version"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

const (
	restart = "restart it: meshd service restart"
	rejoin  = "on one of the two: meshd leave, and then meshd join with a new ticket"
)

func (f *Findings) team(c *client.Client) {
	offer, waiting := c.Offered()
	switch name := c.Team().Collective; {
	case waiting:
		f.add("team", Pending, offer.Name+" is a relay that waits to be added to a team", "on an admin's machine: meshd members add OFFER; meshd init --relay prints the offer again")
	case c.Team().Roster == nil:
	case c.Team().Role() == string(membership.Revoked):
		f.add("team", Broken, "this machine is revoked from "+name, "meshd leave, and then meshd join with a new ticket")
	case !c.Team().Sharing:
		f.add("team", Warning, "this machine is in "+name+", but neither sends nor gets its pauses", `set share = "team" in `+c.Dir().Path(store.Config))
	default:
		f.add("team", OK, fmt.Sprintf("%s is in %s, with the role %s", c.Team().Name, name, c.Team().Role()), "")
	}
}

func (f *Findings) daemon(n status.Network, shares bool) {
	switch {
	case n.Stuck:
		f.add("daemon", Broken, "it does not answer", restart)
	case n.Running && n.Trouble != "":
		f.add("daemon", Broken, "it runs, but is off the network: "+n.Trouble, "remove that cause, or set listen in config.toml, and "+restart)
	case n.Running && n.Version != version.String():
		f.add("daemon", Warning, fmt.Sprintf("it runs meshd %s, and this is %s", n.Version, version.String()), restart)
	case n.Running:
		f.add("daemon", OK, "running", "")
	case shares:
		f.add("daemon", Broken, "not running, so the team's pauses do not arrive", "meshd service install, or keep meshd run going another way")
	default:
		f.add("daemon", OK, "not running, and not needed to steer this machine", "")
	}
}

// peers says nothing without a daemon, when all would be out of reach for that one reason.
func (f *Findings) peers(self status.Machine, peers []status.Machine, now time.Time) {
	if !self.Connected {
		return
	}
	for _, m := range append([]status.Machine{self}, peers...) {
		if m.Twin {
			f.add("team", Broken, m.Name+"'s identity is on two machines, as after a VM or a store was copied, and each answers for both", rejoin)
		}
	}
	for _, m := range peers {
		if m.Role == string(membership.Guest) {
			continue
		}
		if m.Left {
			f.add("peer", OK, m.Name+" has left the team", "")
			continue
		}
		if !m.Connected {
			f.add("peer", Warning, fmt.Sprintf("%s is not connected (last seen: %s), and gets pauses only when it is back", m.Name, human.Ago(m.Seen, now)),
				"meshd ping "+m.Name+" says why; members on separate networks need a relay: meshd init --relay")
			continue
		}
		// A peer's version comes with its first word of its clock and its hook.
		if m.Health != nil && len(m.Flags) > 0 {
			f.add("peer", Warning, m.Name+" is connected, but "+m.Flags[0], "meshd doctor --team says more")
		} else if m.Version != "" && m.LastHook.IsZero() && m.Role != string(membership.Observe) {
			f.add("peer", Warning, m.Name+" is connected, but reports no hook event", "if agents run there, run meshd setup there")
		} else {
			f.add("peer", OK, m.Name+" is connected", "")
		}
		f.clock(m)
		if m.Health == nil && m.Version != "" && version.Differ(m.Version, self.Version) {
			f.add("version", Warning, fmt.Sprintf("%s runs meshd %s, and this is %s", m.Name, m.Version, self.Version), "upgrade the older one, and restart its daemon")
		}
	}
}

func (f *Findings) clock(m status.Machine) {
	const mend = "switch on network time on both machines"
	text, late := words.Clock(m.Name, m.Ahead), "its pauses take effect late here"
	if m.Ahead < 0 {
		late = "this machine's pauses take effect late there"
	}
	switch {
	case m.Ahead.Abs() > steer.Skew:
		f.add("clock", Broken, text+", so "+late, mend)
	case m.Ahead.Abs() > steer.Skew/2:
		f.add("clock", Warning, text+"; beyond "+human.Span(steer.Skew)+", "+late, mend)
	}
}
