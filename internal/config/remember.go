package config

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"meshd/internal/hook/index"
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

// Private returns private_paths and only_paths in the form that the hook reads.
func (c Config) Private() index.Private {
	private := slices.Clone(c.PrivatePaths)
	for _, folder := range c.OnlyPaths {
		private = append(private, index.Outside+folder)
	}
	return private
}
