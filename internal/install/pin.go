package install

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"meshd/internal/install/jsonc"
)

// A Pin is a setting that goes with an administrator's entries, so that a user's own cannot switch hooks off.
// It is added only where the administrator has given it no value.
type Pin struct {
	// Setting has dots between its parts, and Value is JSON.
	Setting, Value string
}

// Pinned returns a format of [HookLists] with a pin.
func Pinned(format Format, setting, value string) Format {
	lists := format.(HookLists)
	lists.Pin, lists.TopLevel = Pin{setting, value}, false
	return lists
}

// chain returns the values from a document's root down to the setting, as far as it has them.
func (p Pin) chain(d *jsonc.Document) (chain []*hujson.Value, missing []string) {
	chain, missing = []*hujson.Value{&d.Root}, strings.Split(p.Setting, ".")
	for ; len(missing) > 0; missing = missing[1:] {
		v := jsonc.Member(chain[len(chain)-1], missing[0])
		if v == nil {
			break
		}
		chain = append(chain, v)
	}
	return chain, missing
}

func (p Pin) addStep(d *jsonc.Document) (string, error) {
	chain, missing := p.chain(d)
	if p.Setting == "" || len(missing) == 0 {
		return d.Text, nil
	}
	parent, value := chain[len(chain)-1], "{}"
	if err := d.Expect(parent, '{', "what holds "+jsonc.String(missing[0])); err != nil {
		return "", err
	}
	if len(missing) == 1 {
		value = p.Value
	}
	return d.Add(parent, missing[0], value), nil
}

func (p Pin) removeStep(d *jsonc.Document) (string, error) {
	if chain, missing := p.chain(d); len(missing) == 0 && jsonc.Literal(chain[len(chain)-1]) == p.Value {
		return Entry{chain: chain}.removeFrom(d), nil
	}
	return d.Text, nil
}

// addedPin reports whether meshd has added the pin to a file: that has its entries, and the administrator's own had no such setting.
func (s HookLists) addedPin(env Env, content []byte) bool {
	hasEntries := func(content []byte) bool {
		all, _ := s.Entries(env, content)
		return slices.ContainsFunc(all, func(e Entry) bool { return e.From == env.From })
	}
	if s.Pin.Setting == "" || !hasEntries(content) {
		return false
	}
	before, err := jsonc.Parse(string(env.backup))
	if err != nil || hasEntries(env.backup) {
		return true
	}
	_, missing := s.Pin.chain(before)
	return len(missing) > 0
}
