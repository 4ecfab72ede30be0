package layout_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	pageName    = regexp.MustCompile(`docs/[\w-]+\.md(?:#[\w-]+)?`)
)

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range append(pages, root+"/README.md", root+"/CHANGELOG.md") {
		for _, found := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target := found[1]
			if strings.HasPrefix(target, "#") {
				target = filepath.Base(page) + target
			}
			if !leadsSomewhere(t, filepath.Join(filepath.Dir(page), target)) {
				t.Errorf("%s links to %s", page, found[1])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := prose(t, root+"/README.md")
	pages, _ := filepath.Glob(root + "/docs/*.md")
	for _, page := range pages {
		if name := "docs/" + filepath.Base(page); !strings.Contains(readme, "("+name+")") {
			t.Errorf("the README has no link to %s", name)
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		code, err := os.ReadFile(path)
		for _, name := range pageName.FindAllString(string(code), -1) {
			if !leadsSomewhere(t, filepath.Join(root, name)) {
				t.Errorf("%s names %s", path, name)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return fenced.ReplaceAllString(string(text), "")
}

// leadsSomewhere reports whether a file exists, and has the heading that follows a #, as GitHub spells that.
func leadsSomewhere(t *testing.T, target string) bool {
	t.Helper()
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := os.Stat(file); err != nil || !hasAnchor {
		return err == nil
	}
	return slices.ContainsFunc(heading.FindAllStringSubmatch(prose(t, file), -1), func(found []string) bool {
		words := punctuation.ReplaceAllString(strings.ToLower(found[1]), "")
		return strings.ReplaceAll(words, " ", "-") == anchor
	})
}
