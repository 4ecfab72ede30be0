package gate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// signalWait is how long a tool call waits for a lock in order to note what is only shown.
const signalWait = 200 * time.Millisecond

// A Need is what an agent waits for its person for.
type Need string

// The needs.
const (
	NeedsApproval Need = harness.NeedsApproval
	NeedsQuestion Need = harness.NeedsQuestion
	NeedsError    Need = harness.NeedsError // a request to the model has failed
	NeedsNothing  Need = ""
)

// Dialog shows that the agent waits for its person, until the session's next call
// or [NeedsNothing]. It returns at once: meshd never answers the dialog.
func (s *Session) Dialog(ctx context.Context, need Need) error {
	if !slices.Contains([]Need{NeedsApproval, NeedsQuestion, NeedsError, NeedsNothing}, need) {
		return fmt.Errorf("unknown need %q", need)
	}
	waiting := *s
	waiting.event.Needs = string(need)
	_, err := waiting.ask(ctx, harness.Dialog, Call{})
	return err
}

// Tokens reports the session's total so far: all that the model has read, from a cache or not, and all that it has written.
func (s *Session) Tokens(ctx context.Context, total int64) error {
	return session.ReportTokens(ctx, s.dir, steer.CleanSessionID(s.event.Session), "", total)
}

// noteSignals keeps the total that the event carries, before a limit is held against
// it. It also ends a dialog at those events that may not come to change the record.
func (c *event) noteSignals(ctx context.Context) {
	e := c.Event
	if e.Tokens != nil && c.Dir.Check() == nil {
		c.identify()
		_ = session.ReportTokens(ctx, c.Dir, c.id, steer.CleanSessionID(c.agent()), *e.Tokens) // The next total makes up for it.
	}
	if !e.DialogsEndAtAnyEvent() || e.Phase != harness.PreTool && e.Phase != harness.Request && e.Phase != harness.Clock {
		return
	}
	if c.identify(); store.StampOf(session.DialogFile(c.Dir, c.id)) == (store.Stamp{}) || c.Dir.Check() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, signalWait)
	defer cancel()
	_ = c.update(ctx, func(r *session.Record) error { // So does the next event.
		c.discountDialog(r)
		c.followDialogs(r)
		return nil
	})
}

// followTranscript notes where the harness records the session and its subagents.
func (c *event) followTranscript(ctx context.Context, r *session.Record) {
	e := c.Event
	if e.Program == nil || e.Generic {
		return
	}
	if e.Transcript != "" {
		_ = r.CountTranscript(ctx, c.Dir, e.Transcript) // The subagent's next prompt tries again.
	}
	if e.Subagent || e.Log == "" {
		return
	}
	if e.Program.Signs.Status != nil {
		r.Folder = e.Program.Folders.User(c.Getenv, c.Getenv("HOME"))
	}
	if e.Phase == harness.Start && e.Source == "fork" && r.Forked == 0 {
		r.Forked = r.Started
	}
	r.Transcript = e.Log
	// Under meshd exec the path may lead through a link that ends with the run, before the last response is counted.
	if e.Phase == harness.End {
		lasting, _ := filepath.EvalSymlinks(e.Log)
		r.Transcript = cmp.Or(lasting, e.Log)
	}
	// Some harnesses announce a session after its first prompt, while that is already being answered.
	if e.Phase == harness.Prompt || e.Phase == harness.Start && !r.Working {
		r.TurnOffset = store.StampOf(e.Log).Size
	}
}

// followDialogs ends the waits that the event shows to be over, and begins the one that it announces.
func (c *event) followDialogs(r *session.Record) {
	const most = 16
	e, agent := c.Event, steer.CleanSessionID(c.agent())
	if len(r.Dialogs) == 0 && e.Needs == "" {
		return
	}
	key := c.dialogKey()
	ofCall := e.Phase == harness.PreTool || e.Phase == harness.PostTool || e.Phase == harness.Dialog
	mayBeSubagents := e.Phase == harness.Stop && e.SubagentsStopUnmarked() && r.Delegating+r.Detached > 0
	opened := session.Dialog{Needs: e.Needs, Since: c.Now().UnixMilli(), Agent: agent, Key: key}
	r.Dialogs = slices.DeleteFunc(slices.Clone(r.Dialogs), func(d session.Dialog) bool {
		if e.DialogsEndAtAnyEvent() && d.Agent == agent && d.Needs == e.Needs && d.Key == key {
			opened.Since = d.Since // It only says again that it waits.
		}
		switch {
		case e.Phase == harness.End && !e.Subagent:
			return true
		case d.Agent != agent, mayBeSubagents:
			return false
		case d.Needs == harness.NeedsError && e.Silent: // The end of a call may be reported after that of its turn.
			return false
		}
		return !ofCall || d.Key == "" || d.Key == key
	})
	// A subagent's failure goes to its parent, not to a person.
	if e.Needs != "" && r.Ended == 0 && (e.Needs != harness.NeedsError || !e.Subagent) {
		opened.Transcript, opened.Offset = e.Log, store.StampOf(e.Log).Size
		opened.Runs = e.Command != "" && e.Program != nil && e.Program.Signs.ByCommand
		r.Dialogs = append(r.Dialogs[max(0, len(r.Dialogs)+1-most):], opened)
	}
	// Without the file, the sign lasts until the call has ended.
	if file := session.DialogFile(c.Dir, c.id); len(r.Dialogs) == 0 {
		_ = store.Remove(file)
	} else if e.DialogsEndAtAnyEvent() {
		_ = store.Touch(file)
	}
}

// dialogKey is the same for a dialog and for the event that ends it, where the harness gives a way to pair them.
func (c *event) dialogKey() string {
	e := c.Event
	if e.Awaits == "" && (e.Tool == "" || e.Generic || e.Dialect == nil) {
		return ""
	}
	return session.Digest([]string{cmp.Or(e.Awaits, e.Tool+" "+e.Command)})
}
