package words

import (
	"fmt"
	"slices"
	"strings"

	"meshd/internal/status"
)

// What is wrong with a relay that has only private addresses, and what to do.
const (
	RelayUnseen = "this relay has no public address of its own, as on a cloud VM, so members outside its network cannot dial it"
	AnnounceIt  = "give the public address or name with --announce HOST, or as announce in config.toml"
)

// ChooseAddrs is what to do about a machine with too many addresses.
const ChooseAddrs = "name the ones that matter as listen or announce in config.toml"

// Unannounced says which of a machine's addresses the others are not told.
func Unannounced(addrs []string) string {
	return "this machine has more addresses than it can tell others, and leaves out " + Hosts(addrs)
}

// Hosts lists the hosts of some multiaddrs, each once.
func Hosts(addrs []string) string {
	var hosts []string
	for _, addr := range addrs {
		if parts := strings.Split(addr, "/"); len(parts) > 2 && !slices.Contains(hosts, parts[2]) {
			hosts = append(hosts, parts[2])
		}
	}
	return strings.Join(hosts, ", ")
}

// Way says how a connected member is reached.
func Way(via, relay string) string {
	switch {
	case relay != "":
		return "by relay " + relay
	case via == status.ByRelay:
		return "by relay"
	}
	return via
}

// RoundTrip writes a time in milliseconds with the digits that matter.
func RoundTrip(ms float64) string {
	if ms < 10 {
		return fmt.Sprintf("%.1f ms", max(ms, 0.1))
	}
	return fmt.Sprintf("%.0f ms", ms)
}
