package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"meshd/test/internal/testbed"
)

// TestReadmeQuickStart types each command of the README on its machine, and
// compares the output wherever the README shows it.
func TestReadmeQuickStart(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	c := testbed.Local(t, programs)
	nodes := map[string]*testbed.Node{"ana": c.Node("ana"), "ben": c.Node("ben")}
	var agents []*testbed.Agent
	var ticket string
	var typed []string
	varying := regexp.MustCompile(`(\w{3} )?\d\d:\d\d \([0-9a-f]{8}\)|lift [0-9a-f]{8}`)
	for _, step := range regexp.MustCompile("(?m)^(\\w+)\\$ meshd (.*)\n((?:[^`$\n]*\n)*)").FindAllStringSubmatch(string(readme), -1) {
		n, shown := nodes[step[1]], step[3]
		args, err := shell.Fields(strings.Replace(step[2], "TICKET", ticket, 1), nil)
		if err != nil {
			t.Fatal(err)
		}
		if typed = append(typed, args[0]); args[0] == "setup" {
			// The machine has Claude Code, and the test stands in for its service manager.
			if err := os.MkdirAll(filepath.Join(n.Home, ".claude"), 0o700); err != nil {
				t.Fatal(err)
			}
			if n.Logs() != "" {
				n.Must(args...)
				continue
			}
			n.Start()
			c.WaitConnected()
			agents = append(agents, n.Claude("on-"+n.Name, ""))
		}
		out := n.Must(args...).Stdout
		if shown != "" && varying.ReplaceAllString(out, "") != varying.ReplaceAllString(shown, "") {
			t.Errorf("meshd %s printed\n%s\nand the README shows\n%s", step[2], out, shown)
		}
		if args[0] == "init" {
			c.Wait("the daemon is on the network", func() bool { return len(n.Status().Addrs) > 0 })
		}
		if args[0] == "invite" {
			ticket = regexp.MustCompile(`meshd join (\S+)`).FindStringSubmatch(out)[1]
		}
		for _, agent := range agents {
			want := map[string]string{"stop all": "hammering production", "stop here": "let me look", "resume here": "", "resume all": ""}
			if text, ok := want[strings.Join(args[:min(2, len(args))], " ")]; ok {
				if got := agent.TryShell("git push"); !strings.Contains(got, text) || (got == "") != (text == "") {
					t.Errorf("after meshd %s, %s's agent got %q", step[2], agent.Node.Name, got)
				}
			}
		}
	}
	for _, command := range []string{"init", "setup", "join", "stop", "pause", "resume", "veto", "pass"} {
		if !slices.Contains(typed, command) {
			t.Errorf("the README's quick start has no %s", command)
		}
	}
}
