package web

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestTheRulesAreInTheAPIAndOnThePage(t *testing.T) {
	const path = "/api/v1/rules"
	d := newDesk(t)
	d.want(http.StatusOK, Full, path, "", `"version":""`, `"rules":[]`)
	_, set, err := d.ApplyRules(t.Context(), "[[rule]]\nname = 'no-push'\ncommands = ['git push']", true)
	d.Must(err)
	d.want(http.StatusOK, Full, path, "", `"version":"`+set.Version, `"by":"ana"`, `"time":`, `"name":"no-push","action":"block","hits":0`)
	d.want(http.StatusUnauthorized, "", path, "")

	s := d.Snapshot(nil)
	rows := steerRows(s, focusOf(s))
	if !slices.ContainsFunc(rows, func(r row) bool { return r.Key == "rules" && strings.Contains(r.Detail, "1 rule") && r.Action == nil }) {
		t.Errorf("want a row for the rules, with no button, in %+v", rows)
	}
}
