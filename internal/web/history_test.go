package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"meshd/internal/history"
)

func TestTheHistoryComesInPagesThatMissNothing(t *testing.T) {
	d := newDesk(t)
	for i := range 130 {
		// Three share each instant.
		e := history.Event{Event: history.Blocked, Time: time.Now().Truncate(time.Hour).Add(-time.Duration(i/3) * time.Second), Session: fmt.Sprint("s", i)}
		d.Must(history.Record(d.Store, e, ""))
	}
	seen, pages := map[string]int{}, 0
	for before := ""; pages == 0 || before != ""; pages++ {
		w := d.call(Full, "/api/v1/history?limit=50&before="+url.QueryEscape(before), "")
		var events []history.Event
		d.Must(json.Unmarshal(w.Body.Bytes(), &events))
		for _, e := range events {
			if seen[e.Session]++; seen[e.Session] > 1 || !strings.Contains(e.Says, "session "+e.Session+" on ana had 1 call") {
				t.Fatalf("page %d has %+v", pages, e)
			}
		}
		before = w.Header().Get("Meshd-Older")
	}
	if len(seen) != 130 || pages != 3 {
		t.Errorf("%d events in %d pages", len(seen), pages)
	}
	d.want(http.StatusBadRequest, Full, "/api/v1/history?limit=0", "", "from 1 up")
	d.want(http.StatusBadRequest, Full, "/api/v1/history?session=s", "", "is the start of 130 ids")
	d.want(http.StatusBadRequest, Full, "/api/v1/history?since=1M", "", "minutes or months")
}

func TestOneSteersStoryHasNothingThatStaysOnItsMachine(t *testing.T) {
	d := newDesk(t)
	d.steer(Full, `{"kind":"veto","to":"here","text":"another","commands":["rm"],"timeout":"0"}`)
	veto := d.steer(Full, `{"kind":"veto","to":"here","text":"a freeze","key":"freeze","commands":["git push"],"timeout":"0"}`)
	d.Must(history.Record(d.Store, history.Event{Event: history.Blocked, Time: time.Now(), Line: veto.ID, Session: "s1", Folder: "/secret", Transcript: "/secret/log"}, "git push secret"))
	d.steer(Full, `{"kind":"lift","key":"freeze","timeout":"0"}`)
	for _, path := range []string{"/" + veto.ID[:8], "?line=" + veto.ID, "?session=s1@ana", "?rule=FREEZE"} {
		text := d.want(http.StatusOK, Full, "/api/v1/history"+path, "", "a freeze", "command git push", "session s1 on ana", "was lifted by ana")
		if strings.Contains(text, "secret") || strings.Contains(text, "another") {
			t.Errorf("%s has too much: %s", path, text)
		}
	}
	d.want(http.StatusNotFound, Full, "/api/v1/history/zz", "", "no steer in the history")
	d.want(http.StatusBadRequest, Full, "/api/v1/history/"+veto.ID+"?zone=Mars", "", "zone")
}

func TestAFilterThatWouldBePassedOverIsRefused(t *testing.T) {
	d := newDesk(t)
	for path, words := range map[string]string{
		"history?sesion=s1":       "takes since, until, line, session",
		"history?rule=a&rule=b":   "more than once",
		"history?since=1h;rule=a": "cannot read the query",
		"history?session=":        "session is empty",
		"history/abcd?tz=UTC":     "takes zone",
		"requests?machine=ben":    "takes none",
		"rules?here":              `unknown parameter "here"`,
	} {
		d.want(http.StatusBadRequest, Full, "/api/v1/"+path, "", words)
	}
	d.want(http.StatusOK, Full, steers+"?from=chat", `{"kind":"pause","to":"here","timeout":"0"}`)
}
