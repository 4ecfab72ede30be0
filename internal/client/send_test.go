package client

import (
	"testing"

	"meshd/admission"
	"meshd/internal/status"
)

func TestWaitOutlastsADroppedConnection(t *testing.T) {
	ben := func(state admission.State, connected bool) status.Report {
		return status.Report{Machines: []status.MachineReceipt{{Name: "ben", State: state, Connected: connected}}, DaemonUp: true}
	}
	silent, away := ben(status.Pending, true), ben(status.Pending, false)
	// Each wait must end at its last report, and no sooner.
	for name, reports := range map[string][]status.Report{
		"away from the start":         {away},
		"redialled, and then answers": {silent, away, silent, ben(admission.Confirmed, true)},
		"answers, and then leaves":    {silent, ben(admission.Confirmed, false)},
		"revoked while away":          {silent, away, {DaemonUp: true}},
		"this machine's daemon stops": {silent, {Machines: away.Machines}},
	} {
		t.Run(name, func(t *testing.T) {
			more := UntilAnswered()
			for i, r := range reports {
				if got, want := more(r), i < len(reports)-1; got != want {
					t.Errorf("waits on after report %d: %v, want %v", i, got, want)
				}
			}
		})
	}
}
