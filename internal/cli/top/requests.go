package top

import (
	"fmt"
	"slices"

	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// The view shows no request's id, since an agent may read a snapshot.

// requestLines are for the header: the first few requests, and how many more there are.
func (m *model) requestLines() (lines []string) {
	const most = 3
	if m.page == requestsPage || m.plain {
		return nil
	}
	for _, r := range m.open[:min(len(m.open), most)] {
		lines = append(lines, m.line(cell{"a", strong}, cell{" REQUEST ", wary}, cell{fmt.Sprintf("from %s under %s: %s", r.Machine, r.Rule, r.Call()), normal}))
	}
	if more := len(m.open) - most; more > 0 {
		lines = append(lines, m.line(cell{"a", strong}, cell{" " + human.Count(more, "more request"), wary}))
	}
	return lines
}

func (m *model) requestList() panel {
	if len(m.open) == 0 {
		return fixed("Requests", []string{m.line(cell{"  no call waits for an answer", faint})})
	}
	return panel{"Requests", len(m.open), func(from, n int) []string {
		var rows [][]cell
		for _, r := range m.open[from : from+n] {
			who := cell{fmt.Sprintf("  %.8s@%s", r.Session, r.Machine), normal}
			if r.ID == m.picked {
				who = cell{">" + who.text[1:], chosen}
			}
			rows = append(rows, []cell{who, {r.Rule, normal}, {human.Ago(r.Since, m.now), faint}, {words.RequestState(r), wary}, {r.Call(), normal}})
		}
		return m.table(rows)
	}}
}

func (m *model) pickedRequest() int {
	return slices.IndexFunc(m.open, func(r status.Request) bool { return r.ID == m.picked })
}

// answer first shows the requests, and then asks about the one that is selected.
func (m *model) answer(kind steer.Kind) {
	switch i := m.pickedRequest(); {
	case len(m.open) == 0:
		m.notice = "no call waits for an answer"
	case m.page != requestsPage || i < 0:
		m.page, m.scroll, m.picked = requestsPage, 0, m.open[0].ID
	case !m.open[i].MayAnswer:
		m.notice = "only a teammate can answer this one"
	default:
		r := m.open[i]
		if m.ask(kind, row{name: "on " + r.Machine, whom: fmt.Sprintf("this call on %s, under %s", r.Machine, r.Rule)}); m.prompt != nil {
			m.prompt.answers = &r
		}
	}
}
