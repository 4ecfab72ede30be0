package client

import (
	"context"
	"slices"
	"time"

	"meshd/internal/agents"
	"meshd/internal/agents/brake"
	"meshd/internal/agents/guard"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
)

// slowestSurvey is the most time between two looks at a job that has run for long.
const slowestSurvey = 15 * time.Second

// A Job is the command of a meshd exec.
type Job struct {
	Dir  store.Dir
	Home string
	// Session is that of the meshd exec.
	Session string
}

// Cancel kills the job if a stop holds it, and reports whether one did. The id is that of its first process.
func (j Job) Cancel(pid int) bool {
	c, err := OpenLazily(j.Dir, j.Home, true)
	return err == nil && c.brake.Cancel(j.Session, pid, c.Config().Stops(), time.Now())
}

// HookFired reports whether a hook has been heard from inside the job.
func (j Job) HookFired() bool {
	sessions, _ := session.NewTable(j.Dir).Read(nil) // Those that can be read will do.
	return slices.ContainsFunc(sessions, func(r *session.Record) bool { return slices.Contains(r.MayFollow, j.Session) })
}

// AwaitUnguarded returns the first harness in the job that no hook covers, unless ctx ends first.
// If a person attends the job, a harness's silence alone is no sign.
func (j Job) AwaitUnguarded(ctx context.Context, attended bool) (agents.Agent, bool) {
	table := session.NewTable(j.Dir)
	looker := brake.New(j.Dir, j.Home, table)
	for start := time.Now(); ; {
		select {
		case <-ctx.Done():
			return agents.Agent{}, false
		case <-time.After(min(surveyStep+time.Since(start)/8, slowestSurvey)):
		}
		sessions, _ := table.Read(nil)
		for _, a := range looker.Survey(sys.All, nil, sessions).Unguarded {
			if slices.Contains(a.Session.MayFollow, j.Session) && (!attended || a.Why != guard.Silent) {
				return a, true
			}
		}
	}
}
