package match

import (
	"testing"
)

func TestUnrelatedVetoesAreRuledOut(t *testing.T) {
	s := newSieve(Call{Tool: "Bash", Command: `git commit -m "wip" && npm test`})
	if s.mayRun("git push*") || s.mayRun("rm -rf *") {
		t.Error("a veto that has nothing to do with the call passed")
	}
}

func FuzzNothingThatBlocksIsRuledOut(f *testing.F) {
	for _, text := range []string{
		"git push", `g'i't "pu"sh`, `g$'i't push`, `$'\x67it' push`, "gi\\\nt push", "/usr/bin/git  -C x push", `sh -c 'g"i"t push'`,
		"sudo env A=b git\tpush", "echo `git push`", "git push (", "env -S 'git push'", "bash <<E\ngit push\nE", "a=gi; ${a}t push", "for a in gi; do ${a}t push; done",
	} {
		f.Add("git push*", text)
		f.Add("/bin/git *sh", text)
	}
	f.Add("python3 ./manage.py migrate", "./manage.py migrate")
	f.Add("docker-compose down --volumes", "docker compose down --volumes")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if k := NewChecker(Call{Command: text, Cwd: "/p"}); text != "" && k.runs(pattern, "") && !k.mayRun(pattern) {
			t.Errorf("%q blocks %q, and was ruled out", pattern, text)
		}
	})
}
