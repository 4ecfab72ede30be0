package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"meshd/internal/sys"
)

// pasteLull is the silence that ends a paste. Reading goes on until then, so
// that lines pasted after the secret are not left for the shell to run.
const pasteLull = 250 * time.Millisecond

// The keys that a terminal handles by itself, unless it is raw.
const (
	keyInterrupt = 'C' - '@'
	keyEnd       = 'D' - '@'
	keyEraseLine = 'U' - '@'
	keyBackspace = '\b'
	keyDelete    = 0x7f
	// keyEndEarly is what Linux makes of a Ctrl-D from before the terminal was raw.
	keyEndEarly = 0
)

var errInterrupted = errors.New("interrupted")

// readTerminal reads a secret without showing it. The terminal is made raw,
// because otherwise it cuts a line at 1,024 bytes on macOS and 4,096 on Linux.
// Enter ends a secret that is whole. An empty line or Ctrl-D ends any text.
func (a *app) readTerminal(ctx context.Context, tty *os.File, what string) (string, error) {
	fd := int(tty.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() {
		_ = term.Restore(fd, before) // It fails only if the terminal has gone.
		fmt.Fprintln(a.Stderr)
	}()
	fmt.Fprintf(a.Stderr, "Paste the %s, which is not shown, and press Enter: ", what)
	var text []byte
	for len(text) < maxPaste {
		keys, err := readBurst(ctx, tty)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		ended := err != nil || len(text) > 0 && text[len(text)-1] == '\n' && len(bytes.Trim(keys, "\r\n")) == 0
		for _, key := range keys {
			switch key {
			case keyInterrupt:
				return "", errInterrupted
			case keyEnd, keyEndEarly:
				ended = true
			case keyEraseLine:
				text = text[:bytes.LastIndexByte(text, '\n')+1]
			case keyBackspace, keyDelete:
				text = text[:max(len(text)-1, 0)]
			case '\r':
				text = append(text, '\n')
			default:
				text = append(text, key)
			}
		}
		entered := text[:bytes.LastIndexByte(text, '\n')+1]
		if ended || isSecret(ansi.Strip(string(entered))) {
			break
		}
		if bytes.ContainsAny(keys, "\r\n") && len(entered) == len(text) {
			fmt.Fprintf(a.Stderr, "\r\nThat is not a whole %s. Paste the rest, or press Enter to stop: ", what)
		}
	}
	return ansi.Strip(string(text)), nil
}

// readBurst waits for input, and returns all that comes before the next lull.
func readBurst(ctx context.Context, tty *os.File) (keys []byte, err error) {
	buffer := make([]byte, 4<<10)
	for len(keys) < maxPaste {
		if ctx.Err() != nil {
			return nil, errInterrupted
		}
		ready, err := sys.AwaitInput(tty, pasteLull)
		switch {
		case err != nil:
			return nil, err
		case ready:
			n, err := tty.Read(buffer)
			keys = append(keys, buffer[:n]...)
			if err != nil {
				return keys, err
			}
		case len(keys) > 0:
			return keys, nil
		}
	}
	return keys, nil
}
