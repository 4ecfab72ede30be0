package index

import (
	"bytes"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/store"
	"meshd/steer"
)

// SaveSteers saves the admissions, and then their index.
func SaveSteers(dir store.Dir, book *admission.Book) error {
	var body []byte
	err := book.Save(func(a *admission.Admission, offset, size int) {
		if !a.Idle && a.Kind != steer.Lift {
			body = appendRecord(body, &a.Message)
			body = append(strconv.AppendInt(body, int64(offset), 10), '\t')
			body = append(strconv.AppendInt(body, int64(size), 10), '\t', '\n')
		}
	})
	if err != nil {
		return err
	}
	stamp := store.StampOf(dir.Path(store.Admitted))
	if stamp == (store.Stamp{}) {
		return store.Remove(dir.Path(store.SteerIndex))
	}
	return keep(dir.Path(store.SteerIndex), append([]byte(steersHeader(stamp, body)+"\n"), body...))
}

// steersHeader ties an index to its own content and to the one admissions file
// whose offsets it holds.
func steersHeader(admitted store.Stamp, body []byte) string {
	header := "1"
	for _, n := range []int64{int64(admitted.Inode), admitted.Size, admitted.Modified, int64(crc32.ChecksumIEEE(body))} {
		header += " " + strconv.FormatInt(n, 36)
	}
	return header
}

// keep makes a file hold data, and leaves it alone if it does.
func keep(path string, data []byte) error {
	if len(data) == 0 {
		return store.Remove(path)
	}
	if old, err := store.Read(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return store.ReplaceDerived(path, data)
}

// Steers is a snapshot of the steers that this machine's sessions are to feel.
type Steers struct {
	// Lines may have expired, and lack what only Fetch gives.
	Lines []*steer.Message
	// Standing has those of them that are standing vetoes.
	Standing []*steer.Message
	// Version changes whenever Lines does.
	Version string
	// Indexed is false if the index was of no use and the admissions were parsed.
	Indexed bool

	admitted *os.File
	places   [][2]int64
}

// OpenSteers reads the index. With no admissions it costs one failed stat. If
// the index is missing, damaged or behind, it parses the admissions instead:
// slower, but a pause still holds.
func OpenSteers(dir store.Dir, now time.Time) (*Steers, error) {
	if _, err := os.Stat(dir.Path(store.Admitted)); errors.Is(err, fs.ErrNotExist) {
		return &Steers{Indexed: true}, nil
	}
	if err := dir.Check(); err != nil {
		return nil, err
	}
	s := &Steers{}
	if s.Indexed = s.readIndex(dir); s.Indexed {
		return s, nil
	}
	s.Close()
	s = &Steers{Version: steersHeader(store.StampOf(dir.Path(store.Admitted)), nil)}
	book, err := admission.OpenBook(string(dir))
	s.Lines = book.Active(now)
	s.Standing = slices.DeleteFunc(slices.Clone(s.Lines), func(m *steer.Message) bool { return !m.Standing() })
	return s, err
}

func (s *Steers) readIndex(dir store.Dir) bool {
	var err error
	if s.admitted, err = os.Open(dir.Path(store.Admitted)); err != nil {
		return false
	}
	info, err := s.admitted.Stat()
	if err != nil {
		return false
	}
	data, _ := os.ReadFile(dir.Path(store.SteerIndex))
	header, body, _ := bytes.Cut(data, []byte{'\n'})
	s.Version = steersHeader(store.StampFrom(info), body)
	return string(header) == s.Version && s.parse(string(body), info.Size())
}

func (s *Steers) parse(body string, admittedSize int64) bool {
	lines := make([]steer.Message, strings.Count(body, "\n"))
	s.Lines, s.places = make([]*steer.Message, len(lines)), make([][2]int64, len(lines))
	for i := range lines {
		var f fields
		f.rest, body, _ = strings.Cut(body, "\n")
		if s.Lines[i] = &lines[i]; f.record(&lines[i]) {
			s.Standing = append(s.Standing, &lines[i])
		}
		if s.places[i] = [2]int64{f.number(), f.number()}; f.bad || s.places[i][1] < 0 || s.places[i][1] > admittedSize {
			return false
		}
	}
	return true
}

// Fetch returns one of Lines whole. If its text cannot be read it returns the
// line as it is, so that a pause holds all the same.
func (s *Steers) Fetch(m *steer.Message) *steer.Message {
	if !s.Indexed {
		return m
	}
	place := s.places[slices.Index(s.Lines, m)]
	data := make([]byte, place[1])
	var whole steer.Message
	if _, err := s.admitted.ReadAt(data, place[0]); err != nil || json.Unmarshal(data, &whole) != nil || whole.ID != m.ID {
		return m
	}
	return &whole
}

// Close releases the snapshot.
func (s *Steers) Close() {
	if s.admitted != nil {
		_ = s.admitted.Close()
	}
}
