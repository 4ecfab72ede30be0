package recorder

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"meshd/internal/history"
	"meshd/internal/sys"
)

const (
	// noticesAMinute is the rate limit of the notify program, and noticeTime its time limit.
	noticesAMinute = 20
	noticeTime     = 10 * time.Second
)

// allow returns how many of so many notices the rate limit lets through, and counts those.
func (s *state) allow(notices int, now time.Time) int {
	s.Notified = slices.DeleteFunc(s.Notified, func(t time.Time) bool { return now.Sub(t).Abs() > time.Minute })
	notices = max(0, min(notices, noticesAMinute-len(s.Notified)))
	s.Notified = append(s.Notified, slices.Repeat([]time.Time{now}, notices)...)
	return notices
}

// Notify runs the owner's program, with no shell, and gives it the event on its input.
func Notify(ctx context.Context, program []string, e history.Event) error {
	if len(program) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, noticeTime)
	defer cancel()
	e.Time = e.Time.UTC()
	input, err := json.Marshal(e)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program[0], program[1:]...)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(append(input, '\n')), time.Second
	// The limit is for whatever it starts too.
	sys.KillGroupOnCancel(cmd)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the notify program %s failed: %w", program[0], cmp.Or(ctx.Err(), err))
	}
	return nil
}
