package status

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"meshd/membership"
)

// The ways in which a member is reached.
const (
	Direct  = "direct"
	ByRelay = "relay"
)

// Ping says whether and how a member is reached, or why not.
type Ping struct {
	Name      string `json:"name"`
	Reachable bool   `json:"reachable"`
	// Via is direct or relay, and Relay names the member that relays.
	Via     string  `json:"via"`
	Relay   string  `json:"relay,omitempty"`
	RTT     float64 `json:"rtt_ms"`
	Address string  `json:"address"`
	// Error sums up Attempts, which has what went wrong at each address.
	Error    string    `json:"error"`
	Attempts []Attempt `json:"attempts"`
}

// Attempt is a dial that failed.
type Attempt struct {
	Address string `json:"address"`
	Error   string `json:"error"`
}

// Milliseconds returns a round trip to a hundredth of a millisecond.
func Milliseconds(d time.Duration) float64 { return math.Ceil(d.Seconds()*1e5) / 100 }

func (p Peer) way() string {
	switch {
	case !p.Connected || p.Guest != nil:
		return ""
	case p.Relayed:
		return ByRelay
	}
	return Direct
}

// PingOf sets out what a ping of a member found.
func (t Team) PingOf(key membership.Key, p Peer, failures map[string]string) Ping {
	out := Ping{Name: t.NameOf(key.String()), Reachable: p.Connected, Via: p.way(), Attempts: []Attempt{}}
	if p.Connected {
		out.RTT, out.Address, out.Relay = Milliseconds(p.RTT), p.Addr, t.relayOf(p)
		return out
	}
	var each []string
	for _, addr := range slices.Sorted(maps.Keys(failures)) {
		out.Attempts, each = append(out.Attempts, Attempt{addr, failures[addr]}), append(each, addr+": "+failures[addr])
	}
	out.Error = cmp.Or(strings.Join(each, "; "), "no address of it is known")
	if p.Left {
		out.Error = "it has left the team"
	}
	return out
}

func (t Team) relayOf(p Peer) string {
	if !p.Connected || !p.Relayed || p.Via == (membership.Key{}) {
		return ""
	}
	return t.NameOf(p.Via.String())
}
