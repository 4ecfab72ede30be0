package session

import (
	"slices"

	"meshd/internal/store"
)

const (
	// Exec stands for the harness in the session of a command that meshd exec runs.
	Exec = "exec"
	// ExecVariable names that session to all that the command starts.
	ExecVariable = "MESHD_EXEC"
)

// Enter links a session to that of the meshd exec under which it runs, if there is one. It then keeps
// the brakes that are addressed to that, and is new to no pause that came while that was running.
func (r *Record) Enter(dir store.Dir, id string) {
	if id == "" || id == r.ID || slices.Contains(r.MayFollow, id) {
		return
	}
	if outer, _ := Read(dir, id); outer != nil && outer.Harness == Exec {
		r.MayFollow, r.Launched = append(r.MayFollow, id), min(r.Began(), outer.Began())
	}
}
