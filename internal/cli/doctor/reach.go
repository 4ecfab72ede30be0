package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"meshd/internal/client"
	"meshd/internal/status"
	"meshd/internal/sys"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/mesh"
)

// reach pings the members, and says what is wrong if none answers. It returns the machine as it is after that.
func (f *Findings) reach(ctx context.Context, c *client.Client, s *status.Snapshot) *status.Snapshot {
	n := s.Network
	if !n.Running || n.Trouble != "" {
		return s
	}
	for _, addr := range n.Awaited {
		f.add("network", Warning, "the daemon is waiting to listen on "+addr+", which this machine does not have", "connect the VPN, or change listen in config.toml")
	}
	if len(n.Unannounced) > 0 {
		f.add("network", Warning, words.Unannounced(n.Unannounced), words.ChooseAddrs)
	}
	if n.Relay && len(c.Config().Announce) == 0 && len(n.Addrs) > 0 && !slices.ContainsFunc(n.Addrs, mesh.Public) {
		f.add("network", Warning, words.RelayUnseen, words.AnnounceIt)
	}
	// A member that has never been heard of may not have started yet.
	var relays, others []membership.Key
	for _, m := range s.Peers() {
		switch p := n.Peers[m.Key]; {
		case p.Left || p.Seen == 0 && !p.Located:
		case p.Relay:
			relays = append(relays, m.Key)
		case p.Connected:
			others = slices.Insert(others, 0, m.Key)
		default:
			others = append(others, m.Key)
		}
	}
	if len(relays)+len(others) == 0 {
		return s
	}
	pings, err := c.Ping(ctx, slices.Concat(relays, others)...)
	if err != nil {
		return s // The daemon's finding has said that it is old or stuck.
	}
	s, _ = c.Look(ctx)
	toRelays := pings[:min(len(relays), len(pings))]
	if !slices.ContainsFunc(pings, func(p status.Ping) bool { return p.Reachable }) {
		why, mend := cutOff(toRelays, pings, sys.GuardsLocalNetwork)
		f.add("network", Broken, "this machine reaches no member, so the team's pauses do not arrive: "+why, mend)
		return s
	}
	for _, p := range toRelays {
		if !p.Reachable {
			why, mend := deadRelay(p)
			f.add("network", Warning, why+", so members behind other NATs may be out of reach", mend)
		}
	}
	return s
}

// causes counts the dials that failed with any of the errors, and all that were made to a member itself.
func causes(pings []status.Ping, errs ...error) (matching, all int) {
	for _, p := range pings {
		for _, a := range p.Attempts {
			all++
			if slices.ContainsFunc(errs, func(err error) bool { return err.Error() == a.Error }) {
				matching++
			}
		}
	}
	return matching, all
}

// cutOff tells no network from a firewall from a relay that is down.
func cutOff(relays, pings []status.Ping, guardsLocalNetwork bool) (why, mend string) {
	offline, all := causes(pings, sys.ErrNetworkUnreachable, sys.ErrNetworkDown, sys.ErrAddressUnavailable, errors.New("the name is not known"))
	unrouted, _ := causes(pings, sys.ErrNetworkUnreachable, sys.ErrNetworkDown, sys.ErrAddressUnavailable)
	barred, _ := causes(pings, sys.ErrNotPermitted, sys.ErrAccessDenied)
	noRoute, _ := causes(pings, sys.ErrHostUnreachable)
	refused, _ := causes(pings, sys.ErrConnectionRefused)
	switch {
	case all > 0 && offline == all && (unrouted > 0 || len(relays) == 0):
		return "it has no network", "connect it to the network or the VPN"
	case barred > 0 && refused == 0:
		return "a firewall on this machine blocks meshd", "allow meshd to connect out, over TCP and UDP"
	case guardsLocalNetwork && noRoute > 0 && refused == 0 && len(relays) == 0:
		return "there is no route to them, which is how macOS refuses a program that lacks the Local Network permission", localNetwork
	case len(relays) > 0:
		why, mend = deadRelay(relays[0])
	case refused > 0:
		why, mend = "their machines answer, but no daemon listens there", "start meshd on them; meshd ping NAME shows each address"
	default:
		why, mend = "nothing answers, so they are off, on other networks, or behind a firewall",
			"meshd ping NAME shows each address; open port 7433 (TCP and UDP) on one machine, or add a relay with meshd init --relay"
	}
	if guardsLocalNetwork && noRoute > 0 {
		mend += "; for members on this network, " + localNetwork
	}
	return why, mend
}

// macOS does not always list a program that is no app, and does not check one that Terminal starts.
const localNetwork = "allow meshd in System Settings > Privacy & Security > Local Network, and run meshd service restart; " +
	"if it is not listed there, run meshd service uninstall and keep meshd run going in Terminal, " +
	"or add a relay outside this network with meshd init --relay"

func deadRelay(p status.Ping) (why, mend string) {
	if refused, _ := causes([]status.Ping{p}, sys.ErrConnectionRefused); refused > 0 {
		return fmt.Sprintf("the relay %s is down: its machine answers, but no daemon listens there", p.Name), "on " + p.Name + ": meshd doctor, and meshd service restart"
	}
	if slices.ContainsFunc(p.Attempts, func(a status.Attempt) bool { return a.Error == "no answer" }) {
		return fmt.Sprintf("nothing comes back from the relay %s: a firewall drops the packets, or its machine is off", p.Name),
			fmt.Sprintf("open its port, TCP and UDP, in the firewall there and on this network (meshd ping %s shows the addresses); on a strict network, have it use port 443", p.Name)
	}
	return fmt.Sprintf("the relay %s cannot be dialled (%s)", p.Name, p.Error), "check its machine, and the announce setting there"
}
