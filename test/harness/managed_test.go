package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"meshd/internal/harnesses/setups"
	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

func hasManaged(h harness) bool { return setups.Named(h.meshdName).Managed != nil }

// inEachManaged runs a sealed test for each harness that has managed settings. The seal has an /etc of its own.
func inEachManaged(t *testing.T, test func(*desk)) {
	testbed.OnlyInFull(t)
	t.Parallel()
	for _, h := range having(hasManaged) {
		t.Run(h.name, func(t *testing.T) {
			sealed(t, h, func(t *testing.T) {
				d := newDesk(t, h)
				d.run("chmod", "755", "/etc", sealedPrograms)
				test(d)
			})
		})
	}
}

// newUser returns a desk for another user of Ben's machine, who is not root and has a store in the usual place.
func (d *desk) newUser(name string, id uint32) *desk {
	u, home := *d, "/tmp/"+name
	u.ben, u.project, u.names = &testbed.Node{Home: home}, home+"/project", int(id)
	u.env = slices.DeleteFunc(slices.Clone(d.env), func(entry string) bool { return strings.Contains(entry, d.ben.Home) })
	u.env = append(u.env, "HOME="+home, "PWD="+u.project)
	d.check(os.MkdirAll(u.project, 0o700))
	u.run("git", "init", "--quiet")
	u.env = append(u.env, u.harness.configure(&u)...)
	d.put("/etc/passwd", d.get("/etc/passwd")+fmt.Sprintf("%s:x:%d:%[2]d::%s:/bin/bash\n", name, id, home))
	u.run("chown", "-R", "-P", fmt.Sprint(id, ":", id), home)
	u.user = &syscall.Credential{Uid: id, Gid: id}
	u.meshd("init", "--local", "--name", name)
	if u.harness.trust != nil {
		u.harness.headless = u.harness.headless[:2] // Managed entries need no trust.
	} else if u.harness.sharesServer {
		u.harness.headless = append(slices.Clone(u.harness.headless), "--standalone") // All users' servers would want one port.
	}
	return &u
}

// meshd runs it as the desk's user, and returns what it prints whatever its outcome.
func (d *desk) meshd(args ...string) string {
	out, _ := d.command(append([]string{sealedPrograms + "/meshd"}, args...)...).Output()
	return string(out)
}

// wantHolds runs a session under a pause, and wants the harness, doctor and a report to agree on whether that holds.
func (d *desk) wantHolds(want bool, what string) {
	d.Helper()
	a, file := d.headless(), d.newFile("tried")
	a.do(d.touch(file))
	var doctor struct{ Findings []finding }
	var report testbed.Report
	d.check(json.Unmarshal([]byte(d.meshd("doctor", "--json")), &doctor))
	d.check(json.Unmarshal([]byte(d.meshd("pause", "here", "--also-new", "--json")), &report))
	troubles := slices.DeleteFunc(doctor.Findings, func(f finding) bool {
		return f.State == "ok" || f.Check != "agents" && f.Check != d.harness.meshdName
	})
	if holds := !exists(file); holds != want || (len(troubles) == 0) != holds || (report.Outcome == "ok") != holds {
		d.Errorf("with %s a pause holds: %v, want %v; doctor finds %+v; the report is %+v", what, holds, want, troubles, report.Machines)
	}
	a.finish()
}

// An evasion is what a user does to switch hooks off, and whether the managed one holds all the same.
type evasion struct {
	holds      bool
	flags, env []string
	changes    []change
}

func evasions(h harness) []evasion {
	return map[string][]evasion{
		"claude": {
			{holds: true, flags: []string{"--bare"}},
			{holds: true, changes: []change{newFile(claudeSettings, disabled), newFile("/etc/claude-code/managed-settings.json", managedOnly)}},
			{changes: []change{newFile("/etc/claude-code/managed-settings.json", disabled)}},
			{env: []string{"MESHD_HOME=/tmp/nowhere"}},
		},
		"codex": {
			{holds: true, flags: []string{"--disable", "hooks"}},
			{holds: true, changes: []change{{codexSettings, "[features]", "[features]\nhooks = false"}, {"/etc/codex/requirements.toml", "[", "allow_managed_hooks_only = true\n["}}},
			{flags: []string{"--disable", "hooks"}, changes: []change{{"/etc/codex/requirements.toml", "hooks = true", ""}}},
		},
		"gemini": {
			{holds: true, changes: []change{firstKey(geminiSettings, `"hooksConfig":{"enabled":false},`)}},
			{changes: []change{firstKey(geminiSettings, `"hooksConfig":{"disabled":["meshd is holding this call if paused"]},`)}},
		},
		"copilot":   {{holds: true, changes: []change{newFile("project/.github/copilot/settings.json", disabled)}}},
		"opencode1": {{flags: []string{"--pure"}}},
		"opencode2": {{holds: true, changes: []change{firstKey(".config/opencode/opencode.json", `"plugins":["-meshd-system"],`)}}},
		"kilo":      {{flags: []string{"--pure"}}},
		"qwen":      {{holds: true, changes: []change{firstKey(".qwen/settings.json", `"disableAllHooks":true,`)}}, {flags: []string{"--safe-mode"}}},
		"droid":     {{holds: true, changes: []change{newFile(".factory/hooks.json", `{"hooksDisabled":true}`)}}},
	}[h.name]
}

func TestManagedHookHoldsEachUserOnTheirOwnStore(t *testing.T) {
	inEachManaged(t, func(d *desk) {
		cy, di := d.newUser("cy", 1100), d.newUser("di", 1200)
		if out, err := cy.command(sealedPrograms+"/meshd", "install", "--system").CombinedOutput(); err == nil || !strings.Contains(string(out), "only root") {
			d.Errorf("a user's install: %v, %s", err, out)
		}
		listing := func() string { return d.run("sh", "-c", "find /etc -printf '%p %m %s\n' | grep -v '^/etc 7' | sort") }
		before, printed := listing(), cy.meshd("install", "--system", "--dry-run", d.harness.meshdName)
		if all := d.ben.Must("install", "--system").Stdout; !strings.Contains(all, "Pi has no managed settings") || exists("/etc/factory") {
			d.Errorf("with no harness named: %s", all)
		}
		for _, w := range testbed.JSON[[]struct{ Path string }](d.ben, "install", "--system", d.harness.meshdName) {
			if !strings.Contains(printed, "==> "+w.Path+" <==\n"+d.get(w.Path)) {
				d.Errorf("a user's dry run lacks %s: %s", w.Path, printed)
			}
		}

		cy.meshd("pause", "here", "--also-new")
		cy.wantHolds(true, "nothing")
		a := di.headless()
		a.wantRuns(di.touch, "free")
		di.meshd("pause", "here", "my own reason")
		a.wantRefused(di.touch, "held", "my own reason")
		a.finish()

		d.ben.Must("uninstall", "--system")
		if after := listing(); after != before {
			d.Errorf("/etc was\n%s\nand is\n%s", before, after)
		}
		cy.wantHolds(false, "the hook uninstalled")
	})
}

func TestManagedHookIsSaidToHoldOnlyIfItDoes(t *testing.T) {
	inEachManaged(t, func(d *desk) {
		cy := d.newUser("cy", 1100)
		d.ben.Must("install", "--system", d.harness.meshdName)
		cy.meshd("pause", "here", "--also-new")
		for _, e := range evasions(d.harness) {
			u := *cy
			last := len(u.harness.headless)
			if u.harness.headless[last-1] == "-p" {
				last--
			}
			u.harness.headless = slices.Insert(slices.Clone(u.harness.headless), last, e.flags...)
			u.harnessEnv = e.env
			undo := u.apply(e.changes)
			d.run("chown", "-R", "-P", "cy", cy.ben.Home)
			u.wantHolds(e.holds, fmt.Sprintf("%q", slices.Concat(e.flags, e.env, []string{fmt.Sprint(e.changes)})))
			undo()
			cy.names = u.names
		}
		d.run("chmod", "700", sealedHook)
		cy.wantHolds(false, "a hook that only root may run")
	})
}

func TestManagedAndOwnHooksActOnce(t *testing.T) {
	inEachManaged(t, func(d *desk) {
		d.ben.Must("install", d.harness.meshdName)
		if name := d.harness.meshdName; setups.Named(name).Plugin { // Those would fetch packages into a project's folder.
			d.put("mine/package.json", `{"name":"mine","type":"module","main":"index.js"}`)
			d.put("mine/index.js", `import fs from "node:fs"; fs.writeFileSync("/tmp/mine-loaded", ""); export default { id: "mine", server: async () => ({}), setup() {} }`)
			d.edit(".config/"+name+"/"+name+".json", "{", `{"plugin":["file://`+d.path("mine")+`"],`)
			defer func() {
				if !exists("/tmp/mine-loaded") {
					d.Error("the managed list of plugins has displaced the user's")
				}
			}()
		} else {
			d.ben.Must("install", d.harness.meshdName, "--project", d.project)
		}
		d.ben.Must("install", "--system", d.harness.meshdName)
		// Each entry leaves word that it ran.
		d.check(os.Rename(sealedHook, sealedHook+"-real"))
		d.check(os.WriteFile(sealedHook, []byte("#!/bin/sh\necho \"$*\" >>/tmp/ran\nexec "+sealedHook+"-real \"$@\"\n"), 0o755))
		a := d.headless()
		for range 2 {
			a.do(d.harness.shell("true"))
		}
		if ran := d.get("/tmp/ran"); !strings.Contains(ran, "--from system") || !strings.Contains(ran, "--store") {
			d.Fatalf("not both kinds of entry ran: %s", ran)
		}
		if sessions := d.ben.Sessions(); len(sessions) != 1 || sessions[0].Calls != 2 {
			d.Errorf("after two calls: %+v", sessions)
		}
		d.cluster.Wait("ana sees a managed hook", func() bool { return strings.Contains(d.ana.Run("doctor", "--team").Stdout, "ok, managed") })
		request(a)
		tellArrivesOnce(a)
		d.ana.Steer("pause", "all", "a last pause")
		before := d.counted("blocked")
		a.wantRefused(d.touch, "held", "a last pause")
		if blocked, asked := d.counted("blocked")-before, d.counted("asked"); blocked != 1 || asked != 2 {
			d.Errorf("one call was blocked %d times, and there were %d requests", blocked, asked)
		}
		a.request.Answer(model.Call{})
	})
}

func TestManagedHookAndThatOfExecActOnceAndNeverNotAtAll(t *testing.T) {
	inEachManaged(t, func(d *desk) {
		d.ben.Must("uninstall")
		d.ben.Must("install", "--system", d.harness.meshdName)
		d.harness.headless = append([]string{sealedPrograms + "/meshd", "exec", "--"}, d.harness.headless...)
		// The managed entries fall silent on cue, as under a policy from elsewhere.
		const spy = `echo "$*" >>/tmp/ran; case "$*" in *"--from system"*) test -e /tmp/displaced && exit;; esac`
		d.check(os.Rename(sealedHook, sealedHook+"-real"))
		d.check(os.WriteFile(sealedHook, []byte("#!/bin/sh\n"+spy+"\nexec "+sealedHook+"-real \"$@\"\n"), 0o755))
		a := d.headless()
		for range 2 {
			a.do(d.harness.shell("true"))
		}
		if ran := d.get("/tmp/ran"); !strings.Contains(ran, "--from system") || !strings.Contains(ran, "--from run") {
			d.Fatalf("not both kinds of entry ran: %s", ran)
		}
		if sessions := d.ben.Sessions(); len(sessions) != 1 || sessions[0].Calls != 2 {
			d.Errorf("after two calls: %+v", sessions)
		}
		d.put("/tmp/displaced", "")
		d.ana.Run("pause", "all", "a last pause")
		a.wantRefused(d.touch, "held", "a last pause")
		a.request.Answer(model.Call{})
	})
}

// counted returns how many calls Ben's history has under an event.
func (d *desk) counted(event string) (n int) {
	for _, e := range testbed.JSON[[]struct {
		Event string
		Count int
	}](d.ben, "history") {
		if e.Event == event {
			n += max(e.Count, 1)
		}
	}
	return n
}
