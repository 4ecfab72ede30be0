package guard

import (
	"testing"
	"time"

	"meshd/internal/agents"
	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/sys"
)

func TestAChildThatShowsNoEnvironmentYetIsNoCommand(t *testing.T) {
	const parent, child = 1 << 30, 1<<30 + 1 // No system gives out these numbers.
	server := harness.Instance{Program: harnesses.Named("codex"), Process: sys.Process{ID: sys.ID{PID: parent}}}
	for age, want := range map[time.Duration]bool{-time.Hour: false, time.Hour: true} {
		s := survey{table: []agents.Entry{{
			Process: sys.Process{ID: sys.ID{PID: child}, Parent: parent, Session: child},
			Args:    []string{"make"}, Began: time.Now().Add(-age).UnixMilli(),
		}}}
		if got := s.runsCommand(server); got != want {
			t.Errorf("at an age of %v: got %v", age, got)
		}
	}
}
