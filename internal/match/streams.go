package match

import (
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/match/programs"
)

// A stream is what is known of a command's input or output.
type stream struct {
	// text is in it, and then what is in the files.
	text  string
	files []string
	// found is set if it is a list of names: those of the files that each of these takes in.
	found []write
	// from has the commands that are piped into it, whether or not their output is known.
	from []*command
}

// placeholder is the word that stands for the files that were found, as it does to find and xargs.
const placeholder = "{}"

func (w *walker) streamOf(files []string, at scope) (s stream) {
	for _, file := range files {
		if path, known := w.expand(file, at); known && !at.elsewhere {
			s.files = append(s.files, path)
		}
	}
	return s
}

func (w *walker) textOf(s stream) string {
	text := s.text
	for _, file := range s.files[:min(len(s.files), maxFiles)] {
		text += "\n" + w.contents(file, maxFileSize)
	}
	return text
}

// printed returns a command's output.
func (w *walker) printed(in *invocation, at scope) stream {
	operands := in.texts(operand)
	only := &filter{names: in.values(in.Selects), except: in.values(in.Skips)}
	switch in.Prints {
	case programs.Words:
		format := nth(operands, 0)
		if in.name == "printf" && strings.Contains(format, "%s") && len(operands) > 1 {
			operands = []string{strings.Replace(format, "%s", strings.Join(operands[1:], "\n"), 1)}
		}
		return stream{text: strings.ReplaceAll(strings.ReplaceAll(strings.Join(operands, " "), `\n`, "\n"), `\t`, "\t")}
	case programs.Files:
		if len(operands) > 0 && operands[0] != "-" {
			return w.streamOf(operands, at)
		}
	case programs.Finds:
		return stream{found: w.foundBy(in.words, at)}
	case programs.Listed:
		return stream{found: w.pathspecs(orHere(operands), nil, at)}
	case programs.Names:
		return stream{found: w.listedBy(in, at)}
	case programs.Matches:
		pattern := in.value("-e")
		if !in.has(in.Script) {
			pattern, operands = nth(operands, 0), after(operands, 1)
		}
		if in.has(in.When) {
			return stream{found: w.under(orHere(operands), only, at)}
		}
		if len(operands) > 0 {
			return stream{}
		}
		return at.input.narrowed(pattern, in.has("-v"))
	}
	return at.input
}

func orHere(paths []string) []string {
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}

// narrowed returns a list of names after grep, if what that looks for is plain text.
func (s stream) narrowed(pattern string, inverted bool) stream {
	pattern = strings.ReplaceAll(strings.TrimPrefix(strings.Trim(pattern, "^$"), `\./`), `\.`, ".")
	if pattern == "" || strings.ContainsAny(pattern, `\|*+?[({`) {
		return s
	}
	s.found = slices.Clone(s.found)
	for i, f := range s.found {
		only := *f.only
		if glob := "*" + strings.TrimPrefix(pattern, ".") + "*"; inverted {
			only.except = append(slices.Clip(only.except), glob)
		} else if only.names == nil {
			only.paths = []string{glob}
		}
		s.found[i].only = &only
	}
	return s
}

// under returns the files under some paths that a filter selects.
func (w *walker) under(paths []string, only *filter, at scope) (found []write) {
	for _, word := range paths {
		if path, known := w.expand(word, at); known && !at.elsewhere {
			found = append(found, write{path: path, reach: selected, only: only, base: at.dir})
		}
	}
	return found
}

// listedBy returns what ls or fd lists.
func (w *walker) listedBy(in *invocation, at scope) []write {
	only := &filter{except: in.values(in.Skips)}
	var operands []string
	for a := range in.each(operand) {
		if a.at < in.handedAt {
			operands = append(operands, a.text)
		}
	}
	for _, extension := range in.values(in.Selects) {
		only.names = append(only.names, "*."+extension)
	}
	if pattern := nth(operands, 0); in.Operands > 0 && only.names == nil && pattern != "" && !strings.ContainsAny(pattern, `\|+?[({^$`) {
		only.names = []string{"*" + strings.Trim(pattern, ".*") + "*"}
	}
	return w.under(orHere(after(operands, in.Operands)), only, at)
}

// foundBy returns what find's words select, as far as its tests of names and depth tell.
func (w *walker) foundBy(words []string, at scope) []write {
	for len(words) > 0 && programs.Has("-H -L -P -E", words[0]) {
		words = words[1:]
	}
	end := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") || word == "(" || word == "!" })
	if end < 0 {
		end = len(words)
	}
	only, tests := &filter{}, words[end:]
	pruned := slices.Index(tests, "-prune")
	for i, test := range tests {
		value := at.variables.fill(nth(tests, i+1))
		negated := i < pruned || i > 0 && programs.Has("! -not", tests[i-1])
		switch {
		case programs.Has("-exec -execdir -ok -okdir", test):
			return w.under(orHere(words[:end]), only, at)
		case test == "-maxdepth" && len(value) == 1:
			only.depth = 1 + int(value[0]-'0')
		case !programs.Has("-name -iname -path -ipath -wholename", test) || strings.Contains(value, "$"):
		case negated:
			only.except = append(only.except, value)
		case strings.HasSuffix(test, "path") || test == "-wholename":
			only.paths = append(only.paths, value)
		default:
			only.names = append(only.names, value)
		}
	}
	return w.under(orHere(words[:end]), only, at)
}

// forEach gives the names that a command reads or finds to the command that it runs.
func (w *walker) forEach(in *invocation, h handover, at *scope) handover {
	input := at.input
	if in.Prints != 0 {
		input = w.printed(in, *at)
	}
	at.input, w.found[placeholder] = stream{}, input.found
	items := strings.Fields(w.textOf(input))
	if input.found != nil {
		items = []string{placeholder}
	}
	mark := in.value("-I --replace")
	if mark == "" || in.Prints != 0 {
		mark = placeholder
	}
	hasMark := func(word string) bool { return strings.Contains(word, mark) }
	var each handover
	for _, text := range h.texts {
		if words, listed, ok := strings.Cut(text, " ::: "); ok {
			text, items = words, strings.Fields(listed)
		}
		if !hasMark(text) {
			text += " " + mark
		}
		each.texts = append(each.texts, strings.ReplaceAll(text, mark, strings.Join(items, " ")))
	}
	for _, words := range h.commands {
		switch {
		case in.Runs == programs.Find || len(items) == 0 && slices.ContainsFunc(words, hasMark):
			each.commands = append(each.commands, words)
		case len(items) == 0: // What it adds cannot be told, and so counts as computed.
			each.commands = append(each.commands, append(slices.Clip(words), unknown))
		case !slices.ContainsFunc(words, hasMark):
			each.commands = append(each.commands, slices.Concat(words, items))
		default:
			for i := 0; i < len(items) && (i == 0 || w.repeats(minParsed*len(words))); i++ {
				filled := slices.Clone(words)
				for j := range filled {
					filled[j] = strings.ReplaceAll(filled[j], mark, items[i])
				}
				each.commands = append(each.commands, filled)
			}
		}
	}
	return each
}

// pathspecs returns the files that git takes some words to mean.
func (w *walker) pathspecs(words, except []string, at scope) (found []write) {
	var wanted []string
	for _, word := range words {
		magic, path := splitMagic(word)
		if strings.ContainsAny(magic, "!^") || strings.Contains(magic, "exclude") {
			except = append(except, path)
			continue
		}
		if strings.Contains(magic, "/") || strings.Contains(magic, "top") {
			path = filepath.Join(w.finder.Root(at.dir), path)
		}
		wanted = append(wanted, path)
	}
	for _, path := range orHere(wanted) {
		only := &filter{except: except}
		if star := strings.IndexByte(path, '*'); star >= 0 && path != "*" { // To git a star also stands for folders.
			only.paths, path = []string{path}, filepath.Dir(path[:star]+"x")
		}
		found = append(found, w.under([]string{path}, only, at)...)
	}
	return found
}

// splitMagic cuts a pathspec after a start such as :!, :/ or :(exclude).
func splitMagic(word string) (magic, path string) {
	rest, isMagic := strings.CutPrefix(word, ":")
	if !isMagic {
		return "", word
	}
	if strings.HasPrefix(rest, "(") {
		magic, path, _ = strings.Cut(rest, ")")
		return magic, path
	}
	path = strings.TrimLeft(rest, "!^/")
	return rest[:len(rest)-len(path)], path
}
