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

// Run shows the live view until the person quits or ctx ends. A client is for
// one goroutine, so it takes two on the same store.
func Run(ctx context.Context, reading, sending *client.Client, o Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests, refresh := make(chan request, queued), make(chan struct{}, 1)
	program := tea.NewProgram(newModel(o, requests),
		tea.WithInput(o.In), tea.WithOutput(o.Out), tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI))
	context.AfterFunc(ctx, program.Quit)

	var workers sync.WaitGroup
	var unsent error
	workers.Go(func() { (&reader{client: reading}).watch(ctx, refresh, program.Send) })
	workers.Go(func() { unsent = sender{sending, program.Send, refresh}.serve(ctx, requests) })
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
	m.take((&reader{client: c}).read(ctx))
	lines := m.header()
	for _, p := range []panel{m.machines(), m.inForce(), m.recent()} {
		if lines = append(lines, ""); p.title != "" {
			lines = append(lines, p.title)
		}
		lines = append(lines, p.lines(0, p.count)...)
	}
	_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return errors.Join(m.err, err)
}
