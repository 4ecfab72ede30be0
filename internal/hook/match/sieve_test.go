package match

import (
	"testing"

	"meshd/steer"
)

func TestUnrelatedVetoesAreRuledOut(t *testing.T) {
	s := newSieve(Call{Tool: "Bash", Command: `git commit -m "wip" && npm test`})
	if s.MayBlock(&steer.Order{Commands: []string{"git push*", "rm -rf *"}, Paths: []string{"**"}, Tools: []string{"mcp__prod__*"}}) {
		t.Error("a veto that has nothing to do with the call passed")
	}
}

func FuzzNothingThatBlocksIsRuledOut(f *testing.F) {
	for _, text := range []string{
		"git push", `g'i't "pu"sh`, `g$'i't push`, `$'\x67it' push`, "gi\\\nt push", "/usr/bin/git  -C x push", `sh -c 'g"i"t push'`,
		"sudo env A=b git\tpush", "echo `git push`", "git push (", "env -S 'git push'", "bash <<E\ngit push\nE",
	} {
		f.Add("git push*", text)
		f.Add("/bin/git *sh", text)
	}
	f.Add(" mcp__*", "MCP__prod")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		call := Call{Tool: text, Command: text, Paths: []string{text}, Cwd: "/p"}
		one := []string{pattern}
		for _, o := range []steer.Order{{Commands: one}, {Tools: one}, {Paths: one}} {
			if NewChecker(call).Blocks(&o) && !newSieve(call).MayBlock(&o) {
				t.Errorf("%+v blocks %q, and was ruled out", o, text)
			}
		}
	})
}
