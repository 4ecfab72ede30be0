package match

import (
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/harness"
)

// A write is a file that a call writes or removes, by its absolute path if that can be told.
type write struct {
	path string
	// tree is set if it may be a folder, and all that is in it goes too.
	tree bool
}

// written returns the files that a command names and writes, as it names them.
func (in *invocation) written(name, stdin string, isDir func(string) bool) (files []write) {
	var operands []string
	for _, i := range in.operandPlaces() {
		operands = append(operands, in.args[i].text)
	}
	add := func(tree bool, paths ...string) {
		for _, path := range paths {
			files = append(files, write{path, tree})
		}
	}
	for _, operand := range operands {
		if path, ok := strings.CutPrefix(operand, "of="); ok && name == "dd" {
			add(false, path)
		}
	}
	for _, a := range in.args {
		if a.gives(in.outputs) {
			add(false, a.value)
		}
	}
	if in.when != "" && in.given(in.when) < 0 || in.runs == 0 && in.given(in.except) >= 0 {
		return files
	}
	switch in.writes {
	case all, removes:
		add(in.writes == removes, operands...)
	case afterFirst:
		operands = slices.DeleteFunc(operands, func(word string) bool { return word == "" }) // BSD's sed -i ''
		if in.given("-e -E -f --expression --file") < 0 || name == "sed" && in.given("-e -f --expression --file") < 0 {
			operands = operands[min(1, len(operands)):]
		}
		add(false, operands...)
	case afterDashes:
		if i := slices.IndexFunc(in.args, func(a argument) bool { return a.text == "--" }); i >= 0 {
			add(false, operands[max(len(operands)-len(in.args[i+1:]), 0):]...)
		}
	case copies, moves:
		sources, target := in.sourcesAndTarget(operands)
		if in.writes == moves {
			add(true, sources...)
		}
		if !strings.HasSuffix(target, "/") && !isDir(target) && len(sources) == 1 {
			add(false, target)
			break
		}
		for _, source := range sources {
			add(false, target+"/"+filepath.Base(source))
		}
	case patches:
		add(false, patched(stdin+"\n"+strings.Join(operands, "\n"))...)
		if name == "patch" && len(operands) > 0 {
			add(false, operands[0])
		}
	}
	return files
}

func (in *invocation) sourcesAndTarget(operands []string) (sources []string, target string) {
	if i := in.given("-t --target-directory"); i >= 0 && in.valuedTarget() {
		target = in.args[in.rest+i].value
		return slices.DeleteFunc(operands, func(word string) bool { return word == target }), target + "/"
	}
	if len(operands) < 2 {
		return nil, ""
	}
	return operands[:len(operands)-1], operands[len(operands)-1]
}

// valuedTarget reports whether -t names the target. To rsync, in a bundle such as -rt, it means times.
func (in *invocation) valuedTarget() bool {
	return slices.ContainsFunc(in.args, func(a argument) bool { return a.text == "-t" || strings.HasPrefix(a.text, "--target-directory") })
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
