package web

import (
	"net/http"
	"strings"

	"meshd/internal/client"
	"meshd/internal/status"
)

func (s *server) status(w http.ResponseWriter, r request) error {
	snapshot, err := s.client.Look(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, client.OverviewOf(snapshot))
}

func (s *server) sessions(w http.ResponseWriter, r request) error {
	all, err := r.flag("all")
	if err != nil {
		return err
	}
	snapshot, err := s.client.Look(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, status.Sessions(snapshot.Machines(), all))
}

func (s *server) rules(w http.ResponseWriter, r request) error {
	list, missing, err := s.client.Rules(r.Context(), false)
	if err != nil {
		return err
	}
	noteMissing(w, missing)
	return reply(w, http.StatusOK, list)
}

// noteMissing names the members whose part of the history an answer lacks.
func noteMissing(w http.ResponseWriter, names []string) {
	if len(names) > 0 {
		w.Header().Set("Meshd-Missing", strings.Join(names, ", "))
	}
}

func (s *server) receipts(w http.ResponseWriter, r request) error {
	s.client.Refresh()
	h, err := s.client.Find(r.PathValue("id"))
	if err != nil {
		return bad(err)
	}
	report, err := s.client.Fetch(r.Context(), h)
	if err != nil {
		return err
	}
	noteOutcome(w, report)
	return reply(w, http.StatusOK, report)
}

// noteOutcome says in a header what a command says with its exit code.
func noteOutcome(w http.ResponseWriter, r status.Report) {
	w.Header().Set("Meshd-Outcome", string(r.Outcome))
}
