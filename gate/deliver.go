package gate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/steer"
)

const pauseOver = "[meshd] The pause on this session has ended: it was lifted, or it expired, or its sender may no longer steer. Work may go on."

// delivery is one answer's worth of what is due to a session.
type delivery struct {
	labels []string
	// lines are what the labels are of.
	lines []*steer.Message
	size  int
	// ids has the vetoes and tells among the labels.
	ids []string
	// told is the pause or resume among them; over is set for the end of a pause.
	told *steer.Message
	over bool
	// warns is set if the warning of a limit is among them.
	warns bool
	// free is set if no pause holds the session.
	free bool
	// full is set if something did not fit, and stays due.
	full bool

	steers string
	tells  index.Cursor
}

func (d *delivery) add(label string) bool {
	d.full = d.full || d.size+len(label) >= budget
	if d.full {
		return false
	}
	d.labels, d.size = append(d.labels, label), d.size+len(label)+1
	return true
}

// collect gathers what is due: steers before tells, and oldest first.
func (c *event) collect(r *session.Record, steers *index.Steers) delivery {
	d := delivery{steers: steers.Version}
	inbox := inbox{event: c, record: r, now: c.Now().UnixMilli()}
	var due []*steer.Message
	if steers.Version != r.Steers {
		due = steers.Vetoes(inbox.due)
	}
	latest := steers.Latest(&r.Session, c.Now())
	d.free = latest == nil || latest.Kind.Traits().Frees
	if latest != nil && news(r, latest) {
		if !d.free || r.KnowsPaused || r.WasPausedUntil(latest, steers.All()) {
			due = append(due, latest)
		} else {
			d.told = latest // It is spared a resume that ended nothing for it.
		}
	} else if r.KnowsPaused && d.free {
		d.over = d.add(pauseOver)
	}
	slices.SortFunc(due, steer.Compare)
	for _, m := range due {
		m = steers.Fetch(m)
		if !d.add(ownPauseEnded(m, r, steers) + m.Label()) {
			break
		}
		d.lines = append(d.lines, m)
		if m.Kind.Traits().Shown {
			d.ids = append(d.ids, m.ShownAs())
		} else {
			d.told = m
		}
	}

	if warning := r.Allowance.Warning; warning != "" && c.Event.Phase == harness.PostTool {
		d.warns = d.add(warning)
	}

	var tells []*index.Tell
	tells, d.tells, _ = index.ReadTells(c.Dir, r.Tells)
	slices.SortFunc(tells, func(a, b *index.Tell) int { return steer.Compare(&a.Message, &b.Message) })
	for _, t := range tells {
		if d.full {
			break
		}
		if !inbox.due(&t.Message) {
			continue
		}
		if m := t.Fetch(); m != nil && d.add(m.Label()) {
			d.ids, d.lines = append(d.ids, m.ID), append(d.lines, m)
		}
	}
	return d
}

// ownPauseEnded returns a line of its own if m is a teammate's resume that has ended this machine's pause of a session.
func ownPauseEnded(m *steer.Message, r *session.Record, steers *index.Steers) string {
	if !m.Kind.Traits().Frees || m.Role == steer.Local {
		return ""
	}
	others := slices.DeleteFunc(steers.All(), func(o *steer.Message) bool { return o.ID == m.ID })
	if p := steer.Holding(others, &r.Session, time.UnixMilli(m.Arrived)); p == nil || p.Role != steer.Local {
		return ""
	}
	return "[meshd] A teammate's resume has ended the pause that was made on this machine. Tell your user.\n"
}

// news reports whether the session has yet to hear of its latest pause or resume.
func news(r *session.Record, latest *steer.Message) bool {
	if latest.Kind.Traits().Holds {
		return latest.ID != r.LastShown || !r.KnowsPaused
	}
	if r.WasShown(latest) {
		return false
	}
	return r.KnowsPaused || len(steer.Audience(latest, []*steer.Session{&r.Session})) > 0
}

// deliver writes the answer, and only then records it as shown.
func (c *event) deliver(r *session.Record, d delivery) error {
	if len(d.labels) > 0 {
		notices, noticed := c.notices(r, d)
		answer := harness.Answer{Context: strings.Join(d.labels, "\n"), Notice: strings.Join(notices, "\n"), Lasting: len(notices) > 0 && !d.free}
		if err := c.Caller.Answer(answer); err != nil {
			return err
		}
		r.Noticed = noticed
	}
	if d.warns {
		r.Allowance.Warning = ""
	}
	if err := r.Show(c.Dir, d.ids, c.Now().UnixMilli()); err != nil {
		return err
	}
	if d.told != nil {
		r.LastShown, r.LastShownMS, r.KnowsPaused = d.told.ID, d.told.MS, d.told.Kind.Traits().Holds
	}
	// It is told to end its turn, and so need never have a call refused.
	if d.told != nil && r.KnowsPaused && !d.told.Park && r.Working {
		r.Interrupted, r.HeldIn = true, ""
	}
	r.KnowsPaused = r.KnowsPaused && !d.over
	if !d.full {
		r.Steers, r.Tells = d.steers, d.tells
	}
	return nil
}

// inbox decides which vetoes and tells are due to a session. It reads what the
// session was shown, and its lane's history, only if a line calls for them.
type inbox struct {
	event  *event
	record *session.Record
	now    int64
	lane   []*steer.Session
}

func (in *inbox) due(m *steer.Message) bool {
	r := in.record
	heir := r.Lane != "" && m.To.Session != "" && !m.To.Names(&r.Session)
	if m.Expired(time.UnixMilli(in.now)) || !heir && !m.To.Names(&r.Session) {
		return false
	}
	// What a session was shown is forgotten after a day, which a long veto outlasts.
	if dayAgo := in.now - steer.TTL.Milliseconds(); m.Long() && max(m.Arrived, r.Started) < dayAgo {
		return false
	}
	if r.Shown == nil {
		_ = r.ReadShown(in.event.Dir) // Showing a line twice beats losing it.
	}
	if _, shown := r.Shown[m.ShownAs()]; shown {
		return false
	}
	sessions := []*steer.Session{&r.Session}
	// A line for this very session, or for a lane that it was in when the line came, owes nothing to the others.
	if heir || m.To.Lane != "" && !m.AlsoNew && r.Started >= m.Arrived {
		if in.lane == nil {
			private := index.ReadPrivate(in.event.Dir)
			in.lane = sessions
			for _, mate := range r.Mates(in.event.Dir) {
				mate.Private = private.Holds(mate.Cwd)
				in.lane = append(in.lane, &mate.Session)
			}
			// Audience sorts them for each line, which costs little once they are in order.
			slices.SortFunc(in.lane, func(a, b *steer.Session) int {
				return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.ID, b.ID))
			})
		}
		sessions = in.lane
	}
	return slices.Contains(steer.Audience(m, sessions), &r.Session)
}
