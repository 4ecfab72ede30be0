package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
	"meshd/test/bench/wire"
)

const (
	// The first nodes of the soak send, are sampled, and never restart. The
	// others restart in turn, and a guest comes and goes besides.
	steadyNodes, soakNodes = 2, 5
	sendStep               = 100 * time.Millisecond
	soakSamples            = 120
)

// A gauge is one figure of one node over time.
type gauge struct {
	name   string
	format func(float64) string
	series []float64
}

// soaking is a soak in progress.
type soaking struct {
	*team
	gauges                 [steadyNodes][]gauge
	lines, restarts, joins int
}

func (l *lab) soakRun(ctx context.Context) error {
	t, err := l.startTeam(ctx, soakNodes, workerNodes)
	if err != nil {
		return err
	}
	if err := l.profile("soak", t.workers()[:steadyNodes]...); err != nil {
		return err
	}
	s := &soaking{team: t}
	count := func(n float64) string { return fmt.Sprintf("%.0f", n) }
	for i := range s.gauges {
		s.gauges[i] = []gauge{{name: "Resident memory", format: mib}, {name: "Live heap", format: mib},
			{name: "Goroutines", format: count}, {name: "Open files", format: count}, {name: "Store size", format: mib}}
	}
	churnStep := pick(l, 10*time.Second, 5*time.Second)
	if err := s.endure(ctx, churnStep); err != nil {
		return err
	}
	if err := t.awaitConnected(ctx); err != nil {
		return fmt.Errorf("after the soak: %w", err)
	}
	if _, err := t.steerAll(ctx, steer.Pause); err != nil {
		return fmt.Errorf("after the soak: %w", err)
	}
	l.say("For %v, two of %d nodes fill their quotas at once and then keep sending pauses and tells (%d lines in all). Every %v one of the other three restarts (%d times), "+
		"or a new member joins and the last one to join is revoked (%d times). At the end all confirm a pause. The two senders never restart, and were sampled %d times. "+
		"A figure levels off if its median over the last third of the samples is at most 10%% above that over the middle third.",
		l.soak, soakNodes, s.lines, churnStep, s.restarts, s.joins, len(s.gauges[0][0].series))
	figures := table{{"Node", "What", "First third", "Middle third", "Last third", "Highest", "Target", "Met"}}
	for i, gauges := range s.gauges {
		for _, g := range gauges {
			if len(g.series) < 3 {
				return errors.New("the machine is too busy for the soak to be sampled\nhint: make it longer")
			}
			first, middle, last := thirds(g.series)
			figures.add([]string{"founder", "member"}[i], g.name, g.format(first), g.format(middle), g.format(last), g.format(slices.Max(g.series)), "levels off", verdict(levelsOff(g.series)))
		}
	}
	l.print(figures)
	return nil
}

func (s *soaking) endure(ctx context.Context, churnStep time.Duration) error {
	for _, m := range s.machines[:steadyNodes] {
		if err := s.send(m, admission.Keep, tellQuota); err != nil {
			return err
		}
	}
	end, sends, churns, samples := time.After(s.soak), time.Tick(sendStep), time.Tick(churnStep), time.Tick(s.soak/soakSamples)
	for turn := 0; ; {
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-end:
			return nil
		case <-sends:
			turn++
			err = s.send(s.machines[turn%steadyNodes], 1, 4)
		case <-churns:
			if s.joins <= s.restarts {
				err = s.replaceGuest(ctx)
			} else {
				err = s.restart(ctx)
			}
		case <-samples:
			err = s.sample()
		}
		if err != nil {
			return err
		}
	}
}

func (s *soaking) send(m *machine, pauses, tells int) error {
	_, err1 := m.worker.call(wire.Request{Send: &wire.Send{Lines: wire.Lines{First: s.lines, Count: pauses}, Together: true}})
	_, err2 := m.worker.call(wire.Request{Send: &wire.Send{Lines: wire.Lines{First: s.lines + pauses, Count: tells}, Together: true, Tells: true}})
	s.lines += pauses + tells
	return errors.Join(err1, err2)
}

func (s *soaking) restart(ctx context.Context) error {
	m := s.machines[steadyNodes+s.restarts%(soakNodes-steadyNodes)]
	s.restarts++
	if err := m.stop(); err != nil {
		return err
	}
	return s.run(ctx, m)
}

func (s *soaking) replaceGuest(ctx context.Context) error {
	for _, guest := range s.machines[soakNodes:] {
		_, _, err := s.meshd(ctx, s.machines[0].dir, "members", "revoke", guest.name)
		if err := errors.Join(err, guest.stop()); err != nil {
			return err
		}
	}
	s.machines, s.joins = s.machines[:soakNodes], s.joins+1
	ticket, err := s.invite(ctx)
	if err != nil {
		return err
	}
	guest, err := s.enrol(ctx, "join", ticket)
	if err != nil {
		return err
	}
	return s.run(ctx, guest)
}

func (s *soaking) sample() error {
	for i, m := range s.machines[:steadyNodes] {
		u, err1 := m.usage()
		inside, err2 := m.worker.call(wire.Request{Runtime: true})
		size, err3 := storeSize(m.dir)
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		for j, value := range []float64{u.rss, float64(inside.LiveHeap), float64(inside.Goroutines), float64(len(u.files)), size} {
			s.gauges[i][j].series = append(s.gauges[i][j].series, value)
		}
	}
	return nil
}

func storeSize(dir store.Dir) (size float64, err error) {
	err = filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			size += float64(store.StampOf(path).Size) // A file that was just renamed away has none.
		}
		return err
	})
	return size, err
}
