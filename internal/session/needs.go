package session

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
	"meshd/internal/store"
)

// tailSize is how much of a transcript's end is searched for what the session needs.
const tailSize = 128 << 10

// A Dialog is something for which an event has said that a person is needed.
type Dialog struct {
	Needs string `json:"needs"`
	Since int64  `json:"since"`
	// Agent is the subagent that waits, if one does. Key, if set, names the one call or dialog whose event ends the wait.
	Agent string `json:"agent,omitempty"`
	Key   string `json:"key,omitempty"`
	// Transcript is that agent's, and Offset its size when the dialog opened.
	Transcript string `json:"transcript,omitempty"`
	Offset     int64  `json:"offset,omitempty"`
	// Runs is set if a command starts once it is approved.
	Runs bool `json:"runs,omitempty"`
}

// DialogFile exists while a home-made agent waits, so that its next call need not read the record to learn that it does not.
func DialogFile(dir store.Dir, id string) string {
	return dir.Path(store.HookLocks, fileName(id)+".dialog")
}

// Need returns what the session has waited for longest. lastCommand is when the latest of its running commands began.
// It is for a record from a [Table].
func (r *Record) Need(lastCommand int64) (need harness.Need) {
	for _, d := range r.Dialogs {
		approved := d.Runs && lastCommand >= d.Since
		if r.Ended == 0 && !approved && (need.What == "" || d.Since < need.Since) {
			need = harness.Need{What: d.Needs, Since: d.Since}
		}
	}
	return need
}

// InDialog reports whether the session may be waiting for an answer, which need not fire a hook.
func (r *Record) InDialog() bool { return r.Ended == 0 && slices.ContainsFunc(r.Dialogs, isDialog) }

func isDialog(d Dialog) bool { return d.Needs != harness.NeedsError }

// mayWait reports whether the session's need for a person can change while its record does not.
func (r *Record) mayWait() bool {
	return r.Ended == 0 && (len(r.Dialogs) > 0 || r.Transcript != "" || r.Folder != "")
}

// checkDialogs drops the dialogs that the harness's own files show to be over, and adds what only those show.
func (r *Record) checkDialogs(tails tails) {
	program := harnesses.Lookup(r.Harness)
	if !r.mayWait() || program == nil {
		return
	}
	signs, atWork := program.Signs, r.Working || len(r.Subagents) > 0
	r.Dialogs = slices.DeleteFunc(slices.Clone(r.Dialogs), func(d Dialog) bool {
		return d.Agent != "" && !slices.ContainsFunc(r.Subagents, func(s Subagent) bool { return s.ID == d.Agent })
	})
	add := func(need harness.Need) {
		if need.What != "" {
			r.Dialogs = append(r.Dialogs, Dialog{Needs: need.What, Since: max(need.Since, r.Started)})
		}
	}
	if signs.Status != nil {
		announced := r.InDialog()
		if !announced && !atWork {
			return
		}
		if need, known := signs.Status(r.Folder, r.ID, r.Process.PID, announced); known {
			r.Dialogs = slices.DeleteFunc(r.Dialogs, isDialog)
			add(need)
			return
		}
	}
	if signs.Trace == nil {
		return
	}
	r.Dialogs = slices.DeleteFunc(r.Dialogs, func(d Dialog) bool {
		return isDialog(d) && tails.read(d.Transcript, signs.Trace).ends(d)
	})
	if own := tails.read(r.Transcript, signs.Trace); own.needAt > r.TurnOffset && (atWork || own.need.What == harness.NeedsError) {
		add(own.need)
	}
}

// A tail is what the end of a transcript shows.
type tail struct {
	stamp store.Stamp
	// moved is the offset of the last sign that the session went on, and made its [harness.Trace.Made].
	moved, made int64
	// need is what the transcript shows by itself, in the line that ends at needAt.
	need   harness.Need
	needAt int64
}

// ends reports whether the session has gone on since a dialog opened.
func (t tail) ends(d Dialog) bool { return t.moved > d.Offset && (t.made == 0 || t.made >= d.Since) }

// tails has, by path, those that one session's transcripts had when they were last read.
type tails map[string]tail

func (known tails) read(path string, trace func(gjson.Result) harness.Trace) tail {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return tail{}
	}
	t := tail{stamp: store.StampFrom(info)}
	if known[path].stamp == t.stamp {
		return known[path]
	}
	f, err := os.Open(path)
	if err != nil {
		return tail{}
	}
	defer f.Close()
	// So much is not written while a dialog waits.
	t.moved = max(0, info.Size()-tailSize)
	data := make([]byte, info.Size()-t.moved)
	n, _ := io.ReadFull(io.NewSectionReader(f, t.moved, int64(len(data))), data)
	t.follow(data[:n], trace)
	known[path] = t
	return t
}

// follow reads the lines that begin at the offset moved.
func (t *tail) follow(data []byte, trace func(gjson.Result) harness.Trace) {
	type opened struct {
		name string
		need harness.Need
		at   int64
	}
	var open []opened
	end := t.moved
	for text := range bytes.Lines(data) {
		end += int64(len(text))
		if !gjson.ValidBytes(text) {
			continue
		}
		line := gjson.ParseBytes(text)
		since := func() int64 { return cmp.Or(harness.Timestamp(line), t.stamp.Modified/1e6) }
		switch shown := trace(line); {
		case shown.Failed:
			t.moved, open = end, []opened{{"", harness.Need{What: harness.NeedsError, Since: since()}, end}}
		case shown.Moved:
			t.moved, t.made, open = end, shown.Made, nil
		case shown.Retries:
			open = slices.DeleteFunc(open, func(o opened) bool { return o.name == "" })
		case shown.Opens != "":
			open = append(open, opened{shown.Opens, harness.Need{What: harness.NeedsApproval, Since: since()}, end})
		case shown.Closes != "":
			t.moved, open = end, slices.DeleteFunc(open, func(o opened) bool { return o.name == shown.Closes })
		}
	}
	if len(open) > 0 {
		t.need, t.needAt = open[0].need, open[0].at
	}
}
