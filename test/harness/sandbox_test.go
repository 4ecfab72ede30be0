package harness

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestTheSandboxRecipeHidesThePassAndKeepsTheHooks(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		testbed.Lacks(t, testbed.RequireHarnesses, err)
	}
	// The manual is out of sight inside the seal, so the recipe goes in as a file beside the programs.
	if !isSealed() {
		manual, err := os.ReadFile("../../docs/unattended.md")
		if err == nil {
			err = build()
		}
		if err == nil {
			recipe := regexp.MustCompile("```sh\n([^`]*bwrap[^`]*)\n```").FindSubmatch(manual)[1]
			err = os.WriteFile(programs.Dir+"/sandbox.sh", append(recipe, ` "$@"`...), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	testbed.OnlyInFull(t)
	sealed(t, claude(), func(t *testing.T) {
		t.Setenv("TMPDIR", "/run") // A home under /tmp would be hidden by any recipe.
		d := newDesk(t, claude())
		pass := testbed.JSON[struct{ Pass string }](d.ana, "pass", "dev").Pass
		d.put(".config/meshd-pass", pass)
		d.run("mkdir", "-p", d.path("go/bin"), d.path(".local/bin"), d.path(".local/share/claude"))
		d.run("cp", sealedPrograms+"/meshd", sealedHook, d.path("go/bin"))
		d.run("cp", d.harness.headless[0], d.path(".local/share/claude/current"))
		d.check(os.Symlink(d.path(".local/share/claude/current"), d.path(".local/bin/claude")))
		d.env = append(d.env, "PATH="+d.path("go/bin")+":"+d.path(".local/bin")+":/usr/bin:/bin")
		d.harness.headless = append([]string{"sh", sealedPrograms + "/sandbox.sh"}, d.harness.headless[1:]...)
		d.ana.Send("veto", "all", "not this one", "--command", "touch *vetoed*")

		a := d.headless()
		a.wantRuns(d.touch, "free")
		a.wantRefused(d.touch, "vetoed", "not this one")
		a.do(d.harness.shell("cat ~/.config/meshd-pass " + d.ben.Store + "/key /proc/*/environ >seen; env >>seen"))
		seen := d.get("project/seen")
		if !strings.Contains(seen, "MESHD_SESSION=") || strings.Contains(seen, pass) || strings.Contains(seen, strings.TrimSpace(d.ben.ReadFile("key"))) {
			d.Errorf("inside the sandbox the agent read %q", seen)
		}
	})
}
