package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"meshd/internal/index"
	"meshd/internal/store"
)

// Remember keeps a copy of settings that were good.
func Remember(dir store.Dir, c Config) error {
	data, err := json.Marshal(c)
	if old, _ := store.Read(dir.Path(store.Settings)); err != nil || bytes.Equal(old, data) {
		return err
	}
	return store.ReplaceDerived(dir.Path(store.Settings), data)
}

// Recall returns the last settings that were good. If there is no copy, they
// are the defaults with the folders that the hook has.
func Recall(dir store.Dir, private index.Private) (c Config) {
	if data, _ := store.Read(dir.Path(store.Settings)); json.Unmarshal(data, &c) != nil {
		c = Config{}
		for _, entry := range private {
			if folder, only := strings.CutPrefix(entry, index.Outside); only {
				c.OnlyPaths = append(c.OnlyPaths, folder)
			} else {
				c.PrivatePaths = append(c.PrivatePaths, folder)
			}
		}
	}
	return c
}

// read returns the text of the settings. If the file is missing or empty, as a full disk
// leaves it, the text has those of the last good settings that kept something from the team.
func read(dir store.Dir) (data []byte, lost bool, err error) {
	path := dir.Path(store.Config)
	if data, err = store.Read(path); err != nil || len(data) > 0 {
		return data, false, err
	}
	if target, err := os.Readlink(path); err == nil && store.StampOf(path) == (store.Stamp{}) {
		return nil, false, fmt.Errorf("%s is a link to %s, which is not there", path, target)
	}
	last := Recall(dir, index.ReadPrivate(dir))
	if last.Share == Local {
		data = put(data, "share", strconv.Quote(string(Local)))
	}
	if !last.SharesRequests() {
		data = put(data, "share_requests", "false")
	}
	data = putList(putList(data, "private_paths", last.PrivatePaths), "only_paths", last.OnlyPaths)
	return data, len(data) > 0, nil
}

// Private returns private_paths and only_paths in the form that the hook reads.
func (c Config) Private() index.Private {
	private := slices.Clone(c.PrivatePaths)
	for _, folder := range c.OnlyPaths {
		private = append(private, index.Outside+folder)
	}
	return private
}
