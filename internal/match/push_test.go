package match

import (
	"os"
	"strings"
	"testing"

	"meshd/steer"
)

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
	+ git remote | xargs -n1 git push
	+ GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=remote.pushDefault GIT_CONFIG_VALUE_0=upstream git push
	+ "$(command -v git)" push upstream
	+ G=$(which git); $G push upstream
	+ ${GIT:-git} push upstream
	- GIT=echo; ${GIT:-git} push upstream
	- git branch --merged | xargs git push origin --delete
	+ ssh-agent sh -c 'ssh-add key; git push upstream'
	+ retry -t 3 -- git push upstream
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
