package web

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"meshd/internal/archive"
	"meshd/internal/client"
	"meshd/internal/human"
)

func (s *server) history(w http.ResponseWriter, r request) error {
	q, err := historyQuery(r)
	if err != nil {
		return err
	}
	p, err := s.recall(w, r, q)
	if err != nil {
		return err
	}
	if !p.Older.IsZero() {
		w.Header().Set("Meshd-Older", p.Older.UTC().Format(time.RFC3339Nano))
	}
	return reply(w, http.StatusOK, p.Events)
}

// story answers with the text of history --line.
func (s *server) story(w http.ResponseWriter, r request) error {
	zone, err := time.LoadLocation(strings.TrimSpace(r.URL.Query().Get("zone")))
	if err != nil {
		return refuse(http.StatusBadRequest, "zone is %q, and must be a name that this machine knows, such as Europe/Berlin", r.URL.Query().Get("zone"))
	}
	p, err := s.recall(w, r, archive.Query{Line: r.PathValue("id")})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, p.Story(time.Now().In(zone))+"\n") // Its reader has gone.
	return nil
}

func (s *server) recall(w http.ResponseWriter, r request, q archive.Query) (client.Past, error) {
	p, err := s.public.Recall(r.Context(), q)
	noteMissing(w, p.Missing)
	switch {
	case errors.Is(err, archive.ErrNoSteer):
		return p, refuse(http.StatusNotFound, "%s", err)
	case errors.Is(err, archive.ErrAmbiguous):
		return p, bad(err)
	}
	return p, err
}

func historyQuery(r request) (q archive.Query, err error) {
	get := func(name string) string { return strings.TrimSpace(r.URL.Query().Get(name)) }
	for _, name := range []string{"line", "session", "rule"} {
		if r.URL.Query().Has(name) && get(name) == "" {
			return q, refuse(http.StatusBadRequest, "%s is empty", name)
		}
	}
	q.Line, q.Session, q.Rule = get("line"), get("session"), get("rule")
	if q.Window, err = client.ParseWindow(get("since"), get("until")); err != nil {
		return q, bad(err)
	}
	if get("before") != "" {
		if q.Before, err = human.ParseTime(get("before"), time.Now()); err != nil {
			return q, bad(err)
		}
	}
	if get("limit") != "" {
		q.Limit, err = strconv.Atoi(get("limit"))
		if err != nil || q.Limit < 1 {
			return q, refuse(http.StatusBadRequest, "limit is %q, and must be a number from 1 up", get("limit"))
		}
	}
	q.Brief, err = r.flag("brief")
	return q, err
}
