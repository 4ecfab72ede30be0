package match

import "strings"

// A program is what meshd knows of one program or subcommand. Each list is words with spaces between them.
type program struct {
	// valued are the options that take the next word. If bare is given instead, all but those do.
	valued, bare string
	// complete is set if no other option takes a word. Otherwise an unknown one may or may not.
	complete bool
	// chdir are the options that say where it acts, repo those that name a repository, and messages those that take prose.
	chdir, repo, messages string
	// variables stand in for repo's options, or if there are none for chdir's.
	variables string
	// same has options that mean the same, joined by =.
	same string
	// wordy is set if -name is one option, and not several letters.
	wordy bool
	// anyOrder is set if its operands are all alike, so that one in a pattern may be any of them.
	anyOrder bool
	// code is set if its quoted arguments are what it carries out, so that a star reaches into them.
	code bool

	// runs says how it runs another command, after so many operands, unless that begins with a word of except.
	runs     runs
	operands int
	except   string
	// elsewhere is set if that command's files are not this machine's.
	elsewhere bool
	// inline are the options whose value is shell text, and from those after which a command begins.
	inline, from string

	// writes says which operands it writes, if one of the options in when is given or there are none.
	writes writes
	when   string
	// outputs are the options that name a file to write.
	outputs string
}

type runs int

const (
	aCommand runs = iota + 1 // the rest of its words
	aLine                    // the rest of its words, as shell text
	aScript                  // a file, or a module after -m
	asShell                  // a file, -c or its input
	asFind                   // between -exec and ;
)

type writes int

const (
	all         writes = iota + 1
	removes            // all, with whatever is in them
	copies             // the last, or into it
	moves              // both of those
	afterFirst         // all but the first, unless an option has taken its place
	afterDashes        // those after --
	patches            // those that the patch names
)

// programs is the one table of what meshd knows about programs. To add one, add
// a case: a subcommand goes by the words that lead to it, and needs a case for
// each of those. It is a function, since a map would cost each run of the hook.
func programs(name string) (p program, known bool) {
	const (
		kubeValued    = "-n --namespace --context --kubeconfig --cluster --user -s --server --as --token --request-timeout -v"
		containerBare = "-d -i -t -T -P --rm --detach --interactive --tty --no-TTY --privileged --init --no-deps --build --read-only --service-ports --quiet -q"
	)
	switch name {
	// Shells and interpreters.
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish":
		p = program{runs: asShell, valued: "-o -O +o +O --rcfile --init-file"}
	case "source", ".":
		p = program{runs: aScript}
	case "python", "node", "ruby", "php", "tsx", "ts-node":
		p = program{runs: aScript, valued: "-W -X -I -r --require --import --env-file", except: "-c -e -p --eval --check"}
	case "perl":
		p = program{runs: aScript, valued: "-e -E -I", except: "-c -e -E", writes: afterFirst, when: "-i"}

	// Wrappers.
	case "eval", "trap":
		p = program{runs: aLine}
	case "watch":
		p = program{runs: aLine, valued: "-n -q --interval --equexit"}
	case "sudo":
		p = program{runs: aCommand, chdir: "-D --chdir", valued: "-C -g -h -p -R -r -T -t -U -u --close-from --group --host --prompt --chroot --role --command-timeout --type --other-user --user"}
	case "doas":
		p = program{runs: aCommand, valued: "-C -u"}
	case "su", "runuser", "script":
		p = program{inline: "-c --command", from: "--"}
	case "nix-shell":
		p = program{inline: "--run --command"}
	case "env":
		p = program{runs: aCommand, chdir: "-C --chdir", valued: "-a -P -u --argv0 --unset", inline: "-S --split-string"}
	case "command":
		p = program{runs: aCommand, except: "-v -V"}
	case "exec":
		p = program{runs: aCommand, valued: "-a"}
	case "time":
		p = program{runs: aCommand, valued: "-f -o --format --output"}
	case "timeout", "gtimeout":
		p = program{runs: aCommand, valued: "-k -s --kill-after --signal", operands: 1}
	case "nice", "ionice":
		p = program{runs: aCommand, valued: "-c -n --adjustment --class --classdata"}
	case "stdbuf", "strace":
		p = program{runs: aCommand, valued: "-e -i -o --error --input --output"}
	case "xargs":
		p = program{runs: aCommand, valued: "-a -d -E -I -J -L -n -P -R -S -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var"}
	case "parallel":
		p = program{runs: aLine, valued: "-j -n -I --jobs"}
	case "flock":
		p = program{runs: aCommand, valued: "-E -w --conflict-exit-code --timeout --wait", operands: 1, inline: "-c --command"}
	case "tmux":
		p = program{valued: "-f -L -S"}
	case "tmux new", "tmux new-session", "tmux neww", "tmux new-window", "tmux splitw", "tmux split-window", "tmux send", "tmux send-keys":
		p = program{runs: aLine, chdir: "-c", valued: "-e -F -n -s -t -x -y"}
	case "screen":
		p = program{runs: aCommand, valued: "-c -p -S -t"}
	case "caffeinate":
		p = program{runs: aCommand, valued: "-t -w"}
	case "sshpass":
		p = program{runs: aCommand, valued: "-p -f -d"}
	case "builtin", "nohup", "setsid", "busybox", "noglob", "nocorrect", "chronic", "unbuffer", "cross-env", "corepack", "rtk", "rtk proxy":
		p = program{runs: aCommand}
	case "find":
		p = program{runs: asFind, wordy: true}

	// Project runners.
	case "npm":
		p = program{valued: "-w --workspace --registry --userconfig --loglevel", chdir: "--prefix -C"}
	case "npx", "pnpx", "bunx", "npm exec", "npm x", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "yarn run", "bun x", "bun run":
		p = program{runs: aCommand, valued: "-p --package -w --workspace --filter", inline: "-c --call"}
	case "pnpm", "yarn", "bun":
		p = program{runs: aCommand, valued: "-F --filter --registry", chdir: "-C --dir --cwd", except: "add install remove rm link ln unlink patch test init"}
	case "yarn workspace":
		p = program{runs: aCommand, operands: 1}
	case "uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pipx", "pixi", "conda", "mamba", "micromamba", "bundle", "composer",
		"mise", "asdf", "rbenv", "pyenv", "direnv", "op", "doppler", "infisical", "dotenvx", "aws-vault", "nix", "devbox", "uv tool":
		p = program{valued: "--project --env", chdir: "-C --directory --cd"}
	case "uv run", "uvx", "uv tool run":
		p = program{runs: aCommand, chdir: "--directory", valued: "-p -w --python --with --with-requirements --env-file --project --package --extra --group --only-group --from --index"}
	case "poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pipx run", "pixi run", "devbox run", "bundle exec", "composer exec", "asdf exec", "rbenv exec", "pyenv exec":
		p = program{runs: aCommand, valued: "-e --environment --spec --gemfile"}
	case "conda run", "mamba run", "micromamba run":
		p = program{runs: aCommand, valued: "-n -p --name --prefix", chdir: "--cwd"}
	case "mise exec", "mise x", "op run", "doppler run", "infisical run", "dotenvx run", "dotenv", "aws-vault exec":
		p = program{from: "--", inline: "--command"}
	case "direnv exec":
		p = program{runs: aCommand, operands: 1}
	case "nix develop", "nix shell":
		p = program{from: "-c --command"}
	case "make", "gmake":
		p = program{anyOrder: true, valued: "-f -I -o -W --file --makefile", chdir: "-C --directory"}

	// Other machines and containers.
	case "ssh":
		p = program{runs: aLine, operands: 1, elsewhere: true, valued: "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"}
	case "docker", "podman", "nerdctl":
		p = program{valued: "-c -H -l --context --host --config --log-level"}
	case "docker container", "docker compose", "podman compose":
		p = program{valued: "-f -p --file --project-name --profile --env-file --ansi --progress", chdir: "--project-directory"}
	case "docker exec", "docker run", "docker container exec", "docker container run", "docker compose exec", "docker compose run",
		"podman exec", "podman run", "podman compose exec", "nerdctl exec":
		p = program{runs: aCommand, operands: 1, elsewhere: true, bare: containerBare}
	case "kubectl", "oc":
		p = program{valued: kubeValued, same: "-n=--namespace -A=--all-namespaces"}
	case "kubectl exec", "kubectl run", "kubectl debug", "oc exec":
		p = program{from: "--", elsewhere: true}

	// Programs that are often vetoed.
	case "git":
		p = program{valued: "-c --namespace --config-env", chdir: "-C --git-dir --work-tree", variables: "GIT_DIR GIT_WORK_TREE", complete: true, messages: "-m --message --grep"}
	case "git push":
		p = program{same: "-f=--force -d=--delete -u=--set-upstream"}
	case "git commit":
		p = program{same: "-n=--no-verify -a=--all", valued: "-F -C -c"}
	case "git clean", "git branch", "git tag":
		p = program{same: "-f=--force"}
	case "git checkout":
		p = program{same: "-f=--force", writes: afterDashes}
	case "git rebase":
		p = program{inline: "-x --exec"}
	case "git submodule", "git bisect":
	case "git submodule foreach", "git bisect run":
		p = program{runs: aLine}
	case "gh", "glab":
		p = program{repo: "-R --repo", variables: "GH_REPO", messages: "-t -b --title --body --search"}
	case "helm":
		p = program{valued: "-n --namespace --kube-context --kubeconfig", same: "-n=--namespace"}
	case "terraform", "tofu", "terragrunt", "go":
		p = program{wordy: true, chdir: "-chdir -C", complete: true}
	case "aws":
		p = program{valued: "--profile --region --output --endpoint-url --query"}
	case "systemctl":
		p = program{valued: "-H -M -t -p --host --machine --type --property", complete: true}
	case "curl":
		p = program{anyOrder: true, same: "-X=--request", valued: "-X -H -d -u", outputs: "-o --output"}
	case "wget":
		p = program{anyOrder: true, outputs: "-O --output-document"}
	case "psql", "mysql", "mariadb", "sqlite3", "duckdb", "redis-cli", "mongo", "mongosh", "clickhouse-client", "cqlsh", "sqlcmd", "bq", "snowsql":
		p = program{code: true}

	// Programs that write the files that they name.
	case "tee", "sponge", "mkdir":
		p = program{writes: all, anyOrder: true, valued: "-m"}
	case "touch", "truncate":
		p = program{writes: all, anyOrder: true, valued: "-d -r -s -t --size --reference"}
	case "rm", "rmdir", "unlink", "shred", "git rm":
		p = program{writes: removes, anyOrder: true, same: "-r=-R=--recursive -f=--force"}
	case "cp", "ln", "install", "rsync":
		p = program{writes: copies, valued: "-S --suffix --exclude --include"}
	case "mv", "git mv":
		p = program{writes: moves, valued: "-S --suffix"}
	case "sed", "gsed":
		p = program{writes: afterFirst, when: "-i --in-place", valued: "-e -f --expression --file"}
	case "awk", "gawk":
		p = program{writes: afterFirst, when: "-i", valued: "-F -f -i -v"}
	case "sort":
		p = program{anyOrder: true, valued: "-k -t", outputs: "-o --output"}
	case "git restore":
		p = program{writes: all, valued: "-s --source", except: "--staged -S"}
	case "patch":
		p = program{writes: patches, valued: "-i -p", chdir: "-d --directory", except: "--dry-run"}
	case "apply_patch", "applypatch", "git apply":
		p = program{writes: patches, except: "--check --stat"}
	default:
		return p, false
	}
	return p, true
}

// has reports whether a word is in one of the table's lists.
func has(list, word string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word && word != "" {
			return true
		}
	}
	return false
}

// plainName returns the name by which a program is in the table and in patterns:
// python3.12 is python, and prisma@latest is prisma.
func plainName(name string) string {
	if at := strings.IndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	if stem := strings.TrimRight(name, "0123456789."); stem == "python" || stem == "pip" {
		return stem
	}
	return name
}
