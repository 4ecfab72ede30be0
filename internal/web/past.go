package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"meshd/internal/history"
	"meshd/internal/words"
	"meshd/steer"
)

// past is the history, as far as the page shows it.
type past struct {
	// events are oldest first.
	events  []history.Event
	missing []string
	err     error
}

func historyRows(p past) (rows []row) {
	if p.err != nil {
		rows = append(rows, row{Key: "error", Alert: "Not all of it can be read: " + steer.Printable(p.err.Error())})
	}
	if len(p.missing) > 0 {
		rows = append(rows, row{Key: "missing", Alert: "This lacks the part of " + words.List(p.missing) + "."})
	}
	for _, e := range slices.Backward(p.events) {
		r := row{Key: e.Key(), Time: e.Time, Title: e.Event, Detail: e.Says}
		// A lift's story is a part of that of the steer which it ends.
		if e.Lifted != nil {
			e = *e.Lifted
		}
		if e.Line != "" && e.Event != history.Member {
			r.Action = &action{Button: "Story", Question: fmt.Sprintf("The story of %.8s", steer.Printable(e.Line)), Story: "api/v1/history/" + url.PathEscape(e.Line)}
		}
		rows = append(rows, r)
	}
	return rows
}

// moreRow ends a list that has so many events.
func moreRow(shown int) row {
	return row{Key: "more", Action: &action{Button: "Show more", Question: "Show more of the history", More: fmt.Sprint("board/history?limit=", shown+moreEvents)}}
}

// moreHistory answers with the rows of the latest events, of any day. Each answer has them all, so that none falls between two.
func (s *server) moreHistory(w http.ResponseWriter, r request) error {
	q, err := historyQuery(r)
	if err != nil {
		return err
	}
	q.Brief = true
	p, err := s.public.Recall(r.Context(), q)
	last := moreRow(q.Limit)
	if p.Older.IsZero() {
		last = row{Key: last.Key, Detail: "Nothing older is kept."}
	}
	return reply(w, http.StatusOK, append(historyRows(past{p.Events, p.Missing, err}), last))
}
