package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	// patience bounds every wait. Only a fault uses it up.
	patience = 30 * time.Second
	pollStep = 10 * time.Millisecond
)

// stage is the story's machines and its record. The first failure ends ctx, and
// from then on every action does nothing, so that the story reads as a script.
type stage struct {
	ctx        context.Context
	fail       context.CancelCauseFunc
	meshd      Meshd
	background sync.WaitGroup
	events     []Event

	ana, ben, cy *machine
}

// machine is a home folder with a store and one Claude Code session.
type machine struct {
	*stage
	name, home, session string
}

func newStage(ctx context.Context, meshd Meshd, dir string) *stage {
	s := &stage{meshd: meshd}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	add := func(name, session string) *machine {
		return &machine{stage: s, name: name, home: filepath.Join(dir, name), session: session}
	}
	s.ana, s.ben, s.cy = add("ana", "4f1c9a07"), add("ben", "82671e3d"), add("cy", "c05b7e64")
	return s
}

func (s *stage) failed() bool { return s.ctx.Err() != nil }

func (s *stage) check(ok bool, problem string) {
	if !ok {
		s.fail(errors.New(problem))
	}
}

func (s *stage) until(what string, done func() bool) {
	deadline := time.After(patience)
	for tick := time.Tick(pollStep); !s.failed() && !done(); {
		select {
		case <-tick:
		case <-deadline:
			s.fail(fmt.Errorf("waited %v in vain until %s", patience, what))
		}
	}
}

func (s *stage) record(e Event) {
	if !s.failed() {
		s.events = append(s.events, e)
	}
}

// getenv is the machine's whole environment: nothing of the user's gets in.
func (m *machine) getenv(name string) string {
	return map[string]string{"HOME": m.home, "MESHD_HOME": filepath.Join(m.home, "meshd")}[name]
}

// exec runs a command that must succeed, and returns its standard output.
func (m *machine) exec(args ...string) string {
	if m.failed() {
		return ""
	}
	var stdout, stderr strings.Builder
	if got := m.meshd(m.ctx, Command{Args: args, Getenv: m.getenv, Stdout: &stdout, Stderr: &stderr}); got != 0 {
		m.fail(fmt.Errorf("on %s, meshd %s exited with %d\n%s%s", m.name, args[0], got, &stdout, &stderr))
	}
	return strings.TrimSpace(stdout.String())
}

// query runs a command for its JSON, out of sight.
func query[T any](m *machine, args ...string) (value T) {
	if err := json.Unmarshal([]byte(m.exec(append(args, "--json")...)), &value); err != nil {
		m.fail(fmt.Errorf("on %s, meshd %s printed no JSON: %w", m.name, args[0], err))
	}
	return value
}

// show records a command as it would be typed, with its output.
func (m *machine) show(output string, args ...string) {
	line := "meshd"
	for _, arg := range args {
		if strings.ContainsAny(arg, " *") {
			arg = `"` + arg + `"`
		}
		line += " " + arg
	}
	m.record(Event{Machine: m.name, Actor: person, Command: line, Output: output})
}

// sends runs a sending command in sight, and returns the line's id. A busy
// machine gets longer for its receipts than the default.
func (m *machine) sends(args ...string) (id string) {
	output := m.exec(append(args, "--timeout", patience.String())...)
	m.show(output, args...)
	if found := regexp.MustCompile(`\(([0-9a-f]{8})\)`).FindStringSubmatch(output); found != nil {
		return found[1]
	}
	m.check(false, fmt.Sprintf("on %s, meshd %s printed no id", m.name, args[0]))
	return ""
}

// state is what the story needs of meshd status.
type state struct {
	Running bool
	Addrs   []string
	Peers   []struct{ Connected bool }
}

func (m *machine) status() state { return query[state](m, "status") }

// session is what the story needs of an entry of meshd sessions.
type session struct {
	Machine, State string
	Running        []struct{ Suspended bool }
}

func (m *machine) sessions() []session { return query[[]session](m, "sessions") }

// startDaemon returns once the daemon answers.
func (m *machine) startDaemon() {
	m.background.Go(func() {
		m.exec("run", "--listen", "/ip4/127.0.0.1/tcp/0")
		m.check(false, "the daemon on "+m.name+" stopped")
	})
	m.until("the daemon on "+m.name+" runs", func() bool { return m.status().Running })
}
