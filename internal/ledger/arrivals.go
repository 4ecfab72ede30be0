package ledger

import (
	"bytes"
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
	sum uint32
}

func checksum(raw []byte) uint32 { return crc32.ChecksumIEEE(raw) }

func appendArrival(b []byte, l *line.Line) []byte {
	return fmt.Appendf(b, "%s %d %x\n", l.ID, l.Arrived, checksum(l.Raw))
}

func (a *arrivals) refresh(locked bool) error {
	data, whole, err := a.read(locked)
	if whole || len(a.unclaimed) == 0 {
		a.unclaimed = make(map[string]arrival, bytes.Count(data, []byte{'\n'}))
	}
	for text := range strings.Lines(string(data)) {
		id, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
		came, check, _ := strings.Cut(rest, " ")
		sum, _ := strconv.ParseUint(check, 16, 32) // With a wrong one, the line is checked again.
		if ms, err := strconv.ParseInt(came, 10, 64); err == nil && ms > 0 && check != "" {
			a.unclaimed[id] = arrival{ms, uint32(sum)}
		}
	}
	return err
}

// claim returns when a line came, or zero, and whether it has passed the checks with bytes of this very checksum.
func (a *arrivals) claim(id string, sum uint32) (ms int64, checked bool) {
	came, ok := a.unclaimed[id]
	if checked = ok && came.sum == sum; checked {
		delete(a.unclaimed, id)
	}
	return came.ms, checked
}

// shrink lets go of the room that the claimed ones took, and of the text that the rest were cut from.
func (a *arrivals) shrink() {
	rest := make(map[string]arrival, len(a.unclaimed))
	for id, came := range a.unclaimed {
		rest[strings.Clone(id)] = came
	}
	a.unclaimed = rest
}
