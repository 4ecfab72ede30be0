package match

import (
	"os"
	"testing"

	"meshd/steer"
)

func TestACommandInALoopIsToldFromOneBesideIt(t *testing.T) {
	veto := &steer.Order{Kind: steer.Veto, Commands: []string{"git push"}}
	root := t.TempDir()
	if err := os.WriteFile(root+"/retry.sh", []byte("until git push; do sleep 1; done\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for call, want := range map[string]bool{
		"while true; do git push; done":                    true,
		"until git push; do sleep 1; done":                 true,
		"for ((i=0;i<3;i++)); do git push; done":           true,
		"while :; do bash -c 'git push'; done":             true,
		"bash -c 'while :; do git push; done'":             true,
		`sh -c "until git push; do :; done"`:               true,
		"sh retry.sh":                                      true,
		"git rebase -x 'git push' main":                    true,
		"pnpm -r exec git push":                            true,
		"ls | entr git push":                               true,
		"watch git push":                                   true,
		"git submodule foreach git push":                   true,
		"cd shop && git push 2>&1 | tail":                  false,
		`git push | while read -r l; do echo "$l"; done`:   false,
		`until make; do sleep 1; done; git push origin ""`: false,
	} {
		pieces := NewChecker(Call{Command: call, Cwd: root}).Pieces(veto)
		if got := len(pieces) > 0 && pieces[0].InLoop; got != want {
			t.Errorf("%q: got %v, want %v", call, got, want)
		}
	}
}

func TestAnAllowIsForItsOwnInputAndWrappersAlone(t *testing.T) {
	veto := &steer.Order{Commands: []string{"psql"}}
	for _, c := range []struct {
		allowed, call string
		want          bool
	}{
		{"echo 'drop table old' | psql", "cd a && echo 'drop table old' | psql | tail", true},
		{"echo 'drop table old' | psql", "echo 'drop table users' | psql", false},
		{"psql -c 'drop table old'", "psql -c 'drop table old' <<< 'drop table users'", false},
		{"psql < old.sql", "cd a && psql < old.sql", true},
		{"psql < old.sql", "psql < users.sql", false},
		{"psql -l", "timeout 9 psql -l < /dev/null", true},
		{"gunzip -c old.gz | psql", "gunzip -c users.gz | psql", false},
		{"find old | xargs psql", "find old | xargs psql", true},
		{"find old | xargs psql", "cd a && find users | xargs psql", false},
		{"aws-vault exec dev -- psql", "cd a && time aws-vault exec dev -- psql", true},
		{"aws-vault exec dev -- psql", "aws-vault exec prod -- psql", false},
	} {
		if got := NewChecker(Call{Command: c.call, Cwd: t.TempDir()}).IsOnly(veto, c.allowed); got != c.want {
			t.Errorf("an allow of %q for %q: got %t", c.allowed, c.call, got)
		}
	}
}
