// Package top is the live view: every machine and session, what is in force,
// the newest lines, and keys to steer with.
//
// It styles text with x/ansi, on which lipgloss is built, because importing
// lipgloss runs "tmux info" at the start of every meshd command.
package top

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"meshd/internal/client"
	"meshd/internal/line"
	"meshd/internal/status"
)

// Options are the terminal and the person at it.
type Options struct {
	In     io.Reader
	Out    io.Writer
	Colour bool
	// Agent names the harness whose shell this is, if resuming is to be refused.
	Agent string
}

// queued is how many orders may wait for a store that is locked.
const queued = 16

// Run shows the live view until the person quits or ctx ends.
func Run(ctx context.Context, c *client.Client, o Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests := make(chan request, queued)
	program := tea.NewProgram(newModel(o, requests),
		tea.WithInput(o.In), tea.WithOutput(o.Out), tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI))
	context.AfterFunc(ctx, program.Quit)

	var workers sync.WaitGroup
	var unsent error
	workers.Go(func() {
		r := &reader{client: c}
		c.WatchLeading(ctx, func(s *status.Snapshot, lead *line.Held, err error) bool {
			view := r.read(s, err)
			if lead != nil {
				view.leading = new(s.Report(lead))
			}
			program.Send(view)
			return true
		})
	})
	workers.Go(func() { unsent = sender{c, program.Send}.serve(ctx, requests) })
	_, err := program.Run()
	cancel()
	close(requests)
	workers.Wait()
	if err != nil {
		err = fmt.Errorf("cannot show the live view: %w", err)
	}
	return errors.Join(err, unsent)
}

// Print writes one plain snapshot, with nothing cut to fit a window.
func Print(ctx context.Context, c *client.Client, out io.Writer) error {
	m := newModel(Options{}, nil)
	m.width, m.plain = math.MaxInt32, true
	s, err := c.Look(ctx)
	c.CountTokens(s, false)
	view := (&reader{client: c}).read(s, err)
	if lead := s.Leading(); lead != nil {
		report, err := c.Fetch(ctx, lead)
		view.leading, view.err = &report, errors.Join(view.err, err)
	}
	m.take(view)
	lines := m.header()
	panels := []panel{m.machines(), m.inForce(), m.recent()}
	if len(m.open) > 0 {
		panels = append([]panel{m.requestList()}, panels...)
	}
	for _, p := range panels {
		if lines = append(lines, ""); p.title != "" {
			lines = append(lines, p.title)
		}
		lines = append(lines, p.lines(0, p.count)...)
	}
	_, err = io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return errors.Join(m.err, err)
}
