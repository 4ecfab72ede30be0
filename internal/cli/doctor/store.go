package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"meshd/admission"
	"meshd/internal/client"
	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/index"
	"meshd/internal/install"
	"meshd/internal/ledger"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/words"
)

// store returns the open store, or nil if it cannot be opened.
func (f *Findings) store(ctx context.Context, dir store.Dir, home string) *client.Client {
	if !dir.Exists() {
		f.add("store", Broken, "there is no store in "+string(dir), "meshd setup makes one for this machine alone; meshd init or meshd join, one for a team")
		return nil
	}
	found := len(*f)
	f.permissions(dir)
	if err := dir.Check(); err != nil {
		f.fail("store", fmt.Errorf("the hook lets every call pass: %w", err), fmt.Sprintf("make %s a file that you can read, with %d in it", dir.Path(store.FormatFile), store.Format))
		return nil
	}
	before := survey(ctx, dir)
	c, err := client.Open(dir, home)
	if err != nil {
		f.fail("store", err, "correct that, and run meshd doctor again")
	} else if err := c.Repair(ctx); err != nil {
		f.fail("store", fmt.Errorf("the store cannot be written: %w", err), "free some space, or move that file away")
	}
	after := survey(ctx, dir)
	for _, d := range before {
		if slices.ContainsFunc(after, func(left damage) bool { return left.path == d.path }) {
			f.add("store", Broken, d.text, "fix any other finding about the store; if this one stays, move "+d.path+" away")
		} else {
			f.add("store", Warning, d.text, d.repaired)
		}
	}
	f.sessions(dir)
	if len(*f) == found {
		s, _ := c.Snapshot(status.Network{})
		f.add("store", OK, fmt.Sprintf("%s, with %s", dir, human.Count(len(s.Lines()), "line")), "")
	}
	f.history(dir)
	return c
}

// lossMemory is how long doctor warns of a loss in the history.
const lossMemory = 7 * 24 * time.Hour

func (f *Findings) history(dir store.Dir) {
	for _, e := range history.Losses(dir, time.Now().Add(-lossMemory)) {
		e.Machine = "this machine"
		f.add("history", Warning, words.Happened(e), "meshd history shows what filled it, such as an agent that repeats a refused call; each day (UTC) starts with room again")
	}
}

func (f *Findings) permissions(dir store.Dir) {
	root := install.Quote(string(dir))
	var barred []string
	_ = fs.WalkDir(os.DirFS(string(dir)), ".", func(name string, _ fs.DirEntry, _ error) error {
		if sys.DeniesAccess(dir.Path(name)) {
			barred = append(barred, name)
		}
		return nil
	})
	if len(barred) > 0 {
		f.add("store", Broken, fmt.Sprintf("you, and so the hook, cannot read and write %s in %s, such as %q", human.Count(len(barred), "file"), dir, barred[0]),
			fmt.Sprintf("chmod -R u+rwX %s; if meshd once ran under sudo, first: sudo chown -R \"$USER\" %[1]s", root))
	}
	switch folder, key := othersMay(string(dir)), othersMay(dir.Path(store.Key)); {
	case folder&0o022 != 0:
		f.add("store", Broken, "other users can write to "+string(dir)+", and so steer your sessions", "chmod -R go-rwx "+root)
	case folder != 0 && key != 0:
		f.add("store", Broken, "other users can read this machine's identity file, "+dir.Path(store.Key), "chmod -R go-rwx "+root+"; if one may have, meshd leave makes a new identity")
	case folder != 0 || key != 0:
		f.add("store", Warning, "the permissions of "+string(dir)+" or its identity file are wider than meshd made them", "chmod -R go-rwx "+root)
	}
}

// othersMay returns the permissions of everyone but a file's owner.
func othersMay(path string) fs.FileMode {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Mode() & 0o077
}

// damage is of a file that a repair writes anew.
type damage struct {
	path, text string
	// repaired is what is left to say once it has.
	repaired string
}

// survey reads the files as the hook does.
func survey(ctx context.Context, dir store.Dir) (found []damage) {
	// A writer's work in progress would look like damage. If there is no lock to
	// be had, the repair says why.
	if unlock, err := dir.Lock(ctx); err == nil {
		defer unlock()
	}
	const remade = "none needed: it has now been made again from the log"
	note := func(name, text, repaired string) {
		found = append(found, damage{dir.Path(name), dir.Path(name) + " " + text, repaired})
	}
	log, _ := store.Read(dir.Path(store.Log))
	if n := ledger.Damaged(log); n > 0 {
		note(store.Log, "has "+human.Count(n, "damaged line"), "now removed; what a member holds comes back, and meshd status shows whether to send a pause again")
	}
	admitted, _ := store.Read(dir.Path(store.Admitted))
	book, err := admission.OpenBook(string(dir))
	if err != nil {
		note(store.Admitted, "cannot be read by the hook, so no pause holds: "+err.Error(), remade)
	} else if n := len(slices.Collect(store.Lines(admitted))) - len(book.Roles()); n > 0 {
		note(store.Admitted, "has "+human.Count(n, "line")+" that the hook cannot read", remade)
	} else if steers, err := index.OpenSteers(dir, time.Now()); err == nil {
		steers.All()
		if steers.Close(); !steers.Indexed {
			note(store.SteerIndex, "is of no use to the hook, which makes it slower", remade)
		}
	}
	tells, _, err := index.ReadTells(dir, index.Cursor{})
	indexed, _ := store.Read(dir.Path(store.TellIndex))
	// The index has one line before its tells.
	if err != nil || len(slices.Collect(store.Lines(indexed))) > 1+len(tells) || slices.ContainsFunc(tells, func(t *index.Tell) bool { return t.Fetch() == nil }) {
		note(store.TellIndex, "has tells that the hook cannot read", remade)
	}
	return found
}

func (f *Findings) sessions(dir store.Dir) {
	table := session.NewTable(dir)
	if _, err := table.Read(nil); err != nil {
		f.fail("store", fmt.Errorf("the hook cannot read the sessions, so no pause holds: %w", err), "move "+dir.Path(store.Sessions)+" away")
	}
	for _, path := range table.Damaged {
		if _, err := os.ReadFile(path); err != nil {
			f.fail("store", fmt.Errorf("the hook cannot read a session, so no pause holds for it: %w", err), "move "+path+" away")
		} else {
			f.add("store", Warning, "the hook cannot read "+path+", so that session has lost its lane", "start that session again if it has a lane; else its next event writes the file anew")
		}
	}
}
