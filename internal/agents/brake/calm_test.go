package brake

import (
	"io/fs"
	"testing"
	"time"

	"meshd/internal/agents"
	"meshd/internal/sys"
	"meshd/steer"
)

// A lull is a machine on which a stop holds one command.
type lull struct {
	calm
	now     time.Time
	present inputs
	command sys.Process
	gone    error
	run     run
}

func (l *lull) skips() bool {
	return l.lasts(l.present, l.now, func(int) (sys.Process, error) { return l.command, l.gone })
}

// step is one call of Apply, and reports whether it read the process table.
func (l *lull) step() bool {
	if l.now = l.now.Add(Step); l.skips() {
		return false
	}
	l.run.now = l.now
	l.follow(&l.run)
	return true
}

func lulled(t *testing.T, lasting time.Duration) *lull {
	l := &lull{now: time.UnixMilli(1e12), present: inputs{pids: []int{1, 7}}, command: sys.Process{ID: sys.ID{PID: 7}, Stopped: true}}
	stop := &steer.Message{Order: steer.Order{Kind: steer.Pause, ForMS: lasting.Milliseconds()}, MS: l.now.UnixMilli()}
	l.run = run{state: &state{}, lines: []*steer.Message{stop}, targets: []verdict{{Process: agents.Process{Entry: agents.Entry{Process: l.command}}}}}
	for i := range int(settling/Step) + 1 {
		if !l.step() {
			t.Fatalf("step %d after a change was skipped", i)
		}
	}
	if l.step() {
		t.Fatal("the table is read although nothing stirs")
	}
	return l
}

func TestWhateverStirsEndsTheCalmAtTheNextStep(t *testing.T) {
	for what, stir := range map[string]func(*lull){
		"a process starts":       func(l *lull) { l.present.pids = []int{1, 7, 9} },
		"one replaces another":   func(l *lull) { l.present.pids = []int{7, 9} },
		"a file changes":         func(l *lull) { l.present.files[3].Modified++ },
		"the settings change":    func(l *lull) { l.present.accept = steer.Kill },
		"a command is continued": func(l *lull) { l.command.Stopped = false },
		"a command ends":         func(l *lull) { l.gone = fs.ErrNotExist },
		"its number is reused":   func(l *lull) { l.command.Start++ },
		"time passes":            func(l *lull) { l.now = l.now.Add(calmStep) },
		"the clock is set back":  func(l *lull) { l.now = l.now.Add(-time.Minute) },
	} {
		l := lulled(t, time.Hour)
		if stir(l); !l.step() {
			t.Errorf("%s, and the table is not read", what)
		}
	}
}

func TestTheCalmEndsWhenAStopExpires(t *testing.T) {
	l := lulled(t, 3*time.Second)
	for range 100 {
		if l.step() {
			break
		}
	}
	if got, want := l.now.UnixMilli(), l.run.lines[0].Expires(); got != want {
		t.Errorf("the table was read at %d, and the stop expired at %d", got, want)
	}
}
