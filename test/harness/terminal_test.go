package harness

import (
	"slices"
	"strings"
	"time"
)

// A terminal is a harness's UI under tmux.
type terminal struct {
	*desk
	socket string
	closed bool
}

func (d *desk) openTerminal(command []string) *terminal {
	d.Helper()
	t := &terminal{desk: d, socket: "/tmp/" + d.unique("tmux")}
	// The pane outlives its program, so that a failure can show why that ended.
	t.tmux(slices.Concat([]string{"start-server", ";", "set-option", "-g", "remain-on-exit", "on", ";", "new-session", "-d", "-x", "160", "-y", "70"}, command)...)
	d.Cleanup(func() {
		if d.Failed() && !t.closed {
			d.Logf("the screen:\n%s", t.text())
		}
	})
	return t
}

func (t *terminal) tmux(args ...string) string {
	t.Helper()
	return t.run(append([]string{"tmux", "-S", t.socket}, args...)...)
}

// text returns the screen without its blank lines.
func (t *terminal) text() string {
	t.Helper()
	lines := strings.Split(t.tmux("capture-pane", "-p"), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" }), "\n")
}

func (t *terminal) waitFor(text string) {
	t.Helper()
	t.cluster.Wait("the screen shows "+text, func() bool { return strings.Contains(t.text(), text) })
}

func (t *terminal) press(keys ...string) {
	t.Helper()
	t.tmux(append([]string{"send-keys"}, keys...)...)
}

// answer answers the dialogs that come up, until done. A UI may drop a key, as
// when it has just opened, so one that has no effect is pressed again.
func (t *terminal) answer(dialogs []dialog, done func() bool) {
	t.Helper()
	const again = 2 * time.Second
	pressed := map[dialog]time.Time{}
	t.cluster.Wait("the harness asks the model", func() bool {
		for _, d := range dialogs {
			if time.Since(pressed[d]) > again && strings.Contains(t.text(), d.text) {
				t.press(d.key)
				pressed[d] = time.Now()
			}
		}
		return done()
	})
}

// prompt types a prompt, and waits for the request that follows.
func (a *agent) prompt() {
	a.Helper()
	text := a.unique("carry-on")
	a.screen.press("-l", text)
	a.screen.answer([]dialog{{text, "Enter"}}, a.asks)
}
