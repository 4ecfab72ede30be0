package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/human"
	"meshd/internal/match"
	"meshd/steer"
)

// An OrderError is a mistake in an order itself, and not in the address or the line that it names.
type OrderError struct{ error }

// verbs are the sending commands.
const verbs = "stop, pause, resume, veto, lift, tell"

// A field is a part of an order that only some of the sending commands take.
type field struct {
	name  string
	given bool
	verbs string
}

// checkFields refuses a field that the command would ignore, since its sender relies on it.
func checkFields(verb string, fields ...field) error {
	if !slices.Contains(strings.Split(verbs, ", "), verb) {
		return fmt.Errorf(`"kind" is %q, and must be one of: %s`, verb, verbs)
	}
	for _, f := range fields {
		if f.given && !strings.Contains(f.verbs, verb) {
			return fmt.Errorf("%q does not go with %s, only with: %s", f.name, verb, f.verbs)
		}
	}
	return nil
}

// Check is the one check of an order, whoever gives it. Its error is an [OrderError].
func Check(o steer.Order) error {
	if err := check(o); err != nil {
		return OrderError{err}
	}
	return nil
}

func check(o steer.Order) error {
	err := checkFields(o.Verb(),
		field{"for", o.ForMS != 0, "stop, pause, veto, tell"},
		field{"key", o.Key != "", "stop, pause, veto, lift"},
		field{"also_new", o.AlsoNew, "stop, pause, veto, tell"},
		field{"park", o.Park, "stop, pause"},
		field{"stop", o.Stop != steer.Leave, "stop"},
		field{"id", o.Lifts != "", "lift"},
		field{"commands", len(o.Commands) > 0, "veto"},
		field{"paths", len(o.Paths) > 0, "veto"},
		field{"tools", len(o.Tools) > 0, "veto"},
	)
	switch {
	case err != nil:
		return err
	case !o.Kind.Known():
		return fmt.Errorf("%q is not a kind of line: a stop is a pause with Stop set", o.Kind)
	case o.Kind.Traits().Shown && strings.TrimSpace(o.Text) == "":
		return errors.New("the text is empty")
	case o.Kind == steer.Lift && o.Lifts == "":
		return errLiftWhat
	case o.AlsoNew && o.To.Session != "":
		return fmt.Errorf("--also-new does not go with %q, which is one session", o.To.Session)
	}
	if o.ForMS != 0 {
		err = checkLifetime(o, "ForMS", time.Duration(o.ForMS)*time.Millisecond)
	}
	if err == nil && o.Standing() {
		err = match.Of(&o).Check()
	}
	return cmp.Or(err, o.Check())
}

var errLiftWhat = errors.New(`a lift needs either a line's "id" or its "key"`)

// checkLifetime checks how long an order is to count. Name is what its sender calls that.
func checkLifetime(o steer.Order, name string, lifetime time.Duration) error {
	if lifetime >= time.Millisecond && lifetime <= o.Longest() {
		return nil
	}
	return fmt.Errorf("%s is %s, and must be above 0 and at most %s", name, lifetime, longest(o))
}

func longest(o steer.Order) string {
	if o.Kind == steer.Veto && !o.Standing() {
		return human.Span(o.Longest()) + ", unless the veto has a pattern"
	}
	return human.Span(o.Longest())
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
