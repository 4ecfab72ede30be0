package testbed

import (
	"encoding/json"
	"slices"
	"strings"
)

// Run runs meshd, and returns the outcome whatever it is.
func (n *Node) Run(args ...string) Result {
	n.t.Helper()
	return n.Spawn(Command{Args: args}).Wait()
}

// Must runs meshd, and wants exit 0.
func (n *Node) Must(args ...string) Result {
	n.t.Helper()
	return n.Run(args...).must()
}

func (r Result) must() Result {
	r.t.Helper()
	if r.Code != 0 {
		r.t.Fatal(r)
	}
	return r
}

// JSON runs meshd with --json, wants exit 0, and decodes the output.
func JSON[T any](n *Node, args ...string) T {
	n.t.Helper()
	return Decode[T](n.Must(slices.Concat(args, []string{"--json"})...))
}

// Decode reads a command's output as one JSON value.
func Decode[T any](r Result) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.t.Fatalf("%v in the output of %v", err, r)
	}
	return value
}

// Records decodes a store's file of one JSON object a line, but for a last line that is still being written.
func Records[T any](n *Node, name string) (records []T) {
	n.t.Helper()
	for line := range strings.Lines(n.ReadFile(name)) {
		if strings.HasSuffix(line, "\n") {
			var record T
			n.check(json.Unmarshal([]byte(line), &record))
			records = append(records, record)
		}
	}
	return records
}

// Steer runs a sending command, waits for the connected machines' receipts,
// and wants every addressed machine to confirm.
func (n *Node) Steer(args ...string) Report {
	n.t.Helper()
	return JSON[Report](n, slices.Concat(args, []string{"--timeout", (patience / 2).String()})...)
}

// Send runs a sending command without waiting for receipts, and wants only that the line was sent.
func (n *Node) Send(args ...string) Report {
	n.t.Helper()
	return Decode[Report](n.Run(slices.Concat(args, []string{"--timeout", "0", "--json"})...))
}

// WaitConfirmed waits until the node knows that every addressed machine has confirmed the line.
func (n *Node) WaitConfirmed(line Report) {
	n.t.Helper()
	n.cluster.Wait(n.Name+" has every confirmation of "+line.ID, func() bool { return n.Run("receipts", line.ID).Code == 0 })
}

// Invite returns a ticket for the role.
func (n *Node) Invite(role string, flags ...string) string {
	n.t.Helper()
	return JSON[Invitation](n, append([]string{"invite", "--role", role}, flags...)...).Ticket
}

// Status returns what meshd status says.
func (n *Node) Status() Status { n.t.Helper(); return JSON[Status](n, "status") }

// Log returns what meshd log says.
func (n *Node) Log() []Line { n.t.Helper(); return JSON[[]Line](n, "log") }

// Sessions returns what meshd sessions says.
func (n *Node) Sessions() []Session { n.t.Helper(); return JSON[[]Session](n, "sessions") }

// Admitted returns the records of admitted.jsonl.
func (n *Node) Admitted() []Record {
	n.t.Helper()
	return Records[Record](n, "messages/admitted.jsonl")
}

// Dropped returns the records of dropped.jsonl.
func (n *Node) Dropped() []Record {
	n.t.Helper()
	return Records[Record](n, "messages/dropped.jsonl")
}
