package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/steer"
)

// A Command is an order as a person gives it: a sending command's name, arguments and
// flags. It is also the body of POST /api/v1/steers.
type Command struct {
	Kind     string   `json:"kind"`
	To       string   `json:"to"`
	Text     string   `json:"text"`
	For      string   `json:"for"`
	Until    string   `json:"until"`
	Key      string   `json:"key"`
	AlsoNew  bool     `json:"also_new"`
	Park     bool     `json:"park"`
	Kill     bool     `json:"kill"`
	Commands []string `json:"commands"`
	Paths    []string `json:"paths"`
	Tools    []string `json:"tools"`
	ID       string   `json:"id"`
	Here     bool     `json:"here"`
	// Timeout is how long to wait for the receipts, and is no part of the order.
	Timeout string `json:"timeout"`
}

// Tidied returns the command without stray spaces, capitals in its kind, or carriage returns.
func (c Command) Tidied() Command {
	c.Kind, c.Text = strings.ToLower(c.Kind), strings.ReplaceAll(c.Text, "\r\n", "\n")
	for _, text := range []*string{&c.Kind, &c.To, &c.Text, &c.For, &c.Until, &c.Key, &c.ID, &c.Timeout} {
		*text = strings.TrimSpace(*text)
	}
	return c
}

// Parse checks all that can be checked without a store, and returns the order without its
// address. A lift names its line as it was typed. The error is an [OrderError].
func (c Command) Parse() (steer.Order, error) {
	o, err := c.Tidied().parse()
	if err != nil {
		return o, OrderError{err}
	}
	return o, Check(o)
}

func (c Command) parse() (steer.Order, error) {
	o := steer.Order{
		Kind: steer.Kind(c.Kind), Text: c.Text, Key: c.Key, AlsoNew: c.AlsoNew, Park: c.Park,
		Commands: c.Commands, Paths: c.Paths, Tools: c.Tools, Lifts: c.ID,
	}
	err := checkFields(c.Kind, field{"until", c.Until != "", "stop, pause, veto, tell"}, field{"kill", c.Kill, "stop"}, field{"here", c.Here, "lift"})
	if err != nil {
		return o, err
	}
	switch o.Kind {
	case status.Stop:
		o.Kind, o.Stop = steer.Pause, steer.Suspend
		if c.Kill {
			o.Stop = steer.Kill
		}
	case steer.Lift:
		if c.ID != "" && c.Key != "" {
			return o, errLiftWhat
		}
		if c.ID+c.Key != "" && c.To != "" && !strings.EqualFold(c.To, "all") {
			return o, errors.New("a lift goes wherever its line went, and takes no address\n" + `hint: "here": true ends the line on this machine alone`)
		}
		o.Lifts = cmp.Or(c.ID, c.Key, c.To)
	}
	lifetime, err := c.lifetime(o)
	o.ForMS = lifetime.Milliseconds()
	return o, err
}

// lifetime returns how long the order is to count, or 0 for the default.
func (c Command) lifetime(o steer.Order) (time.Duration, error) {
	switch {
	case c.For != "" && c.Until != "":
		return 0, errors.New(`give "for" or "until", not both`)
	case c.For != "":
		lifetime, err := human.ParseDuration(c.For)
		return lifetime, cmp.Or(err, checkLifetime(o, "--for", lifetime))
	case c.Until != "":
		end, err := human.ParseUntil(c.Until, time.Now())
		left := time.Until(end)
		if err == nil && checkLifetime(o, "--until", left) != nil {
			err = fmt.Errorf("--until is %s, and must be within the next %s", end.Format(time.DateTime), longest(o))
		}
		return left, err
	}
	return 0, nil
}

// Order returns the order for a command, with the address or the line that it names.
func (c *Client) Order(ctx context.Context, cmd Command) (steer.Order, error) {
	cmd = cmd.Tidied()
	o, err := cmd.Parse()
	if err != nil {
		return o, err
	}
	if o.Kind == steer.Lift {
		if cmd.Key != "" {
			if o.Lifts, err = c.FindKey(cmd.Key); err != nil {
				return o, err
			}
		}
		return c.LiftOrder(o.Lifts, cmd.Here)
	}
	if cmd.To == "" {
		return o, errors.New(`the address "to" is missing` + "\n" + addressHint)
	}
	if o.To, err = c.Resolve(ctx, cmd.To); err != nil {
		return o, err
	}
	if o.Stop != steer.Leave {
		Park(&o)
	}
	return o, Check(o)
}
