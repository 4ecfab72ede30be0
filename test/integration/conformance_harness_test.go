package integration

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// conformanceSession stands in for the main session's id in every payload.
const conformanceSession = "main-session"

// A workstation has its programs and its store at paths that a careless command line would break on.
type workstation struct {
	*testing.T
	home, bin, store string
}

func newWorkstation(t *testing.T) *workstation {
	t.Helper()
	home := t.TempDir()
	w := &workstation{t, home, filepath.Join(home, `it's "my" $bin`), filepath.Join(home, "a `store`; 100% 'mine' \\")}
	w.check(os.Mkdir(w.bin, 0o700))
	for _, name := range []string{testbed.Meshd, testbed.MeshdHook} {
		// A copy may still be open for writing in a child that another test is starting.
		w.check(os.Link(filepath.Join(programs.Dir, name), filepath.Join(w.bin, name)))
	}
	return w
}

func (w *workstation) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// command has no variable that names the store: only what install wrote can.
func (w *workstation) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), program, args...)
	cmd.Dir, cmd.Env = w.home, []string{"HOME=" + w.home}
	return cmd
}

func (w *workstation) meshd(args ...string) []byte {
	w.Helper()
	out, err := w.command(filepath.Join(w.bin, testbed.Meshd), append(args, "--json", "--store", w.store)...).CombinedOutput()
	if err != nil {
		w.Fatalf("meshd %q: %v\n%s", args, err, out)
	}
	return out
}

// install returns the file that it wrote.
func (w *workstation) install(args ...string) string {
	w.Helper()
	var done [1]struct{ Path string }
	w.check(json.Unmarshal(w.meshd(append([]string{"install"}, args...)...), &done))
	return done[0].Path
}

func (w *workstation) sessions(flags ...string) (sessions []testbed.Session) {
	w.Helper()
	w.check(json.Unmarshal(w.meshd(append([]string{"sessions"}, flags...)...), &sessions))
	return sessions
}

// A player stands in for a harness. It plays a recorded payload, such as
// "Stop.continued", and returns what that harness would make of the answer.
type player func(payload string) (testbed.Answer, error)

// A hookProtocol is how one harness runs command hooks.
type hookProtocol struct {
	folder            string
	install           []string
	preTool, postTool string
	read              func(event string, out []byte) (testbed.Answer, error)
}

type hookEntry struct {
	Command, Bash string
	Hooks         []struct {
		Command     string
		AsyncRewake bool
	}
}

// start installs the hook, and plays each payload to the command line in the settings.
func (p hookProtocol) start(w *workstation) player {
	w.Helper()
	data, err := os.ReadFile(w.install(p.install...))
	w.check(err)
	var settings struct{ Hooks map[string][]hookEntry }
	w.check(json.Unmarshal(data, &settings))
	return func(payload string) (testbed.Answer, error) {
		event, _, _ := strings.Cut(payload, ".")
		// The harness does not wait for a waiter's answer.
		entries := slices.DeleteFunc(slices.Clone(settings.Hooks[event]), func(e hookEntry) bool { return len(e.Hooks) > 0 && e.Hooks[0].AsyncRewake })
		if len(entries) != 1 {
			return testbed.Answer{}, fmt.Errorf("there are %d entries for %s", len(entries), event)
		}
		entry := entries[0]
		for _, handler := range entry.Hooks {
			entry.Command = handler.Command
		}
		input, err := p.input(payload)
		if err != nil {
			return testbed.Answer{}, err
		}
		var stderr bytes.Buffer
		cmd := w.command("/bin/sh", "-c", cmp.Or(entry.Bash, entry.Command))
		cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
		out, err := cmd.Output()
		if p.folder == "copilot" { // It shows these lines, and reads the rest as the answer.
			out = regexp.MustCompile(`(?m)^\{"type":"progress".*\n`).ReplaceAll(out, nil)
		}
		if err != nil || stderr.Len() > 0 {
			return testbed.Answer{}, errors.Join(err, fmt.Errorf("the hook's stderr is %q", &stderr))
		} else if len(out) == 0 {
			return testbed.Answer{}, nil
		}
		answer, err := p.read(event, out)
		if err != nil || answer == (testbed.Answer{}) {
			return answer, errors.Join(err, fmt.Errorf("the harness would not act on %s", out))
		}
		return answer, nil
	}
}

// input returns a payload as of the one session. A call that was recorded on
// only one side of the tool is played on the other under that event's name.
func (p hookProtocol) input(payload string) ([]byte, error) {
	path := func(name string) string {
		return filepath.Join(programs.Root, "testdata/payloads", p.folder, name+".json")
	}
	data, err := os.ReadFile(path(payload))
	if errors.Is(err, fs.ErrNotExist) {
		swap := strings.NewReplacer(p.preTool, p.postTool, p.postTool, p.preTool)
		data, err = os.ReadFile(path(swap.Replace(payload)))
		data = []byte(swap.Replace(string(data)))
	}
	var ids struct {
		Snake       string `json:"session_id"`
		Camel       string `json:"sessionId"`
		SnakeParent string `json:"parent_agent_id"`
		CamelParent string `json:"parentAgentId"`
	}
	if err == nil {
		err = json.Unmarshal(data, &ids)
	}
	main := cmp.Or(ids.SnakeParent, ids.CamelParent, ids.Snake, ids.Camel)
	return bytes.ReplaceAll(data, []byte(main), []byte(conformanceSession)), err
}

// nestedAnswer has every key that Codex accepts of an answer.
type nestedAnswer struct {
	Decision      string `json:"decision"`
	Reason        string `json:"reason"`
	SystemMessage string `json:"systemMessage"`
	Specific      struct {
		Event    string `json:"hookEventName"`
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
		Context  string `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
}

func readNested(out []byte) (a nestedAnswer, err error) {
	dec := json.NewDecoder(bytes.NewReader(out))
	dec.DisallowUnknownFields()
	err = dec.Decode(&a)
	return a, err
}

// reasonIf returns the reason of a decision, if that is the one made.
func reasonIf(decision, want, reason string) string {
	if decision != want {
		return ""
	}
	return reason
}

func readAsClaude(event string, out []byte) (testbed.Answer, error) {
	a, err := readNested(out)
	if a.Specific.Event != event {
		return testbed.Answer{Block: reasonIf(a.Decision, "block", a.Reason)}, err
	}
	return testbed.Answer{Deny: reasonIf(a.Specific.Decision, "deny", a.Specific.Reason), Context: a.Specific.Context}, err
}

func readAsGemini(event string, out []byte) (testbed.Answer, error) {
	a, err := readNested(out)
	return testbed.Answer{
		Deny: reasonIf(a.Decision, "deny", a.Reason), Block: reasonIf(a.Decision, "block", a.Reason),
		Context: reasonIf(a.Specific.Event, event, a.Specific.Context),
	}, err
}

// readAsCopilot drops nested context, as Copilot does. Under Claude's names it
// takes only the nested refusal, which is the one that was seen to work.
func readAsCopilot(event string, out []byte) (testbed.Answer, error) {
	var a struct {
		nestedAnswer
		Permission       string `json:"permissionDecision"`
		PermissionReason string `json:"permissionDecisionReason"`
		Context          string `json:"additionalContext"`
	}
	err := json.Unmarshal(out, &a)
	if event == "PreToolUse" {
		a.Permission, a.PermissionReason = a.Specific.Decision, a.Specific.Reason
	}
	return testbed.Answer{Deny: reasonIf(a.Permission, "deny", a.PermissionReason), Context: a.Context, Block: reasonIf(a.Decision, "block", a.Reason)}, err
}

// startOpenCode installs the plugin, and keeps it loaded in Node for the test.
func startOpenCode(folder string) func(*workstation) player {
	return func(w *workstation) player {
		w.Helper()
		node, err := exec.LookPath("node")
		if err != nil {
			w.Skip("node is not installed")
		}
		plugin := w.install("opencode")
		w.check(os.WriteFile(filepath.Join(w.home, "package.json"), []byte(`{"type":"module"}`), 0o600))
		cmd := w.command(node, filepath.Join(programs.Root, "test/integration/testdata/opencode.mjs"),
			plugin, filepath.Join(programs.Root, "testdata/payloads", folder), conformanceSession)
		cmd.Stderr = w.Output()
		in, err := cmd.StdinPipe()
		w.check(err)
		out, err := cmd.StdoutPipe()
		w.check(errors.Join(err, cmd.Start()))
		w.Cleanup(func() { _ = cmd.Wait() }) // The test's context has ended it.
		answers := json.NewDecoder(out)
		return func(payload string) (a testbed.Answer, err error) {
			if _, err := fmt.Fprintln(in, payload); err != nil {
				return a, err
			}
			err = answers.Decode(&a)
			return a, err
		}
	}
}
