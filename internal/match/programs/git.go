package programs

// git has git.
func git(name string, r *Row) bool {
	const (
		message = "-m --message"
	)
	switch name {
	case "git":
		*r = Row{
			Git: Dispatches, Group: true, Complete: true, Abbreviates: true, Help: "-h", Valued: "-c --namespace --config-env --git-dir --work-tree",
			Chdir: "-C", Aliases: "add=stage push=send-pack",
			Own: "status diff show rev-parse rev-list blame describe help version merge-base cat-file ls-remote ls-tree reflog",
		}
	case "git push":
		*r = Row{
			Git: Pushes, Complete: true, DryRun: "-n", Valued: "-o --repo --receive-pack --exec --recurse-submodules",
			Joined: "--force-with-lease --force-if-includes --mirror --tags --no-verify --follow-tags",
			Same:   "-f=--force -d=--delete -u=--set-upstream -n=--dry-run -o=--push-option --all=--branches",
		}
	case "git subtree":
		*r = Row{Valued: "-P --prefix"}
	case "git subtree push":
		*r = Row{Git: Pushes, Runs: Other, As: "$0 push", Valued: "-P --prefix -b --branch --annotate --onto", Messages: message}
	case "git commit":
		*r = Row{
			Same: "-n=--no-verify -a=--all -m=--message -s=--signoff -S=--gpg-sign -F=--file", Messages: "-m", DryRun: "--dry-run",
			Valued: "-F -C -c -t --author --date", Joined: "-u -S --amend",
		}
	case "git merge", "git pull":
		*r = Row{Messages: message, Valued: "-s -X", Joined: "-S", Same: "-r=--rebase", DryRun: "--dry-run"}
	case "git log", "git notes":
		*r = Row{Messages: "--grep --message -S -G"}
	case "git add":
		*r = Row{Same: "-A=--all -f=--force -u=--update -p=--patch -n=--dry-run", DryRun: "-n", AnyOrder: true, Complete: true}
	case "git branch":
		*r = Row{
			Git: EditsBranch, When: "-m -u", Same: "-f=--force -d=--delete -m=--move -c=--copy -r=--remotes -u=--set-upstream-to",
			Means: "-D=-d+-f -M=-m+-f -C=-c+-f", Valued: "-u", AnyOrder: true,
		}
	case "git tag":
		*r = Row{Same: "-f=--force -d=--delete -a=--annotate -s=--sign -l=--list -m=--message", Messages: "-m", Valued: "-u -F", Joined: "-n", AnyOrder: true}
	case "git checkout":
		*r = Row{
			Git: Switches, Same: "-f=--force -t=--track -p=--patch", Valued: "-b -B --orphan", Complete: true, Writes: ChecksOut,
			Unless: "-b -B --orphan",
		}
	case "git switch":
		*r = Row{
			Git: Switches, Same: "-f=--force=--discard-changes -c=--create -C=--force-create -t=--track -d=--detach", Valued: "-c -C --orphan",
			Complete: true,
		}
	case "git restore":
		*r = Row{Writes: Pathspecs, Same: "-S=--staged -W=--worktree -s=--source", Valued: "-s", Unless: "-S", When: "-W", AnyOrder: true}
	case "git clean":
		*r = Row{Writes: Cleans, Same: "-f=--force -n=--dry-run -e=--exclude", Valued: "-e", Skips: "-e", DryRun: "-n"}
	case "git reset":
		*r = Row{Writes: Resets, When: "--hard", Joined: "--hard", Complete: true}
	case "git rm":
		*r = Row{Writes: Pathspecs, Same: "-f=--force -n=--dry-run", DryRun: "-n", Unless: "--cached", AnyOrder: true}
	case "git mv":
		*r = Row{Writes: Moves, Same: "-f=--force -n=--dry-run", DryRun: "-n"}
	case "git apply":
		*r = Row{Writes: Patches, Unless: "--check --stat --numstat --cached", When: "--apply"}
	case "git stash":
		*r = Row{Messages: message, Aliases: "push=save"}
	case "git stash push":
		*r = Row{Writes: Pathspecs, Messages: message}
	case "git fetch":
		*r = Row{Same: "-p=--prune -f=--force", DryRun: "--dry-run"}
	case "git rebase":
		*r = Row{Repeats: true, Inline: "-x --exec", Same: "-i=--interactive"}
	case "git ls-files":
		*r = Row{Prints: Listed}
	case "git grep":
		*r = Row{Prints: Matches, Script: "-e -f", Valued: "-e -f", When: "-l --files-with-matches --name-only"}
	case "git clone":
		*r = Row{
			Git: Clones, Complete: true, Same: "-b=--branch -o=--origin -c=--config",
			Valued: "-b -o -c -j -u --depth --filter --reference --template --separate-git-dir --shallow-since --jobs",
		}
	case "git init":
		*r = Row{Git: Inits, Same: "-b=--initial-branch", Valued: "-b --template"}
	case "git config":
		*r = Row{Git: Configures, Valued: "-f --file --type"}
	case "git remote":
		*r = Row{Aliases: "remove=rm"}
	case "git remote add":
		*r = Row{Git: AddsRemote, Valued: "-t -m"}
	case "git remote rename":
		*r = Row{Git: RenamesRemote}
	case "git remote set-url":
		*r = Row{Git: SetsURL}
	case "git remote prune", "git worktree prune", "git prune":
		*r = Row{DryRun: "-n --dry-run"}
	case "git worktree", "git submodule", "git bisect":
		*r = Row{Same: "-f=--force"}
	case "git worktree add":
		*r = Row{Git: AddsWorktree, Valued: "-b -B --reason"}
	case "git submodule foreach":
		*r = Row{Runs: Line, Repeats: true, Git: VisitsSubmodules}
	case "git bisect run":
		*r = Row{Repeats: true, Runs: Line}
	case "git filter-repo":
		*r = Row{DryRun: "--dry-run"}
	default:
		return false
	}
	return true
}
