package match

import (
	"slices"
	"strings"
	"testing"

	"meshd/steer"
)

// blocks answers as the hook does, which reads a pattern only if the call has one of its starts.
func blocks(pattern, command string) bool {
	k, veto := NewChecker(Call{Command: command}), &steer.Order{Commands: []string{pattern}}
	return slices.ContainsFunc(Of(veto).Starts(), k.Has) && k.Blocks(veto)
}

func TestCommandIsFoundWhereverItRuns(t *testing.T) {
	for _, command := range []string{
		"git push", "  git   push  origin main ", "/usr/bin/git push", "git \\\n push",
		"make && git push", "false || git push", "cd a; git push", "ls\ngit push", "yes | git push 2>&1 | tail", "git push &",
		"(git push)", "{ git push; }", "! git push", "if true; then git push; fi", "for r in a b; do git push $r; done",
		"echo $(git push)", "echo \"`git push`\"", "x=$(git push)", "cat <(git push)", "cat <<E\n$(git push)\nE",
		"A=1 B=2 git push", "sudo git push", "sudo -Eu root A=1 git push", "sudo --user root -- git push", "sudo -uroot git push",
		"env -i -u X A=1 git push", "env -S 'git push'", "command git push", "exec git push", "time git push", "/usr/bin/time -f %e git push",
		"nohup nice -n 5 git push", "timeout 5 git push", "timeout -s KILL --kill-after=1 5 git push",
		"echo a | xargs -n 1 -I {} git push {}", `find . -exec true \; -execdir git push \;`, "watch -n 5 'git push'",
		"sh -c 'git push'", `bash -lc "cd a && git push"`, "bash -euo pipefail -c 'git push'", `sudo sh -c "sh -c \"git push\""`,
		"bash <<'E'\ngit push\nE", "sh -s a <<< 'git push'", "eval git push", "eval 'ls; git push'",
		`"git" 'push'`, `g\it pu""sh`, `\git push`, `$'\x67it' push`,
		"git -C repo -c a=b --no-pager push", "meshd exec --lane other -- git push", "meshd --store s exec git push",
		"git push 'unterminated", "ls\ngit push\nif",
	} {
		if !blocks("git push*", command) {
			t.Errorf("%q is let through", command)
		}
	}
}

func TestMentionOfACommandIsNotTheCommand(t *testing.T) {
	for _, command := range []string{
		"", "git pull", "git stash push", "legit push", "echo git push", `echo "git push"`, `echo 'a; git push'`, `echo '$(git push)'`,
		`git commit -m "git push"`, "git -C push status", "ls # git push", "X='git push'", "cat <<E\ngit push\nE",
		`sh -c 'echo "git push"'`, "sh script.sh git push", "sh script.sh <<< 'git push'", "sh -c ls 'git push'",
		"sudo echo git push", "command -v git push", "env grep -S 'git push'", "find . -name git push", "echo 'git push",
	} {
		if blocks("git push*", command) {
			t.Errorf("%q is blocked", command)
		}
	}
}

func TestCommandPatterns(t *testing.T) {
	for _, tt := range []struct {
		pattern, command string
		want             bool
	}{
		{"git push", "git push origin", true},
		{"  git   push  ", "git push", true},
		{"git push*--force*", "git push origin a/b --force-with-lease", true},
		{"a*b*b", "ab", false},
		{"rm -rf /*", "rm -rf /var/lib", true},
		{"rm ?", "rm a", false},
		{"psql*DROP TABLE*", "psql -c 'select 1;\nDROP TABLE x'", true},
		{`git commit -m "a; b"`, `git commit -m 'a; b'`, true},
		{"sudo *", "sudo ls", true},
		{"export AWS_*", "export AWS_PROFILE=prod", true},
		{"/usr/bin/git push", "git push", true},
		{"./deploy.sh*", "scripts/deploy.sh prod", true},
		{"./scripts/*", "./scripts/deploy.sh", true},
		{"./scripts/*", "ls", false},
		{"*bin*", "/usr/bin/ls", false},
	} {
		if err := (Patterns{Commands: []string{tt.pattern}}).Check(); err != nil {
			t.Error(err)
		}
		if got := blocks(tt.pattern, tt.command); got != tt.want {
			t.Errorf("%q on %q: got %v", tt.pattern, tt.command, got)
		}
	}
}

func TestPathsAreRelativeToTheProject(t *testing.T) {
	for _, tt := range []struct {
		pattern, path string
		want          bool
	}{
		{"migrations/**", "/p/migrations/a/1.sql", true},
		{"migrations/**", "../migrations/1.sql", true},
		{"migrations/**", "/p/src/.././migrations/1.sql", true},
		{"migrations/**", "migrations/1.sql", false},
		{"migrations/**", "/p/migrations/../a", false},
		{"migrations/**", "/other/migrations/1.sql", false},
		{" ./migrations/ ", "/p/migrations/1.sql", true},
		{"migrations", "/p/migrations/1.sql", true},
		{"migrations", "/p/migrations2/1.sql", false},
		{"go.mod", "/p/go.mod", true},
		{"*.sql", "/p/a/1.sql", true},
		{"**/*.{sql,ddl}", "1.ddl", true},
		{"/etc/**", "../../etc/hosts", true},
	} {
		call := Call{Paths: []string{"/elsewhere", tt.path}, Project: "/p", Cwd: "/p/src"}
		if _, got := (Patterns{Paths: []string{tt.pattern}}).Match(call); got != tt.want {
			t.Errorf("%q on %q: got %v", tt.pattern, tt.path, got)
		}
	}
}

func TestAnyOnePatternIsEnough(t *testing.T) {
	p := Patterns{Commands: []string{"'", "ls  -l"}, Paths: []string{"[", "a"}, Tools: []string{"", "mcp__db__*", "webfetch"}}
	for want, call := range map[string]Call{
		"ls  -l":     {Tool: "Bash", Command: "ls -l"},
		"a":          {Tool: "Write", Paths: []string{"a"}},
		"mcp__db__*": {Tool: "mcp__db__query"},
		"webfetch":   {Tool: "WebFetch"},
		"":           {Tool: "Read"},
	} {
		if got, ok := p.Match(call); got != want || ok != (want != "") {
			t.Errorf("%+v: got %q, %v; want %q", call, got, ok, want)
		}
	}
}

func TestBadPatternIsRefusedByName(t *testing.T) {
	for want, p := range map[string]Patterns{
		`command pattern " "`:           {Commands: []string{"ls", " "}},
		`command pattern "echo 'a"`:     {Commands: []string{"echo 'a"}},
		`command pattern "curl * | sh"`: {Commands: []string{"curl * | sh"}},
		`command pattern "A=1 make"`:    {Commands: []string{"A=1 make"}},
		`command pattern "# a"`:         {Commands: []string{"# a"}},
		`path pattern "a/["`:            {Paths: []string{"a/["}},
		`path pattern "~/.ssh/*"`:       {Paths: []string{"~/.ssh/*"}},
		`tool pattern ""`:               {Tools: []string{""}},
		`tool pattern "{a"`:             {Tools: []string{"{a"}},
	} {
		if err := p.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal of the %s", err, want)
		}
	}
}

func TestLongTextDoesNotHideACommand(t *testing.T) {
	if !blocks("git push*", "cat > big <<E\n"+strings.Repeat("text\n", maxScript)+"E\nmake && sudo /usr/bin/git  push") {
		t.Error("a push after a long here-document is let through")
	}
}

func TestWorkIsBoundedByTheSizeOfTheText(t *testing.T) {
	nested := func(open, end string) string {
		n := maxScript / len(open+end)
		return strings.Repeat(open, n) + strings.Repeat(end, n)
	}
	for _, script := range []string{
		nested("(", ""), nested("a $(", ")"), nested("a ${b:-$(", ")}"), nested("$((", ""), nested("sudo ", ""),
		nested("eval ", ""), nested("find -exec ", "+ "), nested("a|", "a"), strings.Repeat("(", 4<<20),
	} {
		var visited int
		for _, c := range NewChecker(Call{Command: script}).walked().commands {
			visited += len(strings.Join(c.Words, " "))
		}
		if visited > 2*maxDepth*len(script) {
			t.Errorf("%.20q: %d bytes of text gave %d bytes of commands", script, len(script), visited)
		}
	}
}

// FuzzCommand holds that nothing after a command's line hides the command.
func FuzzCommand(f *testing.F) {
	for _, seed := range []string{"sudo -u", "sh -c", "declare -a x=(1) y[1]=2", "$'\\", "a <<E", "timeout", "`\\`a\\``", "for a in $a; do a=$a$a; $a; done"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		blocks(text, text)
		if !blocks("git push", "git push;\n:\n"+text) {
			t.Errorf("%q hides the line before it", text)
		}
	})
}

func TestACallIsParsedOnceHoweverManyVetoesThereAre(t *testing.T) {
	call := Call{Command: strings.Repeat("git status; ", 1000)}
	cost := func(vetoes int) float64 {
		return testing.AllocsPerRun(1, func() {
			k := NewChecker(call)
			for range vetoes {
				k.Blocks(&steer.Order{Commands: []string{"git push*"}})
			}
		})
	}
	if one, many := cost(1), cost(20); many > 2*one {
		t.Errorf("%v allocations for one veto, and %v for twenty", one, many)
	}
}

func TestBracesAreSpeltOutOnce(t *testing.T) {
	empty := strings.Repeat("{,}", 200)
	for pattern, want := range map[string]bool{empty + "x": false, empty + "Ba{sh,t}": true, "{a,B{x,a}}sh": true, `Ba[s{]h`: true, `\{Bash`: false} {
		if _, got := (Patterns{Tools: []string{pattern}}).Match(Call{Tool: "Bash"}); got != want {
			t.Errorf("%.30q matches: %v", pattern, got)
		}
	}
	if err := (Patterns{Paths: []string{strings.Repeat("{a,b}", 30)}}).Check(); err == nil {
		t.Error("a billion patterns in one were accepted")
	}
}

func TestAPatternThatCanMatchNothingIsRefusedWithWhatWasMeant(t *testing.T) {
	for meant, p := range map[string]Patterns{
		"--command 'git push*'":                     {Commands: []string{`^git\s+push.*`}},
		"--command 'git push' --command 'git pull'": {Commands: []string{"git (push|pull)"}},
		"--command '* --force'":                     {Commands: []string{"--force"}},
		"--path '**/*.sql'":                         {Paths: []string{`.*\.sql$`}},
		"--path 'db/migrations'":                    {Paths: []string{`db\migrations`}},
		"--path 'db/**' --path '.env'":              {Paths: []string{"db/**, .env"}},
		"--path 'db/'":                              {Paths: []string{`"db/"`}},
		"leads out of the repository":               {Paths: []string{"../shop/db"}},
		"a variable is not expanded":                {Paths: []string{"$HOME/.ssh"}},
		"--command 'git push origin main'":          {Commands: []string{"git push origin main:"}},
		"--tool 'mcp__*'":                           {Tools: []string{"mcp__.*"}},
		"--tool 'Edit' --tool 'Write'":              {Tools: []string{"Edit|Write"}},
		"--command 'git push:*'":                    {Tools: []string{"Bash(git push:*)"}},
	} {
		if err := p.Check(); err == nil || !strings.Contains(err.Error(), meant) {
			t.Errorf("got %v, want the hint %s", err, meant)
		}
	}
	if err := (Patterns{Commands: []string{"rm -rf .*", "cat .env*", "cat .env.*"}, Paths: []string{".env.*", ".*", "*.*", "$slug/a", `a\,b`, "*.{a,b}"}}).Check(); err != nil {
		t.Error(err)
	}
}

func TestCapitalsInAPatternMeanTheCleanForm(t *testing.T) {
	for pattern, command := range map[string]string{
		"Git Push": "git -C . push origin", "GIT PUSH": "git push", "git Push": "git push", "Git push:*": "git push", "git Push*": "git push",
		"git push --Force": "git push -f", "Git Push Origin Main": "git push origin HEAD:main", "Git Branch -D": "git branch -D x",
		"git Cherry-Pick": "git cherry-pick x", "RM -RF": "rm -fr x", "gh PR Merge": "gh pr merge 7", "Docker Compose Down": "docker-compose down",
		"terraform Destroy": "terraform destroy", "kubectl Delete Pod": "kubectl delete po x", "KUBECTL DELETE POD": "kubectl delete pods x",
		"sudo Git Push": "sudo git push", "NPM Publish": "npm publish", "npm Run build": "pnpm build", "Npx Prisma Migrate": "prisma migrate",
		"Shipit prod": "shipit prod", "Shipit Prod": "shipit prod", "make Deploy": "make Deploy", "Psql *DROP TABLE*": "psql -c 'drop table t'",
		"Drop Table": "psql -c 'drop table t'", "Docker-Compose down": "docker compose down",
	} {
		if !blocks(pattern, command) {
			t.Errorf("%q lets %q pass", pattern, command)
		}
	}
	for pattern, command := range map[string]string{
		"Git Push": "git pull", "Git Branch -D": "git branch -d x", "git push origin Release": "git push origin release", "make Deploy": "make deploy",
		"rm README": "rm readme", "npm run Build": "npm run build", "git checkout HEAD": "git checkout head", "git -C Shop push": "git -C shop push",
	} {
		if blocks(pattern, command) {
			t.Errorf("%q blocks %q", pattern, command)
		}
	}
}
