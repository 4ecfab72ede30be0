// Package store knows where a node's files are and how they are locked,
// appended to and replaced. It does not know what is in them.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Format is the newest store format that this program can write.
const Format = 1

// The files and folders of a store, relative to its root.
const (
	FormatFile = "format"
	Config     = "config.toml"
	Key        = "key"
	Collective = "collective.json"
	Edits      = "edits.jsonl"
	EditsSeen  = "edits-seen.jsonl"
	OwnRules   = "own-rules.toml"
	Invites    = "invites.json"
	Offer      = "offer"
	Log        = "messages.jsonl"
	Arrivals   = "messages/arrivals"
	Admitted   = "messages/admitted.jsonl"
	Dropped    = "messages/dropped.jsonl"
	Tombstones = "messages/floors.json"
	Lags       = "messages/lags.json"
	Settings   = "index/settings.json"
	SteerIndex = "index/steers"
	TellIndex  = "index/tells"
	Private    = "index/private"
	Sessions   = "sessions"
	Shown      = "hook/shown"
	Lanes      = "hook/lanes"
	Subagents  = "hook/subagents"
	HookLocks  = "hook/locks"
	Fired      = "hook/fired"
	Entries    = "hook/entries"
	Claims     = "hook/claims"
	Trails     = "hook/trails"
	Starts     = "hook/starts"
	Swept      = "hook/swept"
	BellPipe   = "hook/bell"
	Failed     = "failed-open"
	Wirings    = "hook/wirings"
	Neighbours = "hook/neighbours"
	Announced  = "hook/announced.json"
	Left       = "hook/left"
	Calls      = "hook/calls"
	Tokens     = "hook/tokens"
	Tracks     = "hook/tracks"
	Requests   = "hook/requests"
	Used       = "hook/used"
	Suspended  = "stop/suspended.json"
	StopLock   = "stop/lock"
	KeeperLock = "stop/keeper"
	Reserve    = "stop/reserve"
	Spare      = "stop/spare"
	History    = "history"
	Addresses  = "daemon/addresses"
	Introduced = "daemon/introduced"
	Port       = "daemon/port"
	Presence   = "daemon/presence.json"
	Receipts   = "daemon/receipts.jsonl"
	Socket     = "daemon/socket"
	DaemonLock = "daemon/lock"
	WriterLock = "lock"
)

// Dir is the absolute path of a store, which need not exist.
type Dir string

// Locate returns the store named by flag, else by $MESHD_HOME, else the one
// in the user's data folder.
func Locate(flag string, getenv func(string) string) (Dir, error) {
	var path string
	switch {
	case flag != "":
		path = flag
	case getenv("MESHD_HOME") != "":
		path = getenv("MESHD_HOME")
	case getenv("XDG_DATA_HOME") != "":
		path = filepath.Join(getenv("XDG_DATA_HOME"), "meshd")
	case getenv("HOME") != "":
		path = filepath.Join(getenv("HOME"), ".local", "share", "meshd")
	default:
		return "", errors.New("no place for the store: set $HOME or $MESHD_HOME, or pass --store")
	}
	abs, err := filepath.Abs(path)
	return Dir(abs), err
}

// Path returns the path of a file in the store.
func (d Dir) Path(name ...string) string {
	return string(d) + "/" + strings.Join(name, "/")
}

// Check returns nil for a store that this program understands, and an error
// that wraps fs.ErrNotExist if there is no store.
func (d Dir) Check() error {
	data, err := os.ReadFile(d.Path(FormatFile))
	if err != nil {
		return err
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(data)))
	if err != nil || format < 1 {
		return fmt.Errorf("%s is damaged: it should hold the store's format number, such as %d", d.Path(FormatFile), Format)
	}
	if format > Format {
		return fmt.Errorf("the store %s has format %d, and this meshd knows only format %d\nhint: upgrade meshd", d, format, Format)
	}
	return nil
}

// Exists reports whether there is a store, readable or not.
func (d Dir) Exists() bool {
	_, err := os.Stat(d.Path(FormatFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// Mark stamps the folder as a store. It is the last step of making one, so
// that an interrupted start is taken up again.
func (d Dir) Mark() error {
	if err := os.Chmod(string(d), dirMode); err != nil {
		return err
	}
	return Replace(d.Path(FormatFile), []byte(strconv.Itoa(Format)+"\n"))
}
