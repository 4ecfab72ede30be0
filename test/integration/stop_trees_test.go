package integration

import (
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"meshd/test/internal/testbed"
)

var seeds = flag.Int("trees", 12, "the number of seeds from which process trees are built")

// byPerson runs shell text as a person on the machine would, in a terminal of their own.
func byPerson(t *testing.T, n *testbed.Node, text string) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", text)
	cmd.Dir, cmd.SysProcAttr = n.Home, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = []string{"HOME=" + n.Home, "MESHD_HOME=" + n.Store, "PATH=" + programs.Dir + ":/usr/bin:/bin"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

// commands returns the calls that a seed stands for. The last stays open.
func (f *forest) commands() (calls []string) {
	for range f.random.IntN(3) {
		command, _ := f.tree(f.random.IntN(3))
		calls = append(calls, f.detached(command))
	}
	command, done := f.tree(1 + f.random.IntN(3))
	if f.random.IntN(2) == 0 {
		return append(calls, f.pick("exec ", "exec env -i ")+"sh "+f.script(command))
	}
	text, _ := f.then("sh "+f.script(command), done)
	return append(calls, text)
}

// The stop is judged by what the processes write, and meshd is asked only for its exit status.
func TestStopHoldsGeneratedTreesAndHarmsNone(t *testing.T) {
	t.Parallel()
	confirmed := make(chan bool, *seeds)
	t.Cleanup(func() {
		if len(confirmed) == 0 {
			t.Error("no stop exited 0")
		}
		t.Logf("%d of %d stops exited 0", len(confirmed), *seeds)
	})
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			n := alone(t)
			plant := func(name string, seed uint64) *forest {
				f := newForest(t, n.Home+"/"+name, seed)
				f.hook = programs.Dir + "/meshd-hook --store " + n.Store + " claude"
				return f
			}
			calm := plant("calm", seed)
			calm.hook = "cat >/dev/null"
			for _, text := range calm.commands() {
				byPerson(t, n, text)
			}
			want := calm.finish()

			// The bystanders are a person's, an MCP server, and another session's.
			spared := plant("spared", seed+1e6)
			spared.untouched = true
			agent, neighbour := n.Launch("claude", "shop"), n.Launch("claude", "shop")
			agent.Fire("SessionStart", "s")
			neighbour.Fire("SessionStart", "neighbour")
			neighbour.Fire("UserPromptSubmit", "neighbour")
			bystander := func() string { command, _ := spared.tree(2); return "sh " + spared.script(command) }
			server, _ := spared.worker(int(seed % 4))
			agent.Serve("AI_AGENT=claude-code_harness CLAUDE_CODE_SESSION_ID=s", spared.script(server))
			neighbour.Start(commandOf("neighbour"), bystander(), false)
			byPerson(t, n, spared.detached(bystander()))
			spared.awaitTicks(1)

			held := plant("held", seed)
			agent.Fire("UserPromptSubmit", "s")
			calls := held.commands()
			for i, text := range calls {
				if _, finish := agent.Call("s", commandOf("s"), text); i < len(calls)-1 {
					finish()
				}
			}
			if seed%3 == 0 {
				byPerson(t, n, bystander())
			}
			held.awaitTicks(1)
			spared.awaitTicks(1)

			stop := n.Run("stop", "s", "--timeout", "45s")
			before := held.ticks()
			spared.awaitTicks(6)
			rows := testbed.JSON[[]testbed.Row](n, "ps", "s")
			for name, ticks := range held.ticks() {
				named := slices.ContainsFunc(rows, func(r testbed.Row) bool { return r.PID == held.pid(name) && r.State == "unreached" })
				if ticks != before[name] && (stop.Code == 0 || !named) {
					t.Errorf("%s, process %d, went on", name, held.pid(name))
				}
			}
			if stop.Code == 0 {
				confirmed <- true
			} else if stop.Code != 3 || !programs.AsOnMacOS {
				t.Error("with tags, all of it can be held")
			}
			if t.Failed() {
				t.Logf("%q\n%v\n%s", calls, stop, n.Must("ps").Stdout)
			}

			n.Must("resume", "s")
			if got := held.finish(); !slices.Equal(got, want) {
				t.Errorf("after the resume it wrote %q, and undisturbed %q", got, want)
			}
			if got := spared.finish(); slices.ContainsFunc(got, func(text string) bool { return strings.Contains(text, "continued") }) {
				t.Errorf("a bystander was signalled: %q", got)
			}
		})
	}
}
