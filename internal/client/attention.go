package client

import (
	"slices"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/approval"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// CountTokens brings the tokens of a snapshot's listed sessions up to date, or with all those of every one. A
// snapshot lacks that until it is asked for, so that no pause waits for a long transcript to be read.
func (c *Client) CountTokens(s *status.Snapshot, all bool) {
	sessions := s.Sessions
	if !all {
		sessions = slices.DeleteFunc(slices.Clone(sessions), func(r *session.Record) bool { return !r.Listed(s.Now) && !s.Activity[r.ID].AtWork() })
	}
	s.Tokens = c.ledger.Counter().Count(sessions, s.Now)
}

// Attend completes what is known of the sessions' needs, and returns local. It looks at the
// processes only if the start of a command would show that a dialog has been answered.
func Attend(local *status.Local, b *brake.Brake) *status.Local {
	awaitsCommand := func(r *session.Record) bool {
		return r.Ended == 0 && slices.ContainsFunc(r.Dialogs, func(d session.Dialog) bool { return d.Runs })
	}
	if slices.ContainsFunc(local.Sessions, awaitsCommand) {
		local.Work = b.Look(sys.Once(), local.Sessions, steer.Kill, local.Now)
	}
	return local
}

// OwnSessions returns this machine's listed sessions, as far as what they need goes. It reads neither the log nor the team.
func OwnSessions(dir store.Dir, home string, now time.Time) ([]status.Session, error) {
	table := session.NewTable(dir)
	table.Since = now.Add(-session.Silence - time.Hour) // A call is parked for at most that long.
	sessions, err := table.Read(index.ReadPrivate(dir))
	if len(sessions) == 0 {
		return nil, err
	}
	local := &status.Local{Now: now, Sessions: sessions, Asking: approval.Asking(dir, sessions, now)}
	local.Enforced, local.EnforcedRules = index.Enforced(dir, now), index.EnforcedRules(dir, now)
	return Attend(local, brake.New(dir, home, table)).Own(), err
}
