package harness

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"meshd/internal/sys"
	"meshd/test/internal/manual"
	"meshd/test/internal/testbed"
)

// passIn puts a recipe beside the programs, since the manual is out of sight inside the seal.
func passIn(t *testing.T, name string, recipe func() string) {
	if isSealed() {
		return
	}
	err := build()
	if err == nil {
		err = os.WriteFile(programs.Dir+"/"+name, []byte(recipe()), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheWorkflowsAgentCanUseToolsAndObeysAVeto(t *testing.T) {
	passIn(t, "step.sh", func() string {
		steps := manual.Steps(t, manual.With(t, "docs/unattended.md", "runs-on"))
		return strings.Replace(steps[len(steps)-1].Run, "fix the build", "$1", 1)
	})
	at(t, claude(), func(d *desk) {
		d.ben.Must("uninstall")
		d.ben.Must("leave")
		d.run("sh", "-c", `rm -r ~/.claude ~/.claude.json; mkdir ~/bin; ln -s "$0" ~/bin/claude`, d.harness.headless[0])
		d.env = append(d.env, "GITHUB_RUN_ID=42", "PATH="+d.path("bin")+":"+sealedPrograms+":/usr/bin:/bin",
			"MESHD_PASS="+testbed.JSON[struct{ Pass string }](d.ana, "pass", "ci").Pass)
		d.harness.headless = []string{"bash", "-e", sealedPrograms + "/step.sh"}
		a := d.headless()
		a.wantRuns(d.touch, "by-command")
		a.wantRuns(d.harness.write, "by-edit")
		d.ana.Steer("veto", "lane:ci/42", "not this one", "--command", "touch *vetoed*")
		a.wantRefused(d.touch, "vetoed", "not this one")

		j := d.newJob()
		a.request.Answer(d.harness.shell("sh " + j.script))
		awaitTicks(j)
		d.ana.Steer("stop", "ci")
		d.run("kill", "-TERM", strconv.Itoa(a.pid))
		d.cluster.Wait("nothing is left of the cancelled job", func() bool {
			return !slices.ContainsFunc(sys.List(), func(p sys.Process) bool { return p.Env().Get("GITHUB_RUN_ID") != "" })
		})
	})
}

func TestExecSaysThatHooksCannotStartInAReadOnlyHome(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		testbed.Lacks(t, testbed.RequireHarnesses, err)
	}
	at(t, claude(), func(d *desk) {
		d.ben.Must("uninstall")
		d.env = append(d.env, "TMPDIR=/run", "MESHD_PASS="+testbed.JSON[struct{ Pass string }](d.ana, "pass", "dev").Pass)
		sandbox := []string{"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--bind", d.project, d.project, "--unshare-pid", "--as-pid-1"}
		d.harness.headless = slices.Concat(sandbox, []string{"meshd", "exec", "--"}, d.harness.headless)
		d.headless()
		d.cluster.Wait("exec warns", func() bool { return strings.Contains(d.run("sh", "-c", "cat ~/output-*"), "no hook covers claude") })
		if r := d.ana.Run("veto", "dev", "no", "--command", "touch", "--timeout", "45s"); r.Code != 3 || !strings.Contains(r.Stdout, "NOT held") {
			d.Error(r)
		}
	})
}

func TestTheSandboxRecipeHidesThePassAndKeepsTheHooks(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		testbed.Lacks(t, testbed.RequireHarnesses, err)
	}
	passIn(t, "sandbox.sh", func() string { return strings.TrimSpace(manual.With(t, "docs/unattended.md", "bwrap")) + ` "$@"` })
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
