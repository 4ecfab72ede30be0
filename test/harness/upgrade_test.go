package harness

import (
	"embed"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// release2 has the file that "meshd install" of release 2 wrote for each harness, if it is not
// a plugin much like another.
//
//go:embed testdata/release2
var release2 embed.FS

// wiring is an entry in the output of install.
type wiring struct {
	Path     string
	Changed  bool
	Warnings []string
}

func (d *desk) install(flags ...string) wiring {
	d.Helper()
	return testbed.JSON[[]wiring](d.ben, append([]string{"install", d.harness.meshdName}, flags...)...)[0]
}

func (d *desk) installAsRelease2() {
	d.Helper()
	path := d.install("--dry-run").Path
	data, err := release2.ReadFile("testdata/release2/" + d.harness.meshdName + filepath.Ext(path))
	d.check(err)
	text := strings.NewReplacer("@HOOK@", sealedHook, "@STORE@", d.ben.Store).Replace(string(data))
	// The harness may keep its other settings there.
	if exists(path) && filepath.Ext(path) == ".json" {
		text = strings.TrimSuffix(d.get(path), "}") + "," + strings.TrimPrefix(text, "{")
	} else if exists(path) {
		text = d.get(path) + text
	}
	d.put(path, text)
}

func hasFileOfRelease2(h harness) bool {
	files, _ := fs.Glob(release2, "testdata/release2/"+h.meshdName+".*")
	return len(files) > 0
}

func TestUpgradeKeepsTheBrakeOn(t *testing.T) {
	testbed.OnlyInFull(t)
	t.Parallel()
	for _, h := range having(hasFileOfRelease2) {
		t.Run(h.name, func(t *testing.T) {
			sealed(t, h, func(t *testing.T) {
				d := newDesk(t, h)
				d.installAsRelease2()
				d.trustHooks()
				d.ana.Steer("pause", "all", "across the upgrade", "--also-new")
				d.headless().wantRefused(d.touch, "paused", "across the upgrade")
				// It may warn that install would change them.
				if state, findings := d.diagnose(); state != "ok" && (state != "warning" || !d.install("--dry-run").Changed) {
					t.Errorf("doctor on the entries of release 2: %+v", findings)
				}
				// Every other test runs on what install writes now.
				w := d.install()
				if state, findings := d.diagnose(); state == "broken" || slices.ContainsFunc(w.Warnings, func(text string) bool { return !strings.Contains(text, "a pause holds meanwhile") }) {
					t.Errorf("the upgrade puts the brake at risk: %+v, %+v", w, findings)
				}
				if h.trust != nil {
					d.harness.headless = slices.DeleteFunc(slices.Clone(h.headless), func(arg string) bool { return strings.Contains(arg, "hook-trust") })
					d.headless().wantRefused(d.touch, "upgraded", "across the upgrade")
				}
			})
		})
	}
}
