package match

import (
	"slices"
	"strings"
)

// A line is a command as text. Each of its words is a choice among the ways to write that word, with the space before it.
type line [][]string

// hasText reports whether any way to write a command is like a pattern.
func (k *Checker) hasText(pattern string, c *command) bool {
	if c.lines == nil {
		c.lines = k.linesOf(c)
	}
	if c.language != 0 {
		pattern = strings.ToLower(pattern)
	}
	matches := func(programs ...string) bool {
		return slices.ContainsFunc(c.lines, func(l line) bool { return l.like(pattern, programs) })
	}
	written := []string{""}
	if first, _, _ := strings.Cut(pattern, " "); strings.Contains(first, "/") && c.folder != "" {
		written = append(written, c.folder, "./"+c.folder, strings.TrimPrefix(c.folder, "./"))
	}
	if matches(written...) {
		return true
	}
	folder, name := strings.ToLower(c.folder), strings.ToLower(c.name)
	if folder == c.folder && name == c.name {
		return false
	}
	lower := *c
	lower.folder, lower.name, lower.lines, lower.spellings = folder, name, nil, nil
	return k.hasText(pattern, &lower) && k.disk.findsInAnyCase(c)
}

// linesOf returns a command with the options before its subcommand where they were typed, and at the end.
func (k *Checker) linesOf(c *command) (lines []line) {
	var heads []string
	for _, head := range c.spelt() {
		heads = append(heads, strings.Join(head, " "))
	}
	for args := range c.readings {
		first := max(0, slices.IndexFunc(args, func(a argument) bool { return a.kind != option }))
		moved, typed := line{heads}, line{{c.name}}
		var leading line
		for i := range args {
			ways := args[i].written(i > 0 && args[i-1].kind == option && args[i-1].at == args[i].at, c.language != 0)
			if typed = append(typed, ways); i < first {
				leading = append(leading, append(slices.Clip(ways), ""))
			} else if args[i].kind != subcommand {
				moved = append(moved, ways)
			}
		}
		if moved = append(moved, leading...); c.language != 0 {
			moved = append(moved, []string{"", " " + k.walked().codeOf(c)})
		}
		if lines = append(lines, moved); slices.ContainsFunc(args, func(a argument) bool { return a.kind == option }) {
			lines = append(lines, typed)
		}
	}
	if c.parent == nil || !c.parent.wraps {
		return lines
	}
	// A star may also reach from a wrapper into the command that it runs.
	if c.parent.lines == nil {
		c.parent.lines = k.linesOf(c.parent)
	}
	own := lines[0]
	for _, outer := range c.parent.lines {
		lines = append(lines, slices.Concat(outer, line{{" ", " " + c.folder}}, own))
	}
	return lines
}

// written returns the ways to write an argument. A message is left out.
func (a *argument) written(inBundle, lower bool) (ways []string) {
	const message = "\x00"
	switch {
	case a.kind != option && a.prose:
		return []string{" " + message}
	case a.kind != option:
		ways = append([]string{a.text}, a.also...)
	default:
		for name := range strings.SplitSeq(a.names, "=") {
			if a.prose {
				ways = append(ways, name+message)
			} else if a.valued {
				ways = append(ways, name+" "+a.value, name+"="+a.value)
			} else {
				ways = append(ways, name)
			}
		}
		if !inBundle && !a.prose && a.word != a.text && !strings.ContainsAny(a.word, " \n") {
			ways = append(ways, a.word)
		}
	}
	for i, way := range ways {
		if ways[i] = " " + way; lower {
			ways[i] = strings.ToLower(ways[i])
		}
	}
	if inBundle {
		ways = append(ways, "")
	}
	return ways
}

// like reports whether some choice of the line's words matches a pattern, after one of some folders.
// It keeps the places in the pattern that the text so far may have reached.
func (l line) like(pattern string, folders []string) bool {
	places := advanceAll(pattern, addPlace(pattern, nil, 0), folders)
	for _, ways := range l {
		if places = advanceAll(pattern, places, ways); len(places) == 0 {
			return false
		}
	}
	return slices.Contains(places, len(pattern))
}

func advanceAll(pattern string, from []int, ways []string) (to []int) {
	now, next := make([]int, 0, 8), make([]int, 0, 8)
	for _, text := range ways {
		now = append(now[:0], from...)
		for i := 0; i < len(text) && len(now) > 0; i++ {
			next = next[:0]
			for _, at := range now {
				if at < len(pattern) && pattern[at] == '*' {
					next = addPlace(pattern, next, at)
				} else if at < len(pattern) && pattern[at] == text[i] {
					next = addPlace(pattern, next, at+1)
				}
			}
			now, next = next, now
		}
		for _, at := range now {
			to = addPlace(pattern, to, at)
		}
	}
	return to
}

// addPlace adds a place, and those after the stars that are there.
func addPlace(pattern string, places []int, at int) []int {
	for ; !slices.Contains(places, at); at++ {
		if places = append(places, at); at == len(pattern) || pattern[at] != '*' {
			break
		}
	}
	return places
}
