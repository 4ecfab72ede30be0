package codex

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/sys"
)

// queueWait bounds the command that has Codex start a turn.
const queueWait = 30 * time.Second

func wakeable(host func() harness.Host, _ func(string) string) bool {
	return host().Proven && !host().Headless
}

// wake uses the program on $PATH, or else the one that runs the session.
func wake(s harness.Sleeper, words string) (status int, err error) {
	program, _ := exec.LookPath(Name)
	if args := (sys.Process{ID: s.Process}).Args(); len(args) > 0 {
		program = cmp.Or(program, args[0])
	}
	ctx, cancel := context.WithTimeout(context.Background(), queueWait)
	defer cancel()
	return 0, exec.CommandContext(ctx, program, "queue", "--thread", s.Session, "--message", words).Run()
}

// follow is for a waiter that the hook leaves behind. Codex has no entry that could be one,
// and a new entry would need the user's trust again.
//
// After /new or /clear no hook runs, and the server would run the old conversation
// unseen. The only sign is a conversation that opens with no new terminal for it.
func follow(getenv func(string) string, running func() []harness.Instance) (shown func() bool) {
	seen := threads(getenv)
	var fronts []sys.ID
	newFronts := func() (n int) {
		for _, i := range running() {
			if i.Role == harness.Front && !slices.Contains(fronts, i.Process.ID) {
				fronts = append(fronts, i.Process.ID)
				n++
			}
		}
		return n
	}
	newFronts()
	// spare counts the terminals opened since the turn ended, less the conversations.
	spare := 0
	return func() bool {
		opened := slices.DeleteFunc(threads(getenv), func(id string) bool { return slices.Contains(seen, id) })
		if len(opened) == 0 {
			return true
		}
		seen = append(seen, opened...)
		spare += newFronts() - len(opened)
		return spare >= 0
	}
}

// threads returns the conversations that Codex has open, with or without a terminal.
func threads(getenv func(string) string) (ids []string) {
	files, _ := os.ReadDir(filepath.Join(folders().User(getenv, getenv("HOME")), "thread-writer-locks"))
	for _, f := range files {
		if id, ok := strings.CutSuffix(f.Name(), ".lock"); ok && !strings.HasPrefix(id, ".") {
			ids = append(ids, id)
		}
	}
	return ids
}
