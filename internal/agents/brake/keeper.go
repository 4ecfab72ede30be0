package brake

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

const (
	// unrecordedID stands for the id of a stop that is not in the log.
	unrecordedID = "unrecorded"
	// UnrecordedFlag is on the command line of a keeper that has such a stop, so that it can be found with no file.
	UnrecordedFlag = "--unrecorded"
)

// A Handover is what a keeper cannot learn from the store.
type Handover struct {
	Held []entry `json:"held,omitempty"`
	// Stop is one that the disk would not take.
	Stop *steer.Message `json:"stop,omitempty"`
	// Guest is set if the store ends with its daemon.
	Guest bool `json:"guest,omitempty"`
}

// Empty reports whether the store has all that a keeper needs.
func (h Handover) Empty() bool { return len(h.Held) == 0 && h.Stop == nil }

// Handover returns what only this brake knows.
func (b *Brake) Handover() Handover {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Handover{Held: b.unsaved, Stop: b.unrecorded}
}

// TakeOver takes up another process's [Brake.Handover].
func (b *Brake) TakeOver(h Handover) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unsaved, b.unrecorded, b.last, b.active = h.Held, h.Stop, h.Held, false
}

// Insist has the brake apply a stop of this machine's that is not in the log, or no such stop if order is nil.
func (b *Brake) Insist(order *steer.Order, since time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unrecorded, b.active = nil, false
	if order != nil {
		b.unrecorded = &steer.Message{ID: unrecordedID, Order: *order, MS: since.UnixMilli(), Arrived: since.UnixMilli(), Role: steer.Local}
		// The address's machine is kept aside, as the hook's files name none.
		b.unrecorded.Node, b.unrecorded.To.Node = order.To.Node, ""
	}
}

// A Keeper is a meshd keep process. It waits until whoever started it has gone, however that
// came about, and then keeps the stops applied and continues the commands when they end.
type Keeper struct {
	process *os.Process
	input   io.WriteCloser
	ended   chan struct{}
}

// StartKeeper starts a keeper from the meshd program at a path.
func StartKeeper(program string, dir store.Dir, h Handover) (*Keeper, error) {
	cmd := exec.Command(program, "keep", "--store", string(dir))
	if h.Stop != nil {
		cmd.Args = append(cmd.Args, UnrecordedFlag)
	}
	cmd.Dir = "/"
	sys.Detach(cmd)
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	k := &Keeper{cmd.Process, input, make(chan struct{})}
	go func() {
		defer close(k.ended)
		_ = cmd.Wait()
	}()
	k.Tell(h)
	return k, nil
}

// LeaveKeeper starts a keeper that takes over at once.
func LeaveKeeper(program string, dir store.Dir, h Handover) error {
	k, err := StartKeeper(program, dir, h)
	if err == nil {
		k.Leave()
	}
	return err
}

// Tell replaces the keeper's handover.
func (k *Keeper) Tell(h Handover) {
	_ = json.NewEncoder(k.input).Encode(h) // It fails only once the keeper has ended.
}

// Leave has the keeper take over.
func (k *Keeper) Leave() { _ = k.input.Close() }

// Dismiss ends a keeper that has not taken over.
func (k *Keeper) Dismiss() {
	_ = k.process.Kill() // It may have ended.
	<-k.ended
}

// Ended reports whether the keeper has.
func (k *Keeper) Ended() bool {
	select {
	case <-k.ended:
		return true
	default:
		return false
	}
}

// AwaitHandover is the keeper's side: it reads its input to the end, and returns the last whole handover.
func AwaitHandover(input io.Reader) (last Handover) {
	for decoder := json.NewDecoder(input); ; {
		var h Handover
		if decoder.Decode(&h) != nil {
			return last
		}
		last = h
	}
}

// HasUnrecorded reports whether one of a store's keepers has a stop that its disk does not.
func HasUnrecorded(dir store.Dir, table sys.Table) bool {
	return len(unrecordedKeepers(dir, table)) > 0
}

// EndUnrecorded ends such stops, and reports whether there were any.
func EndUnrecorded(dir store.Dir) (ended bool) {
	for _, p := range unrecordedKeepers(dir, sys.All) {
		ended = p.Terminate() == nil || ended
	}
	return ended
}

func unrecordedKeepers(dir store.Dir, table sys.Table) (keepers []sys.Process) {
	for _, p := range table() {
		// A keeper leads a session with no terminal, which spares reading most command lines.
		if p.Foreign || p.Session != p.PID || p.Terminal {
			continue
		}
		if args := p.Args(); len(args) > 0 && slices.Equal(args[1:], []string{"keep", "--store", string(dir), UnrecordedFlag}) {
			keepers = append(keepers, p)
		}
	}
	return keepers
}
