package layout_test

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"meshd/internal/harness/generic"
	"meshd/internal/harnesses"
	"meshd/internal/harnesses/setups"
)

const root = "../.."

func TestEveryHarnessFolderIsListed(t *testing.T) {
	folders, err := os.ReadDir(root + "/internal/harness")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range folders {
		name := f.Name()
		if !f.IsDir() || name == generic.Name {
			continue
		}
		p := harnesses.Lookup(name)
		if p == nil {
			t.Errorf("%s has no line in internal/harnesses/list.go", name)
			continue
		}
		// An editor runs another harness's entries, and cannot be run in a test.
		if p.Editor {
			continue
		}
		if !slices.Contains(setups.Names(), name) {
			t.Errorf("%s has no line in internal/harnesses/setups/list.go", name)
		}
		if _, err := os.Stat(root + "/test/harness/" + name + "_test.go"); err != nil {
			t.Errorf("%s has no test file: %v", name, err)
		}
	}
}

func TestOnlyTheListsImportAHarness(t *testing.T) {
	for pkg, paths := range list(t, "Imports") {
		for _, path := range paths {
			isHarness := strings.HasPrefix(path, "meshd/internal/harness/") && filepath.Base(path) != generic.Name
			if isHarness && !under(pkg, "meshd/internal/harness", "meshd/internal/harnesses") {
				t.Errorf("%s imports %s", pkg, path)
			}
		}
	}
}

// mayNameAHarness has the code that is not shared, and the demo, whose scripted agent has to be some harness.
var mayNameAHarness = []string{"test", "internal/harness/*/*", "internal/harnesses/list.go", "internal/harnesses/setups/list.go", "internal/cli/demo", "internal/cli/demo.go"}

// innocent has what only looks like a harness's name, or is there for another reason.
var innocent = regexp.MustCompile(strings.Join([]string{
	`(?i)^\w*cursor\w*$`,        // a place in a text or a file, as an identifier
	`(?m)^\W* meshd [a-z]+\b.*`, // an example of a command, in its help
	`code cursor zed-editor`,    // in the table of desktop programs that an agent may open for its person
}, "|"))

// Generic is no harness's name here: it is meshd's own protocol, and stands for any agent. A comment may give a harness as an example.
func TestSharedCodeNamesNoHarness(t *testing.T) {
	var names []string
	for _, p := range harnesses.All() {
		names = append(names, p.Name, regexp.QuoteMeta(p.Title))
	}
	named := regexp.MustCompile(`(?i)(^|[^a-z])(` + strings.Join(names, "|") + `)($|[^a-z])`)
	wordStart := regexp.MustCompile(`([a-z])([A-Z])`)
	files := 0
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		exempt := slices.ContainsFunc(mayNameAHarness, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, path)
			return matches
		})
		switch {
		case err != nil:
			return err
		case exempt && d.IsDir():
			return fs.SkipDir
		case exempt, !strings.HasSuffix(path, ".go"), strings.HasSuffix(path, "_test.go"):
			return nil
		}
		files++
		source, err := os.ReadFile(filepath.Join(root, path))
		var s scanner.Scanner
		file := token.NewFileSet().AddFile(path, -1, len(source))
		s.Init(file, source, nil, 0)
		for at, kind, text := s.Scan(); kind != token.EOF; at, kind, text = s.Scan() {
			rest := innocent.ReplaceAllString(text, "")
			// A name may also be one or two of the words in an identifier, as in isOpenCode.
			if named.MatchString(rest) || slices.ContainsFunc(wordsOf(wordStart.ReplaceAllString(rest, "$1 $2")), named.MatchString) {
				t.Errorf("%s names a harness: %s", file.Position(at), text)
			}
		}
		return err
	})
	if err != nil || files == 0 {
		t.Errorf("read %d files: %v", files, err)
	}
}

// wordsOf returns each word of a text, and each joined to the next.
func wordsOf(text string) []string {
	words := strings.Fields(text)
	for i := range len(words) - 1 {
		words = append(words, words[i]+words[i+1])
	}
	return words
}
