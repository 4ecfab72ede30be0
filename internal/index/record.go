// Package index writes and reads the files that let the hook decide without
// parsing JSON that it will not print. All of them can be made again from the
// log, and are written under the store's lock and read under none.
package index

import (
	"strconv"
	"strings"

	"meshd/steer"
)

// The letters of a record's flags, after which comes its lag if it has one.
const (
	flagAlsoNew = "n"
	flagPark    = "p"
	flagUnseen  = "u"
	flagSuspend = "s"
	flagKill    = "k"
)

// repoMark begins a repository that stands in the place of a lane, which never has it.
const repoMark = "@"

// appendRecord writes what the decisions need of a line, each field ended by a tab.
func appendRecord(b []byte, m *steer.Message) []byte {
	place := m.To.Lane
	if m.To.Repo != "" {
		place = repoMark + m.To.Repo
	}
	for _, text := range []string{string(m.Kind), m.ID, string(m.Role), m.To.Session, place, strings.Join(m.Ends, ",")} {
		b = append(append(b, text...), '\t')
	}
	for _, n := range []int64{m.MS, m.Arrived, m.ForMS, m.Outlast} {
		b = appendNumber(b, n)
	}
	flag := func(letter string, set bool) {
		if set {
			b = append(b, letter...)
		}
	}
	flag(flagAlsoNew, m.AlsoNew)
	flag(flagPark, m.Park)
	flag(flagUnseen, m.Unseen)
	flag(flagSuspend, m.Stops() == steer.Suspend)
	flag(flagKill, m.Stops() == steer.Kill)
	if m.Lag != 0 {
		b = strconv.AppendInt(b, m.Lag, 10)
	}
	return append(b, '\t')
}

func appendNumber(b []byte, n int64) []byte { return append(strconv.AppendInt(b, n, 10), '\t') }

// fields reads a record, and remembers whether it was whole.
type fields struct {
	rest string
	bad  bool
}

func (f *fields) text() string {
	i := strings.IndexByte(f.rest, '\t')
	if i < 0 {
		f.bad = true
		return ""
	}
	text := f.rest[:i]
	f.rest = f.rest[i+1:]
	return text
}

func (f *fields) number() int64 {
	n, err := strconv.Atoi(f.text())
	f.bad = f.bad || err != nil
	return int64(n)
}

// record fills m with all but its text, sender and patterns.
func (f *fields) record(m *steer.Message) {
	m.Kind, m.ID, m.Role = steer.Kind(f.text()), f.text(), steer.Role(f.text())
	m.To.Session, m.To.Lane = f.text(), f.text()
	m.To.Repo = ""
	if repo, ok := strings.CutPrefix(m.To.Lane, repoMark); ok {
		m.To.Lane, m.To.Repo = "", repo
	}
	m.Ends = nil
	if ends := f.text(); ends != "" {
		m.Ends = strings.Split(ends, ",")
	}
	m.MS, m.Arrived, m.ForMS, m.Outlast = f.number(), f.number(), f.number(), f.number()
	flags := f.text()
	m.AlsoNew, m.Park, m.Unseen = strings.Contains(flags, flagAlsoNew), strings.Contains(flags, flagPark), strings.Contains(flags, flagUnseen)
	m.Lag, m.Stop = 0, steer.Leave
	if strings.Contains(flags, flagKill) {
		m.Stop = steer.Kill
	} else if strings.Contains(flags, flagSuspend) {
		m.Stop = steer.Suspend
	}
	if i := strings.IndexAny(flags, "123456789"); i >= 0 {
		m.Lag, _ = strconv.ParseInt(flags[i:], 10, 64)
	}
}

// placed is a steer's record: what the decisions need, its patterns, and its
// place in the admissions.
type placed struct {
	steer.Message
	offset, size int64
}

const maxAdmission = 1 << 20

// parse reuses the room of the patterns that were there.
func (p *placed) parse(text string) bool {
	f := fields{rest: text}
	f.record(&p.Message)
	p.offset, p.size = f.number(), f.number()
	p.Commands, p.Paths, p.Tools, p.Outranks = p.Commands[:0], p.Paths[:0], p.Tools[:0], nil
	p.Repeats, p.Rule, p.Action, p.Hours, p.OffUntil = "", "", steer.Block, steer.Hours{}, 0
	p.Limit = steer.Figures{}
	for f.rest != "" && !f.bad {
		kind, quoted, _ := strings.Cut(f.text(), " ")
		if kind == "when" {
			p.Hours.From, p.Hours.To, p.OffUntil = int(f.number()), int(f.number()), f.number()
			continue
		}
		if kind == "limit" {
			p.Limit = steer.Figures{Repeats: f.number(), CallsPerMinute: f.number(), Tokens: f.number(), WorkingMS: f.number()}
			continue
		}
		pattern, err := strconv.Unquote(quoted)
		switch f.bad = f.bad || err != nil; kind {
		case "command":
			p.Commands = append(p.Commands, pattern)
		case "path":
			p.Paths = append(p.Paths, pattern)
		case "tool":
			p.Tools = append(p.Tools, pattern)
		case "outranks":
			p.Outranks = append(p.Outranks, pattern)
		case "rule":
			p.Rule = pattern
		case "action":
			p.Action = steer.Action(pattern)
		case "repeats":
			p.Repeats = pattern
		}
	}
	return !f.bad && p.size >= 0 && p.size <= maxAdmission
}
