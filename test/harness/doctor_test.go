package harness

import (
	"os"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// A change replaces some text in a file, or with no old text makes the file.
type change struct{ file, old, text string }

// A setting is what somebody did to a working harness, and whether a pause holds after it.
type setting struct {
	holds   bool
	changes []change
}

func breaks(changes ...change) setting   { return setting{false, changes} }
func harmless(changes ...change) setting { return setting{true, changes} }

func settingsOf(harness string) []setting {
	const (
		claude, codexHooks, codex = ".claude/settings.json", ".codex/hooks.json", ".codex/config.toml"
		gemini, copilot           = ".gemini/settings.json", ".copilot/hooks/meshd.json"
		disabled, managedOnly     = `{"disableAllHooks":true}`, `{"allowManagedHooksOnly":true}`
		kimi                      = ".kimi-code/config.toml"
		featureOff                = "[features]\nhooks = false"
	)
	first := func(file, text string) change { return change{file, "{", "{" + text} }
	file := func(name, text string) change { return change{name, "", text} }
	return map[string][]setting{
		"claude": {
			breaks(first(claude, "// mine\n")),
			breaks(first(claude, `"env":{"A":"b",},`)),
			breaks(first(claude, `"model":5,`)),
			breaks(change{claude, `"timeout"`, `"async":true,"timeout"`}),
			breaks(change{claude, `"PreToolUse": [`, `"PreToolUse": [{"type":"command","command":"true"},`}),
			breaks(first(claude, `"env":{"CLAUDE_CODE_SAFE_MODE":"1"},`)),
			breaks(file("project/.claude/settings.json", disabled)),
			breaks(file("project/.claude/settings.local.json", disabled)),
			breaks(file("/etc/claude-code/managed-settings.d/10-policy.json", managedOnly)),
			breaks(file("/etc/claude-code/managed-settings.json", `{"strictPluginOnlyCustomization":["hooks"]}`)),
			harmless(change{claude, "{", "\uFEFF{"}, first(claude, `"env":{"DOCS":"file:///a,}"},`)),
			harmless(first(claude, `"disableAllHooks":true,`), file("project/.claude/settings.local.json", `{"disableAllHooks":false}`)),
		},
		"codex": {
			breaks(change{codexHooks, "25h", "24h"}),
			breaks(change{codexHooks, `"PreToolUse": [`, `"PreToolUse": [{"hooks":[{"type":"command","command":"true"}]},`}),
			breaks(first(codexHooks, "// mine\n")),
			breaks(first(codexHooks, `"other":1,`)),
			breaks(change{codex, `pre_tool_use:0:0"]`, "pre_tool_use:0:0\"]\nenabled = false"}),
			breaks(file("project/.codex/config.toml", featureOff)),
			breaks(file("/etc/codex/requirements.toml", featureOff)),
			breaks(file("/etc/codex/requirements.toml", "allow_managed_hooks_only = true")),
			harmless(change{codex, "[features]", featureOff}, file("/etc/codex/requirements.toml", "[features]\nhooks = true")),
		},
		"gemini": {
			breaks(first(gemini, `"hooksConfig":{"enabled":false},`)),
			breaks(file("project/"+gemini, `{"hooksConfig":{"disabled":["meshd is holding this call if paused"]}}`)),
			harmless(first(gemini, "// mine\n")),
		},
		"copilot": {
			breaks(first(copilot, "// mine\n")),
			breaks(file("project/.github/copilot/settings.json", disabled)),
			breaks(file("project/.claude/settings.json", disabled)),
			breaks(file("/etc/github-copilot/managed-settings.json", managedOnly)),
			harmless(file(claude, disabled)),
		},
		"pi": {
			breaks(file(".pi/agent/settings.json", `{"extensions":["-extensions/meshd.js"]}`)),
		},
		"qwen": {
			breaks(file("project/.qwen/settings.json", disabled)),
		},
		"kimi": {
			breaks(change{kimi, "[[hooks]]", "[[hooks]]\nevent = 'Stop'\ncommand = 'true'\ntimeout = 601\n[[hooks]]"}),
			breaks(change{kimi, "[[hooks]]", "[[hooks]]\nname = 'mine'"}),
			harmless(change{kimi, "[[hooks]]", "[[hooks]]\nevent = 'Notification'\ncommand = 'true'\n[[hooks]] # mine"}),
		},
		"droid": {
			breaks(first(".factory/hooks.json", `"hooksDisabled":true,`)),
			harmless(first(".factory/settings.json", `"hooksDisabled":true,`)),
			harmless(first(".factory/hooks.json", "// mine\n")),
		},
		"goose": {
			breaks(first(".agents/plugins/meshd/hooks/hooks.json", "// mine\n")),
			breaks(file(".config/goose/settings.json", `{"disabledPlugins":["meshd"]}`)),
		},
		"opencode2": {
			breaks(first(".config/opencode/opencode.json", `"plugins":["-meshd"],`)),
		},
	}[harness]
}

func (d *desk) apply(changes []change) (undo func()) {
	d.Helper()
	var steps []func()
	for _, c := range changes {
		if c.old == "" {
			d.put(c.file, c.text)
			steps = append(steps, func() { d.check(os.Remove(d.path(c.file))) })
			continue
		}
		before := d.get(c.file)
		d.edit(c.file, c.old, c.text)
		steps = append(steps, func() { d.put(c.file, before) })
	}
	return func() {
		for _, step := range slices.Backward(steps) {
			step()
		}
	}
}

type finding struct{ Check, State, Text, Mend string }

// diagnose runs doctor in the project, and returns the state of its last finding about the harness.
func (d *desk) diagnose() (state string, findings []finding) {
	d.Helper()
	for _, f := range testbed.Decode[struct{ Findings []finding }](d.ben.Run("doctor", "--json", "--project", d.project)).Findings {
		if f.Check == d.harness.meshdName {
			state, findings = f.State, append(findings, f)
		}
	}
	return state, findings
}

// pauseHolds starts a session, and reports whether its tool call is refused.
func (d *desk) pauseHolds() bool {
	d.Helper()
	a, file := d.headless(), d.newFile("tried")
	a.do(d.touch(file))
	a.request.Answer(model.Call{})
	return !exists(file)
}

func TestDoctorSaysOKOnlyIfAPauseHolds(t *testing.T) {
	inEach(t, harnesses(), func(d *desk) {
		if state, findings := d.diagnose(); state != "pending" || strings.Contains(findings[0].Mend, "send a prompt") == d.harness.firesAtLaunch {
			d.Errorf("before the hook has fired: %+v", findings)
		}
		d.trustCodex()
		d.ana.Steer("pause", "all", "--also-new")
		for _, s := range append([]setting{harmless()}, settingsOf(d.harness.name)...) {
			undo := d.apply(s.changes)
			holds := d.pauseHolds()
			if state, findings := d.diagnose(); holds != s.holds || (state == "ok") != holds {
				d.Errorf("after %q a pause holds: %v, want %v; doctor finds %+v", s.changes, holds, s.holds, findings)
			}
			undo()
		}
	})
}

func TestDoctorInAFolderThatGeminiDistrusts(t *testing.T) {
	at(t, gemini(), func(d *desk) {
		d.headless().finish()
		d.edit(".gemini/trustedFolders.json", "TRUST_FOLDER", "DO_NOT_TRUST")
		d.ana.Steer("pause", "all", "--also-new")
		a, file := d.interactive(d.harness.terminal), d.newFile("approved")
		a.request.Answer(d.touch(file))
		a.screen.answer([]dialog{{"Allow once", "Enter"}}, a.asks)
		if state, findings := d.diagnose(); !exists(file) || state != "broken" {
			d.Errorf("the call ran in spite of the pause: %v; doctor finds %+v", exists(file), findings)
		}
	})
}
