package index

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

// Steers is a snapshot of the steers that this machine's sessions are to feel.
// The lines that it returns may have expired, and lack what only Fetch gives.
type Steers struct {
	// Version changes whenever the steers do, and is empty if there are none.
	Version string
	// Indexed is false once the index has proved of no use, and the admissions were parsed.
	Indexed bool

	dir             store.Dir
	now             time.Time
	admitted, index *os.File
	// bounds has where each section of the index starts, and where the last ends.
	bounds [sections + 1]int64
	// stopsEnd is when the last stop expires.
	stopsEnd int64
	buffer   []byte
	// kept has the records that were returned, and parsed stands in for the index.
	kept   []*placed
	parsed []*steer.Message
	// narrowed has the only records of standing vetoes and rules that are to be read, while isNarrowed is set.
	narrowed   []byte
	isNarrowed bool
	// limits has the rules that set limits, once hasLimits is set.
	limits    []*steer.Message
	hasLimits bool
}

// OpenSteers opens the index. With no admissions it costs one failed stat. If
// the index is missing, damaged or behind, the admissions are parsed instead:
// slower, but a pause still holds.
func OpenSteers(dir store.Dir, now time.Time) (*Steers, error) {
	s := &Steers{Indexed: true, dir: dir, now: now}
	if _, err := os.Stat(dir.Path(store.Admitted)); errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err := dir.Check(); err != nil {
		return nil, err
	}
	if s.openIndex() {
		return s, nil
	}
	return s, s.parseAdmissions()
}

func (s *Steers) openIndex() bool {
	var err error
	if s.admitted, err = store.Open(s.dir.Path(store.Admitted)); err != nil {
		return false
	}
	info, err := s.admitted.Stat()
	if err != nil {
		return false
	}
	s.Version = version(store.StampFrom(info))
	if s.index, err = store.Open(s.dir.Path(store.SteerIndex)); err != nil {
		return false
	}
	s.buffer = make([]byte, 4096)
	n, _ := s.index.Read(s.buffer[:headerRoom])
	line, _, whole := bytes.Cut(s.buffer[:n], []byte{'\n'})
	header, ok := checked(line)
	f := fields{rest: string(header), bad: !ok || !whole}
	f.bad = f.text() != s.Version || f.bad
	s.bounds[0] = int64(len(line) + 1)
	for i := range sections {
		s.bounds[i+1] = s.bounds[i] + f.number()
	}
	s.stopsEnd = f.number()
	size, _ := s.index.Seek(0, io.SeekEnd)
	return !f.bad && size == s.bounds[sections]
}

func (s *Steers) parseAdmissions() error {
	s.Indexed, s.Version = false, version(store.StampOf(s.dir.Path(store.Admitted)))
	book, err := admission.OpenBook(string(s.dir))
	s.parsed, s.stopsEnd = book.Active(s.now), 0
	for _, m := range s.parsed {
		s.stopsEnd = max(s.stopsEnd, endOfStop(m))
	}
	slices.Reverse(s.parsed)
	return err
}

// A visitor is shown a section's lines, newest first. It may hold on to a line
// only through the copy that keep returns.
type visitor func(m *steer.Message, keep func() *steer.Message) (more bool)

// scan reports false if it met damage. The snapshot has then turned to the
// admissions, and the caller starts over.
func (s *Steers) scan(which section, visit visitor) bool {
	if !s.Indexed {
		for _, m := range s.parsed {
			if sectionOf(m) == which && !visit(m, func() *steer.Message { return m }) {
				break
			}
		}
		return true
	}
	var scratch placed
	var text string
	keep := func() *steer.Message {
		kept := &placed{}
		kept.parse(text)
		s.kept = append(s.kept, kept)
		return &kept.Message
	}
	left := s.bounds[which+1] - s.bounds[which]
	var records io.Reader = io.NewSectionReader(s.index, s.bounds[which], left)
	switch {
	case s.isNarrowed && which == standing:
		records, left = bytes.NewReader(s.narrowed), int64(len(s.narrowed))
	case s.isNarrowed && which == rules:
		left = 0
	}
	if left == 0 {
		return true
	}
	lines := bufio.NewScanner(records)
	lines.Buffer(s.buffer, bufio.MaxScanTokenSize)
	for left > 0 && lines.Scan() {
		record, sound := checked(lines.Bytes())
		text = string(record)
		if !sound || !scratch.parse(text) {
			break
		}
		if !visit(&scratch.Message, keep) {
			return true
		}
		left -= int64(len(lines.Bytes()) + 1)
	}
	if left != 0 {
		_ = s.parseAdmissions() // With nothing to read, nothing holds.
	}
	return left == 0
}

// Latest is [steer.Latest] for the steers of the index. It reads no further than the answer.
func (s *Steers) Latest(session *steer.Session, now time.Time) *steer.Message {
	one := []*steer.Session{session}
	if session.Trip.Rule != "" {
		return steer.Latest(s.WithHolds(one, now), session, now)
	}
	counts := func(m *steer.Message) bool { return len(steer.Force(m, nil, one, now).For) > 0 }
	var candidates []*steer.Message
	bears := func(m *steer.Message) bool {
		if m.Kind.Traits().Frees {
			return counts(m) || slices.Contains(session.MayFollow, m.To.Session)
		}
		return counts(m) && !slices.ContainsFunc(candidates, func(r *steer.Message) bool { return r.EndsFor(m, session) })
	}
	candidates = s.filter(bears, endings)
	// oldest is the date of the oldest pause that is no part of the scan, and that a resume in it may end.
	oldest := int64(math.MaxInt64)
	if i := slices.IndexFunc(candidates, func(m *steer.Message) bool { return m.Kind.Traits().Holds }); i >= 0 {
		oldest = candidates[i].MS
	}
	latest, settled := steer.Latest(candidates, session, now), false
	ok := s.scan(pauses, func(m *steer.Message, keep func() *steer.Message) bool {
		traits := m.Kind.Traits()
		// Under a pause, only an older one that parks could change the answer.
		outdone := traits.Holds && !m.Park && latest != nil && latest.Kind.Traits().Holds && latest.MS > m.MS
		if !outdone && bears(m) {
			candidates = append(candidates, keep())
			latest = steer.Latest(candidates, session, now)
			settled = settled || traits.Frees && counts(m) || latest != nil && latest.ID == m.ID && m.Park
		}
		return !settled || m.MS >= oldest
	})
	if !ok {
		return s.Latest(session, now)
	}
	return latest
}

// Holding returns the pause that holds a session, or nil.
func (s *Steers) Holding(session *steer.Session, now time.Time) *steer.Message {
	if m := s.Latest(session, now); m != nil && m.Kind.Traits().Holds {
		return m
	}
	return nil
}

// Standing returns the rules and standing vetoes that want accepts, oldest first. Want
// sees their patterns, and must keep nothing of what it is shown.
func (s *Steers) Standing(want func(*steer.Message) bool) []*steer.Message {
	return s.filter(want, standing, rules)
}

// Matching returns the rules and standing vetoes that a session's call falls under: those that block,
// then those that ask, then those that watch. Blocks says whether the call falls under an order, its repository included.
func (s *Steers) Matching(session *steer.Session, now time.Time, blocks func(*steer.Order) bool) []*steer.Message {
	there := *session
	matching := s.Standing(func(v *steer.Message) bool {
		there.Repo = v.To.Repo // It is the call that has to be in it.
		return v.Live(now) && v.Covers(&there) && blocks(&v.Order)
	})
	mildness := func(m *steer.Message) int { return slices.Index([]steer.Action{steer.Ask, steer.Watch}, m.Action) }
	slices.SortStableFunc(matching, func(a, b *steer.Message) int { return mildness(a) - mildness(b) })
	return matching
}

// Answers returns the allows and denies that have yet to expire, whole and oldest first.
func (s *Steers) Answers(now time.Time) []*steer.Message {
	found := s.filter(func(m *steer.Message) bool { return !m.Expired(now) }, answers)
	for i, m := range found {
		found[i] = s.Fetch(m)
	}
	return found
}

// Rules returns what stands for each rule.
func (s *Steers) Rules() []*steer.Message {
	return s.filter(func(*steer.Message) bool { return true }, rules, limits)
}

// Limits returns the rules that set limits. The caller must not change them.
func (s *Steers) Limits() []*steer.Message {
	if !s.hasLimits {
		s.limits, s.hasLimits = s.filter(func(*steer.Message) bool { return true }, limits), true
	}
	return s.limits
}

// MayStop reports whether a session that reaches one of the limits is stopped.
func (s *Steers) MayStop() bool {
	return slices.ContainsFunc(s.Limits(), func(m *steer.Message) bool { return m.Action == steer.Halt })
}

// WithHolds is [Steers.All] with the pauses by which limits hold any of some sessions.
func (s *Steers) WithHolds(sessions []*steer.Session, now time.Time) []*steer.Message {
	return steer.WithHolds(s.All(), s.Limits(), sessions, now)
}

// HoldingCall returns the pause of a repository that holds a call which acts in
// it, although the session is elsewhere, or nil.
func (s *Steers) HoldingCall(session *steer.Session, now time.Time, actsIn func(repo string) bool) *steer.Message {
	there := *session
	for _, m := range s.filter(func(m *steer.Message) bool { return m.To.Repo != "" && now.UnixMilli() < m.Expires() }, endings) {
		there.Repo, there.OtherRepos = m.To.Repo, nil
		if pause := s.Holding(&there, now); pause != nil && actsIn(there.Repo) {
			return pause
		}
	}
	return nil
}

// Vetoes is Standing for every veto, and for no rule.
func (s *Steers) Vetoes(want func(*steer.Message) bool) []*steer.Message {
	return s.filter(want, standing, vetoes)
}

// HasStop reports whether any steer is a stop that has yet to expire.
func (s *Steers) HasStop(now time.Time) bool { return now.UnixMilli() < s.stopsEnd }

// All returns every steer, oldest first, and so finds any damage.
func (s *Steers) All() []*steer.Message {
	return s.filter(func(*steer.Message) bool { return true }, pauses, endings, standing, vetoes, answers)
}

// EnforcedRules is [Steers.Rules] for a store.
func EnforcedRules(dir store.Dir, now time.Time) []*steer.Message {
	s, err := OpenSteers(dir, now)
	if err != nil {
		return nil
	}
	defer s.Close()
	return s.Rules()
}

// Enforced is [Steers.All] for a store, without the machine in the addresses: all are for
// this one, however they name it. What the hook cannot read is not among them.
func Enforced(dir store.Dir, now time.Time) []*steer.Message {
	s, err := OpenSteers(dir, now)
	if err != nil {
		return nil
	}
	defer s.Close()
	all := s.All()
	for _, m := range all {
		m.To.Node = ""
	}
	return all
}

func (s *Steers) filter(want func(*steer.Message) bool, from ...section) (lines []*steer.Message) {
	for _, which := range from {
		ok := s.scan(which, func(m *steer.Message, keep func() *steer.Message) bool {
			if want(m) {
				lines = append(lines, keep())
			}
			return true
		})
		if !ok {
			return s.filter(want, from...)
		}
	}
	slices.SortFunc(lines, steer.Compare)
	return lines
}

// Fetch returns one of the snapshot's lines whole. If its text cannot be read
// it returns the line as it is, so that a pause holds all the same.
func (s *Steers) Fetch(m *steer.Message) *steer.Message {
	if i := slices.IndexFunc(s.parsed, func(p *steer.Message) bool { return p.ID == m.ID }); i >= 0 {
		return s.parsed[i]
	}
	i := slices.IndexFunc(s.kept, func(p *placed) bool { return &p.Message == m })
	if i < 0 {
		return m
	}
	data := make([]byte, s.kept[i].size)
	var whole steer.Message
	if _, err := s.admitted.ReadAt(data, s.kept[i].offset); err != nil || json.Unmarshal(data, &whole) != nil || whole.ID != m.ID {
		return m
	}
	return &whole
}

// Close releases the snapshot.
func (s *Steers) Close() {
	_, _ = s.admitted.Close(), s.index.Close() // A nil file takes this too.
}
