package config

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"meshd/internal/store"
)

// SetShare changes that one value and keeps the rest of the file as it is.
func SetShare(dir store.Dir, share Share) error {
	if store.StampOf(dir.Path(store.Config)) == (store.Stamp{}) {
		return nil // Without settings, sharing follows the membership.
	}
	return edit(dir, func(data []byte) []byte { return withShare(data, share) })
}

// SetRelay makes the machine a relay. It leaves alone the addresses that are not given.
func SetRelay(dir store.Dir, listen, announce []string) error {
	if err := Create(dir); err != nil {
		return err
	}
	return edit(dir, func(data []byte) []byte {
		data = put(withShare(data, Team), "relay", "true")
		for i, addrs := range [][]string{listen, announce} {
			if list, err := json.Marshal(addrs); err == nil && len(addrs) > 0 {
				data = put(data, []string{"listen", "announce"}[i], string(list))
			}
		}
		return data
	})
}

func edit(dir store.Dir, change func([]byte) []byte) error {
	path, err := filepath.EvalSymlinks(dir.Path(store.Config))
	if err != nil {
		return err
	}
	data, err := store.Read(path)
	if err != nil {
		return err
	}
	return store.Replace(path, change(data))
}

func withShare(data []byte, share Share) []byte {
	edited, _ := replace(data, "share", strconv.Quote(string(share)))
	return edited
}

// put gives a setting a value, and adds it if the file lacks it.
func put(data []byte, name, value string) []byte {
	edited, found := replace(data, name, value)
	if found {
		return edited
	}
	newline := "\n"
	if bytes.Contains(data, []byte("\r\n")) {
		newline = "\r\n"
	}
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		edited = append(edited, newline...)
	}
	return append(edited, name+" = "+value+newline...)
}

func replace(data []byte, name, value string) (edited []byte, found bool) {
	body := bytes.TrimPrefix(data, []byte(byteOrderMark))
	edited, copied := slices.Clone(data[:len(data)-len(body)]), 0
	var p unstable.Parser
	for p.Reset(body); p.NextExpression(); {
		setting := p.Expression()
		if setting.Kind != unstable.KeyValue {
			continue
		}
		// The decoder takes a key in any case.
		if key := setting.Key(); key.Next() && strings.ToLower(string(key.Node().Data)) == name {
			end := int(setting.Raw.Offset + setting.Raw.Length)
			old := bytes.TrimLeft(body[key.Node().Raw.Offset+key.Node().Raw.Length:end], " \t=")
			edited = append(append(edited, body[copied:end-len(old)]...), value...)
			copied, found = end, true
		}
	}
	return append(edited, body[copied:]...), found
}
