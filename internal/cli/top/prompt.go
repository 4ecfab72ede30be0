package top

import (
	"slices"
	"strings"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/status"
	"meshd/steer"
)

// field is a part of the prompt that Tab moves to.
type field int

const (
	textField field = iota
	alsoNewField
	parkField
	killField
	lifetimeField
)

// prompt is an order in the making. Its target is fixed when it opens.
type prompt struct {
	kind   steer.Kind
	target row
	text   []rune
	cursor int
	// focus indexes fields.
	focus               int
	alsoNew, park, kill bool
	// lifts is the id of the line that a lift ends.
	lifts string
	// shortened counts the changes of its lifetime.
	shortened int
}

func (p *prompt) fields() []field {
	fields := []field{textField}
	if p.kind.Traits().Ends {
		return fields
	}
	if p.kind == status.Stop {
		return append(fields, killField, lifetimeField)
	}
	if p.target.session == nil {
		fields = append(fields, alsoNewField)
	}
	if p.kind == steer.Pause {
		fields = append(fields, parkField)
	}
	return append(fields, lifetimeField)
}

func (p *prompt) lifetime() time.Duration {
	choices := []time.Duration{steer.TTL, 10 * time.Minute, 30 * time.Minute, 2 * time.Hour, 8 * time.Hour}
	return choices[p.shortened%len(choices)]
}

func (p *prompt) order() (steer.Order, error) {
	o := steer.Order{Kind: p.kind, To: p.target.to, Text: strings.TrimSpace(string(p.text)), AlsoNew: p.alsoNew, Park: p.park, Lifts: p.lifts}
	if p.kind == status.Stop {
		o.Kind, o.Stop = steer.Pause, steer.Suspend
		client.Park(&o)
	}
	if p.kill {
		o.Stop = steer.Kill
	}
	if p.lifetime() != steer.TTL {
		o.ForMS = p.lifetime().Milliseconds()
	}
	return o, client.Check(o)
}

func (p *prompt) insert(text string) {
	// Terminals paste a line break as a carriage return.
	runes := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	p.text = slices.Insert(p.text, p.cursor, runes...)
	p.cursor, p.focus = p.cursor+len(runes), 0
}

func (p *prompt) erase(from, to int) {
	from, to = max(from, 0), min(to, len(p.text))
	p.text, p.cursor, p.focus = slices.Delete(p.text, from, to), from, 0
}

func (p *prompt) press(key tea.KeyPressMsg) {
	fields := p.fields()
	switch key.String() {
	case "tab":
		p.focus = (p.focus + 1) % len(fields)
	case "shift+tab":
		p.focus = (p.focus + len(fields) - 1) % len(fields)
	case "space":
		switch fields[p.focus] {
		case textField:
			p.insert(" ")
		case alsoNewField:
			p.alsoNew = !p.alsoNew
		case parkField:
			p.park = !p.park
		case killField:
			p.kill = !p.kill
		case lifetimeField:
			p.shortened++
		}
	case "left":
		p.cursor = max(p.cursor-1, 0)
	case "right":
		p.cursor = min(p.cursor+1, len(p.text))
	case "home", "ctrl+a":
		p.cursor = 0
	case "end", "ctrl+e":
		p.cursor = len(p.text)
	case "backspace", "ctrl+h":
		p.erase(p.cursor-1, p.cursor)
	case "delete":
		p.erase(p.cursor, p.cursor+1)
	case "ctrl+u":
		p.erase(0, p.cursor)
	case "ctrl+w":
		kept := strings.TrimRightFunc(strings.TrimRightFunc(string(p.text[:p.cursor]), unicode.IsSpace), func(r rune) bool { return !unicode.IsSpace(r) })
		p.erase(len([]rune(kept)), p.cursor)
	default:
		if key.Text != "" {
			p.insert(key.Text)
		}
	}
}

// input returns the text's line, scrolled to the cursor, and the cursor's column.
func (p *prompt) input(c canvas) (line string, column int) {
	const label = "text: "
	from, room := p.cursor, c.width-len(label)-2
	for ; from > 0; from-- {
		if room -= ansi.StringWidth(clean(string(p.text[from-1]))); room < 0 {
			break
		}
	}
	before, after := label+clean(string(p.text[from:p.cursor])), cell{string(p.text[p.cursor:min(len(p.text), p.cursor+c.width)]), normal}
	if len(p.text) == 0 {
		after = cell{"(what the agents are told)", faint}
		if !p.kind.Traits().Shown {
			after.text = "(optional: the reason, which the agents are told)"
		}
	}
	return c.line(cell{before, normal}, after), min(ansi.StringWidth(before), c.width-1)
}

func (p *prompt) options(c canvas) string {
	box := map[bool]string{false: "[ ] ", true: "[x] "}
	labels := map[field]string{
		alsoNewField:  box[p.alsoNew] + "new sessions too",
		parkField:     box[p.park] + "park (calls wait, not fail)",
		killField:     box[p.kill] + "kill commands, not suspend",
		lifetimeField: "for " + human.Span(p.lifetime()),
	}
	var cells []cell
	for i, f := range p.fields()[1:] {
		option := cell{" " + labels[f], normal}
		if i+1 == p.focus {
			option = cell{">" + labels[f], chosen}
		}
		if len(cells) > 0 && i+1 == p.focus && c.width < 64 {
			cells = nil // In a narrow window the option in hand comes first.
		}
		cells = append(cells, option, cell{"  ", normal})
	}
	return c.line(cells...)
}
