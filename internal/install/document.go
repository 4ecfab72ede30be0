package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	byteOrderMark = "\uFEFF"
	space         = " \t\r\n"
)

// A document is JSON text, with comments, that is edited by splicing, so that
// every byte outside an edit stays as it was. An edit returns new text, to be
// parsed again.
type document struct {
	text string
	root hujson.Value
}

func parseDocument(text string) (*document, error) {
	// Blanks in place of the mark keep the offsets true.
	body := strings.TrimPrefix(text, byteOrderMark)
	root, err := hujson.Parse([]byte(strings.Repeat(" ", len(text)-len(body)) + body))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	d := &document{text, root}
	return d, d.expect(&d.root, '{', "the settings")
}

// expect refuses a value that is there and of another kind.
func (d *document) expect(v *hujson.Value, kind hujson.Kind, what string) error {
	if v == nil || v.Value.Kind() == kind {
		return nil
	}
	want := "an object"
	if kind == '[' {
		want = "a list"
	}
	return fmt.Errorf("line %d: %s should be %s", d.lineAt(v.StartOffset), what, want)
}

func (d *document) lineAt(offset int) int { return 1 + strings.Count(d.text[:offset], "\n") }

func isKind(v *hujson.Value, kind hujson.Kind) bool { return v != nil && v.Value.Kind() == kind }

// An item is a list's element or an object's member.
type item struct {
	name  string
	start int // of the name, if there is one
	value *hujson.Value
}

// items returns none for a value that is missing or holds no others.
func items(v *hujson.Value) []item {
	if v == nil {
		return nil
	}
	var all []item
	switch c := v.Value.(type) {
	case *hujson.Object:
		for i, m := range c.Members {
			all = append(all, item{m.Name.Value.(hujson.Literal).String(), m.Name.StartOffset, &c.Members[i].Value})
		}
	case *hujson.Array:
		for i, e := range c.Elements {
			all = append(all, item{"", e.StartOffset, &c.Elements[i]})
		}
	}
	return all
}

// member returns the last member of that name, which is the one that counts.
func member(v *hujson.Value, name string) *hujson.Value {
	for _, it := range slices.Backward(items(v)) {
		if it.name == name {
			return it.value
		}
	}
	return nil
}

// literal returns a string's content, or the text of a number or boolean.
func literal(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	l, _ := v.Value.(hujson.Literal)
	return l.String()
}

func literals(list *hujson.Value) []string {
	var all []string
	for _, it := range items(list) {
		all = append(all, literal(it.value))
	}
	return all
}

// commaAfter returns the offset of the comma that follows an item, if any does.
func (d *document) commaAfter(it item) (int, bool) {
	at := it.value.EndOffset + len(it.value.AfterExtra)
	return at, d.text[at] == ','
}

// spaceBefore returns where the white space that ends at an offset begins.
func (d *document) spaceBefore(offset int) int { return len(strings.TrimRight(d.text[:offset], space)) }

// indentAt returns the indentation of the line that holds an offset.
func (d *document) indentAt(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *document) spansLines(v *hujson.Value) bool {
	return strings.Contains(d.text[v.StartOffset:v.EndOffset], "\n")
}

func (d *document) lineEnd() string {
	if strings.Contains(d.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// step returns one level of the document's indentation.
func (d *document) step() string {
	if members := items(&d.root); len(members) > 0 {
		return cmp.Or(d.indentAt(members[0].start), "  ")
	}
	return "  "
}

// layOut spreads compact JSON over lines, in the document's manner.
func (d *document) layOut(value, indent string) string {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(value), indent, d.step()) // meshd's own JSON is valid
	return strings.ReplaceAll(b.String(), "\n", d.lineEnd())
}

// replace puts compact JSON in a value's place.
func (d *document) replace(v *hujson.Value, value string) string {
	if d.spansLines(v) {
		value = d.layOut(value, d.indentAt(v.StartOffset))
	}
	return d.text[:v.StartOffset] + value + d.text[v.EndOffset:]
}

// add appends compact JSON to a list, or under a name to an object. It goes
// after any comments there, and on lines of its own if its neighbours do.
func (d *document) add(to *hujson.Value, name, value string) string {
	siblings, closing := items(to), to.EndOffset-1
	at := d.spaceBefore(closing)
	before, after := d.text[:at], d.text[at:]
	outer := d.indentAt(to.StartOffset)
	indent, spread := outer+d.step(), d.spansLines(to)
	if len(siblings) == 0 {
		spread = d.spansLines(&d.root) || to == &d.root
		if spread && !strings.Contains(d.text[at:closing], "\n") {
			after = d.lineEnd() + outer + d.text[closing:]
		}
	} else {
		last := siblings[len(siblings)-1]
		if strings.Contains(d.text[to.StartOffset:last.start], "\n") {
			indent = d.indentAt(last.start)
		}
		if _, trailing := d.commaAfter(last); trailing {
			after = "," + after
		} else {
			before = before[:last.value.EndOffset] + "," + before[last.value.EndOffset:]
		}
	}
	colon := ":"
	if spread {
		before, colon, value = before+d.lineEnd()+indent, ": ", d.layOut(value, indent)
	}
	if name != "" {
		before += jsonString(name) + colon
	}
	return before + value + after
}

// remove undoes add. Comments around the value stay.
func (d *document) remove(from, v *hujson.Value) string {
	siblings := items(from)
	i := slices.IndexFunc(siblings, func(it item) bool { return it.value == v })
	before, after := d.text[:d.spaceBefore(siblings[i].start)], d.text[v.EndOffset:]
	// The line break that goes may have been the end of a comment.
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	if comma, ok := d.commaAfter(siblings[i]); ok {
		after = d.text[v.EndOffset:comma] + d.text[comma+1:]
	} else if i > 0 {
		comma, _ := d.commaAfter(siblings[i-1])
		before = before[:comma] + before[comma+1:]
	}
	gap := d.text[d.spaceBefore(siblings[i].start):siblings[i].start]
	if rest, _, _ := strings.Cut(after, "\n"); strings.Contains(lastLine, "//") && strings.Contains(gap, "\n") && strings.Trim(rest, space) != "" {
		before += gap
	}
	return before + after
}

// hasComment reports whether there is a comment between a container's items.
func (d *document) hasComment(container *hujson.Value) bool {
	at := container.StartOffset
	for _, it := range items(container) {
		if strings.Contains(d.text[at:it.start], "/") {
			return true
		}
		at = it.value.EndOffset
	}
	return strings.Contains(d.text[at:container.EndOffset], "/")
}

func jsonString(s string) string { return string(hujson.String(s)) }
