package top

import (
	"context"
	"errors"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"meshd/internal/client"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/steer"
)

// sendWait is the longest that an order waits for the store's lock.
const sendWait = 10 * time.Second

// request is an order, numbered so that an earlier one's receipts are not taken for its own.
type request struct {
	serial int
	order  steer.Order
}

// outcome is what has become of a request so far.
type outcome struct {
	serial int
	report *status.Report
	// unsent is why the order failed, and err why there is no report.
	unsent, err error
}

// sender sends orders one after another, and follows the latest.
type sender struct {
	client *client.Client
	post   func(tea.Msg)
}

// serve sends every request, even after ctx has ended: a pause that was
// confirmed just before quitting must go out. It returns the failures that came
// too late to be shown.
func (s sender) serve(ctx context.Context, requests <-chan request) (unshown error) {
	stop := func() {}
	for r := range requests {
		stop()
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendWait)
		sent, err := s.send(limited, r.order)
		cancel()
		if sent == nil {
			err = fmt.Errorf("the %s failed: %w", r.order.Verb(), err)
			if s.post(outcome{serial: r.serial, unsent: err}); ctx.Err() != nil {
				unshown = errors.Join(unshown, err)
			}
			continue
		}
		following, end := context.WithCancel(ctx)
		done := make(chan struct{})
		go func() {
			defer close(done)
			s.follow(following, r.serial, sent)
		}()
		stop = func() { end(); <-done }
	}
	stop()
	return unshown
}

func (s sender) send(ctx context.Context, order steer.Order) (*line.Held, error) {
	if order.Kind == steer.Lift { // It goes wherever its line went.
		addressed, err := s.client.LiftOrder(order.Lifts, false)
		if err != nil {
			return nil, err
		}
		order.To = addressed.To
	}
	sent, err := s.client.Send(ctx, order)
	if err != nil {
		return nil, err
	}
	_, err = s.client.Await(ctx, sent[0], 0)
	return sent[0], err
}

func (s sender) follow(ctx context.Context, serial int, sent *line.Held) {
	_, err := s.client.Follow(ctx, sent, func(r status.Report) bool {
		s.post(outcome{serial: serial, report: &r})
		return true
	})
	if err != nil {
		s.post(outcome{serial: serial, err: err})
	}
}
