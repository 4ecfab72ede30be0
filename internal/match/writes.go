package match

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/match/programs"
)

// A write is a file that a call writes or removes, by its absolute path.
type write struct {
	path  string
	reach reach
	// only narrows what is selected, by names that may be relative to base.
	only *filter
	base string
	by   *Part
}

// reach says what a write does to the files under its path.
type reach uint8

const (
	itself   reach = iota // nothing
	removed               // they go with it
	selected              // it writes those that its filter selects
)

// write notes a file as a command names it. The word may stand for files that were found.
func (w *walker) write(word string, how reach, at scope) {
	if found, ok := w.found[at.variables.fill(word)]; ok || strings.HasPrefix(word, placeholder) {
		if !ok {
			found = w.found[placeholder]
		}
		w.writeAll(found, how == removed, at)
		return
	}
	if path, known := w.expand(word, at); known && !at.elsewhere && len(path) < maxPath && filepath.Dir(path) != "/dev" {
		w.writeAll([]write{{path: path, reach: how}}, false, at)
	}
}

func (w *walker) writeAll(files []write, withContents bool, at scope) {
	for _, f := range files {
		f.by = &at.parent.Part
		if withContents && f.only != nil {
			f.only = new(*f.only)
			f.only.withContents = true
		}
		w.writes = append(w.writes, f)
	}
}

// written notes the files that a command names and writes.
func (w *walker) written(in *invocation, at scope) {
	operands, into := in.texts(operand), in.value(in.Into)
	add := func(how reach, words ...string) {
		for _, word := range words {
			w.write(word, how, at)
		}
	}
	for _, file := range in.values(in.Outputs) {
		if file != "-" {
			add(itself, filepath.Join(into, file))
		}
	}
	if into != "" && (in.Writes == 0 || in.Writes == programs.Downloads) {
		add(itself, into)
	}
	if !in.has(in.When) && (in.has(in.Unless) || in.When != "" && in.Unless == "") {
		return
	}
	switch in.Writes {
	case programs.All:
		add(itself, operands...)
	case programs.Removes:
		add(removed, operands...)
	case programs.First:
		add(itself, operands[:min(1, len(operands))]...)
	case programs.AfterFirst:
		if len(operands) > 0 && operands[0] == "" && in.Operands == 0 { // BSD's sed -i ''
			operands = operands[1:]
		}
		if !in.has(in.Script) {
			operands = after(operands, 1+in.Operands)
		}
		add(itself, operands...)
	case programs.Assigned:
		for _, word := range operands {
			if file, ok := strings.CutPrefix(word, "of="); ok {
				add(itself, file)
			}
		}
	case programs.Downloads:
		keepsNames := in.When == "" || in.has(in.When)
		for _, word := range operands {
			if address, _, _ := strings.Cut(word, "?"); keepsNames && strings.Contains(address, "://") {
				add(itself, filepath.Join(into, filepath.Base(address)))
			}
		}
	case programs.Copies, programs.Syncs, programs.Moves:
		w.copied(in, operands, into, at)
	case programs.Patches:
		files := in.values(in.QueryFile)
		if in.name == "patch" {
			add(itself, operands[:min(1, len(operands))]...)
			operands = after(operands, 1)
		}
		add(itself, patched(w.textOf(at.input)+"\n"+strings.Join(operands, "\n")+w.textOf(w.streamOf(append(files, operands...), at)))...)
	case programs.Unpacks:
		w.unpacked(into, after(operands, 1), at)
	case programs.Archives:
		w.archived(in, operands, into, at)
	case programs.Found:
		w.writeAll(w.foundBy(in.words, at), false, at)
	case programs.Pathspecs:
		w.writePathspecs(operands, nil, at)
	case programs.ChecksOut:
		w.writePathspecs(w.checkedOut(in, at), nil, at)
	case programs.Cleans:
		w.writePathspecs(orHere(operands), in.values(in.Skips), at)
	case programs.Resets:
		w.writePathspecs([]string{":/"}, nil, at)
	}
}

func (w *walker) writePathspecs(words, except []string, at scope) {
	var plain []string
	for _, word := range words {
		if _, isList := w.found[word]; isList {
			w.write(word, removed, at)
		} else {
			plain = append(plain, word)
		}
	}
	if len(plain) > 0 {
		w.writeAll(w.pathspecs(plain, except, at), true, at)
	}
}

// checkedOut returns the operands of "git checkout" that are paths. The first is one only if it is on the disk and is no branch.
func (w *walker) checkedOut(in *invocation, at scope) (paths []string) {
	if in.Writes != programs.ChecksOut {
		return nil
	}
	if slices.Contains(in.words, "--") {
		for a := range in.each(operand) {
			if a.afterDashes {
				paths = append(paths, a.text)
			}
		}
		return paths
	}
	paths = in.texts(operand)
	first := nth(paths, 0)
	_, isList := w.found[first]
	if isList || strings.ContainsAny(first, "*:") {
		return paths
	}
	path, known := w.expand(first, at)
	if _, err := os.Lstat(path); known && err == nil && !slices.Contains(w.clone(at).Refs(), "refs/heads/"+first) {
		return paths
	}
	return after(paths, 1)
}

func (w *walker) copied(in *invocation, sources []string, target string, at scope) {
	isFolder := target != ""
	if !isFolder {
		if len(sources) < 2 {
			return
		}
		sources, target = sources[:len(sources)-1], sources[len(sources)-1]
		isFolder = strings.HasSuffix(target, "/") || len(sources) > 1 || isDir(w.locate(target, at)) && !in.has("-T --no-target-directory")
	}
	for _, source := range sources {
		if in.Writes == programs.Moves || in.has("--remove-source-files") {
			w.write(source, removed, at)
		}
		spills := strings.HasSuffix(source, "/.") || in.Writes == programs.Syncs && strings.HasSuffix(source, "/")
		switch {
		case strings.Contains(target, ":"): // It is on another machine.
		case spills && in.has("--delete"):
			w.writeAll(w.under([]string{target}, &filter{except: in.values(in.Skips)}, at), true, at)
		case spills || filepath.Base(source) == "*":
			w.write(target, itself, at)
			entries, _ := os.ReadDir(w.locate(strings.TrimSuffix(source, "*"), at))
			for _, entry := range entries[:min(len(entries), maxGlobMatches)] {
				if only := (filter{except: in.values(in.Skips)}); !only.skips(entry.Name()) {
					w.write(target+"/"+entry.Name(), itself, at)
				}
			}
		case isFolder:
			w.write(target+"/"+filepath.Base(source), itself, at)
		default:
			w.write(target, itself, at)
		}
	}
}

// anyName stands for a file whose name is not known.
const anyName = "\x01"

// unpacked notes what an archive is unpacked over. What is in it is not read, so
// that is the members that are named, or else the folder, unless that is the current one.
func (w *walker) unpacked(folder string, members []string, at scope) {
	for _, member := range members {
		w.write(filepath.Join(folder, member), itself, at)
	}
	if len(members) > 0 {
		return
	}
	if w.locate(cmp.Or(folder, "."), at) == at.dir {
		w.write(anyName, itself, at)
	} else {
		w.write(folder+"/"+anyName, itself, at)
		w.writeAll(w.under([]string{folder}, &filter{}, at), false, at)
	}
}

// archived is for tar, whose first word may be options without a dash.
func (w *walker) archived(in *invocation, operands []string, into string, at scope) {
	extracts, creates, archive := in.has("-x"), in.has("-c -r -u"), in.value("-f")
	if letters := nth(in.words, 0); len(operands) > 0 && letters == operands[0] {
		extracts, creates = strings.Contains(letters, "x") && !strings.Contains(letters, "O"), strings.ContainsAny(letters, "cru")
		if operands = operands[1:]; strings.Contains(letters, "f") {
			archive, operands = nth(operands, 0), after(operands, 1)
		}
	}
	if extracts {
		w.unpacked(into, operands, at)
	} else if creates && archive != "" && archive != "-" {
		w.write(archive, itself, at)
	}
}

// patched returns the files that a patch names, in the form of apply_patch or of diff -u.
func patched(patch string) []string {
	paths := harness.PatchedFiles(patch)
	var before string
	for line := range strings.Lines(patch) {
		line, _, _ = strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		after, isNew := strings.CutPrefix(line, "+++ ")
		if old, isOld := strings.CutPrefix(before, "--- "); isOld && isNew {
			paths = append(paths, strings.TrimPrefix(old, "a/"), strings.TrimPrefix(after, "b/"))
		}
		before = line
	}
	return paths
}
