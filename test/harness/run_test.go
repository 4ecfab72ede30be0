package harness

import (
	"os"
	"slices"
	"testing"

	"meshd/internal/harnesses/setups"
)

// hookOneRun returns a command line that is hooked for Ben's store, and gives the desk its environment.
func (d *desk) hookOneRun(command []string) []string {
	d.Helper()
	d.check(os.Chdir(d.project)) //nolint:usetesting // A sealed test has its process to itself.
	run, err := setups.HookRun(command, d.env, d.ben.Store, sealedHook, d.TempDir())
	d.check(err)
	d.env = run.Env
	return run.Args
}

func TestOneRunIsHookedBesideTheUsersSettings(t *testing.T) {
	inEach(t, harnesses(), func(d *desk) {
		// The hook in the settings is another team's, and stands for the user's own.
		d.ben.Must("uninstall")
		kim, second := d.secondTeam()
		settings := d.install("--store", second.Store).Path
		d.trustHooks()
		before, env := d.get(settings), d.env
		for _, inTerminal := range []bool{false, true} {
			// A terminal UI differs only if it runs its sessions in a shared server.
			if inTerminal && !d.harness.sharesServer {
				continue
			}
			d.env = env
			var a *agent
			if inTerminal {
				a = d.interactive(d.hookOneRun(d.harness.terminal))
			} else {
				d.harness.headless = d.hookOneRun(slices.Concat(d.harness.headless, d.harness.usersFlags))
				a = d.headless()
			}
			a.wantRuns(d.touch, "before")
			d.ana.Run("pause", "all", "for this run")
			a.wantRefused(d.touch, "paused", "for this run")
			d.ana.Steer("resume", "all")
			kim.Steer("pause", "all", "from the settings")
			a.wantRefused(d.touch, "paused", "from the settings")
			kim.Steer("resume", "all")
		}
		if d.get(settings) != before {
			d.Errorf("the settings changed to %s", d.get(settings))
		}
	})
}

func TestOneRunIsHookedForAnOrdinaryUser(t *testing.T) {
	inEach(t, having(isLatest), func(d *desk) {
		d.ben.Must("uninstall")
		d.ben.Stop()
		d.ben.Run("pause", "here", "for this run", "--also-new")
		scratch := d.path("scratch")
		run, err := setups.HookRun(d.harness.headless, d.env, d.ben.Store, sealedHook, scratch)
		d.check(err)
		d.put("/etc/passwd", d.get("/etc/passwd")+"ben:x:1000:1000::"+d.ben.Home+":/bin/bash\n")
		d.check(os.Chmod(sealedPrograms, 0o755))
		d.run("chown", "-R", "1000:1000", d.ben.Home)
		d.env, d.harness.headless = run.Env, append([]string{"setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"}, run.Args...)
		d.headless().wantRefused(d.touch, "paused", "for this run")
	})
}
