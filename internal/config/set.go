package config

import (
	"bytes"
	"cmp"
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
	return edit(dir, func(data []byte) []byte { return withShare(data, share) })
}

// SetRelay makes the machine a relay. It leaves alone the addresses that are not given.
func SetRelay(dir store.Dir, listen, announce []string) error {
	return edit(dir, func(data []byte) []byte {
		data = put(withShare(data, Team), "relay", "true")
		return putList(putList(data, "listen", listen), "announce", announce)
	})
}

// SetOnlyPaths changes that one value.
func SetOnlyPaths(dir store.Dir, folders []string) error {
	return edit(dir, func(data []byte) []byte { return putList(data, "only_paths", folders) })
}

func edit(dir store.Dir, change func([]byte) []byte) error {
	data, _, err := read(dir)
	if err != nil {
		return err
	}
	if data = change(data); len(data) == 0 {
		return nil // Without settings, sharing follows the membership.
	}
	target, _ := filepath.EvalSymlinks(dir.Path(store.Config)) // There may be no file yet.
	return store.Replace(cmp.Or(target, dir.Path(store.Config)), data)
}

func withShare(data []byte, share Share) []byte {
	edited, _ := replace(data, "share", strconv.Quote(string(share)))
	return edited
}

// putList is put for a list. It leaves the setting alone if the list is empty.
func putList(data []byte, name string, values []string) []byte {
	if len(values) == 0 {
		return data
	}
	list, _ := json.Marshal(values) // Strings cannot fail to encode.
	return put(data, name, string(list))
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
