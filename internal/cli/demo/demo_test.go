package demo_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"meshd/internal/cli"
	"meshd/internal/cli/demo"
)

func meshd(ctx context.Context, c demo.Command) int {
	return cli.Run(ctx, cli.Process{Args: c.Args, Getenv: c.Getenv, Stdout: c.Stdout, Stderr: c.Stderr})
}

// emptyFolder returns a folder that must be empty again when the test ends.
func emptyFolder(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v (%v)", left, err)
		}
	})
	return dir
}

func inAgentShell(t *testing.T, args ...string) string {
	dir := emptyFolder(t)
	env := map[string]string{"HOME": dir, "MESHD_HOME": dir + "/store", "TMPDIR": dir, "CLAUDE_CODE_SESSION_ID": "1"}
	var stdout, stderr strings.Builder
	status := meshd(t.Context(), demo.Command{Args: args, Getenv: func(name string) string { return env[name] }, Stdout: &stdout, Stderr: &stderr})
	if status != 0 || stderr.Len() > 0 {
		t.Fatalf("exit status %d\n%s%s", status, &stdout, &stderr)
	}
	return stdout.String()
}

func TestNewcomerSeesTheWholeStoryInEightyColumns(t *testing.T) {
	out := inAgentShell(t, "demo")
	for _, want := range []string{`ben$ meshd stop all "production is down"`, "agents on ana, ben: npm test ... waits", "(suspended)", "git push origin hotfix ... ran", "All 6 steps"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
	if lines := strings.Count(out, "\n"); lines > 60 {
		t.Errorf("%d lines are more than two screens", lines)
	}
	for line := range strings.SplitSeq(out, "\n") {
		if len([]rune(line)) > 80 || strings.Contains(line, "\x1b") || strings.Contains(line, "meshd1") || strings.Contains(line, "recovery") {
			t.Errorf("too wide, coloured or secret: %q", line)
		}
	}
}

func TestJSONIsOneListOfSteps(t *testing.T) {
	var steps []demo.Step
	if err := json.Unmarshal([]byte(inAgentShell(t, "demo", "--json")), &steps); err != nil {
		t.Fatal(err)
	}
	if len(steps) != 6 || slices.ContainsFunc(steps, func(s demo.Step) bool { return !s.OK || len(s.Events) == 0 }) {
		t.Errorf("got %+v", steps)
	}
}

func TestMisbehavingProductFailsTheDemo(t *testing.T) {
	for name, fault := range map[string]struct {
		meant, done string
		step        int
	}{
		"a stop stays on its machine":  {"stop all", "stop here", 2},
		"a stop is only a pause":       {"stop all", "pause all", 2},
		"the wrong session is stopped": {"c05b7e", "lane:other", 4},
		"an allow goes astray":         {"allow ben", "allow ana", 6},
	} {
		t.Run(name, func(t *testing.T) {
			faulty := func(ctx context.Context, c demo.Command) int {
				c.Args = slices.Clone(c.Args)
				if i := slices.Index(c.Args, fault.meant); i >= 0 {
					c.Args[i] = fault.done
				} else if len(c.Args) > 1 && c.Args[0]+" "+c.Args[1] == fault.meant {
					copy(c.Args, strings.Fields(fault.done))
				}
				return meshd(ctx, c)
			}
			var steps []demo.Step
			err := demo.Run(t.Context(), faulty, emptyFolder(t), func(s demo.Step) { steps = append(steps, s) })
			if err == nil || len(steps) != fault.step || steps[fault.step-1].OK {
				t.Errorf("stopped after step %d with %v, want a failure at step %d", len(steps), err, fault.step)
			}
		})
	}
}

func TestInterruptedDemoLeavesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := demo.Run(ctx, meshd, emptyFolder(t), func(demo.Step) { interrupt() }); err == nil || err.Error() != "the demo was interrupted" {
		t.Errorf("got %v", err)
	}
}
