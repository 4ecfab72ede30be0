package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/steer"
)

// A command is the body of POST /api/v1/steers: a sending command's name, arguments and flags.
type command struct {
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
	Timeout  string   `json:"timeout"`

	// order has all but the address and the line to lift, and wait is for the receipts.
	order steer.Order
	wait  time.Duration
}

// parseCommand checks all that can be checked without the store.
func parseCommand(data []byte) (command, error) {
	c, err := decode[command](data, true)
	if err != nil {
		return c, err
	}
	c.Kind = strings.ToLower(c.Kind)
	for _, field := range []*string{&c.Kind, &c.To, &c.For, &c.Until, &c.Key, &c.ID, &c.Timeout} {
		*field = strings.TrimSpace(*field)
	}
	if err := c.checkFields(); err != nil {
		return c, err
	}
	c.order = steer.Order{
		Kind: steer.Kind(c.Kind), Text: c.Text, Key: c.Key, AlsoNew: c.AlsoNew, Park: c.Park, Commands: c.Commands, Paths: c.Paths, Tools: c.Tools,
	}
	if c.Kind == string(status.Stop) {
		c.order.Kind, c.order.Stop = steer.Pause, steer.Suspend
		if c.Kill {
			c.order.Stop = steer.Kill
		}
	}
	c.wait = client.Patience(c.order)
	if c.Timeout != "" {
		if c.wait, err = human.ParseDuration(c.Timeout); err != nil || c.wait > maxWait {
			return c, fmt.Errorf(`"timeout" is %q, and must be a duration of at most %s`, c.Timeout, maxWait)
		}
	}
	if c.order.Kind == steer.Lift {
		return c, nil
	}
	if c.For == "" {
		return c, client.Draft(&c.order, nil, c.Until)
	}
	lifetime, err := human.ParseDuration(c.For)
	if err != nil {
		return c, err
	}
	return c, client.Draft(&c.order, &lifetime, "")
}

// checkFields refuses a field that the kind would ignore, since its sender relies on it.
func (c *command) checkFields() error {
	if !slices.Contains([]string{"stop", "pause", "resume", "veto", "lift", "tell"}, c.Kind) {
		return fmt.Errorf(`"kind" is %q, and must be stop, pause, resume, veto, lift or tell`, c.Kind)
	}
	for _, f := range []struct {
		name  string
		given bool
		kinds string
	}{
		{"for", c.For != "", "stop, pause, veto, tell"}, {"until", c.Until != "", "stop, pause, veto, tell"},
		{"key", c.Key != "", "stop, pause, veto, lift"}, {"also_new", c.AlsoNew, "stop, pause, veto, tell"},
		{"park", c.Park, "stop, pause"}, {"kill", c.Kill, "stop"}, {"id", c.ID != "", "lift"}, {"here", c.Here, "lift"},
		{"commands", len(c.Commands) > 0, "veto"}, {"paths", len(c.Paths) > 0, "veto"}, {"tools", len(c.Tools) > 0, "veto"},
	} {
		if f.given && !strings.Contains(f.kinds, c.Kind) {
			return fmt.Errorf("%q does not go with %s, only with: %s", f.name, c.Kind, f.kinds)
		}
	}
	lift := c.Kind == string(steer.Lift)
	switch {
	case c.For != "" && c.Until != "":
		return errors.New(`give "for" or "until", not both`)
	case lift && (c.ID != "" && c.Key != "" || c.ID+c.To+c.Key == ""):
		return errors.New(`a lift needs either a line's "id" or its "key"`)
	case lift && c.ID+c.Key != "" && c.To != "" && !strings.EqualFold(c.To, "all"):
		return errors.New(`a lift goes wherever its line went, and takes no address` + "\n" + `hint: "here": true ends the line on this machine alone`)
	case !lift && c.To == "":
		return errors.New(`"to" is missing` + "\nhint: an address is all, here, a member, a session's id, lane:PATH or repo:OWNER/NAME")
	}
	return nil
}

// address completes the order from what the store knows.
func (s *server) address(ctx context.Context, c command) (o steer.Order, err error) {
	if o = c.order; o.Kind == steer.Lift {
		id := cmp.Or(c.ID, c.To)
		if c.Key != "" {
			if id, err = s.client.FindKey(c.Key); err != nil {
				return o, err
			}
		}
		return s.client.LiftOrder(id, c.Here)
	}
	if o.To, err = s.client.Resolve(ctx, c.To); err != nil {
		return o, err
	}
	if o.Stop != steer.Leave {
		client.Park(&o)
	}
	if o.AlsoNew && o.To.Session != "" {
		return o, fmt.Errorf(`"also_new" does not go with %q, which is one session`, c.To)
	}
	return o, nil
}

func (s *server) steers(w http.ResponseWriter, r request) error {
	data, err := readBody(w, r, maxSteerBytes)
	if err != nil {
		return err
	}
	c, err := parseCommand(data)
	if err != nil {
		return bad(err)
	}
	// A phone that loses its signal must not leave a stop half done.
	ctx := context.WithoutCancel(r.Context())
	send := s.send
	if r.right == Alerts {
		send = s.sendAsAlert
	}
	s.client.Refresh()
	sent, err := send(ctx, c)
	if err != nil {
		return err
	}
	report, err := s.await(r.Context(), sent, c.wait)
	if err != nil {
		return err
	}
	noteOutcome(w, report)
	return reply(w, http.StatusOK, report)
}

func (s *server) send(ctx context.Context, c command) (*line.Held, error) {
	order, err := s.address(ctx, c)
	if err != nil {
		return nil, bad(err)
	}
	sent, err := s.client.Send(ctx, order)
	if err != nil {
		return nil, err
	}
	return sent[0], nil
}

// await returns the report of a line that was just sent, and keeps the history if no daemon does.
func (s *server) await(ctx context.Context, h *line.Held, wait time.Duration) (status.Report, error) {
	report, err := s.client.Await(ctx, h, wait, client.UntilAnswered())
	if err := s.client.Record(context.WithoutCancel(ctx)); err != nil {
		s.logger.Warn(err.Error())
	}
	return report, err
}
