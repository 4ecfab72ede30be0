// Package session keeps what the hook knows of each session, and what each was
// shown. The hook writes a session's files under that session's lock; anyone
// may read them under none.
package session

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/index"
	"meshd/internal/repo"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/steer"
)

// Record is one session.
type Record struct {
	steer.Session
	Progress
	// Subagents are those that are running, as far as their events tell.
	Subagents []Subagent `json:"subagents,omitempty"`
	// Fronts are the terminals that may show it, if it runs in a server.
	Fronts []sys.ID `json:"fronts,omitempty"`
	// Errands are its latest calls whose work may go on outside its commands' trees, oldest first.
	Errands []Errand `json:"errands,omitempty"`
	// Dialogs are what it waits for its person for. Only those in a record from a [Table] have been checked against its harness's files.
	Dialogs []Dialog `json:"dialogs,omitempty"`
	// Allowed has the calls that an allow has let through, until they end.
	Allowed []Allowed `json:"allowed,omitempty"`
	// Waiter is the machine's [Wake] setting if a waiter is there to wake it, and else empty.
	Waiter Wake `json:"-"`
	// Died is set if its process is gone and it reported no end.
	Died bool `json:"-"`
	// Hidden is set if the team is not told of it. It still obeys the team, unless it is Private too.
	Hidden bool `json:"-"`
	// RepoHidden is set if the team is told of it, but not of the repository that it has moved to.
	RepoHidden bool `json:"-"`
}

// Progress is the part of a record that changes from event to event.
type Progress struct {
	Harness string `json:"harness"`
	// Cwd is the folder in which it was first seen: its project.
	Cwd  string `json:"cwd,omitempty"`
	Seen int64  `json:"seen"`
	// Guessed is set until an event has confirmed Cwd.
	Guessed bool `json:"guessed,omitempty"`
	// LastCwd is the folder that its repository was last looked up from.
	LastCwd string `json:"last_cwd,omitempty"`
	// RepoCwd is the folder in which it entered its repository.
	RepoCwd string `json:"repo_cwd,omitempty"`
	// Process runs it, and Terminal is what its person launched. Proven is as in
	// [harness.Host]. Loose is set once what runs its hook has proved not to last.
	Process  sys.ID `json:"process,omitzero"`
	Terminal sys.ID `json:"terminal,omitzero"`
	Proven   bool   `json:"proven,omitempty"`
	Loose    bool   `json:"loose,omitempty"`
	Origin   Origin `json:"origin,omitzero"`
	// Transcript is where its harness records it. Forked is when it began, if that file starts with a copy of another session's.
	Transcript string `json:"transcript,omitempty"`
	Forked     int64  `json:"forked,omitempty"`
	// TurnOffset is the transcript's size at its last prompt. Folder has its harness's settings, if a file there follows its dialogs.
	TurnOffset int64  `json:"turn_offset,omitempty"`
	Folder     string `json:"folder,omitempty"`
	// Refused is the id of the line that last refused a call. RanAnyway is when the harness last reported such a call as done.
	Refused   string `json:"refused,omitempty"`
	RanAnyway int64  `json:"ran_anyway,omitempty"`
	// Working is set during a turn.
	Working bool `json:"working,omitempty"`
	// Blocked is the id of the pause that refused or parked its last tool call.
	Blocked string `json:"blocked,omitempty"`
	// Parked is set if that call waits. Believe it only while the hook lives.
	Parked bool `json:"parked,omitempty"`
	// Interrupted is set if a pause cut its last turn short.
	Interrupted bool `json:"interrupted,omitempty"`
	// HeldIn is the repository whose pause did, if the session is not in it.
	HeldIn string `json:"held_in,omitempty"`
	// Asleep is when its turn ended, if nothing has happened since and it can be woken.
	Asleep int64 `json:"asleep,omitempty"`
	// Woken is when a waiter last woke it, and Cancelled when its person last cut a parked turn short.
	Woken     int64 `json:"woken,omitempty"`
	Cancelled int64 `json:"cancelled,omitempty"`
	// Noticed is the id of the pause that its person was last told of, until they are told of its end.
	Noticed string `json:"noticed,omitempty"`
	// KnowsPaused is set while the last that it heard is that it is paused.
	KnowsPaused bool `json:"met,omitempty"`
	// LastShown and LastShownMS name the last pause or resume that it was shown.
	LastShown   string `json:"told,omitempty"`
	LastShownMS int64  `json:"told_ms,omitempty"`
	// StopBlocked is set once a stop of this turn was blocked.
	StopBlocked bool `json:"stop_blocked,omitempty"`
	// Delegating counts the open calls to subagents that mark no event of theirs.
	Delegating int `json:"delegating,omitempty"`
	// Detached counts those that have outlived their call. Unhooked is set if no hook sees the calls of either.
	Detached int  `json:"detached,omitempty"`
	Unhooked bool `json:"unhooked,omitempty"`
	// Allowance is what the limits hold against it.
	Allowance Allowance `json:"allowance,omitzero"`
	// Steers and Tells say up to where in the indexes nothing is due to it.
	Steers string       `json:"steers,omitempty"`
	Tells  index.Cursor `json:"tells,omitzero"`
	// Showings counts the lines shown, so that showing one changes the record.
	Showings int `json:"showings,omitempty"`
}

// Allowed is one allow that a call has used: its id, its rule's name and who sent it. Call is a hash that names the call.
type Allowed struct {
	Line string `json:"line"`
	Rule string `json:"rule"`
	By   string `json:"by"`
	Tool string `json:"tool"`
	Call string `json:"call"`
	// Own is set if the rule is known to this machine alone.
	Own bool `json:"own,omitempty"`
}

// Origin is what a session's process had inherited, and would pass on, when the hook first saw it.
type Origin struct {
	// Noted is set once the rest is.
	Noted bool `json:"noted,omitempty"`
	// Outer is the tag that it had before it got its own: that of the agent which started it, if one did.
	Outer sys.Tag `json:"outer,omitempty"`
	// Multiplexer is as [Multiplexer] gives it there.
	Multiplexer string `json:"multiplexer,omitempty"`
}

// Multiplexer names the terminal server that a process with an environment runs in, or is empty.
func Multiplexer(getenv func(string) string) string {
	return getenv("TMUX") + getenv("STY") + getenv("ZELLIJ_SESSION_NAME")
}

// fileName maps any text to a name that stays in its folder, on a file system
// that ignores case too.
func fileName(text string) string {
	h := fnv.New128a()
	_, _ = h.Write([]byte(text))
	return hex.EncodeToString(h.Sum(nil))
}

// Read returns a session's record, without Shown, or nil if there is none.
func Read(dir store.Dir, id string) (*Record, error) {
	path := dir.Path(store.Sessions, fileName(id))
	data, err := store.Read(path)
	if data == nil {
		return nil, err
	}
	r := &Record{}
	if json.Unmarshal(data, r) != nil || r.ID != id {
		// It had started by the time the file was written, so a pause still finds it.
		written := store.StampOf(path).Modified / 1e6
		return &Record{Session: steer.Session{ID: id, Started: written}}, nil
	}
	r.checkRepo()
	return r, nil
}

// checkRepo looks the repository up again if the record is from before RepoCwd. A name
// of that time may hold part of a URL's password or query, and then has one of these marks.
func (r *Record) checkRepo() {
	if r.RepoCwd != "" || !strings.ContainsAny(r.Repo, "-?#;&=") {
		return
	}
	var finder repo.Finder
	for _, folder := range []string{r.LastCwd, r.Cwd} {
		r.Repo, r.OtherRepos = finder.Name(folder)
		if r.Repo != "" {
			r.RepoCwd = folder
			return
		}
	}
}

// RepoFolder returns a folder of the session's repository, as far as the record tells.
func (r *Record) RepoFolder() string { return cmp.Or(r.RepoCwd, r.LastCwd, r.Cwd) }

// Place returns an event of the history with the session, and where that works.
func (r *Record) Place(e history.Event) history.Event {
	e.Session, e.Harness, e.Private, e.Folder, e.Transcript = r.ID, r.Harness, r.Private, r.Cwd, r.Transcript
	e.Repo = r.Repo
	if r.Repo != "" && r.RepoFolder() != r.Cwd {
		e.RepoFolder = r.RepoFolder()
	}
	return e
}

// readFile returns the whole record that has the given file name.
func readFile(dir store.Dir, name string) (*Record, error) {
	data, err := os.ReadFile(dir.Path(store.Sessions, name))
	if err != nil {
		return nil, err
	}
	r := &Record{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, err
	}
	if fileName(r.ID) != name {
		return nil, fmt.Errorf("the record in %s is not that session's", name)
	}
	r.checkRepo()
	if err = r.ReadShown(dir); len(r.Shown) == 0 {
		r.Shown = nil
	}
	return r, err
}

// Lock takes a session's lock.
func Lock(ctx context.Context, dir store.Dir, id string) (unlock func(), err error) {
	return store.LockFile(ctx, dir.Path(store.HookLocks, fileName(id)))
}

// Save writes the record. The caller holds its lock.
func (r *Record) Save(dir store.Dir) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return store.ReplaceDerived(dir.Path(store.Sessions, fileName(r.ID)), append(data, '\n'))
}

// Register enters a new session in its lane, and notes that its harness's hook
// has fired. It comes before the first Save.
func (r *Record) Register(dir store.Dir) error {
	if r.Lane != "" {
		if err := store.Touch(laneFolder(dir, r.Lane) + "/" + fileName(r.ID)); err != nil {
			return err
		}
	}
	return NoteFired(dir, r.Harness)
}

// NoteFired notes that a harness's hook has run.
func NoteFired(dir store.Dir, harness string) error {
	if err := store.Touch(firedFile(dir, harness)); err != nil {
		return err
	}
	now := time.Now()
	return os.Chtimes(firedFile(dir, harness), now, now)
}

func firedFile(dir store.Dir, harness string) string { return dir.Path(store.Fired, "by-"+harness) }

// StartedSince reports whether a session of the harness has run the hook for
// the first time since a file was last changed.
func StartedSince(dir store.Dir, harness, path string) bool {
	return store.StampOf(firedFile(dir, harness)).Modified >= store.StampOf(path).Modified
}

// Fired returns the harnesses whose hook has ever run on this store.
func Fired(dir store.Dir) []string {
	var harnesses []string
	files, _ := os.ReadDir(dir.Path(store.Fired))
	for _, f := range files {
		harnesses = append(harnesses, strings.TrimPrefix(f.Name(), "by-"))
	}
	return harnesses
}

func laneFolder(dir store.Dir, lane string) string {
	run, _, _ := strings.Cut(lane, "/")
	return dir.Path(store.Lanes, fileName(strings.ToLower(run)))
}

// Mates returns the other sessions whose lane has the same first segment.
func (r *Record) Mates(dir store.Dir) []*Record {
	var mates []*Record
	gone := map[sys.ID]bool{}
	files, _ := os.ReadDir(laneFolder(dir, r.Lane))
	for _, f := range files {
		if mate, err := readFile(dir, f.Name()); err == nil && mate.ID != r.ID {
			mate.noteDeath(gone)
			mates = append(mates, mate)
		}
	}
	return mates
}

// Park marks the session as having a call that waits, until release is called
// or the process dies.
func Park(dir store.Dir, id string) (release func(), err error) {
	if err := store.Touch(parkFile(dir, id)); err != nil {
		return nil, err
	}
	return store.Hold(parkFile(dir, id))
}

// Waiting reports whether a hook holds a call of the session's now.
func Waiting(dir store.Dir, id string) bool { return store.Held(parkFile(dir, id)) }

func parkFile(dir store.Dir, id string) string {
	return dir.Path(store.HookLocks, fileName(id)+".park")
}

// Root returns the session that a subagent with an id of its own works for.
// Given the parent that an event names, it follows subagents of subagents.
func Root(dir store.Dir, parent string) string {
	if root, _ := store.Read(dir.Path(store.Subagents, fileName(parent))); len(root) > 0 {
		return string(root)
	}
	return parent
}

// Adopt records whom a subagent works for. The caller holds the root's lock.
func Adopt(dir store.Dir, subagent, root string) error {
	if Root(dir, subagent) == root {
		return nil
	}
	return store.ReplaceDerived(dir.Path(store.Subagents, fileName(subagent)), []byte(root))
}
