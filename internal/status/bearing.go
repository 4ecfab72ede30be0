package status

import (
	"slices"
	"strings"

	"meshd/internal/line"
	"meshd/internal/session"
	"meshd/steer"
)

// bearing has the sessions that can bear on the lines which came at or after an instant.
type bearing struct {
	since    int64
	sessions []*session.Record
}

// about returns the machine without the sessions that were over before a line came, and have no part
// in its receipt. A busy machine remembers thousands of those, and answers for thousands of lines.
func (l *Local) about(h *line.Held) *Local {
	l.enforced("") // The copy is to share what is found once.
	if l.holding == nil {
		l.holding = map[*session.Record]*steer.Message{}
	}
	came, toLane := min(h.Arrived, l.Now.UnixMilli()), h.To.Lane != ""
	bears := func(r *session.Record) bool {
		// One that has long been silent may still hand a line on in its lane.
		open := r.Ended == 0 && (r.Parked || r.Seen > came-session.Silence.Milliseconds() || toLane && r.Lane != "")
		return open || r.Ended >= came || len(r.Shown) > 0 || len(r.Follows) > 0 || l.active(r)
	}
	narrow := *l
	narrow.bearing, narrow.whole = [2]*bearing{}, l
	if h.To.Session != "" {
		var lanes []string
		for _, r := range l.Sessions {
			if r.Lane != "" && (r.ID == h.To.Session || slices.Contains(r.Follows, h.To.Session)) {
				lanes = append(lanes, strings.ToLower(r.Lane))
			}
		}
		narrow.Sessions = only(l.Sessions, func(r *session.Record) bool {
			return r.ID == h.To.Session || bears(r) || len(lanes) > 0 && slices.Contains(lanes, strings.ToLower(r.Lane))
		})
		return &narrow
	}
	last := &l.bearing[0]
	if toLane {
		last = &l.bearing[1]
	}
	from := l.Sessions
	if *last != nil && (*last).since <= came {
		from = (*last).sessions
	}
	narrow.Sessions = only(from, bears)
	*last = &bearing{came, narrow.Sessions}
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
