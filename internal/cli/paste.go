package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"meshd/membership"
)

// maxPaste bounds a ticket or a key that is read from a stream.
const maxPaste = 1 << 20

// pasted returns a long secret. One that was wrapped and not quoted comes as
// several arguments, and - stands for standard input.
func (a *app) pasted(what string, args []string) (string, error) {
	if text := strings.Join(args, " "); text != "-" {
		return text, nil
	}
	text, err := io.ReadAll(io.LimitReader(a.Stdin, maxPaste))
	if err != nil {
		return "", fmt.Errorf("cannot read the %s: %w", what, err)
	}
	return string(text), nil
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
