package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/control"
	"meshd/internal/ledger"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/steer"
	"meshd/test/bench/wire"
)

// A form is how a team's nodes are run.
type form int

const (
	// daemons are "meshd run", unless profiles are wanted.
	daemons form = iota
	// workerNodes are workers, and receivingNodes also note when lines arrive.
	workerNodes
	receivingNodes
)

// A machine is a member's store, with one session, and its running node.
type machine struct {
	name string
	dir  store.Dir
	// listen is where the founder listens again after a restart, as the others know only that.
	listen string
	*process
	// worker is nil if the node is "meshd run".
	worker *worker
}

// A team is made as people make one: with init, invite and join.
type team struct {
	*lab
	form     form
	machines []*machine
	// named counts the machines ever made.
	named int
}

// foundTeam returns a team of which only the founder runs.
func (l *lab) foundTeam(ctx context.Context, size int, f form) (*team, error) {
	t := &team{lab: l, form: f}
	founder, err := t.enrol(ctx, "init", "bench")
	if err != nil {
		return nil, err
	}
	if err := t.run(ctx, founder); err != nil {
		return nil, err
	}
	if err := founder.awaitView(ctx, func(v status.Network) bool {
		if len(v.Addrs) > 0 {
			founder.listen = v.Addrs[0]
		}
		return founder.listen != ""
	}); err != nil {
		return nil, err
	}
	ticket, err := t.invite(ctx)
	for len(t.machines) < size && err == nil {
		_, err = t.enrol(ctx, "join", ticket)
	}
	return t, err
}

// invite returns a ticket of the founder's, which lasts until a machine that joined with it is revoked.
func (t *team) invite(ctx context.Context) (ticket string, err error) {
	out, _, err := t.meshd(ctx, t.machines[0].dir, "invite", "--json", "--role", "steer", "--uses", "1000")
	if err != nil {
		return "", err
	}
	var invite struct{ Ticket string }
	err = json.Unmarshal(out, &invite)
	return invite.Ticket, err
}

// startTeam returns a team whose nodes are all connected to each other.
func (l *lab) startTeam(ctx context.Context, size int, f form) (*team, error) {
	t, err := l.foundTeam(ctx, size, f)
	if err == nil {
		err = t.run(ctx, t.machines[1:]...)
	}
	if err == nil {
		err = t.awaitConnected(ctx)
	}
	return t, err
}

func (l *lab) meshd(ctx context.Context, dir store.Dir, args ...string) ([]byte, time.Duration, error) {
	return l.timed(ctx, nil, "meshd", append(args, "--store", string(dir))...)
}

// newStore makes a store by a command of meshd's, and starts a session there.
func (l *lab) newStore(ctx context.Context, command ...string) (store.Dir, error) {
	folder, err := l.folder()
	if err != nil {
		return "", err
	}
	dir := store.Dir(folder)
	if _, _, err := l.meshd(ctx, dir, command...); err != nil {
		return "", err
	}
	return dir, l.startSessions(ctx, dir, recordedSession)
}

func (t *team) enrol(ctx context.Context, command ...string) (m *machine, err error) {
	m = &machine{name: "m" + strconv.Itoa(t.named)}
	m.dir, err = t.newStore(ctx, append(command, "--name", m.name)...)
	t.machines, t.named = append(t.machines, m), t.named+1
	return m, err
}

func (t *team) run(ctx context.Context, machines ...*machine) (err error) {
	for _, m := range machines {
		listen := cmp.Or(m.listen, "/ip4/127.0.0.1/tcp/0")
		if t.form == daemons && t.profiles == "" {
			m.process, err = t.start(t.program(ctx, "meshd", "run", "--store", string(m.dir), "--listen", listen))
		} else if m.worker, err = t.startWorker(ctx, wire.Open{System: wire.Meshd, Dir: string(m.dir), Listen: listen, Receives: t.form == receivingNodes && m != t.machines[0]}); err == nil {
			m.process = m.worker.process
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *team) workers() []*worker { return workersOf(t.machines) }

func workersOf(machines []*machine) (workers []*worker) {
	for _, m := range machines {
		if m.worker != nil {
			workers = append(workers, m.worker)
		}
	}
	return workers
}

// awaitConnected asks one daemon at a time, to keep out of their way, until a
// whole pass finds each connected to all the others.
func (t *team) awaitConnected(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	for waited := true; waited; {
		waited = false
		for _, m := range t.machines {
			links := 0
			err := m.awaitView(ctx, func(v status.Network) bool {
				links = connected(v)
				waited = waited || links < len(t.machines)-1
				return links >= len(t.machines)-1
			})
			if err != nil {
				return fmt.Errorf("%s is connected to %d of %d: %w", m.name, links, len(t.machines)-1, err)
			}
		}
	}
	return nil
}

func connected(v status.Network) (n int) {
	for _, p := range v.Peers {
		if p.Connected {
			n++
		}
	}
	return n
}

func (m *machine) awaitView(ctx context.Context, wanted func(status.Network) bool) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	for {
		done := false
		// An error means that the daemon is not up yet, or that ctx has ended.
		_ = control.Call(ctx, m.dir, control.Request{}, func(a control.Answer) bool {
			done = wanted(a.Network)
			return false
		})
		if done {
			return nil
		}
		if err := errors.Join(m.gone(), sleep(ctx, 50*time.Millisecond)); err != nil {
			return err
		}
	}
}

// steerAll runs "meshd pause all" or the like on the founder's machine, and
// fails unless every machine confirms.
func (t *team) steerAll(ctx context.Context, kind steer.Kind) (time.Duration, error) {
	return t.steerSome(ctx, len(t.machines), string(kind))
}

// steerSome is steerAll for a team of which only so many machines are there to confirm.
func (t *team) steerSome(ctx context.Context, machines int, verb string, flags ...string) (time.Duration, error) {
	const somePending = 3
	out, took, err := t.meshd(ctx, t.machines[0].dir, append([]string{verb, "all", "migration running", "--timeout", "2m"}, flags...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != somePending || machines == len(t.machines)) {
		return 0, err
	}
	confirmed := 0
	for row := range bytes.Lines(out) {
		if cells := strings.Fields(string(row)); len(cells) > 1 && row[0] == ' ' && cells[1] == string(admission.Confirmed) {
			confirmed++
		}
	}
	if confirmed != machines {
		return 0, fmt.Errorf("%d of %d machines confirmed:\n%s", confirmed, machines, out)
	}
	return took, nil
}

// commit sends orders from a store without a command for each.
func commit(ctx context.Context, dir store.Dir, orders ...steer.Order) ([]*line.Held, error) {
	book, err := ledger.Open(ctx, dir, ledger.Options{Now: time.Now})
	if err != nil {
		return nil, err
	}
	defer func() { _ = control.Wake(ctx, dir) }()
	return book.Send(ctx, orders...)
}

// lineSize returns the bytes in a signed pause like those that the workers send.
func (l *lab) lineSize(ctx context.Context) (int, error) {
	dir, err := l.newStore(ctx, "init", "bench")
	if err != nil {
		return 0, err
	}
	sent, err := commit(ctx, dir, steer.Order{Kind: steer.Pause, Text: fmt.Sprintf(wire.Text, 0)})
	if err != nil {
		return 0, err
	}
	return len(sent[0].Raw), nil
}
