package daemon

import (
	"context"
	"sync"

	"meshd/internal/agents/brake"
	"meshd/internal/client"
	"meshd/internal/web"
)

// serveWeb serves the page wherever the web setting says, and follows that from round
// to round. A port that is taken must not stop the daemon, so it is tried again.
func (d *Daemon) serveWeb(ctx context.Context) {
	d.warn(web.NoteServed(d.ledger.Dir(), "")) // A daemon that was killed has left its own.
	var lastTrouble string
	for tick := d.rounded; ctx.Err() == nil; {
		if address := d.ledger.Config().Web; address != "" {
			err := d.serveWebOn(ctx, address, tick)
			if err == nil {
				lastTrouble = ""
				continue
			}
			if err.Error() != lastTrouble && ctx.Err() == nil {
				lastTrouble = err.Error()
				d.warn(err)
			}
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
}

// serveWebOn returns nil once ctx has ended or the setting has changed.
func (d *Daemon) serveWebOn(ctx context.Context, address string, tick <-chan struct{}) error {
	// It reads the store as meshd web does, so that a mistake in the settings does not blind the page.
	c, err := client.OpenAnyway(d.ledger.Dir(), d.ledger.Home())
	if err != nil {
		return err
	}
	if d.stops.program != "" {
		c.StartKeeper = func(h brake.Handover) { d.warn(brake.LeaveKeeper(d.stops.program, c.Dir(), h)) }
	}
	l, err := web.Listen(ctx, address)
	if err != nil {
		return err
	}
	d.warn(web.NoteServed(d.ledger.Dir(), l.Addr().String()))
	defer func() { d.warn(web.NoteServed(d.ledger.Dir(), "")) }()
	d.logger.Info("serving the page; meshd web prints its link", "address", l.Addr())
	if warning := web.Exposure(l.Addr().String()); warning != "" {
		d.logger.Warn(warning)
	}
	var follower sync.WaitGroup
	defer follower.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	follower.Go(func() {
		defer cancel()
		for d.ledger.Config().Web == address && ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-tick:
			}
		}
	})
	return web.Serve(ctx, l, c, d.logger)
}
