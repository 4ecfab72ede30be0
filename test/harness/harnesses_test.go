package harness

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/harnesses/setups"
	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// A harness is what the tests must know of one real program.
type harness struct {
	// name is its row in packages.txt, and meshdName what "meshd install" calls it.
	name, meshdName string
	// configure writes what it needs to start offline with its tools approved,
	// but no hook. It returns the variables that it needs.
	configure func(*desk) (env []string)
	// headless and terminal are its command lines, without the prompt that ends them.
	headless, terminal []string
	// promptIsTyped is set if the terminal UI takes none on its command line.
	promptIsTyped bool
	// firesAtLaunch is set if a hook runs before the first prompt.
	firesAtLaunch bool
	// dialogs are what a person answers before the terminal UI takes a prompt.
	dialogs []dialog
	// renewals are what a person types to go on under a new id.
	renewals []string
	// readOnly starts it, in a terminal, in a mode in which it may not write files.
	readOnly []string

	// cancel are the keys that cut a turn short, if not one Escape.
	cancel []string

	// wakes is set if meshd can start a turn in it, and notices if it shows the person one.
	wakes, notices bool
	// holding is set if its screen says that meshd holds a call, and explains if it also says why.
	holding, explains bool
	// tellsWait is set if it takes no line after a call, and failsSilently if no hook follows a failed one.
	tellsWait, failsSilently bool
	// clearsSilently is set if nothing shows that it has a new session until that is prompted.
	clearsSilently bool
	// looseSubagents is set if it runs no hook in a subagent.
	looseSubagents bool

	// sharesServer is set if its terminal UI runs sessions in a shared server, and outlivesKill if that carries on with a killed run.
	sharesServer, outlivesKill bool
	// serverFailsSilently is set if no hook follows a failed call to an MCP server.
	serverFailsSilently bool
	// backgroundSubagents is set if a subagent may outlast its session's turn.
	backgroundSubagents bool
	// runsInMirror is set if "meshd exec" moves its folder of settings.
	runsInMirror bool
	// stopEndsTurn is set if a stop ends a turn that a loop keeps going, where others hold it.
	stopEndsTurn bool
	// holdsPrompts is set if a stop holds a typed prompt, and hasGoals if /goal has it start turn after turn.
	holdsPrompts, hasGoals bool
	// readsNotices is set if the model is asked once more after a notice was shown.
	readsNotices bool
	// limitUnit is that of a shell call's time limit, if a stop holds that. timedOut is what the model hears after 4 s.
	limitUnit time.Duration
	timedOut  string

	// These save time. isFork and isOlder are set if it shares its plugin with another that is tested more.
	// fullyAsOnMacOS is set if every kind of command is also tried as macOS shows processes.
	isFork, isOlder, fullyAsOnMacOS bool

	// asking changes its settings so that the terminal UI asks before a command, and returns its command line.
	asking func(*desk) []string
	// escalated is a shell call that it then asks about, if shell is not. question asks the person something.
	escalated func(command string) model.Call
	question  model.Call
	// asksWhyNot is on a second dialog, if it has one, that follows Escape at an approval.
	asksWhyNot string
	// resume and fork are the flags after which a headless run goes on with the last session, under its id or a new one.
	resume, fork []string
	// hidesTokens is set if meshd cannot count its tokens, and hidesErrors if it cannot see a failed request.
	hidesTokens, hidesErrors bool

	// settings are changes to its files, for doctor to judge.
	settings []setting
	// addLoop adds another tool's hook, which continues every turn that ends.
	addLoop func(*desk)
	// trust has a person trust the hooks, if they must, and trustUnprompted does so without starting a session.
	trust, trustUnprompted func(*desk)
	// trustAnyFolder are the variables that it needs to run hooks outside the project.
	trustAnyFolder []string
	// usersFlags go after headless, and must not displace those that meshd adds for one run.
	usersFlags []string
	// touchWithoutFolder makes a file when the session's folder is gone, if mcp cannot.
	touchWithoutFolder func(d *desk, path string) model.Call

	// These are calls of its tools. Each but delegate, which it may lack, makes the file that it is given.
	shell    func(command string) model.Call
	write    func(path string) model.Call
	mcp      func(path string) model.Call
	delegate func(task string) model.Call
	// badEdit, if it is set, changes a text that the file does not have.
	badEdit func(path string) model.Call
	// report is how a subagent ends, if not by ending its turn.
	report model.Call
}

// A dialog is answered with a key of tmux's while its text is on the screen.
type dialog struct{ text, key string }

func harnesses() []harness {
	return []harness{claude(), codex(), gemini(), copilot(), opencode1(), opencode2(), pi(), kilo(), qwen(), kimi(), droid(), goose()}
}

// having returns the harnesses of which something is true.
func having(is func(harness) bool) []harness {
	return slices.DeleteFunc(harnesses(), func(h harness) bool { return !is(h) })
}

func isOriginal(h harness) bool  { return !h.isFork }
func isLatest(h harness) bool    { return !h.isFork && !h.isOlder }
func hasTerminal(h harness) bool { return h.terminal != nil }

// inEach is alwaysInEach for the tests that a plain "go test" leaves out.
func inEach(t *testing.T, all []harness, test func(*desk)) {
	testbed.OnlyInFull(t)
	alwaysInEach(t, all, test)
}

// alwaysInEach runs a sealed test for each harness, with a desk on which the hook is installed.
func alwaysInEach(t *testing.T, all []harness, test func(*desk)) {
	t.Parallel()
	for _, h := range all {
		t.Run(h.name, func(t *testing.T) { alwaysAt(t, h, test) })
	}
}

// at is inEach for one harness.
func at(t *testing.T, h harness, test func(*desk)) {
	testbed.OnlyInFull(t)
	alwaysAt(t, h, test)
}

func alwaysAt(t *testing.T, h harness, test func(*desk)) {
	sealed(t, h, func(t *testing.T) {
		d := newDesk(t, h)
		d.ben.Must("install", h.meshdName)
		test(d)
	})
}

func (d *desk) trustHooks() {
	d.Helper()
	if d.harness.trust != nil {
		d.harness.trust(d)
	}
}

func shellTool(name string) func(string) model.Call {
	return func(command string) model.Call {
		return model.Use(name, model.Args{"command": command, "description": "a step"})
	}
}

func writeTool(name, pathKey, contentKey string) func(string) model.Call {
	return func(path string) model.Call { return model.Use(name, model.Args{pathKey: path, contentKey: "one\n"}) }
}

func editTool(name, pathKey, oldKey, newKey string) func(string) model.Call {
	return func(path string) model.Call {
		return model.Use(name, model.Args{pathKey: path, oldKey: "absent", newKey: "two"})
	}
}

func pingTool(name string) func(string) model.Call {
	return func(path string) model.Call { return model.Use(name, model.Args{"text": path}) }
}

// modules returns the path of something that npm installed for a harness.
func modules(name, path string) string { return sealedHarnesses + "/" + name + "/node_modules/" + path }

// npmPlatform is this machine in the names of npm's packages of programs.
func npmPlatform() string {
	if runtime.GOARCH == "amd64" {
		return "linux-x64"
	}
	return "linux-" + runtime.GOARCH
}

func TestEveryHarnessThatCanBeInstalledIsTested(t *testing.T) {
	for _, name := range setups.Names() {
		if len(having(func(h harness) bool { return h.meshdName == name })) == 0 {
			t.Errorf("%s is not in harnesses()", name)
		}
	}
}

func TestManualNamesTheVersionsThatAreTested(t *testing.T) {
	manual, err := os.ReadFile("../../docs/harnesses.md")
	if err != nil {
		t.Fatal(err)
	}
	row := "| Version tested |"
	for _, h := range harnesses() {
		program := strings.Fields(h.pinned())[0]
		row += " " + program[strings.LastIndex(program, "@")+1:] + " |"
	}
	if !strings.Contains(string(manual), row) {
		t.Errorf("docs/harnesses.md lacks the row %s", row)
	}
}
