package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"meshd/membership"
)

const (
	// maxPaste bounds a ticket or a key that is read from a stream.
	maxPaste = 1 << 20
	// maxPastedLine is within the 1,024 bytes that a terminal's line holds on macOS.
	maxPastedLine = 900
)

// toPaste returns a command for a person to copy. On a terminal a long one goes
// on over several lines, so that a shell with no line editor gets all of it.
func (a *app) toPaste(command string) string {
	var lines []string
	for len(command) > maxPastedLine && a.terminal() {
		lines, command = append(lines, command[:maxPastedLine]), command[maxPastedLine:]
	}
	return strings.Join(append(lines, command), "\\\n")
}

// pasted returns a long secret. One that was wrapped and not quoted comes as
// several arguments, and - stands for standard input.
func (a *app) pasted(ctx context.Context, what string, args []string) (string, error) {
	text := strings.Join(args, " ")
	if text == "-" {
		return a.readSecret(ctx, a.Stdin, what)
	}
	if len(text) > maxPastedLine && !isSecret(text) {
		a.warn("some shells cut a line this long: give - in place of the " + what + ", and paste it when asked")
	}
	return text, nil
}

// readSecret reads a file, a pipe or a terminal.
func (a *app) readSecret(ctx context.Context, from io.Reader, what string) (text string, err error) {
	if tty, ok := from.(*os.File); ok && term.IsTerminal(int(tty.Fd())) {
		text, err = a.readTerminal(ctx, tty, what)
	} else {
		var data []byte
		data, err = io.ReadAll(io.LimitReader(from, maxPaste))
		text = string(data)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the %s: %w", what, err)
	}
	return text, nil
}

// isSecret reports whether text holds a whole secret of any kind.
func isSecret(text string) bool {
	_, err := membership.ParseRecoveryKey(text)
	return err == nil || mistaken(text, nil) != nil
}

// mistaken returns a better error than err for a secret that is of another kind than was wanted.
func mistaken(text string, err error) error {
	if _, bad := membership.ParseTicket(text); bad == nil {
		return errors.New("that is a ticket\nhint: give it to meshd join, on the machine that joins")
	}
	if _, bad := membership.ParseOffer(text); bad == nil {
		return errors.New("that is a relay's offer\nhint: give it to meshd members add, on an admin's machine")
	}
	if _, bad := membership.ParsePass(text); bad == nil {
		return errors.New("that is a pass\nhint: set $MESHD_PASS to it, and use meshd exec")
	}
	return err
}
