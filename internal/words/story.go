package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/approval"
	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/steer"
)

// A story is the post-mortem of one steer, as it is being written.
type story struct {
	id     string
	events []history.Event
	// sent is the steer's own event, or else the first that names it.
	sent  history.Event
	now   time.Time
	lines []string
}

// Story tells all that some events say of one steer, as plain text that is safe to print. Its times are on the clock of now.
func Story(id string, events []history.Event, missing []string, now time.Time) string {
	s := story{id: id, events: events, now: now}
	own := s.where(func(e history.Event) bool { return e.Line == id })
	if len(own) == 0 {
		return "the history has nothing about that"
	}
	s.sent = own[max(0, slices.IndexFunc(own, history.Event.IsSteer))]
	s.head()
	s.machines()
	s.sessions()
	s.ends()
	var gaps []string
	if len(missing) > 0 {
		gaps = append(gaps, Lacks(missing))
	}
	for _, e := range s.where(func(e history.Event) bool { return e.Event == history.Lost }) {
		gaps = append(gaps, happened(e))
	}
	s.section("Missing from this account", gaps)
	for i, line := range s.lines {
		s.lines[i] = steer.Printable(line)
	}
	return strings.Join(s.lines, "\n")
}

func (s *story) where(wanted func(history.Event) bool) []history.Event {
	return slices.DeleteFunc(slices.Clone(s.events), func(e history.Event) bool { return !wanted(e) })
}

func (s *story) field(name, value string) {
	s.lines = append(s.lines, fmt.Sprintf("%-7s%s", name+":", value))
}

func (s *story) section(name string, lines []string) {
	if len(lines) > 0 {
		s.lines = append(s.lines, "", name)
	}
	for _, line := range lines {
		s.lines = append(s.lines, "  "+line)
	}
}

// clock returns a time of day, with its date unless that is the steer's, and with its offset if the clocks have changed.
func (s *story) clock(t time.Time) string {
	t = t.In(s.now.Location())
	sent := s.sent.Time.In(t.Location())
	if t.Format("-07:00") != sent.Format("-07:00") {
		return s.stamp(t)
	} else if t.Format(time.DateOnly) == sent.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

func (s *story) stamp(t time.Time) string {
	return t.In(s.now.Location()).Format(time.DateTime + " -07:00")
}

func (s *story) head() {
	e := s.sent
	switch {
	case e.IsSteer():
		s.field("What", sending(e))
		s.field("Why", cmp.Or(e.Text, "no reason was given"))
	case e.Event == history.Rules:
		s.field("What", happened(e))
	case e.Rule != "":
		s.field("What", "the rule "+e.Rule+", from its first event on")
	default:
		s.field("What", title(e)+", from its first event on; its sending is not in this account")
	}
	s.field("When", s.stamp(e.Time))
	s.field("Line", s.id)
	ends := s.where(func(e history.Event) bool { return e.Event == history.Ended && e.Line == s.id && e.Only == "" })
	// One machine may have seen it expire after another's resume had ended it for the rest.
	switch m := e.Message; {
	case len(ends) > 0:
		s.field("Ended", s.stamp(ends[0].Time)+", when it"+strings.TrimPrefix(ending(ends[0]), title(ends[0])))
	case m == nil || !m.Blocks() || e.Event == history.Refused && e.Only == "":
	case m.Expired(s.now):
		s.field("Ended", "no end is on record; its time was up at "+s.stamp(time.UnixMilli(m.Expires())))
	default:
		s.field("Ended", "no end is on record; it counts until "+s.stamp(time.UnixMilli(m.Expires())))
	}
}

// answers returns a line for each confirmation of a steer, and for each doubt about it.
func (s *story) answers(id string) (lines []string) {
	events := s.where(func(e history.Event) bool {
		return e.Line == id && (e.Event == history.Confirmed || e.Event == history.Doubt)
	})
	for _, e := range events {
		text := "confirmed" + after(e)
		if e.Held > 0 {
			text += ", and held " + human.Count(e.Held, "session")
		}
		if text += but(e.Reason); e.Event == history.Doubt {
			text = "was in doubt " + lasting(e) + ": " + e.Reason
		}
		lines = append(lines, fmt.Sprintf("%s  %s %s", s.clock(e.Time), e.Machine, text))
	}
	return lines
}

func (s *story) machines() {
	lines := s.answers(s.id)
	if len(lines) == 0 && s.sent.Event == history.Sent && s.sent.Only == "" {
		lines = []string{"no answers are on record; they are kept by the sender's daemon"}
	}
	s.section("Machines", lines)
}

func (s *story) sessions() {
	var lines []string
	for _, events := range bySession(s.events) {
		lines = append(lines, sessionName(events[0]))
		for _, e := range events {
			text := done(e)
			if e.Ran != nil || e.Line != s.id || e.Event == history.Limit || e.Event == history.Matched {
				text = underwent(e)
			}
			lines = append(lines, fmt.Sprintf("  %s  %s", s.clock(e.Time), strings.TrimSuffix(text, ",")))
			for _, command := range e.Commands {
				lines = append(lines, "    $ "+approval.Mask(command))
			}
		}
		for _, line := range whereabouts(events) {
			lines = append(lines, "  "+line)
		}
	}
	if m := s.sent.Message; len(lines) == 0 && m != nil && m.Blocks() {
		lines = []string{"no refused call and no suspended process is on record"}
	}
	s.section("Sessions", lines)
}

// ends tells of the steers that ended this one or a part of it, and of those that it ended.
func (s *story) ends() {
	var lines []string
	told := map[string]bool{}
	for _, e := range s.events {
		switch {
		case e.IsSteer() && e.Line != s.id:
			told[e.Line] = true
			lines = append(lines, fmt.Sprintf("%s  %s [%.8s]", s.clock(e.Time), happened(e), e.Line))
			for _, line := range s.answers(e.Line) {
				lines = append(lines, "  "+line)
			}
		case e.Event == history.Ended && (e.Line != s.id || e.Only != "" || !told[e.ByLine]), e.Event == history.Member:
			lines = append(lines, s.clock(e.Time)+"  "+happened(e))
		}
	}
	switch m := s.sent.Message; {
	case m != nil && m.Kind.Traits().Ends:
		s.section("What it ended", lines)
	case m == nil && s.sent.Rule != "":
		s.section("Exceptions", lines)
	default:
		s.section("Its end", lines)
	}
}

// bySession returns the events of each session, in the order of their first.
func bySession(events []history.Event) (groups [][]history.Event) {
	places := map[[2]string]int{}
	for _, e := range events {
		if e.Session == "" {
			continue
		}
		key := [2]string{e.Machine, e.Session}
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], e)
	}
	return groups
}

// Whereabouts gives the folder and the transcript of the sessions in some events. Only their own machine knows those.
func Whereabouts(events []history.Event) (lines []string) {
	for _, group := range bySession(events) {
		for _, line := range whereabouts(group) {
			lines = append(lines, steer.Printable(line))
		}
	}
	return lines
}

func whereabouts(events []history.Event) (lines []string) {
	var folder, transcript string
	for _, e := range events {
		folder, transcript = cmp.Or(e.Folder, folder), cmp.Or(e.Transcript, transcript)
	}
	if folder != "" {
		lines = append(lines, "folder: "+folder)
	}
	if transcript != "" {
		lines = append(lines, "transcript: "+transcript)
	}
	return lines
}
