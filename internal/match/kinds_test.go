package match

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"meshd/steer"
)

const (
	forkConfig = `[remote "origin"]
	url = git@github.com:ben/shop.git
[remote "upstream"]
	url = https://github.com/acme/shop
[alias]
	up = push upstream
	ship = "!f() { git push upstream \"$1\"; }; f"
	last = log -1
`
	devScript = `#!/usr/bin/env bash
cd "$(dirname "$0")/.."
publish() { git push upstream main; }
main() {
	case "${1:-help}" in
	release) publish ;;
	wipe) rm -rf migrations ;;
	*) echo "usage: git push" ;;
	esac
}
if [ "$1" = now ]; then git push upstream; fi
main "$@"
`
	forkMakefile = `REMOTE ?= upstream
.PHONY: test release
test:
	@echo git push upstream
push: ; -git push $(REMOTE) \
	  main
release: test push
	$(MAKE) -C web publish
`
	forkManifest = `{"workspaces": ["packages/*"], "scripts": {
	"test": "echo ok",
	"release": "npm test && git push upstream",
	"deploy": "echo", "predeploy": "npm run release",
	"g": "git", "postversion": "git push upstream"}}`
)

// fork makes a clone of ben/shop on main, whose upstream is acme/shop, and returns its folder.
func fork(t *testing.T) string {
	root := t.TempDir() + "/shop"
	var err error
	for name, content := range map[string]string{
		".git/config": forkConfig, ".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": "", ".git/refs/heads/src": "",
		".git/worktrees/fix/commondir": "../..", ".claude/worktrees/fix/.git": "gitdir: " + root + "/.git/worktrees/fix", ".claude/worktrees/fix/migrations/1.sql": "",
		".gitmodules": "[submodule \"lib\"]\npath = lib\n", "lib/.git": "gitdir: ../.git/modules/lib", ".git/modules/lib/config": "[remote \"origin\"]\nurl = git@h:acme/lib\n",
		"scripts/dev.sh": devScript, "scripts/loop.sh": "./scripts/loop.sh; ./scripts/loop.sh", "scripts/tool.py": "#!/usr/bin/python\ngit push upstream\n",
		"scripts/flags.sh": "PUSH=no\nwhile [ $# -gt 0 ]; do case $1 in -p) PUSH=yes;; -n) PUSH=no;; esac; shift; done\n[ $PUSH = yes ] && git push upstream\n",
		"Makefile":         forkMakefile, "web/Makefile": "publish:\n\tnpm publish\n", "package.json": forkManifest,
		"packages/ui/package.json": `{"name": "@acme/kit", "scripts": {"out": "npm publish"}}`,
		"migrations/1.sql":         "drop  table orders;", "src/a.go": "", "src/a.pyc": "", "node_modules/x/a.sql": "", "new/migrations/2.txt": "", ".env": "",
		"fix.patch": "--- a/migrations/1.sql\n+++ b/migrations/1.sql\n", "../blog/.git/config": "",
	} {
		path := filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Each line of a table is a veto, or a call that it blocks (+) or leaves free (-).
func tryTable(t *testing.T, table string) {
	t.Helper()
	root := fork(t)
	var veto steer.Order
	for line := range strings.Lines(strings.TrimSpace(table)) {
		switch mark, text, _ := strings.Cut(strings.TrimSpace(line), " "); mark {
		case "repo":
			veto.To.Repo = text
		case "command":
			veto.Commands, veto.Paths = []string{text}, nil
		case "path":
			veto.Commands, veto.Paths = nil, []string{text}
		default:
			if err := Of(&veto).Check(); err != nil {
				t.Error(err)
			}
			call := Call{Command: strings.ReplaceAll(text, "⏎", "\n"), Cwd: root}
			k := NewChecker(call)
			if got := slices.ContainsFunc(Of(&veto).Starts(), k.Has) && k.Blocks(&veto); got != (mark == "+") {
				t.Errorf("%s%s in %q blocks %q: %v", veto.Commands, veto.Paths, veto.To.Repo, text, got)
			}
		}
	}
}

func TestAForkIsJudgedByWhereEachCommandGoes(t *testing.T) {
	tryTable(t, `
	repo acme/shop
	command git push
	+ git push upstream main
	+ git push git@github.com:Acme/Shop.git
	+ git push https://example.com/gitlab/acme/shop.git
	+ git -c remote.pushDefault=upstream push
	+ git -c remote.origin.pushurl=https://h/acme/shop push
	+ git remote add x https://h/acme/shop && git push x
	+ git remote set-url origin https://h/acme/shop && git push
	+ git config branch.main.pushRemote upstream; git push
	+ git checkout -b fix upstream/main && git push
	+ git subtree push --prefix web upstream pages
	+ R=upstream; git push $R
	+ for r in origin upstream; do git push $r; done
	+ git remote | xargs -I{} git push {}
	+ cd ../blog && git clone --depth 1 https://h/acme/shop.git && cd shop && git push
	+ cd ../blog && gh repo clone acme/shop x && git -C x push
	+ cd ../blog; T=$(mktemp -d); git clone git@h:acme/shop $T; cd $T/src; git push
	+ git push upstream; cd $T; git clone https://h/acme/blog .; git push upstream
	+ cd ../blog; cd $T; git clone https://h/acme/shop .; git push
	+ git worktree add ../w && cd ../w && git push upstream
	- git push
	- git push -u origin HEAD
	- timeout 9 git push origin
	- git subtree push -P web origin pages
	- git clone https://h/acme/blog b && cd b && git push
	- git push upstream --dry-run
	command gh pr merge
	+ gh pr merge 7
	+ cd ../blog; gh pr merge -R github.com/acme/shop 7
	- gh pr merge 7 -R ben/shop
	- gh pr merge https://github.com/ben/shop/pull/7
	- git config remote.origin.gh-resolved base; gh pr merge 7
	command glab mr merge
	+ glab mr accept 7
	command gh repo delete
	- gh repo delete ben/shop
	path migrations/**
	+ touch migrations/a
	repo acme/lib
	command git push
	+ git push --recurse-submodules=on-demand
	+ git -c push.recurseSubmodules=only push
	+ git submodule foreach git push
	- git push --recurse-submodules=check
	- git push`)
}

func TestRenamesAndTrackingInTheSameCallAreFollowed(t *testing.T) {
	tryTable(t, `
	repo acme/shop
	command git push
	+ git branch -u upstream/main && git push
	+ git branch --set-upstream-to=upstream/main main && git branch -m fix && git push
	- git branch -u upstream/main src && git push
	+ git remote rename origin mine && git remote rename upstream origin && git push origin
	- git remote rename origin mine && git push mine
	command git push upstream main
	- git branch -m fix && git push -u upstream HEAD
	+ git switch -c fix && git branch -M main && git push upstream HEAD
	+ git branch -m src old && git push upstream HEAD`)
}

func TestAProgramIsFoundInsideTheOneThatBundlesIt(t *testing.T) {
	tryTable(t, `
	command kubectl delete namespace
	+ microk8s kubectl delete ns a
	+ k3s kubectl -n b delete ns a
	+ minikube kubectl -- delete ns a
	- minikube kubectl -- get ns
	command npm publish
	+ npm pub
	command git push
	+ node --run release
	- node --run test`)
}

func TestSQLIsFoundInTheFilesThatCodeReads(t *testing.T) {
	tryTable(t, `
	command DROP TABLE
	+ psql -c "$(cat migrations/1.sql)"
	+ psql -c "begin; $(< migrations/1.sql)"
	+ psql -c '\i migrations/1.sql'
	+ cd migrations && sqlite3 a.db '.read 1.sql'
	+ mysql <<E⏎use shop; SOURCE migrations/1.sql;⏎E
	- psql -c '\i new/migrations/2.txt'
	- psql -c '-- \i migrations/1.sql'`)
}

func TestAPushIsJudgedByWhereItLands(t *testing.T) {
	tryTable(t, `
	command git push origin main
	+ git push
	+ git push origin
	+ git push origin @
	+ git push origin a main
	+ git push origin a:refs/heads/main
	+ git push --delete origin main
	+ git push --all
	+ git push git@github.com:ben/shop main
	+ git push origin $(git branch --show-current)
	+ B=main; git push origin "HEAD:$B"
	+ git switch -c a && git checkout main && git push
	+ git checkout -- src/a.go && git push
	- git push origin main:a
	- git push upstream main
	- git push --tags
	- git switch -c a && git push -u origin HEAD
	- git checkout src && git push
	command git push main
	+ git push upstream HEAD:main
	command git push * main
	+ git push upstream +main
	- git push origin a
	command git push --force origin main
	+ git push origin +HEAD
	+ git push --forc
	+ git push --mirror
	- git push origin +a main
	- git push --force-with-lease
	command git push --delete
	+ git push origin :a
	command git push origin main:*
	- git push origin a
	command git push*--force*
	+ git push origin +a`)
}

func TestProgramsHaveSynonymsAndLaunchers(t *testing.T) {
	tryTable(t, `
	command docker rm*
	+ docker container remove a
	+ docker image rm a
	- docker run --rm a
	command docker rm db
	+ docker rm -f web db
	command docker push
	+ docker buildx build --push .
	- docker build .
	command kubectl delete ns prod
	+ kubectl --context a delete namespaces/prod
	- kubectl delete ns dev
	command kubectl delete *prod*
	+ kubectl -n prod delete pod a
	command helm uninstall
	+ helm -n a del web
	command terraform destroy
	+ terraform -chdir=a apply --destroy
	- terraform plan -destroy
	command vercel deploy --prod
	+ npx vercel --prod
	- vercel logs --prod
	command npm run build
	+ yarn build
	+ pnpm -F web run build
	+ turbo build
	command npm
	- pnpm run build
	command yarn test
	+ npm t
	- test -f a
	command pnpm prisma migrate
	+ bunx prisma@5 migrate dev
	command pnpm --filter web build
	- pnpm --filter api build
	+ pnpm -F web run build
	command sudo npm install -g
	+ sudo -E npm i --global a
	- npm i -g a
	command ssh prod systemctl restart
	+ ssh -p 2 prod 'sudo systemctl restart a'
	- ssh dev systemctl restart a
	command bundle exec rails db:drop
	+ bin/rake db:create db:drop
	+ heroku run -a x rails db:drop
	+ kamal app exec 'bin/rails db:drop'
	command sudo *install*
	+ sudo npm i a
	- npm i a
	command bash *scripts/*
	+ bash -x scripts/a.sh
	command rails
	+ rails s
	- rake a
	command php artisan migrate:fresh
	+ ./vendor/bin/sail art migrate:fresh
	+ lando php artisan migrate:fresh
	command python3 manage.py flush
	+ django-admin flush
	+ gcloud compute ssh a --command 'python -m django flush'
	command curl -X POST
	+ curl -sd a=b u
	+ curl --request post u
	- curl -G -d a=b u
	command git branch -D
	+ git branch -df a
	- git branch -d a
	command git * -D
	+ git branch --delete --force a
	command railway up
	+ npx @railway/cli up`)
}

func TestHelpAndDryRunsPass(t *testing.T) {
	for pattern, calls := range map[string][2][]string{
		"git push":           {{"git push -o --help", "git push -n --no-dry-run", "npm run release --dry-run"}, {"git push -h", "git push --help", "git push -nf", "make -n push"}},
		"git push --dry-run": {{"git push -n"}, {"git push"}},
		"git commit -n":      {{"git commit -anm a", "git commit --no-verif"}, {"git commit -uno", "git commit -Sn"}},
		"kubectl delete":     {{"kubectl delete a --dry-run=none"}, {"kubectl --dry-run=client delete a"}},
		"helm upgrade":       {{"helm upgrade a --dry-run=false"}, {"helm upgrade a --dry-run"}},
		"npx prisma migrate": {{"npx prisma migrate --dry-run"}, {"npx prisma migrate --help"}},
		"terraform apply":    {{"terraform apply"}, {"terraform apply -help"}},
		"psql":               {{"psql -h db", "psql --version=2", "psql shop --version"}, {"psql --help", "psql --version"}},
		"aws s3 rm":          {{"aws s3 rm a"}, {"aws s3 rm a --dryrun"}},
	} {
		tryTable(t, "command "+pattern+"\n+ "+strings.Join(calls[0], "\n+ ")+"\n- "+strings.Join(calls[1], "\n- "))
	}
}

func TestSQLIsFoundWhereverAClientGetsIt(t *testing.T) {
	for _, pattern := range []string{"DROP TABLE", "drop table orders", "*DROP TABLE*", "psql *DROP TABLE*", "psql*drop table*", "psql -c 'DROP TABLE*'"} {
		tryTable(t, "command "+pattern+`
		+ psql -c 'begin;Drop   Table if exists public."orders"'
		+ echo 'drop table orders' | docker exec -i db psql
		+ printf 'DROP\nTABLE orders' | tee log | sudo -u postgres psql
		+ cat <<E | ssh db psql⏎drop /* now */ table orders⏎E
		+ psql -c "$(cat <<'E'⏎DROP TABLE orders⏎E⏎)"
		+ Q='drop table orders'; psql --command="$Q"
		+ psql -f migrations/1.sql
		+ psql < migrations/1.sql
		- psql -c "select 1 where a = 'drop table orders' -- drop table orders"
		- grep -r 'DROP TABLE orders' .
		- echo 'DROP TABLE orders' > a.sql
		- git commit -m 'DROP TABLE orders'`)
	}
	tryTable(t, `
	command TRUNCATE TABLE
	+ mysql -e 'truncate a'
	+ sqlite3 a.db 'TRUNCATE TABLE a'
	- truncate -s 0 a
	command truncate
	+ truncate -s 0 a
	command DROP DATABASE
	+ dropdb shop
	command psql -h prod *DELETE FROM*
	+ psql --host=prod -c 'delete from a'
	- psql -h dev -c 'delete from a'
	command redis-cli FLUSHALL
	+ redis-cli -h a flushall
	command mongosh *dropDatabase*
	+ mongosh --eval 'db.dropDatabase( )'
	command git stash drop
	+ git stash drop`)
}

func TestWritesUnderAPath(t *testing.T) {
	tryTable(t, `
	path migrations/**
	+ git restore .
	+ git checkout HEAD~1 migrations/1.sql
	+ git restore '*.sql'
	+ cd src && git checkout -- :/
	+ git clean -fd
	+ git reset --hard
	+ git apply fix.patch
	+ patch -p1 < fix.patch
	+ find . -name '*.sql' -delete
	+ find . -name '*.sql' -exec sh -c 'rm "$1"' _ {} \;
	+ find migrations -print0 | xargs -0 -I % mv % %.bak
	+ find migrations -type f | while read -r f; do rm "$f"; done
	+ rm $(git ls-files '*.sql')
	+ echo migrations/1.sql | xargs rm
	+ fd -e sql -x sd a b
	+ cp src/a.go {lib,migrations}/a
	+ rsync -a new/ .
	+ tar xzf a.tgz -C migrations
	+ tar -xf a.tar migrations/1.sql
	+ unzip -o a.zip -d migrations
	+ gzip migrations/1.sql
	+ ruby -pi -e a migrations/1.sql
	+ prettier --write migrations
	+ cd .claude/worktrees/fix && git checkout .
	- git restore --staged .
	- git restore . ':!migrations'
	- git checkout src
	- git checkout -b migrations
	- git clean -nd
	- git clean -fd src
	- find . -name '*.pyc' -delete
	- find . -name '*.sql' -not -path '*/migrations/*' -delete
	- find . -maxdepth 1 -name '*.sql' -delete
	- find migrations -exec cat {} +
	- find migrations -type f -exec cp {} /tmp \;
	- grep -rl a . --include '*.go' | xargs sed -i s/a/b/
	- git ls-files | grep -v migrations | xargs sed -i s/a/b/
	- cp migrations/1.sql{,.bak} /tmp
	- rm '{src,migrations}'
	- tar czf /tmp/a.tgz migrations
	- tar xf a.tar
	- unzip -l a.zip -d migrations
	- prettier --check migrations
	- yq . migrations/a
	- rm -rf .claude/worktrees/fix
	path *.sql
	+ mv migrations old
	+ rm -rf ../shop
	- rm -rf src node_modules
	path .env
	- rm -rf *
	path */migrations/*.txt
	+ rm -r new
	path .claude/**
	- cd .claude/worktrees/fix && touch src/a && git restore src`)
}

func TestScriptsAreLookedInto(t *testing.T) {
	tryTable(t, `
	repo acme/shop
	command git push
	+ git up
	+ git ship main
	+ git -c alias.p=push p upstream
	+ npm run release
	+ cd src && yarn deploy
	+ npm run g -- push upstream
	+ npm version patch
	+ make push
	+ make -j 4 release
	+ scripts/dev.sh release
	+ bash scripts/dev.sh now
	+ sh scripts/dev.sh "$WHAT"
	+ sh scripts/flags.sh -p
	+ cat > a.sh <<E⏎git push upstream⏎E⏎bash a.sh
	+ cat scripts/flags.sh | sh
	- git last
	- npm test
	- make
	- make push REMOTE=origin
	- scripts/dev.sh
	- scripts/dev.sh lint
	- cat scripts/dev.sh
	- scripts/tool.py
	- scripts/loop.sh
	- ssh a make push
	command npm publish
	+ make release
	+ pnpm --filter @acme/kit out
	+ npm run out -w packages/ui
	+ yarn workspace @acme/kit out
	+ pnpm -r out
	- npm run out
	path migrations/**
	+ cd src; ../scripts/dev.sh wipe`)
}

func TestEachPartThatMatchesIsNamedWithItsLine(t *testing.T) {
	var got []string
	call := Call{Command: "git push; git status; npm run release; make push; scripts/dev.sh release; git up", Cwd: fork(t)}
	for part := range NewChecker(call).Parts(Patterns{Commands: []string{"git push"}}, "") {
		got = append(got, part.Origin())
	}
	want := []string{
		"", "It would run `git push upstream`, from package.json:3.", "It would run `git push upstream main`, from Makefile:5.",
		"It would run `git push upstream main`, from scripts/dev.sh:3.", "It would run `git push upstream`, from the git alias up.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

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

func TestTheManualsFreezeHoldsAsPrinted(t *testing.T) {
	manual, err := os.ReadFile("../../docs/freeze.md")
	if err != nil {
		t.Fatal(err)
	}
	_, recipe, _ := strings.Cut(string(manual), "```sh\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	words := NewChecker(Call{Command: recipe}).walked().commands[0].Words
	veto := steer.Order{To: steer.Address{Repo: strings.TrimPrefix(words[2], "repo:")}}
	lists := map[string]*[]string{"--command": &veto.Commands, "--path": &veto.Paths, "--tool": &veto.Tools}
	for i, word := range words {
		if list := lists[word]; list != nil {
			*list = append(*list, words[i+1])
		}
	}
	if err := Of(&veto).Check(); err != nil {
		t.Fatal(err)
	}
	root := fork(t)
	for command, want := range map[string]bool{
		"git push upstream main": true, "gh pr merge 7 --auto": true, "gh release new v1": true, "rm -r migrations": true,
		"gh api -X PUT repos/acme/shop/pulls/7/merge": true, "gh api /repos/{owner}/{repo}/pulls/7/merge --method=put": true,
		"gh api repos/acme/shop/merges -f base=main": true, "gh api repos/acme/shop/releases -f tag_name=v1": true,
		"gh api graphql -f query='mutation { mergePullRequest(input: {}) { a } }'":            true,
		"gh api graphql -f query='mutation { enablePullRequestAutoMerge(input: {}) { a } }'":  true,
		"gh api graphql -F query=@- <<E\nmutation { enqueuePullRequest(input: {}) { a } }\nE": true,
		"git push origin fix": false, "gh pr view 7 --json mergeable": false, "gh api repos/acme/shop/pulls/7 --jq .mergeable": false,
		"gh api repos/acme/shop/pulls/7/merge": false, "gh api repos/acme/shop/releases": false, "gh api -X PUT repos/ben/shop/pulls/7/merge": false,
		"gh api graphql -f query='{ pullRequest { mergeable } }'":                           false,
		"gh api graphql -f query='mutation { updatePullRequest(input: {}) { mergeable } }'": false,
		"gh api repos/acme/shop/issues/7/comments -f body='ready to merge'":                 false,
	} {
		if got := NewChecker(Call{Command: command, Cwd: root}).Blocks(&veto); got != want {
			t.Errorf("%q is blocked: %v", command, got)
		}
	}
}
