package config

import (
	"bytes"
	"encoding/json"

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
// are the defaults with the given private folders.
func Recall(dir store.Dir, private []string) (c Config) {
	if data, _ := store.Read(dir.Path(store.Settings)); json.Unmarshal(data, &c) != nil {
		return Config{PrivatePaths: private}
	}
	return c
}
