package web

import (
	"context"
	"errors"
	"net/http"

	"meshd/internal/client"
	"meshd/steer"
)

// An order is the body of POST /board: an action's own, with the reason that was typed.
type order struct {
	Kind steer.Kind `json:"kind"`
	// To is an address, or the request that is answered.
	To string `json:"to,omitempty"`
	// Lifts has the start of the id of each line to lift, and Here is as for the command.
	Lifts []string `json:"lifts,omitempty"`
	Here  bool     `json:"here,omitempty"`
	Text  string   `json:"text,omitempty"`
	// Seen is, for a resume, the board's [focus.digest].
	Seen string `json:"seen,omitempty"`
}

// act sends an order. What becomes of it is on the board.
func (s *server) act(w http.ResponseWriter, r request) error {
	data, err := readBody(w, r, maxSteerBytes)
	if err != nil {
		return err
	}
	o, err := decode[order](data, true)
	if err != nil {
		return bad(err)
	}
	// A phone that loses its signal must not leave a stop half done.
	ctx := context.WithoutCancel(r.Context())
	s.client.Refresh()
	orders, err := s.resolve(ctx, o)
	if err != nil {
		return bad(err)
	}
	sent, err := s.client.Send(ctx, orders...)
	if err == nil {
		_, err = s.await(ctx, sent[0], 0)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// resolve returns at least one order, or an error.
func (s *server) resolve(ctx context.Context, o order) (orders []steer.Order, err error) {
	if o.Kind.Traits().Answers {
		answer, err := s.client.AnswerOrder(ctx, o.Kind, o.To, o.Text, 0)
		return []steer.Order{answer}, err
	}
	if o.Kind == steer.Resume {
		now, err := s.client.Look(ctx)
		if err != nil {
			return nil, err
		}
		if focusOf(now).digest(now) != o.Seen {
			return nil, errors.New("nothing was sent, as the stops and pauses have changed since this was opened\nhint: close this, and look at them first")
		}
	}
	if o.Kind != steer.Lift {
		one, err := s.client.Order(ctx, client.Command{Kind: string(o.Kind), To: o.To, Text: o.Text, AlsoNew: o.Kind == steer.Pause, Park: o.Kind == steer.Pause})
		return []steer.Order{one}, err
	}
	if len(o.Lifts) == 0 {
		return nil, errors.New("a lift must name a line")
	}
	for _, id := range o.Lifts {
		lift, err := s.client.LiftOrder(id, o.Here)
		if err != nil {
			return nil, err
		}
		lift.Text = o.Text
		orders = append(orders, lift)
	}
	return orders, client.Check(orders[0])
}
