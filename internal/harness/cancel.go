package harness

import (
	"bytes"
	"cmp"
	"io"
	"os"
)

// A CancelLog is the file in which a harness notes that its person has cut the turn short, and the
// text by which it does. It is for one that leaves its hooks running then, and tells them nothing.
type CancelLog struct{ Path, Text string }

// CancelKey returns what a person presses to cancel a parked call.
func (e Event) CancelKey() string { return cmp.Or(e.program().CancelKey, "Escape") }

// LogsCancel reports whether the harness has a cancel log.
func (e Event) LogsCancel() bool { return e.CancelLog.Path != "" }

// Cancelled returns a function that reports whether the person has since cancelled the call.
func (e Event) Cancelled() func() bool {
	size := func() int64 {
		info, err := os.Stat(e.CancelLog.Path)
		if err != nil {
			return 0
		}
		return info.Size()
	}
	from := size()
	read := from
	return func() bool {
		now := size()
		if now <= read {
			return false
		}
		f, err := os.Open(e.CancelLog.Path)
		if err != nil {
			return false
		}
		defer f.Close()
		read = now
		added, _ := io.ReadAll(io.NewSectionReader(f, from, now-from))
		return bytes.Contains(added, []byte(e.CancelLog.Text))
	}
}
