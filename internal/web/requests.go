package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"meshd/internal/client"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

// An answer is the body of POST /api/v1/requests/ID.
type answer struct {
	Answer string `json:"answer"`
	Text   string `json:"text"`
}

func (s *server) requests(w http.ResponseWriter, r request) error {
	snapshot, err := s.client.Look(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, client.RequestsOf(s.client.Dir(), snapshot))
}

func (s *server) answer(w http.ResponseWriter, r request) error {
	data, err := readBody(w, r, maxSteerBytes)
	if err != nil {
		return err
	}
	a, err := decode[answer](data, true)
	if err != nil {
		return bad(err)
	}
	kind := steer.Kind(strings.ToLower(strings.TrimSpace(a.Answer)))
	if !kind.Traits().Answers {
		return refuse(http.StatusBadRequest, `"answer" is %q, and must be allow or deny`, a.Answer)
	}
	ctx := context.WithoutCancel(r.Context())
	order, err := s.client.AnswerOrder(ctx, kind, r.PathValue("id"), a.Text, 0)
	if err != nil {
		return bad(err)
	}
	sent, err := s.client.Send(ctx, order)
	if err != nil {
		return err
	}
	report, err := s.await(r.Context(), sent[0], client.Patience(order))
	if err != nil {
		return err
	}
	noteOutcome(w, report)
	return reply(w, http.StatusOK, report)
}

func requestRows(requests []status.Request, self membership.Key) (rows []row) {
	for _, r := range requests {
		item := row{
			Key: r.ID, Tone: toneUnsure, Title: r.Rule, Aside: fmt.Sprintf("%.8s@%s", r.Session, r.Machine), Time: r.Since,
			Note: r.Reason, Detail: words.RequestState(r), Code: r.Call(),
		}
		if r.MayAnswer {
			item.Action = &action{Button: "Allow", Question: "Allow this call on " + r.Machine + ", once?", Effect: r.Call(), Order: order{Kind: steer.Allow, To: r.ID}}
			item.Other = &action{
				Button: "Deny", Question: "Deny this call on " + r.Machine + "?", Effect: r.Call(), Order: order{Kind: steer.Deny, To: r.ID},
				Readers: readers(r.Node != self),
			}
		}
		rows = append(rows, item)
	}
	return rows
}
