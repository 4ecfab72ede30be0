package index

import (
	"bytes"
	"encoding/hex"
	"hash/fnv"
	"slices"
	"strconv"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

// The index of steers is a header, which names the one admissions file whose
// offsets it holds and gives the sections' sizes and the end of the last stop, and then the
// sections, each newest first. Every line ends in its checksum, since a reader seldom reads all.
type section int

const (
	pauses section = iota // and resumes
	// endings are the resumes and pauses that beat others by id, whatever their dates,
	// and the pauses of repositories. It is short, and is always read whole.
	endings
	standing
	// rules follow the standing vetoes but are apart, since no session is told of them and most readers need none.
	rules
	vetoes
	answers
	// limits are the rules that set limits.
	limits
	sections
)

const (
	headerRoom = 256
	sumSize    = 8
)

func sectionOf(m *steer.Message) section {
	switch traits := m.Kind.Traits(); {
	case traits.Frees && len(m.Ends) > 0, traits.Holds && (len(m.Outranks) > 0 || m.To.Repo != ""):
		return endings
	case traits.Holds || traits.Frees:
		return pauses
	case m.Rule != "" && m.Kind == steer.Limit:
		return limits
	case m.Rule != "":
		return rules
	case m.Standing():
		return standing
	case traits.Shown:
		return vetoes
	case traits.Answers:
		return answers
	}
	return sections
}

// SaveSteers saves the admissions and then their index, and wakes the calls that are parked.
func SaveSteers(dir store.Dir, book *admission.Book) error {
	defer dir.Ring()
	var records [sections][][]byte
	var room []byte
	var stopsEnd int64
	err := book.Save(func(a *admission.Admission, offset, size int) {
		if which := sectionOf(&a.Message); !a.Idle && which != sections {
			if cap(room)-len(room) < headerRoom {
				room = make([]byte, 0, 8<<10)
			}
			start := len(room)
			room = seal(appendPlaced(room, &a.Message, offset, size), start)
			records[which] = append(records[which], room[start:])
			stopsEnd = max(stopsEnd, endOfStop(&a.Message))
		}
	})
	if err != nil {
		return err
	}
	stamp := store.StampOf(dir.Path(store.Admitted))
	if stamp == (store.Stamp{}) {
		return store.Remove(dir.Path(store.SteerIndex))
	}
	header := []byte(version(stamp) + "\t")
	lines := [][]byte{nil}
	for _, section := range records {
		size := 0
		for _, record := range slices.Backward(section) {
			lines, size = append(lines, record), size+len(record)
		}
		header = appendNumber(header, int64(size))
	}
	lines[0] = seal(appendNumber(header, stopsEnd), 0)
	path, data := dir.Path(store.SteerIndex), bytes.Join(lines, nil)
	if holds(path, data) {
		return nil
	}
	// The old one is of no use by now, and ext4 starts the disk for a file that is renamed over another.
	_ = store.Remove(path)
	return store.ReplaceDerived(path, data)
}

// endOfStop returns when a line expires if it is a stop, and else zero.
func endOfStop(m *steer.Message) int64 {
	if m.Stops() == steer.Leave {
		return 0
	}
	return m.Expires()
}

func appendPlaced(b []byte, m *steer.Message, offset, size int) []byte {
	b = appendNumber(appendNumber(appendRecord(b, m), int64(offset)), int64(size))
	add := func(kind string, patterns []string) {
		for _, pattern := range patterns {
			b = append(strconv.AppendQuote(append(b, kind...), pattern), '\t')
		}
	}
	add("command ", m.Commands)
	add("path ", m.Paths)
	add("tool ", m.Tools)
	add("outranks ", m.Outranks)
	if m.Rule != "" {
		add("rule ", []string{m.Rule})
	}
	if m.Action != steer.Block {
		add("action ", []string{string(m.Action)})
	}
	if m.Hours != (steer.Hours{}) || m.OffUntil != 0 {
		b = appendNumber(appendNumber(appendNumber(append(b, "when\t"...), int64(m.Hours.From)), int64(m.Hours.To)), m.OffUntil)
	}
	if m.Limit != (steer.Figures{}) {
		b = append(b, "limit\t"...)
		for _, n := range []int64{m.Limit.Repeats, m.Limit.CallsPerMinute, m.Limit.Tokens, m.Limit.WorkingMS} {
			b = appendNumber(b, n)
		}
	}
	if m.Repeats != "" {
		add("repeats ", []string{m.Repeats})
	}
	return b
}

func version(admitted store.Stamp) string {
	text := "3"
	for _, n := range []int64{int64(admitted.Inode), admitted.Size, admitted.Modified} {
		text += " " + strconv.FormatInt(n, 36)
	}
	return text
}

// checksum is FNV-1a. A CRC would have each run of the hook build its tables.
func checksum(data []byte) (text [sumSize]byte) {
	h := fnv.New32a()
	_, _ = h.Write(data)
	hex.Encode(text[:], h.Sum(make([]byte, 0, sumSize/2)))
	return text
}

// seal ends the line that begins at start.
func seal(b []byte, start int) []byte {
	sum := checksum(b[start:])
	return append(append(b, sum[:]...), '\n')
}

// checked returns a line without its checksum, and whether that was right.
func checked(line []byte) (text []byte, ok bool) {
	if len(line) < sumSize {
		return nil, false
	}
	text = line[:len(line)-sumSize]
	return text, checksum(text) == [sumSize]byte(line[len(text):])
}

// keep makes a file hold data, and leaves it alone if it does.
func keep(path string, data []byte) error {
	if len(data) == 0 {
		return store.Remove(path)
	}
	if holds(path, data) {
		return nil
	}
	return store.ReplaceDerived(path, data)
}

func holds(path string, data []byte) bool {
	if store.StampOf(path).Size != int64(len(data)) {
		return false
	}
	old, err := store.Read(path)
	return err == nil && bytes.Equal(old, data)
}
