package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A dialect says what a harness takes in its settings beyond plain JSON.
type dialect struct{ byteOrderMark, comments, trailingCommas bool }

// check returns why the harness rejects a document, or nil.
func (d dialect) check(doc *document) error {
	body, marked := strings.CutPrefix(doc.text, byteOrderMark)
	if marked && !d.byteOrderMark {
		return errors.New("it starts with a byte order mark")
	}
	syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(body), new(json.RawMessage)))
	if !bad {
		return nil
	}
	if at := syntax.Offset - 1; body[at] == '/' && !d.comments {
		return fmt.Errorf("line %d has a comment", 1+strings.Count(body[:at], "\n"))
	}
	for v := range doc.root.All() {
		if all := items(v); len(all) > 0 && !d.trailingCommas {
			if at, trailing := doc.commaAfter(all[len(all)-1]); trailing {
				return fmt.Errorf("line %d has a trailing comma", doc.lineAt(at))
			}
		}
	}
	return nil
}

// document returns the file that holds the hook, and notes it if the harness rejects its syntax.
func (in *inspection) document(d dialect) *document {
	doc, _ := parseDocument(string(in.content)) // Its entries were found, so it parses.
	if err := d.check(doc); err != nil {
		in.ignored(err.Error())
	}
	return doc
}

// A layer is one of a harness's files of settings.
type layer struct {
	path string
	root *hujson.Value
}

// layers are a harness's settings, of which the last that has a value wins.
type layers []layer

// readLayers leaves out the files that the harness could not read either.
func (in *inspection) readLayers(d dialect, paths ...string) (all layers) {
	for _, path := range paths {
		content, _ := read(path)
		if path == in.Path {
			content = in.content
		}
		if doc, err := parseDocument(string(content)); err == nil && d.check(doc) == nil {
			all = append(all, layer{path, &doc.root})
		}
	}
	return all
}

// get returns the value of a setting, whose name has dots between its parts, or nil.
func (l layer) get(setting string) *hujson.Value {
	v := l.root
	for name := range strings.SplitSeq(setting, ".") {
		v = member(v, name)
	}
	return v
}

// get returns the value that wins, and the file that has it.
func (all layers) get(setting string) (v *hujson.Value, path string) {
	for _, l := range slices.Backward(all) {
		if v := l.get(setting); v != nil {
			return v, l.path
		}
	}
	return nil, ""
}

// offIf notes a setting as switching the hook off if its value is one of these,
// or a list that holds one.
func (in *inspection) offIf(all layers, setting string, values ...string) {
	v, path := all.get(setting)
	if slices.ContainsFunc(append(literals(v), literal(v)), func(text string) bool { return slices.Contains(values, text) }) {
		in.switchedOff(setting, path)
	}
}

// offIfManaged notes an administrator's settings that allow no hook of the user's.
func (in *inspection) offIfManaged(managed layers) {
	in.offIf(managed, "allowManagedHooksOnly", "true")
	in.offIf(managed, "strictPluginOnlyCustomization", "true", "hooks")
}

// offIfSet notes a variable that switches the hook off.
func (in *inspection) offIfSet(variable string) {
	if slices.Contains([]string{"1", "true"}, strings.ToLower(in.env.Getenv(variable))) {
		in.switchedOff("$"+variable, "this shell's environment")
	}
}
