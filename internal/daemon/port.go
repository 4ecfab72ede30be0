package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/mesh"
)

const (
	usualPort = 7433
	// The port after it is the web page's.
	firstSpare, lastSpare = 7435, 7450
)

// start starts the mesh. Where the settings name no address, a store whose port is taken,
// as by another team's, moves to a spare one and keeps to that. A port that others were told to open stays.
func (n *network) start(ctx context.Context, cfg mesh.Config) (*mesh.Mesh, error) {
	if len(cfg.Listen) > 0 || len(cfg.Announce) > 0 || cfg.Relay {
		return mesh.Start(ctx, cfg)
	}
	path := n.ledger.Dir().Path(store.Port)
	saved, _ := store.Read(path)
	own, _ := strconv.Atoi(strings.TrimSpace(string(saved)))
	own = cmp.Or(own, usualPort)
	for port, next := own, firstSpare; ; port, next = next, next+1 {
		cfg.Listen = []string{fmt.Sprint("0.0.0.0:", port), fmt.Sprint("[::]:", port)}
		m, err := mesh.Start(ctx, cfg)
		if err == nil && port != own {
			cfg.Logger.Warn("the port is taken, so this store has another from now on", "taken", own, "port", port)
			_ = store.ReplaceDerived(path, fmt.Appendln(nil, port)) // It would be found again.
		}
		if !errors.Is(err, sys.ErrAddressInUse) || next > lastSpare {
			return m, err
		}
	}
}
