package web

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestThePagesHistoryIsTrueAndLosesNothingSilently(t *testing.T) {
	t.Parallel()
	needChromium(t)
	tm := newTeam(t)
	atWork(tm.ben, "billing", "82671e3d")
	b := open(t, tm.serveByDaemon(t))
	stop := tm.ana.Steer("stop", "all", "production is down")
	tm.cy.Run("lift", stop.ID, "--here")
	tm.cy.Run("stop", "ben", "in vain", "--timeout", "45s")
	b.waitText("#history", "was lifted by cy on cy alone", "cy's stop of ben was refused and counted nowhere")

	tm.ana.Steer("lift", stop.ID)
	tm.ana.Must("members", "revoke", "ben")
	full := "history/calls-" + time.Now().UTC().Format(time.DateOnly) + ".jsonl"
	tm.cy.WriteFile(full, "")
	check(t, os.Truncate(filepath.Join(tm.cy.Store, full), 17<<20))
	b.waitText("#history", "ana lifted ana's stop of all", "ana revoked ben", "82671e3d on ben had 1 process (sleep) suspended",
		"cy's history of its refused and matched calls")
	b.look("history")
}
