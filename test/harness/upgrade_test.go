package harness

import (
	"embed"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// release1 has the file that "meshd install" of release 1 wrote for each harness.
//
//go:embed testdata/release1
var release1 embed.FS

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

func (d *desk) installAsRelease1() {
	d.Helper()
	path := d.install("--dry-run").Path
	data, err := release1.ReadFile("testdata/release1/" + d.harness.meshdName + filepath.Ext(path))
	d.check(err)
	text := strings.NewReplacer("@HOOK@", sealedHook, "@STORE@", d.ben.Store).Replace(string(data))
	if exists(path) { // The harness keeps its other settings there.
		text = strings.TrimSuffix(d.get(path), "}") + "," + strings.TrimPrefix(text, "{")
	}
	d.put(path, text)
}

// trustCodex trusts the hooks in Codex's dialog, and has headless runs depend on that.
func (d *desk) trustCodex() {
	d.Helper()
	if d.harness.name == "codex" {
		d.interactive(d.harness.terminal).endTurn()
		d.harness.headless = d.harness.headless[:2]
	}
}

func TestUpgradeKeepsTheBrakeOn(t *testing.T) {
	t.Parallel()
	for _, h := range []harness{claude(), codex(), gemini(), copilot(), opencode1(), opencode2()} {
		t.Run(h.name, func(t *testing.T) {
			sealed(t, h, func(t *testing.T) {
				d := newDesk(t, h)
				d.installAsRelease1()
				d.trustCodex()
				d.ana.Steer("pause", "all", "across the upgrade", "--also-new")
				d.headless().wantRefused(d.touch, "paused", "across the upgrade")
				if state, findings := d.diagnose(); state != "ok" {
					t.Errorf("doctor on the entries of release 1: %+v", findings)
				}
				// Every other test runs on what install writes now.
				if w := d.install(); len(w.Warnings) > 0 || w.Changed && h.name == "codex" {
					t.Errorf("the upgrade puts the brake at risk: %+v", w)
				}
			})
		})
	}
}

func TestInstallSaysWhenCodexWillAskAgain(t *testing.T) {
	at(t, codex(), func(d *desk) {
		d.trustCodex()
		d.ben.Stop()
		d.check(os.Rename(d.ben.Store, d.path("moved-store")))
		d.ben.Store = d.path("moved-store")
		for _, flags := range [][]string{{"--dry-run"}, nil} {
			if w := d.install(flags...); !strings.Contains(strings.Join(w.Warnings, ""), "trust again") {
				d.Errorf("install %v says %+v", flags, w)
			}
		}
		d.openTerminal(d.harness.terminal).waitFor("Hooks need review")
	})
}
