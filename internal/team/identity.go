package team

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"meshd/internal/store"
	"meshd/membership"
)

const (
	keyPrefix = "meshd-node-key-1 "
	startOver = "restore it from a backup, or move the store aside and join again"
)

// A record is the content of collective.json. Writing it is what commits a
// node to a team: without an id, any edits in the store are leftovers.
type record struct {
	ID         membership.Key `json:"id,omitzero"`
	Collective string         `json:"collective,omitempty"`
	Node       string         `json:"node"`
	// Pass is set in a guest's store, where Node is the pass's name.
	Pass membership.Key `json:"pass,omitzero"`
}

func (r record) inTeam() bool { return r.ID != membership.Key{} }

// Create gives a store a key and a local name, unless it has them. It finishes
// an interrupted start, and replaces nothing.
func Create(dir store.Dir, name string) error {
	if exists(dir, store.Collective) || exists(dir, store.Edits) {
		// Nobody else knows a local node's key, so a lost one is made anew.
		if rec, err := readRecord(dir); err == nil && !rec.inTeam() && !exists(dir, store.Key) {
			return writeNewKey(dir)
		}
		_, err := Load(dir)
		return err
	}
	name, err := membership.CleanName(name)
	if err != nil {
		return err
	}
	if exists(dir, store.Key) {
		_, err = readKey(dir)
	} else {
		err = writeNewKey(dir)
	}
	if err != nil {
		return err
	}
	return writeRecord(dir, record{Node: name})
}

// exists takes a file that cannot be examined to be there, so that it is
// never written over.
func exists(dir store.Dir, name string) bool {
	_, err := os.Lstat(dir.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// Recorded returns the id and the name of a store's team, without opening the store. The name is empty if it is in none.
func Recorded(dir store.Dir) (id membership.Key, name string) {
	rec, _ := readRecord(dir)
	return rec.ID, rec.Collective
}

func readRecord(dir store.Dir) (record, error) {
	path := dir.Path(store.Collective)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && exists(dir, store.Edits):
		return record{}, fmt.Errorf("%s is missing, though the store has a team's edits\nhint: %s", path, startOver)
	case errors.Is(err, fs.ErrNotExist):
		return record{}, fmt.Errorf("this machine has no identity yet: %w\nhint: run \"meshd init\" or \"meshd join\"", err)
	case err != nil:
		return record{}, fmt.Errorf("reading the team: %w", err)
	}
	var rec record
	if err = json.Unmarshal(data, &rec); err == nil {
		rec.Node, err = membership.CleanName(rec.Node)
	}
	if err == nil && rec.inTeam() != (rec.Collective != "") {
		err = errors.New(`it has only one of "id" and "collective"`)
	}
	if err != nil {
		return record{}, fmt.Errorf("%s is damaged: %w\nhint: %s", path, err, startOver)
	}
	return rec, nil
}

func writeRecord(dir store.Dir, rec record) error {
	data, err := json.Marshal(rec)
	if err == nil {
		err = store.Replace(dir.Path(store.Collective), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("saving the team: %w", err)
	}
	return nil
}

// The key file holds the public half beside the seed. Any 32 bytes are a
// seed, so without it a damaged file would silently be another node.
func formatKey(private ed25519.PrivateKey) string { return keyPrefix + hex.EncodeToString(private) }

func readKey(dir store.Dir) (ed25519.PrivateKey, error) {
	path := dir.Path(store.Key)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("this machine's identity file, %s, is missing\nhint: %s", path, startOver)
	} else if err != nil {
		return nil, fmt.Errorf("reading this machine's identity file: %w", err)
	}
	text := strings.TrimSpace(string(data))
	if raw, err := hex.DecodeString(strings.TrimPrefix(text, keyPrefix)); err == nil && len(raw) == ed25519.PrivateKeySize {
		if private := ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize]); formatKey(private) == text {
			return private, nil
		}
	}
	return nil, fmt.Errorf("this machine's identity file, %s, is damaged\nhint: %s", path, startOver)
}

func writeNewKey(dir store.Dir) error {
	_, private, err := ed25519.GenerateKey(nil)
	if err == nil {
		err = store.Replace(dir.Path(store.Key), []byte(formatKey(private)+"\n"))
	}
	if err != nil {
		return fmt.Errorf("making this machine's identity file: %w", err)
	}
	return nil
}

// DefaultName makes a member's name of a host's: "Ana's MacBook.local" gives
// "anas-macbook".
func DefaultName(hostname string) string {
	const longest = 32
	label, _, _ := strings.Cut(strings.ToLower(hostname), ".")
	label = strings.NewReplacer("'", "", "’", "").Replace(label)
	name := strings.Join(strings.FieldsFunc(label, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_'
	}), "-")
	name, err := membership.CleanName(strings.TrimRight(name[:min(len(name), longest)], "-"))
	if err != nil {
		return "node"
	}
	return name
}
