package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"meshd/steer"
)

// Parse returns the rules of a file that this version understands wholly, and what is wrong with the rest.
// It leaves the patterns and the examples to [Check].
func Parse(file string) ([]Rule, []Problem) {
	all, problems := parse(file)
	var understood []Rule
	for _, e := range all {
		if e.sound {
			understood = append(understood, e.Rule)
		}
	}
	return understood, problems
}

// An entry is a rule as it was read, which may have problems.
type entry struct {
	Rule
	sound bool
}

func parse(file string) ([]entry, []Problem) {
	if len(file) > MaxSize {
		return nil, []Problem{{Text: fmt.Sprintf("the file is larger than the limit of %d KiB", MaxSize>>10)}}
	}
	r := reader{data: []byte(strings.TrimPrefix(file, "\ufeff"))}
	for i, c := range r.data {
		if c == '\n' {
			r.lineEnds = append(r.lineEnds, i)
		}
	}
	if p, bad := r.syntax(); bad {
		return nil, []Problem{p}
	}
	r.readTables()
	if len(r.tables) > MaxRules {
		return nil, []Problem{{Line: r.tables[MaxRules].line, Text: fmt.Sprintf("the file has %d rules, and the limit is %d", len(r.tables), MaxRules)}}
	}
	var entries []entry
	named := map[string]int{}
	for _, t := range r.tables {
		rule, problems := t.rule()
		if first, taken := named[strings.ToLower(rule.Name)]; taken {
			problems = append(problems, rule.Problem("name", 0, fmt.Sprintf("the rule on line %d has this name too", first)))
		} else if rule.Name != "" {
			named[strings.ToLower(rule.Name)] = t.line
		}
		entries, r.problems = append(entries, entry{rule, len(problems) == 0}), append(r.problems, problems...)
	}
	return entries, r.problems
}

// A table is the keys of one rule. They are read by hand, since a decoder gives no line for a value,
// and one key that it does not know would cost every rule.
type table struct {
	line   int
	fields []field
}

type field struct {
	key  string
	line int
	value
}

// A value is a text, a list of texts, a flag or a number, with the line of each text.
type value struct {
	kind  kind
	texts []string
	lines []int
}

type kind int

const (
	other kind = iota
	text
	list
	flag
	number
)

func (t *table) rule() (Rule, []Problem) {
	r := Rule{Veto: steer.Order{Kind: steer.Veto}, lines: map[string][]int{}}
	var problems []Problem
	for _, f := range t.fields {
		err := fmt.Errorf("the key %.40q is there twice", f.key)
		if _, twice := r.lines[f.key]; !twice {
			r.lines[f.key], err = f.lines, r.set(f.key, f.value)
		}
		if err != nil {
			problems = append(problems, Problem{Line: f.line, Text: err.Error()})
		}
	}
	switch {
	case len(problems) > 0: // A mistyped key may be the one that is missing.
	case r.Name == "":
		problems = append(problems, Problem{Line: t.line, Text: "the rule has no name"})
	case !r.Veto.Standing() && !r.IsLimit():
		problems = append(problems, Problem{Line: t.line, Text: "the rule has no commands, paths or tools, and sets no limit, and so matches nothing"})
	default:
		if key, err := r.settle(); err != nil {
			at := slices.IndexFunc(t.fields, func(f field) bool { return f.key == key })
			problems = append(problems, Problem{Line: t.fields[at].line, Text: err.Error()})
		}
	}
	for i := range problems {
		problems[i].Rule = r.Name
	}
	return r, problems
}

type reader struct {
	data     []byte
	lineEnds []int
	tables   []*table
	problems []Problem
}

func (r *reader) lineAt(offset int) int {
	before, _ := slices.BinarySearch(r.lineEnds, offset)
	return before + 1
}

// syntax reports whether the file is not TOML.
func (r *reader) syntax() (Problem, bool) {
	for i := 0; i < len(r.data); {
		c, size := utf8.DecodeRune(r.data[i:])
		if c == 0 || c == utf8.RuneError && size == 1 {
			return Problem{Line: r.lineAt(i), Text: "the file is not in UTF-8\nhint: save it as UTF-8"}, true
		}
		i += size
	}
	err := toml.Unmarshal(r.data, &struct{}{})
	if err == nil {
		return Problem{}, false
	}
	p := Problem{Text: "this is not TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		p.Line, _ = bad.Position()
		lines := strings.Split(string(r.data), "\n")
		p.Text += fmt.Sprintf(", in %+.80q", strings.TrimRight(lines[min(max(p.Line, 1), len(lines))-1], "\r"))
	}
	return p, true
}

// readTables finds the rules of a file whose syntax is sound.
func (r *reader) readTables() {
	var p unstable.Parser
	// current is nil before the first header, and a table that is thrown away under a wrong one.
	var current *table
	for p.Reset(r.data); p.NextExpression(); {
		e := p.Expression()
		f := r.field(e)
		switch part, isPart := strings.CutPrefix(f.key, "rule."); {
		case e.Kind == unstable.ArrayTable && f.key == "rule":
			current = &table{line: f.line}
			r.tables = append(r.tables, current)
		case e.Kind == unstable.KeyValue && current != nil:
			current.fields = append(current.fields, f)
		case e.Kind == unstable.KeyValue && f.key == "rule" && e.Value().Kind == unstable.Array:
			r.readInline(e.Value(), f.line)
		case e.Kind == unstable.KeyValue:
			r.stray(f.key, f.line)
		case isPart && len(r.tables) > 0:
			last := r.tables[len(r.tables)-1]
			last.fields, current = append(last.fields, field{key: part, line: f.line}), &table{}
		default:
			r.stray(f.key, f.line)
			current = &table{}
		}
	}
}

func (r *reader) stray(key string, line int) {
	r.problems = append(r.problems, Problem{Line: line, Text: fmt.Sprintf("%.40q is no part of a rule\nhint: each rule begins with the line [[rule]]", key)})
}

// readInline reads rule = [{…}, {…}].
func (r *reader) readInline(array *unstable.Node, line int) {
	for items := array.Children(); items.Next(); {
		if items.Node().Kind != unstable.InlineTable {
			r.stray("rule", line)
			continue
		}
		t := &table{}
		for pairs := items.Node().Children(); pairs.Next(); {
			t.fields = append(t.fields, r.field(pairs.Node()))
			t.line = t.fields[0].line
		}
		t.line = cmp.Or(t.line, line)
		r.tables = append(r.tables, t)
	}
}

// field reads a key with its value, or the key of a header.
func (r *reader) field(e *unstable.Node) (f field) {
	var parts []string
	for key := e.Key(); key.Next(); {
		parts, f.line = append(parts, string(key.Node().Data)), r.lineAt(int(key.Node().Raw.Offset))
	}
	f.key = strings.ToLower(strings.Join(parts, "."))
	if e.Kind != unstable.KeyValue {
		return f
	}
	add := func(n *unstable.Node) {
		f.texts, f.lines = append(f.texts, strings.TrimSpace(string(n.Data))), append(f.lines, max(f.line, r.lineAt(int(n.Raw.Offset))))
	}
	switch v := e.Value(); v.Kind {
	case unstable.String:
		f.kind = text
		add(v)
	case unstable.Bool:
		f.kind = flag
		add(v)
	case unstable.Integer, unstable.Float:
		f.kind = number
		add(v)
	case unstable.Array:
		f.kind = list
		for items := v.Children(); items.Next(); add(items.Node()) {
			if items.Node().Kind != unstable.String {
				f.kind = other
			}
		}
	}
	return f
}
