package ledger

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"meshd/internal/line"
)

// arrivals is the file that has "<id> <ms> <checksum>" for each line of the log
// that passed the checks: when it came, and that its bytes need not be verified again.
type arrivals struct {
	tail
	// unclaimed has those that were read before their line was.
	unclaimed map[string]arrival
}

type arrival struct {
	ms  int64
	sum string
}

func checksum(raw []byte) string { return strconv.FormatUint(uint64(crc32.ChecksumIEEE(raw)), 16) }

func appendArrival(b []byte, l *line.Line) []byte {
	return fmt.Appendf(b, "%s %d %s\n", l.ID, l.Arrived, checksum(l.Raw))
}

func (a *arrivals) refresh(locked bool) error {
	data, whole, err := a.read(locked)
	if whole || len(a.unclaimed) == 0 {
		a.unclaimed = map[string]arrival{}
	}
	for text := range strings.Lines(string(data)) {
		if f := strings.Fields(text); len(f) == 3 {
			if ms, err := strconv.ParseInt(f[1], 10, 64); err == nil && ms > 0 {
				a.unclaimed[f[0]] = arrival{ms, f[2]}
			}
		}
	}
	return err
}

// claim returns when a line came, or zero, and whether it has passed the checks with these very bytes.
func (a *arrivals) claim(l *line.Line) (ms int64, checked bool) {
	came, ok := a.unclaimed[l.ID]
	if checked = ok && came.sum == checksum(l.Raw); checked {
		delete(a.unclaimed, l.ID)
	}
	return came.ms, checked
}
