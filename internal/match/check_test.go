package match

import (
	"strings"
	"testing"
)

func TestACommandPatternThatIsNotPlainIsRefusedWithTheFormThatIs(t *testing.T) {
	for pattern, meant := range map[string]string{
		"!git push": "--command 'git push'", "$ git push": "--command 'git push'", `"git push"`: "--command 'git push'",
		"git push —force": "--command 'git push --force'", "git push <remote> main": "--command 'git push * main'",
		"git push, git tag": "--command 'git push' --command 'git tag'", "git {push,tag}": "--command 'git push' --command 'git tag'",
		"mcp__db__query": "--tool 'mcp__db__query'", "migrations/": "--path 'migrations/'",
	} {
		if err := (Patterns{Commands: []string{pattern}}).Check(); err == nil || !strings.Contains(err.Error(), meant) {
			t.Errorf("%q: got %v, want the hint %s", pattern, err, meant)
		}
	}
}

func TestAPatternInBackticksIsRefusedWithoutThem(t *testing.T) {
	for meant, patterns := range map[string]Patterns{
		"--command 'git push'":   {Commands: []string{" `git push`"}},
		"--path 'migrations/**'": {Paths: []string{"`migrations/**`"}},
		"--tool 'edit'":          {Tools: []string{"``edit``"}},
	} {
		if err := patterns.Check(); err == nil || !strings.HasSuffix(err.Error(), meant) {
			t.Errorf("%+v: got %v, want the hint %s", patterns, err, meant)
		}
	}
}
