package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/line"
	"meshd/internal/status"
)

// parseCommand checks all that can be checked without the store, and returns how long to wait for the receipts.
func parseCommand(data []byte) (c client.Command, wait time.Duration, err error) {
	if c, err = decode[client.Command](data, true); err != nil {
		return c, 0, err
	}
	c = c.Tidied()
	order, err := c.Parse()
	if err != nil || c.Timeout == "" {
		return c, client.Patience(order), err
	}
	if wait, err = human.ParseDuration(c.Timeout); err != nil || wait > maxWait {
		return c, 0, fmt.Errorf(`"timeout" is %q, and must be a duration of at most %s`, c.Timeout, maxWait)
	}
	return c, wait, nil
}

func (s *server) steers(w http.ResponseWriter, r request) error {
	data, err := readBody(w, r, maxSteerBytes)
	if err != nil {
		return err
	}
	c, wait, err := parseCommand(data)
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
	report, err := s.await(r.Context(), sent, wait)
	if err != nil {
		return err
	}
	noteOutcome(w, report)
	return reply(w, http.StatusOK, report)
}

func (s *server) send(ctx context.Context, c client.Command) (*line.Held, error) {
	order, err := s.client.Order(ctx, c)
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
	report, err := s.client.Await(ctx, h, wait)
	if err := s.client.Record(context.WithoutCancel(ctx)); err != nil {
		s.logger.Warn(err.Error())
	}
	return report, err
}
