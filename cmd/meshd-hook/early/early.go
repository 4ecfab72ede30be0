// Package early runs the hook before the shell parser is initialised.
//
// The parser's packages compile regular expressions as they start, which would
// be a third of all that the hook adds to an empty program, at every tool call,
// for a standing veto that is seldom there. Go initialises packages in the
// order of their import paths, and this one comes first and does not import
// them. So the hook runs from here, and the program's start goes on only if the
// hook turns out to need the parser.
package early

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"meshd/internal/hook"
	"meshd/internal/hook/match/sieve"
	"meshd/steer"
)

var supplied = make(chan hook.Matcher)

func init() {
	// A harness that has stopped reading must not see a failure: Copilot takes
	// one for a refusal. An inner command would inherit this, so it is spared.
	if !slices.Contains(os.Args, "--") {
		signal.Ignore(syscall.SIGPIPE)
	}
	needed := make(chan struct{})
	matcher := sync.OnceValue(func() hook.Matcher {
		close(needed)
		return <-supplied
	})
	go func() {
		growStack(len(os.Args))
		os.Exit(hook.Run(context.Background(), hook.Process{
			Args: os.Args[1:], Getenv: os.Getenv, Now: time.Now,
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Exit: os.Exit,
			Blocks: func(veto *steer.Message, call sieve.Call) bool { return matcher()(veto, call) },
		}))
	}()
	<-needed
}

// growStack makes the stack as large as the hook will need, in one step. Left
// to itself it would double several times deep inside the JSON decoder, and
// each time fault in fresh memory and the tables that describe the frames.
//
//go:noinline
func growStack(n int) byte {
	if n >= 0 {
		return 0
	}
	var frame [24 << 10]byte
	frame[-n] = 1
	return frame[-n/2]
}

// Continue hands the waiting hook its matcher. It does not return: the hook ends the process.
func Continue(blocks hook.Matcher) {
	supplied <- blocks
	select {}
}
