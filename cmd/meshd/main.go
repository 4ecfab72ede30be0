// Meshd is the pause button for a team's coding agents: the command line and
// the daemon. Run "meshd help" for its commands, or "meshd demo" to see it work.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"meshd/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills at once.
	os.Exit(cli.Run(ctx, cli.Process{Args: os.Args[1:], Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
