package client

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/match"
	"meshd/steer"
)

// Draft tidies and checks an order as a person gave it, all but its address.
// Its end is given as a lifetime or as a time, or else is the default.
func Draft(o *steer.Order, lifetime *time.Duration, until string) error {
	o.Text = strings.TrimSpace(strings.ReplaceAll(o.Text, "\r\n", "\n"))
	if o.Text == "" && o.Kind.Traits().Shown {
		return errors.New("the text is empty")
	}
	o.Key = strings.TrimSpace(o.Key)
	longest := human.Span(o.Longest())
	if o.Kind == steer.Veto && !o.Standing() {
		longest += ", unless the veto has a pattern"
	}
	switch {
	case until != "":
		end, err := human.ParseUntil(until, time.Now())
		if err != nil {
			return err
		}
		left := time.Until(end)
		if left <= 0 || left > o.Longest() {
			return fmt.Errorf("--until is %s, and must be within the next %s", end.Format(time.DateTime), longest)
		}
		o.ForMS = left.Milliseconds()
	case lifetime != nil:
		if *lifetime < time.Millisecond || *lifetime > o.Longest() {
			return fmt.Errorf("--for is %s, and must be above 0 and at most %s", *lifetime, longest)
		}
		o.ForMS = lifetime.Milliseconds()
	}
	if o.Standing() {
		if err := match.Of(o).Check(); err != nil {
			return err
		}
	}
	return o.Check()
}

// Park has an addressed pause make calls wait, in the sessions that start later too. A stop is such a pause.
func Park(o *steer.Order) { o.Park, o.AlsoNew = true, o.To.Session == "" }

// Patience returns how long an order's receipts are waited for, unless its sender says otherwise.
func Patience(o steer.Order) time.Duration {
	if o.Stops() != steer.Leave {
		return 5 * time.Second // A command has two seconds to end before it is made to.
	}
	return 2 * time.Second
}

// ParseWindow reads the two ends of a span of history, either of which may be empty.
func ParseWindow(since, until string) (w history.Window, err error) {
	if since != "" {
		w.Since, err = human.ParseTime(since, time.Now())
	}
	if until != "" && err == nil {
		w.Until, err = human.ParseTime(until, time.Now())
		if err == nil && w.Until.Before(w.Since) {
			err = errors.New("--until is before --since")
		}
	}
	return w, err
}
