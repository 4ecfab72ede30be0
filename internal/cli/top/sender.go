package top

import (
	"context"
	"errors"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"meshd/internal/client"
	"meshd/internal/ledger"
	"meshd/steer"
)

const (
	// sendWait is the longest that an order waits for the store's lock.
	sendWait = 10 * time.Second
	// answerWait is how long receipts are followed closely; after that they are
	// looked up once a receiptStep, since an idle session may take hours.
	answerWait  = 3 * time.Second
	receiptStep = time.Second
)

// request is an order, numbered so that an earlier one's receipts are not taken for its own.
type request struct {
	serial int
	order  steer.Order
}

// outcome is what has become of a request so far.
type outcome struct {
	serial int
	report *client.Report
	// unsent is why the order failed, and err why there is no report.
	unsent, err error
}

// sender sends orders one after another, and follows the latest.
type sender struct {
	client  *client.Client
	post    func(tea.Msg)
	refresh chan<- struct{}
}

// serve sends every request, even after ctx has ended: a pause that was
// confirmed just before quitting must go out. It returns the failures that came
// too late to be shown.
func (s sender) serve(ctx context.Context, requests <-chan request) (unshown error) {
	stop := func() {}
	for r := range requests {
		stop()
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendWait)
		sent, _, err := s.client.Steer(limited, r.order, 0)
		cancel()
		if sent == nil {
			err = fmt.Errorf("the %s failed: %w", r.order.Kind, err)
			if s.post(outcome{serial: r.serial, unsent: err}); ctx.Err() != nil {
				unshown = errors.Join(unshown, err)
			}
			continue
		}
		select {
		case s.refresh <- struct{}{}:
		default:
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

func (s sender) follow(ctx context.Context, serial int, line *ledger.Held) {
	for closely, tick := true, time.Tick(receiptStep); ctx.Err() == nil; closely = false {
		limited, cancel := context.WithTimeout(ctx, answerWait)
		_, err := s.client.Follow(limited, line, func(r client.Report) bool {
			if ctx.Err() == nil {
				s.post(outcome{serial: serial, report: &r})
			}
			return closely
		})
		cancel()
		if err != nil {
			s.post(outcome{serial: serial, err: err})
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
		if s.client.Sync(ctx) == nil && s.client.Line(line.Hash) != nil {
			line = s.client.Line(line.Hash)
		}
	}
}
