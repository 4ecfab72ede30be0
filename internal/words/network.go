package words

import (
	"fmt"

	"meshd/internal/status"
)

// What is wrong with a relay that has only private addresses, and what to do.
const (
	RelayUnseen = "this relay has no public address of its own, as on a cloud VM, so members outside its network cannot dial it"
	AnnounceIt  = "give the public address or name with --announce HOST, or as announce in config.toml"
)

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
