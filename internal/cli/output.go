package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/term"

	"meshd/internal/cli/table"
	"meshd/internal/human"
)

// emit prints value as JSON if that was asked for, and else calls forPerson.
func emit[T any](a *app, value T, forPerson func()) error {
	if !a.json {
		forPerson()
		return nil
	}
	enc := json.NewEncoder(a.Stdout)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// say prints lines for a person.
func (a *app) say(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(a.Stdout, line)
	}
}

// warn prints beside the output, so that it is seen with --json too.
func (a *app) warn(text string) { fmt.Fprintln(a.Stderr, "warning: "+text) }

// table prints rows in aligned columns.
func (a *app) table(indent string, rows [][]string) {
	out := bufio.NewWriter(a.Stdout)
	defer out.Flush()
	for _, line := range table.Lines(rows, 3, math.MaxInt) {
		fmt.Fprintln(out, indent+line)
	}
}

// terminal reports whether the output goes to one.
func (a *app) terminal() bool {
	f, ok := a.Stdout.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// paint colours a state by whether it is good news, on a terminal.
func (a *app) paint(state string) string {
	var colour string
	switch state {
	case "confirmed", "connected", "running", "admitted", "ok":
		colour = "32"
	case "pending", "deferred", "unsure", "stopped", "paused", "warning", "suspended":
		colour = "33"
	case "refused", "revoked", "evicted", "not running", "not answering", "broken", "unreached", "failed":
		colour = "31"
	}
	if colour == "" || !a.colours {
		return state
	}
	return "\x1b[" + colour + "m" + state + "\x1b[0m"
}

// duration is a flag that takes a duration as people write it.
type duration struct {
	time.Duration
	// given is set if the flag was used.
	given bool
}

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if d.Duration == 0 {
		return ""
	}
	return human.Span(d.Duration)
}

func (d *duration) Set(text string) (err error) {
	d.Duration, err = human.ParseDuration(text)
	d.given = true
	return err
}
