package testbed

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// Cost returns the bytes that the node's machine has sent and received, headers
// included, and how often its daemon's threads have been woken.
func (n *Node) Cost() (bytes, wakeUps int) {
	n.t.Helper()
	proc := "/proc/" + strconv.Itoa(n.PID())
	devices, err := os.ReadFile(proc + "/net/dev")
	n.check(err)
	for _, row := range regexp.MustCompile(`(?m)^ *(?:wan|wlan0): *(\d+)(?: +\d+){7} +(\d+)`).FindAllSubmatch(devices, -1) {
		bytes += number(row[1]) + number(row[2])
	}
	threads, err := filepath.Glob(proc + "/task/*/status")
	n.check(err)
	for _, path := range threads {
		status, _ := os.ReadFile(path) // The thread may have ended.
		if row := regexp.MustCompile(`(?m)^voluntary_ctxt_switches:\s*(\d+)`).FindSubmatch(status); row != nil {
			wakeUps += number(row[1])
		}
	}
	return bytes, wakeUps
}

func number(digits []byte) int {
	n, _ := strconv.Atoi(string(digits))
	return n
}

// Memory returns the resident memory of the node's daemon, in MiB.
func (n *Node) Memory() float64 {
	n.t.Helper()
	status, err := os.ReadFile("/proc/" + strconv.Itoa(n.PID()) + "/status")
	n.check(err)
	return float64(number(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1])) / 1024
}
