// Package gate lets an agent that is written in Go obey meshd, as the agents in
// a harness do through meshd-hook, which is built on it.
//
// [Open] a store and [Gate.Start] a session. Then [Session.Check] each tool call
// before it runs, give the model what [Session.Take] returns, and at last
// [Session.End] the session. That covers pauses, parking, standing vetoes, limits, lanes
// and private folders, and the session appears in the team's reports.
//
// It works from the store's files alone, with no key, daemon or network. A
// daemon on the same store is what brings the team's lines.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/request"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// A Gate is an open store. It and its sessions are safe for concurrent use.
type Gate struct{ dir store.Dir }

// Open opens the store in dir, or if that is empty the one that meshd uses by default.
func Open(dir string) (*Gate, error) {
	where, err := store.Locate(dir, os.Getenv)
	if err != nil {
		return nil, err
	}
	if !where.Exists() {
		return nil, fmt.Errorf("there is no store in %s\nhint: meshd init --local makes one", where)
	}
	if err := where.Check(); err != nil {
		return nil, err
	}
	return &Gate{where}, nil
}

// An Agent says who a session is.
type Agent struct {
	// ID is required. A session that starts again under its id keeps its pauses.
	ID string
	// Name is shown where a harness's name would be.
	Name string
	// Lane is optional.
	Lane string
	// Dir is the project's folder, by default the current one. It decides which
	// repository the session is in, and whether it is private.
	Dir string
}

// A Session is one run of an agent.
type Session struct {
	dir   store.Dir
	event harness.Event
}

// Start starts a session.
func (g *Gate) Start(ctx context.Context, a Agent) (*Session, error) {
	if a.ID == "" {
		return nil, errors.New("the agent has no ID")
	}
	if _, err := steer.CleanLane(a.Lane); a.Lane != "" && err != nil {
		return nil, err
	}
	cwd, err := filepath.Abs(a.Dir)
	if err != nil {
		return nil, err
	}
	s := &Session{g.dir, harness.Event{Harness: cmp.Or(a.Name, "generic"), Program: harnesses.Lookup(a.Name), Session: a.ID, Lane: a.Lane, Cwd: cwd}}
	if _, err := s.ask(ctx, harness.Start, Call{}); err != nil && !errors.Is(err, errNotTaken) {
		return nil, err
	}
	return s, nil
}

// A Call is a tool call that is about to run.
type Call struct {
	// Tool is its name, Command the shell text that it runs, and Paths the files that it writes.
	Tool, Command string
	Paths         []string
	// Dir is the folder in which it runs, if not the agent's.
	Dir string
	// Input is its other arguments, or a digest of them. It tells two calls apart that are otherwise the same.
	Input string
}

// Check returns the reason for which a call must not run, worded for the model,
// or "" if it may. While a pause parks calls, or the call needs a person's
// approval, it waits, and it refuses the call if ctx ends first.
//
// An error means that it could not tell. meshd-hook then lets the call run.
func (s *Session) Check(ctx context.Context, c Call) (refusal string, err error) {
	answer, err := s.ask(ctx, harness.PreTool, c)
	if answer.Deny != "" {
		return answer.Deny, nil
	}
	return "", err
}

// Take returns the lines that wait for the session, one on each line of text,
// and counts them as shown. Call it at the start, and after each tool call.
func (s *Session) Take(ctx context.Context) (string, error) {
	answer, err := s.ask(ctx, harness.PostTool, Call{})
	return answer.Context, err
}

// Prompted is [Session.Take] when the agent's person has given it a prompt, from which the limits count its time and repeats anew.
func (s *Session) Prompted(ctx context.Context) (string, error) {
	answer, err := s.ask(ctx, harness.Prompt, Call{})
	return answer.Context, err
}

// A Result is what a tool call has come to.
type Result struct {
	Failed bool
	// Output is what the model reads of it, or a digest of that.
	Output string
}

// Done is [Session.Take] after a call whose result is known, by which meshd can tell that the agent repeats itself.
// What it returns includes the warning that a limit is near.
func (s *Session) Done(ctx context.Context, c Call, r Result) (string, error) {
	e := s.eventOf(harness.PostTool, c)
	e.Result = harness.Result{Text: r.Output + "\n", Failed: r.Failed} // No output is a result too.
	answer, err := s.serve(ctx, e)
	return answer.Context, err
}

// End ends the session. What it did not take passes to the next in its lane.
func (s *Session) End(ctx context.Context) error {
	_, err := s.ask(ctx, harness.End, Call{})
	return err
}

func (s *Session) ask(ctx context.Context, phase harness.Phase, c Call) (harness.Answer, error) {
	return s.serve(ctx, s.eventOf(phase, c))
}

func (s *Session) eventOf(phase harness.Phase, c Call) harness.Event {
	e := s.event
	e.Phase, e.Tool, e.Command, e.Paths = phase, c.Tool, c.Command, c.Paths
	e.Dir, e.Input = c.Dir, c.Input
	return e
}

func (s *Session) serve(ctx context.Context, e harness.Event) (harness.Answer, error) {
	caller := &program{takes: e.Phase != harness.Start}
	err := Serve(ctx, request.Request{Dir: s.dir, Now: time.Now, Event: e, Wait: math.MaxInt64, Caller: caller, Host: s.thisProgram, Getenv: os.Getenv})
	return caller.answer, err
}

// thisProgram has its sessions end with it. It is not their terminal: each Start is a new run.
func (s *Session) thisProgram() harness.Host {
	p, err := sys.Read(os.Getpid())
	return harness.Host{Process: p.ID, Proven: err == nil, Dedicated: s.event.Harness == session.Exec}
}

var errNotTaken = errors.New("the lines are left for Take")

// program is the caller behind the methods of a Session.
type program struct {
	takes  bool
	answer harness.Answer
}

func (p *program) Answer(a harness.Answer) error {
	if !p.takes {
		return errNotTaken
	}
	p.answer = a
	return nil
}

func (*program) Decided()                  {}
func (*program) Paused()                   {}
func (*program) Asleep()                   {}
func (*program) Tripped()                  {}
func (*program) Holding(string, bool) bool { return false }
func (*program) Waiting() bool             { return true }
