// Meshd-hook is run by a coding agent's harness at each event of a session,
// with the event on its standard input. It refuses tool calls while the session
// is paused and hands over what was sent to it. "meshd install" sets it up.
//
//	meshd-hook [--store DIR] [--from PLACE] [--timeout D] HARNESS [EVENT] [-- CMD...]
package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"time"

	"meshd/internal/hook"
	"meshd/internal/sys"
)

func main() {
	growStack(false)
	// A harness that has stopped reading must not see a failure: Copilot takes
	// one for a refusal. An inner command would inherit this, so it is spared.
	if !slices.Contains(os.Args, "--") {
		signal.Ignore(sys.BrokenPipe)
	}
	os.Exit(hook.Run(context.Background(), hook.Process{
		Args: os.Args[1:], Getenv: os.Getenv, Now: time.Now, Parent: os.Getppid(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Exit: os.Exit, Self: os.Executable,
	}))
}

// growStack has the stack grow once, while there is next to nothing on it. Each later doubling would have
// the runtime look up every frame, in tables that have yet to be paged in: 3% of the hook's time.
//
//go:noinline
func growStack(use bool) {
	if use { // Only the size of the frame matters.
		var room [48 << 10]byte
		_, _ = os.Stdin.Read(room[:])
	}
}
