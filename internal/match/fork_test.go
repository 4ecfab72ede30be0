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
