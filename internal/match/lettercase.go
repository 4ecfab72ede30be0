package match

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/sys"
)

// A disk says where letter case makes no difference, and remembers its answers.
// It is asked only about a name that would match in other letter case.
type disk struct {
	// searchPath is $PATH, and holders has the folders of it in which each program is.
	searchPath string
	holders    map[string][]string
	ignores    map[string]bool
}

func newDisk(searchPath string) disk {
	return disk{searchPath: searchPath, holders: map[string][]string{}, ignores: map[string]bool{}}
}

func (d *disk) ignoresCase(folder string) bool {
	ignores, known := d.ignores[folder]
	switch parent := filepath.Dir(folder); {
	case known || !filepath.IsAbs(folder):
	case parent != folder && !isDir(folder): // A call may name thousands that do not exist.
		ignores = d.ignoresCase(parent)
	default:
		ignores = sys.IgnoresCase(folder)
	}
	d.ignores[folder] = ignores
	return ignores
}

// findsInAnyCase reports whether a command's program would be found however its name is spelt.
// One that is not on $PATH is a script or one of the project's tools, and is judged by where it starts.
func (d *disk) findsInAnyCase(c *command) bool {
	if c.elsewhere {
		return false
	}
	if c.folder == "" {
		if holders := d.holdersOf(strings.ToLower(c.program)); len(holders) > 0 {
			return slices.ContainsFunc(holders, d.ignoresCase)
		}
	}
	return d.ignoresCase(c.startsIn)
}

func (d *disk) holdersOf(program string) []string {
	if _, known := d.holders[program]; !known {
		d.holders[program] = slices.DeleteFunc(filepath.SplitList(d.searchPath), func(folder string) bool {
			_, err := os.Lstat(filepath.Join(folder, program))
			return err != nil || !filepath.IsAbs(folder)
		})
	}
	return d.holders[program]
}

// tableName returns the name under which the table of programs has a command's.
func (d *disk) tableName(c *command) string {
	lower := strings.ToLower(c.program)
	if lower != c.program && isKnown(plainName(lower)) && d.findsInAnyCase(c) {
		return lower
	}
	return c.program
}

// covers is [pathPattern.covers] for a path of the file f, in any letter case that its disk ignores.
func (d *disk) covers(p pathPattern, pattern, path string, f file) bool {
	if p.covers(pattern, path, f) {
		return true
	}
	lowerPattern, lowerPath := strings.ToLower(pattern), strings.ToLower(path)
	hasCapitals := lowerPattern != pattern || lowerPath != path
	return hasCapitals && p.covers(lowerPattern, lowerPath, f) && d.ignoresCase(filepath.Dir(f.path))
}
