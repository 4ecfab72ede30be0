package install

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"meshd/internal/install/jsonc"
)

// Document returns the file that holds the hook, and notes it if the harness rejects its syntax.
func (in *Inspection) Document(d jsonc.Syntax) *jsonc.Document {
	doc, _ := jsonc.Parse(string(in.Content)) // Its entries were found, so it parses.
	if err := d.Check(doc); err != nil {
		in.Ignored(err.Error())
	}
	return doc
}

// A Layer is one of a harness's files of settings.
type Layer struct {
	Path string
	Root *hujson.Value
}

// Layers are a harness's settings, of which the last that has a value wins.
type Layers []Layer

// ReadLayers leaves out the files that the harness could not read either.
func (in *Inspection) ReadLayers(d jsonc.Syntax, paths ...string) (all Layers) {
	for _, path := range paths {
		content, _ := in.Env.Read(path)
		if path == in.Path {
			content = in.Content
		}
		if doc, err := jsonc.Parse(string(content)); err == nil && d.Check(doc) == nil {
			all = append(all, Layer{path, &doc.Root})
		}
	}
	return all
}

// Get returns the value of a setting, whose name has dots between its parts, or nil.
func (l Layer) Get(setting string) *hujson.Value {
	v := l.Root
	for name := range strings.SplitSeq(setting, ".") {
		v = jsonc.Member(v, name)
	}
	return v
}

// Get returns the value that wins, and the file that has it.
func (all Layers) Get(setting string) (v *hujson.Value, path string) {
	for _, l := range slices.Backward(all) {
		if v := l.Get(setting); v != nil {
			return v, l.Path
		}
	}
	return nil, ""
}

// OffIf notes a setting as switching the hook off if its value is one of these,
// or a list that holds one.
func (in *Inspection) OffIf(all Layers, setting string, values ...string) {
	v, path := all.Get(setting)
	if slices.ContainsFunc(append(jsonc.Literals(v), jsonc.Literal(v)), func(text string) bool { return slices.Contains(values, text) }) {
		in.SwitchedOff(setting, path)
	}
}

// OffIfSet notes a variable that switches the hook off.
func (in *Inspection) OffIfSet(variable string) {
	if slices.Contains([]string{"1", "true"}, strings.ToLower(in.Env.Getenv(variable))) {
		in.SwitchedOff("$"+variable, "this shell's environment")
	}
}

// OffIfMoved notes a variable with which the harness reads another file in place of the one that holds the hook.
func (in *Inspection) OffIfMoved(variable string) {
	if path := in.Env.Getenv(variable); path != "" && !SameFile(path, in.Path) {
		in.SwitchedOff("$"+variable, "this shell's environment")
	}
}
