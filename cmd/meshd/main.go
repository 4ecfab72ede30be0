// Meshd is the pause button for a team's coding agents: the command line and
// the daemon. Run "meshd help" for its commands, or "meshd demo" to see it work.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"

	"github.com/libp2p/go-libp2p/gologshim"

	"meshd/internal/cli"
	"meshd/internal/sys"
)

func main() {
	// libp2p logs errors for the ordinary end of a connection. The daemon reports what matters itself.
	if os.Getenv("GOLOG_LOG_LEVEL") == "" {
		gologshim.SetDefaultHandler(slog.DiscardHandler)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, sys.Termination)
	context.AfterFunc(ctx, stop) // A second signal kills at once.
	self, _ := os.Executable()   // Without it, only a daemon keeps a stop.
	os.Exit(cli.Run(ctx, cli.Process{Self: self, Args: os.Args[1:], Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
