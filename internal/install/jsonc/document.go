// Package jsonc reads and edits settings in JSON with comments, and keeps every byte that an edit does not touch.
package jsonc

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
	// ByteOrderMark starts a file as some editors save it.
	ByteOrderMark = "\uFEFF"
	space         = " \t\r\n"
)

// A Document is JSON text, with comments, that is edited by splicing, so that
// every byte outside an edit stays as it was. An edit returns new text, to be
// parsed again.
type Document struct {
	Text string
	Root hujson.Value
}

// Parse reads text that holds an object.
func Parse(text string) (*Document, error) {
	// Blanks in place of the mark keep the offsets true.
	body := strings.TrimPrefix(text, ByteOrderMark)
	root, err := hujson.Parse([]byte(strings.Repeat(" ", len(text)-len(body)) + body))
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	d := &Document{text, root}
	return d, d.Expect(&d.Root, '{', "the settings")
}

// Expect refuses a value that is there and of another kind.
func (d *Document) Expect(v *hujson.Value, kind hujson.Kind, what string) error {
	if v == nil || v.Value.Kind() == kind {
		return nil
	}
	want := "an object"
	if kind == '[' {
		want = "a list"
	}
	return fmt.Errorf("line %d: %s should be %s", d.LineAt(v.StartOffset), what, want)
}

// LineAt returns the number of the line that holds an offset.
func (d *Document) LineAt(offset int) int { return 1 + strings.Count(d.Text[:offset], "\n") }

// IsKind reports whether a value is there and of that kind.
func IsKind(v *hujson.Value, kind hujson.Kind) bool { return v != nil && v.Value.Kind() == kind }

// An Item is a list's element or an object's member.
type Item struct {
	Name  string
	Start int // of the name, if there is one
	Value *hujson.Value
}

// Items returns none for a value that is missing or holds no others.
func Items(v *hujson.Value) []Item {
	if v == nil {
		return nil
	}
	var all []Item
	switch c := v.Value.(type) {
	case *hujson.Object:
		for i, m := range c.Members {
			all = append(all, Item{m.Name.Value.(hujson.Literal).String(), m.Name.StartOffset, &c.Members[i].Value})
		}
	case *hujson.Array:
		for i, e := range c.Elements {
			all = append(all, Item{"", e.StartOffset, &c.Elements[i]})
		}
	}
	return all
}

// Member returns the last member of that name, which is the one that counts.
func Member(v *hujson.Value, name string) *hujson.Value {
	for _, it := range slices.Backward(Items(v)) {
		if it.Name == name {
			return it.Value
		}
	}
	return nil
}

// Literal returns a string's content, or the text of a number or boolean.
func Literal(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	l, _ := v.Value.(hujson.Literal)
	return l.String()
}

// Literals is Literal for each item of a list.
func Literals(list *hujson.Value) []string {
	var all []string
	for _, it := range Items(list) {
		all = append(all, Literal(it.Value))
	}
	return all
}

// commaAfter returns the offset of the comma that follows an item, if any does.
func (d *Document) commaAfter(it Item) (int, bool) {
	at := it.Value.EndOffset + len(it.Value.AfterExtra)
	return at, d.Text[at] == ','
}

// spaceBefore returns where the white space that ends at an offset begins.
func (d *Document) spaceBefore(offset int) int { return len(strings.TrimRight(d.Text[:offset], space)) }

// indentAt returns the indentation of the line that holds an offset.
func (d *Document) indentAt(offset int) string {
	line := d.Text[strings.LastIndexByte(d.Text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *Document) spansLines(v *hujson.Value) bool {
	return strings.Contains(d.Text[v.StartOffset:v.EndOffset], "\n")
}

func (d *Document) lineEnd() string {
	if strings.Contains(d.Text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// step returns one level of the document's indentation.
func (d *Document) step() string {
	if members := Items(&d.Root); len(members) > 0 {
		return cmp.Or(d.indentAt(members[0].Start), "  ")
	}
	return "  "
}

// layOut spreads compact JSON over lines, in the document's manner.
func (d *Document) layOut(value, indent string) string {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(value), indent, d.step()) // meshd's own JSON is valid
	return strings.ReplaceAll(b.String(), "\n", d.lineEnd())
}

// Replace puts compact JSON in a value's place.
func (d *Document) Replace(v *hujson.Value, value string) string {
	if d.spansLines(v) {
		value = d.layOut(value, d.indentAt(v.StartOffset))
	}
	return d.Text[:v.StartOffset] + value + d.Text[v.EndOffset:]
}

// Add appends compact JSON to a list, or under a name to an object. It goes
// after any comments there, and on lines of its own if its neighbours do.
func (d *Document) Add(to *hujson.Value, name, value string) string {
	siblings, closing := Items(to), to.EndOffset-1
	at := d.spaceBefore(closing)
	before, after := d.Text[:at], d.Text[at:]
	outer := d.indentAt(to.StartOffset)
	indent, spread := outer+d.step(), d.spansLines(to)
	if len(siblings) == 0 {
		spread = d.spansLines(&d.Root) || to == &d.Root
		if spread && !strings.Contains(d.Text[at:closing], "\n") {
			after = d.lineEnd() + outer + d.Text[closing:]
		}
	} else {
		last := siblings[len(siblings)-1]
		if strings.Contains(d.Text[to.StartOffset:last.Start], "\n") {
			indent = d.indentAt(last.Start)
		}
		if _, trailing := d.commaAfter(last); trailing {
			after = "," + after
		} else {
			before = before[:last.Value.EndOffset] + "," + before[last.Value.EndOffset:]
		}
	}
	colon := ":"
	if spread {
		before, colon, value = before+d.lineEnd()+indent, ": ", d.layOut(value, indent)
	}
	if name != "" {
		before += String(name) + colon
	}
	return before + value + after
}

// Remove undoes Add. Comments around the value stay.
func (d *Document) Remove(from, v *hujson.Value) string {
	siblings := Items(from)
	i := slices.IndexFunc(siblings, func(it Item) bool { return it.Value == v })
	before, after := d.Text[:d.spaceBefore(siblings[i].Start)], d.Text[v.EndOffset:]
	// The line break that goes may have been the end of a comment.
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	if comma, ok := d.commaAfter(siblings[i]); ok {
		after = d.Text[v.EndOffset:comma] + d.Text[comma+1:]
	} else if i > 0 {
		comma, _ := d.commaAfter(siblings[i-1])
		before = before[:comma] + before[comma+1:]
	}
	gap := d.Text[d.spaceBefore(siblings[i].Start):siblings[i].Start]
	if rest, _, _ := strings.Cut(after, "\n"); strings.Contains(lastLine, "//") && strings.Contains(gap, "\n") && strings.Trim(rest, space) != "" {
		before += gap
	}
	return before + after
}

// HasComment reports whether there is a comment between a container's items.
func (d *Document) HasComment(container *hujson.Value) bool {
	at := container.StartOffset
	for _, it := range Items(container) {
		if strings.Contains(d.Text[at:it.Start], "/") {
			return true
		}
		at = it.Value.EndOffset
	}
	return strings.Contains(d.Text[at:container.EndOffset], "/")
}

// String returns text as a JSON string.
func String(s string) string { return string(hujson.String(s)) }

// IsBlank reports whether a file has nothing but white space.
func IsBlank(content []byte) bool { return strings.Trim(string(content), ByteOrderMark+space) == "" }
