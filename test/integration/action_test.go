package integration

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"

	"meshd/test/internal/manual"
	"meshd/test/internal/testbed"
)

// theAction is how the manual names this repository.
const theAction = "acme/meshd@main"

func workflows(t *testing.T) (fix, rules string) {
	return manual.With(t, "docs/unattended.md", theAction), manual.With(t, "docs/rules.md", theAction)
}

func putFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), renameio.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func TestActionlintAcceptsTheActionAndTheWorkflows(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("actionlint"); err != nil {
		testbed.Lacks(t, testbed.RequireTools, err)
	}
	fix, rules := workflows(t)
	action := manual.Read(t, "action.yml")
	// It reads an action only where a workflow uses it, and steps only in a workflow.
	steps, err := yaml.Marshal(manual.Steps(t, action))
	if err != nil {
		t.Fatal(err)
	}
	own := "on: push\njobs:\n  own:\n    runs-on: ubuntu-latest\n    steps:" + strings.ReplaceAll("\n"+string(steps), "\n", "\n      ")
	project := t.TempDir()
	putFile(t, project+"/.git/HEAD", "")
	putFile(t, project+"/meshd/action.yml", action)
	for name, text := range map[string]string{"fix": fix, "rules": rules, "own": own} {
		putFile(t, project+"/.github/workflows/"+name+".yml", strings.ReplaceAll(text, theAction, "./meshd"))
	}
	lint := exec.CommandContext(t.Context(), "actionlint", "-verbose")
	lint.Dir = project
	if out, err := lint.CombinedOutput(); err != nil || !strings.Contains(string(out), "0 errors in 3 files") {
		t.Errorf("%v\n%s", err, out)
	}
}

// A runner runs a workflow's steps as GitHub's does. It has Go, and no meshd.
type runner struct {
	t          *testing.T
	home, path string
	secrets    *strings.Replacer
}

// run returns what the steps have printed, up to the first that fails.
func (r *runner) run(steps []manual.Step, env ...string) (output string, err error) {
	for _, step := range steps {
		var out string
		switch {
		case step.Uses == theAction:
			root, _ := filepath.Abs(programs.Root)
			out, err = r.run(manual.Steps(r.t, manual.Read(r.t, "action.yml")), "GITHUB_ACTION_PATH="+root)
		case strings.HasPrefix(step.Uses, "actions/setup-go@"):
			if outputs, _ := os.ReadFile(r.home + "/outputs"); step.If != "steps.go.outputs.path == ''" || !strings.HasPrefix(string(outputs), "path=/") {
				r.t.Errorf("the job's own Go would be replaced: if %s, given %q", step.If, outputs)
			}
		case strings.HasPrefix(step.Uses, "actions/checkout@"):
		case step.Uses != "":
			r.t.Fatalf("the runner does not know %s", step.Uses)
		default:
			out, err = r.script(step, env)
		}
		if output += out; err != nil {
			break
		}
	}
	return output, err
}

func (r *runner) script(step manual.Step, env []string) (string, error) {
	added, _ := os.ReadFile(r.home + "/path")
	cmd := exec.CommandContext(r.t.Context(), "bash", "-eo", "pipefail", "-c", step.Run)
	cmd.Dir, cmd.Env = r.home, slices.Concat(env, []string{
		"HOME=" + r.home, "TMPDIR=" + r.home, "RUNNER_TEMP=" + r.home + "/temp", "GITHUB_RUN_ID=42",
		"GITHUB_PATH=" + r.home + "/path", "GITHUB_OUTPUT=" + r.home + "/outputs", "PATH=" + strings.ReplaceAll(string(added), "\n", ":") + r.path,
	})
	for name, value := range step.Env {
		cmd.Env = append(cmd.Env, name+"="+r.secrets.Replace(value))
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestTheWorkflowsWorkOnARunnerWithNoMeshd(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, home := c.Found("ana"), c.Node("runner").Home
	settings, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	// The runner's Go has this machine's caches, and asks no server.
	goEnv := strings.Split(string(settings), "\n")
	putFile(t, home+"/bin/go", "#!/bin/sh\nGOPROXY=off GOFLAGS=-buildvcs=false GOCACHE="+testbed.Quote(goEnv[1])+" GOMODCACHE="+testbed.Quote(goEnv[2])+
		" exec "+testbed.Quote(goEnv[0]+"/bin/go")+` "$@"`)
	// test/harness runs the last step with the real Claude Code.
	putFile(t, home+"/bin/npm", "#!/bin/sh\ncp package bin/claude")
	putFile(t, home+"/package", `#!/bin/sh
		echo '{"hook_event_name":"PreToolUse","session_id":"s","tool_name":"Bash","tool_input":{"command":"git push"}}' | meshd-hook claude`)
	r := &runner{t, home, home + "/bin:/usr/bin:/bin", strings.NewReplacer("${{ secrets.MESHD_PASS }}", passFrom(ana), "${{ secrets.ANTHROPIC_API_KEY }}", "dummy")}
	fix, rules := workflows(t)

	ana.Send("veto", "lane:ci/42", "not from this run", "--command", "git push")
	if out, err := r.run(manual.Steps(t, fix)); err != nil || !strings.Contains(out, "not from this run") || strings.Contains(out, "warning") {
		t.Errorf("the job: %v\n%s", err, out)
	}
	starter := manual.Read(t, "docs/starter-rules.toml")
	for file, good := range map[string]bool{starter: true, starter + "\n[[rule]]\nname = 'no-patterns'\n": false} {
		putFile(t, home+"/rules.toml", file)
		putFile(t, home+"/path", "")
		if out, err := r.run(manual.Steps(t, rules)); (err == nil) != good || !good && !strings.Contains(out, "no-patterns") {
			t.Errorf("the check of the rules: %v\n%s", err, out)
		}
	}
}
