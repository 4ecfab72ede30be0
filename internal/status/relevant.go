package status

import (
	"slices"
	"strings"

	"meshd/internal/line"
	"meshd/internal/session"
)

// relevantTo returns the machine without the sessions that were over before a line came, and have
// no part in its receipt. A busy machine remembers thousands of those, and answers for thousands of lines.
func (l *Local) relevantTo(h *line.Held) *Local {
	// The copy shares what is found once, and that has to be found among all the sessions.
	l.enforced("")
	l.findWrapped()
	l.Pauses()
	// A line to a session may pass to any other in that session's lane.
	var lanes []string
	if h.To.Session != "" {
		for _, r := range l.Sessions {
			if r.Lane != "" && (r.ID == h.To.Session || slices.Contains(r.Follows, h.To.Session)) {
				lanes = append(lanes, strings.ToLower(r.Lane))
			}
		}
	}
	came := min(h.Arrived, l.Now.UnixMilli())
	narrow := *l
	narrow.Sessions = only(l.Sessions, func(r *session.Record) bool {
		addressed := h.To.Session != "" && r.ID == h.To.Session || len(lanes) > 0 && slices.Contains(lanes, strings.ToLower(r.Lane))
		// One that has long been silent may still hand a line on in its lane.
		open := r.Ended == 0 && (r.Parked || r.Seen > came-session.Silence.Milliseconds() || h.To.Lane != "" && r.Lane != "")
		return addressed || open || r.Ended >= came || len(r.Shown) > 0 || len(r.Follows) > 0 || l.active(r)
	})
	return &narrow
}

func only(sessions []*session.Record, wanted func(*session.Record) bool) (some []*session.Record) {
	for _, r := range sessions {
		if wanted(r) {
			some = append(some, r)
		}
	}
	return some
}

// active reports whether anything is known of a session's calls or commands.
func (l *Local) active(r *session.Record) bool {
	if len(l.Activity) == 0 {
		return false
	}
	_, known := l.Activity[r.ID]
	return known
}
