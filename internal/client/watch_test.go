package client_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/client"
	"meshd/internal/control"
	"meshd/internal/status"
	"meshd/steer"
	"meshd/test/fixture"
)

func TestALookThatWasPutOffIsMadeUpFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := fixture.New(t, "ana", time.Now)
		m.Found()
		pause := m.Steer(steer.Order{Kind: steer.Pause, AlsoNew: true})[0]
		// The daemon answers once at first and once for a new session, and is then silent.
		twice := func(ctx context.Context, _ control.Request, each func(control.Answer) bool) error {
			up := control.Answer{Network: status.Network{Running: true}}
			each(up)
			each(up)
			<-ctx.Done()
			return nil
		}
		began := time.Now()
		var sessions []int
		c := client.InDaemon(m.Ledger, brake.New(m.Store, "", m.Sessions()), twice)
		r, err := c.Follow(t.Context(), pause, func(r status.Report) bool {
			if sessions = append(sessions, len(r.Sessions)); len(sessions) == 1 {
				m.Hook(`{"hook_event_name":"SessionStart","session_id":"s"}`, "claude")
			}
			return len(r.Sessions) == 0
		})
		if waited := time.Since(began); err != nil || !r.DaemonUp || waited > time.Second || !slices.Equal(sessions, []int{0, 0, 1}) {
			t.Errorf("the reports had %v sessions, after %v: %v", sessions, waited, err)
		}
	})
}
