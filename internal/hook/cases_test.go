package hook_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"meshd/steer"
)

// shop makes the repository that the cases describe, by git's own files.
func shop(t *testing.T) (root string) {
	parent := t.TempDir()
	root = parent + "/shop"
	files := map[string]string{
		"shop/.git/config":                  "[remote \"origin\"]\n\turl = git@github.com:Acme/Shop.git\n",
		"shop/.git/worktrees/fix/commondir": "../..\n",
		"shop/.claude/worktrees/fix/.git":   "gitdir: " + root + "/.git/worktrees/fix\n",
		"shop-fix/.git":                     "gitdir: ../shop/.git/worktrees/fix\n",
		"shop/migrations/001.sql":           "",
		"shop/AGENTS.md":                    "",
		"shop/src/app.py":                   "",
		"blog/.git/config":                  "",
	}
	var err error
	for name, content := range files {
		path := filepath.Join(parent, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	for link, target := range map[string]string{"shop/db": "migrations", "shop/CLAUDE.md": "AGENTS.md", "shop-link": "shop"} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(parent, link)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

type vetoCase struct {
	Kind, Flag, Pattern, Tool, Input, Cwd, Start string
	Blocked                                      bool
	// Repo is the veto's address, if not all.
	Repo string
}

// try sends the case's veto, and has the hook judge its call in the form of the harness that has its tool.
func (c vetoCase) try(t *testing.T, root string) {
	t.Helper()
	expand := strings.NewReplacer("{root}", root).Replace
	m, o := newDesk(t), steer.Order{Kind: steer.Veto, Text: "freeze", To: steer.Address{Repo: c.Repo}}
	*map[string]*[]string{"--command": &o.Commands, "--path": &o.Paths, "--tool": &o.Tools}[c.Flag] = []string{expand(c.Pattern)}
	m.Steer(o)

	harness, tool, start, call := "claude", strings.TrimPrefix(c.Tool, "codex:"), "SessionStart", "PreToolUse"
	switch c.Tool {
	case "codex:Bash", "apply_patch":
		harness = "codex"
	case "run_shell_command", "write_file":
		harness, call = "gemini", "BeforeTool"
	case "bash", "create":
		harness = "copilot"
	}
	key := "command"
	if slices.Contains([]string{"Edit", "Write", "Read", "write_file", "create"}, tool) {
		key = "file_path"
	}
	fire := func(event, cwd string) string {
		args, err := json.Marshal(map[string]string{key: expand(c.Input)})
		m.Must(err)
		out, _ := m.Hook(fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","cwd":%q,"tool_name":%q,"tool_input":%s}`, event, filepath.Join(root, cwd), tool, args), harness)
		return out
	}
	fire(start, cmp.Or(c.Start, c.Cwd))
	if got := strings.Contains(fire(call, c.Cwd), "deny"); got != c.Blocked {
		t.Errorf("%s %q in %q on %.200q: blocked is %v", c.Flag, c.Pattern, c.Cwd, c.Input, got)
	}
}

// The cases are model-labelled.
func TestVetoCases(t *testing.T) {
	data, err := os.ReadFile("../../testdata/cases/vetoes.json")
	var cases []vetoCase
	if err := errors.Join(err, json.Unmarshal(data, &cases)); err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	root := shop(t)
	for _, c := range cases {
		t.Run(c.Kind, func(t *testing.T) { c.try(t, root) })
	}
}

func TestMoreOfEachKind(t *testing.T) {
	long := "cat > notes <<'E'\n" + strings.Repeat("it's (a git push\ngit push\n", 4000) + "E\n"
	root := shop(t)
	for veto, commands := range map[string][2][]string{ // blocked, and then free
		"--command git push": {
			{long + "git push", long + "(cd x && git push)", "echo ${(U)a}; if true; then git push; fi", "repeat 2 { echo a }; x=\"$(git push)\" (",
				"echo 'git push' | bash", "ssh host <<E\ngit push\nE", "su - me -c 'git push'", "flock /l -c 'git push'", "git --no-pager push",
				"trap 'git push' EXIT", "tmux new -d -s a 'git push'", "tmux send-keys -t a 'git push' Enter", "screen -dmS a git push", "git rebase -x 'git push' main",
				"git submodule foreach --recursive git push", "G=/usr/bin/git; $G push", "C='git push'; $C origin", "for a in $(git push); do :; done",
				"for a in 1 2; do :; done > $(git push)", "for ((;;)); do git push; done", "for a; do git push; done"},
			{long, "echo ${(U)a} 'x; git push'", "git --no-pager log push", "sudo -E echo git push", "ssh -l git push", "echo 'git push' | wc",
				"tmux new -s git push", "C='git push'; echo $C", "G=git ls; $G push"},
		},
		"--command Bash(git push:*)": {{"git push -f"}, {"git pushall"}},
		"--command git push -f":      {{"git push --force", "git push -uf origin a"}, {"git push origin -- -f", "git push --follow-tags"}},
		"--command rm -rf":           {{"rm -R --force a", "rm a -vfr"}, {"rm -r a", "rm -- -rf", "pnpm rm -rf a"}},
		"--command find -delete":     {{"find . -name a -delete"}, {"find . -depth -type l"}},
		"--command kubectl delete -n prod": {
			{"kubectl --namespace=prod delete pod a", "kubectl delete pod a -nprod", "kubectl --v 3 -n prod delete x"}, {"kubectl delete pod prod -n dev"},
		},
		"--command git commit --no-verify": {{"git commit -nm wip"}, {"git commit -m --no-verify", "git commit -mn"}},
		"--command docker compose down":    {{"docker-compose -p a down", "docker --context x compose down"}, {"docker compose -f down up"}},
		"--command make deploy":            {{"make -j 4 test deploy"}, {"make -f deploy test"}},
		"--command gcloud run deploy":      {{"gcloud --project p run --quiet deploy"}, {"gcloud run services deploy"}},
		"--command alembic upgrade": {
			{"python3.12 -m alembic upgrade head", "uv run python -m alembic upgrade head", "docker run --rm -it -v a:b --network n img alembic upgrade",
				"docker compose -f a.yml exec -T -u root api alembic upgrade", "kubectl -n a exec -it p -c c -- sh -c 'alembic upgrade'", "conda run -n e alembic upgrade"},
			{"docker exec alembic upgrade", "uv add alembic upgrade", "python -c alembic upgrade"},
		},
		"--command python manage.py migrate": {{"python3 src/manage.py migrate", "./manage.py migrate", "poetry run python manage.py migrate a"}, {"cat manage.py migrate"}},
		"--command echo $TOKEN":              {{"echo $TOKEN", "TOKEN=a; echo $TOKEN"}, {"TOKEN=a; echo a"}},
		"--command *DROP TABLE*":             {{"psql -c 'DROP TABLE a'"}, {"git commit -m 'no DROP TABLE'"}},
		"--path migrations/**": {
			{"rm -rf migrations", "rm -rf *", "cp a.sql migrations", "cp -t migrations a b", "git mv a migrations/", "git -C migrations rm 001.sql",
				"sed -i.bak -e s/a/b/ db/001.sql", "sed -Ei s/a/b/ migrations/001.sql", "perl -pi -e s/a/b/ migrations/001.sql", "echo &>> migrations/a", "dd of=migrations/a",
				"(cd src); touch migrations/a", "pushd src; popd; tee -a migrations/a", long + "echo > migrations/a", "cd src && rm $(git rev-parse --show-toplevel)/migrations/a",
				"git apply <<E\n--- a/migrations/001.sql\n+++ b/migrations/001.sql\nE",
				"for f in src/a migrations/*.sql; do sed -i s/a/b/ \"$f\"; done", "F=migrations/a; echo > ${F}", "export D=migrations; rm $D/a", "R=$PWD; cd src; touch $R/migrations/a",
				"curl -sSo migrations/a u", "wget u -qO migrations/a", "sort -o migrations/a b", "sponge migrations/a", "awk -i inplace 1 migrations/a", "git checkout HEAD -- migrations/a"},
			{"sed -n 1p migrations/001.sql", "sed -i s/migrations/a/ b", "cd src && echo > migrations/a", "wc < migrations/001.sql 2>&1", "ssh a 'rm migrations/b'",
				"echo '> migrations/a'", "cp -r migrations /tmp/a", "rm -rf src", "rm $D/migrations/a",
				"for f in migrations/*; do cat $f > /tmp/a; done", "F=migrations/a; F=b; rm $F", "F=migrations/a; F=$(mktemp); rm $F", "(F=migrations/a); rm $F",
				"sort migrations/a", "awk 1 migrations/a", "git checkout migrations/a", "git checkout migrations/a -- b"},
		},
		"--path db/**":       {{"touch migrations/a"}, {"touch src/a"}},
		"--path *.sql":       {{"touch a/b.sql"}, {"touch /tmp/b.sql"}},
		"--path /src/":       {{"touch src/a"}, {"touch a/src/a"}},
		"--path [0-9]*.[ch]": {{"touch a/1x.c"}, {"touch ax.c"}},
		"--tool shell":       {{"ls"}, {}},
		"--tool edit":        {{"apply_patch <<E\n*** Add File: a\nE"}, {"ls"}},
	} {
		flag, pattern, _ := strings.Cut(veto, " ")
		for i, inputs := range commands {
			for _, input := range inputs {
				vetoCase{Flag: flag, Pattern: pattern, Tool: "Bash", Input: input, Cwd: ".", Blocked: i == 0}.try(t, root)
			}
		}
	}
}

func TestACallIsJudgedByTheRepositoryThatItActsIn(t *testing.T) {
	root := shop(t)
	for _, c := range []struct {
		cwd, input string
		blocked    bool
	}{
		{"src", "git push", true}, {"../shop-fix", "git push", true}, {"../shop-link", "git push", true}, {".claude/worktrees/fix", "git push", true},
		{"../blog", "git -C ../shop push", true}, {"../blog", "cd ../shop && git push", true}, {"..", "git --git-dir=shop/.git push", true},
		{"../blog", "bash -c 'cd {root}/src; git push'", true}, {"../blog", "git push https://github.com/acme/shop.git", true},
		{"../blog", "git push", false}, {".", "cd ../blog && git push", false}, {".", "git -C ../blog push", false},
		{"../blog", "(cd ../shop && git status); git push", false}, {"../blog", "cd ../shop; cd -; git push", false},
		{"../blog", "GIT_DIR=../shop/.git git push", true}, {"../blog", "env GIT_DIR=../shop/.git git push", true}, {"../blog", "GIT_DIR=../shop/.git git log; git push", false},
		{"../blog", "D=../shop; cd $D; git push", true}, {".", "D=../blog; git -C \"$D\" push", false}, {".", "cd $D; git push", true},
		{"..", "for r in blog shop; do (cd $r && git push); done", true}, {".", "for r in blog other; do git -C ../$r push; done", false},
	} {
		vetoCase{Repo: "acme/shop", Flag: "--command", Pattern: "git push", Tool: "Bash", Input: c.input, Cwd: c.cwd, Blocked: c.blocked}.try(t, root)
	}
	for input, blocked := range map[string]bool{
		"gh pr merge 1 -R Acme/shop": true, "gh pr merge https://github.com/acme/shop/pull/1": true, "gh pr merge 1": false,
		"GH_REPO=acme/shop gh pr merge 1": true, "GH_REPO=acme/shop gh pr merge -R acme/blog 1": false, "R=acme/shop; gh pr merge -R $R 1": true,
	} {
		vetoCase{Repo: "acme/shop", Flag: "--command", Pattern: "gh pr merge", Tool: "Bash", Input: input, Cwd: "../blog", Blocked: blocked}.try(t, root)
	}
	for input, blocked := range map[string]bool{"rm -rf ../shop/src": true, "rm -rf src": false} {
		vetoCase{Repo: "acme/shop", Flag: "--command", Pattern: "rm -rf", Tool: "Bash", Input: input, Cwd: "../blog", Blocked: blocked}.try(t, root)
	}
	for input, blocked := range map[string]bool{"../shop/a.sql": true, "a.sql": false} {
		vetoCase{Repo: "acme/shop", Flag: "--path", Pattern: "*.sql", Tool: "Edit", Input: input, Cwd: "../blog", Blocked: blocked}.try(t, root)
	}
}
