package cli

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"meshd/internal/sys"
	"meshd/node"
)

func (a *app) run() *cobra.Command {
	var opts node.Options
	var round duration
	var relay, lan, verbose bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon in the foreground",
		Long: `Run the daemon, which exchanges lines with the other members. Its flags override
config.toml. meshd setup installs it as a service.`,
		Example: "  meshd run\n  meshd run --relay --announce relay.example.com",
		Args:    arity(0, 0),
	}
	cmd.RunE = a.action(func(ctx context.Context, _ []string) error {
		if a.json {
			return usagef("run has no %s", "--json")
		}
		opts.Round = round.Duration
		if round.given && opts.Round == 0 {
			return usagef("--round must be above %s", "0")
		}
		if cmd.Flags().Changed("relay") {
			opts.Relay = &relay
		}
		if cmd.Flags().Changed("lan") {
			opts.LAN = &lan
		}
		level := slog.LevelInfo
		if verbose {
			level = slog.LevelDebug
		}
		opts.Logger = slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: level}))
		opts.Home, opts.Program = a.Getenv("HOME"), a.Self
		dir, err := a.dir()
		if err != nil {
			return err
		}
		// Most of a large heap is the log, which stays, so it may grow only by a third. The ballast
		// is never touched and so takes no memory, but keeps a small heap from being collected often.
		if a.Getenv("GOGC") == "" {
			debug.SetGCPercent(33)
			defer runtime.KeepAlive(make([]byte, 16<<20))
		}
		sys.RelaxTimers()
		n, err := node.Open(ctx, string(dir), opts)
		if err != nil {
			return err
		}
		return errors.Join(n.Run(ctx), n.Close())
	})
	cmd.Flags().StringArrayVar(&opts.Listen, "listen", nil, "listen on this `HOST[:PORT]` or multiaddr (default port 7433 on all interfaces, TCP and QUIC)")
	cmd.Flags().StringArrayVar(&opts.Announce, "announce", nil, "tell members to dial this `HOST[:PORT]` or multiaddr instead")
	cmd.Flags().Var(&round, "round", "how often to check everything again (default 5s)")
	cmd.Flags().BoolVar(&relay, "relay", false, "relay for members that cannot reach each other")
	cmd.Flags().BoolVar(&lan, "lan", false, "find members on the local network by mDNS")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "also log each dial and exchange")
	return cmd
}
