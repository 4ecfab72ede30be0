// Package wire is what the measuring tool and its workers say to each other:
// a JSON request on a worker's standard input, and a reply on its output.
package wire

import (
	"time"

	"golang.org/x/sys/unix"
)

// System is what a worker is a node of.
type System string

// The systems. To send to Disk is to append to a file and wait for the disk.
const (
	Meshd     System = "meshd"
	Gossipsub System = "gossipsub"
	Serf      System = "Serf"
	JetStream System = "JetStream"
	Disk      System = "disk"
)

// Text is the format of the text in a numbered meshd line.
const Text = "migration running, line %06d"

// Instant is a reading of the monotonic clock that all processes share.
type Instant = time.Duration

// Now reads that clock.
func Now() Instant {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // The clock is always there.
	return Instant(t.Nano())
}

// Request has one field set. Open is the first request, and comes once.
type Request struct {
	Open  *Open
	Send  *Send
	Await *Await
	// Profile names a file for a CPU profile from now until the worker ends.
	Profile string
	Runtime bool
}

// Open starts a node.
type Open struct {
	System System
	// Dir and Listen are for meshd.
	Dir, Listen string
	// Peers has the addresses of the nodes so far, or of the servers.
	Peers []string
	// Receives is set if the node is to note when lines arrive.
	Receives bool
	// Size is the bytes in a message, for all systems but meshd.
	Size int
}

// MostPauses is how many pauses a sender has in force at once, which is within meshd's limit.
const MostPauses = 400

// Lines is a range of line numbers.
type Lines struct{ First, Count int }

// Send sends numbered lines.
type Send struct {
	Lines
	// Tells has meshd send tells instead of pauses.
	Tells bool
	// Together hands all the lines over in one call.
	Together bool
	// Pace is the time from each call to the next, and Start that of the first.
	Pace  time.Duration
	Start Instant
}

// Await waits until the lines have all arrived, or until the deadline.
type Await struct {
	Lines
	Deadline Instant
}

// Reply answers a request.
type Reply struct {
	Error string
	// Addr answers Open.
	Addr string
	// Began and Ended answer Send, for each call.
	Began, Ended []Instant
	// Arrived answers Await, by line number.
	Arrived map[int]Instant
	// Goroutines and LiveHeap answer Runtime.
	Goroutines int
	LiveHeap   uint64
}
