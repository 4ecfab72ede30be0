package programs

// packages has the package managers and the build tools.
func packages(name string, r *Row) bool {
	const (
		installs = "-D=--save-dev -g=--global -f=--force -y=--yes"
	)
	switch name {
	case "npm":
		*r = Row{
			Valued: "--registry --userconfig --loglevel --tag --access --otp", Chdir: "--prefix -C", Help: "-h", Same: installs + " -w=--workspace",
			Workspace: "-w", Everywhere: "--workspaces", Means: "-ws=--workspaces",
			Aliases: "install=i=in=add uninstall=rm=r=remove=un=unlink update=up=upgrade ci=clean-install exec=x link=ln init=create owner=author " +
				"dist-tag=dist-tags run=run-script=rum=urn test=t=tst publish=pub",
		}
	case "npm test", "npm start", "npm stop", "npm restart", "pnpm test":
		*r = Row{Runs: Other, As: "$0 run $1", Launcher: true}
	case "npm run":
		*r = Row{Runs: Script, Launcher: true, Trailing: true}
	case "npm publish", "pnpm publish", "yarn publish", "yarn npm publish", "bun publish":
		*r = Row{DryRun: "--dry-run", Scripts: "prepublishOnly prepack publish"}
	case "npm version", "pnpm version", "yarn version":
		*r = Row{Scripts: "version", Messages: "-m --message"}
	case "npm install", "npm uninstall", "npm update", "npm ci", "npm unpublish", "npm prune", "bun install", "bun add", "bun remove":
		*r = Row{DryRun: "--dry-run", AnyOrder: true}
	case "npm dist-tag":
		*r = Row{Aliases: "add=set rm=remove=del"}
	case "pnpm":
		*r = Row{
			Valued: "--registry --reporter --loglevel --tag --access", Chdir: "-C --dir", Help: "-h", Same: installs + " -F=--filter -r=--recursive",
			Workspace: "-F", Everywhere: "-r", Default: "run",
			Aliases: "install=i remove=rm=un=uninstall update=up=upgrade link=ln list=ls run=run-script test=t=tst",
			Own:     "unlink import rebuild prune fetch dedupe patch patch-commit audit outdated why licenses create init env store pack config setup unpublish login view",
		}
	case "yarn":
		*r = Row{
			Valued: "--registry --tag", Chdir: "--cwd", Help: "-h", Same: "-D=--dev", Default: "run",
			Own: "install upgrade up link unlink patch init create config cache info why list pack set plugin dedupe audit global login outdated tag",
		}
	case "bun":
		*r = Row{
			Chdir: "--cwd", Help: "-h", Same: "-d=-D=--dev -g=--global -F=--filter", Workspace: "-F", Default: "run",
			Aliases: "install=i add=a remove=rm", Own: "test build init create update upgrade link unlink pm patch outdated audit",
		}
	case "pnpm add", "pnpm remove", "yarn add", "yarn remove":
		*r = Row{AnyOrder: true}
	case "pnpm run", "yarn run", "bun run":
		*r = Row{Runs: ScriptOrBinary, Launcher: true}
	case "yarn npm", "yarn workspaces":
	case "yarn workspace":
		*r = Row{Runs: Command, Operands: 1, As: "yarn", Workspace: "1"}
	case "yarn workspaces foreach", "yarn workspaces run":
		*r = Row{Runs: Command, Repeats: true, As: "yarn", Valued: "-j --jobs --from --include --exclude", Workspace: "*"}
	case "npx", "pnpx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x":
		*r = Row{Runs: Command, Launcher: true, Valued: "-p --package -w --workspace --filter", Inline: "-c --call"}
	case "corepack", "cross-env":
		*r = Row{Runs: Command, Launcher: true}
	case "turbo":
		*r = Row{Default: "run", Own: "prune login logout link unlink gen daemon ls", Same: "-F=--filter", Workspace: "-F", DryRun: "--dry --dry-run"}
	case "lerna":
		*r = Row{Workspace: "--scope"}
	case "turbo run", "lerna run":
		*r = Row{Runs: Script, Trailing: true, Workspace: "*"}
	case "lerna exec":
		*r = Row{Runs: Line}
	case "run-s", "run-p", "npm-run-all":
		*r = Row{Runs: Script, Several: true}
	case "concurrently":
		*r = Row{Runs: Line, Several: true, Valued: "-n -c -p --names --prefix-colors"}
	case "deno":
	case "deno run":
		*r = Row{Runs: File, Launcher: true}
	case "deno publish", "jsr publish", "semantic-release", "release-it", "twine upload":
		*r = Row{DryRun: "--dry-run"}
	case "jsr", "twine":

	// Python.
	case "pip":
		*r = Row{Valued: "--proxy --python", Help: "-h"}
	case "pip install", "pip uninstall":
		*r = Row{AnyOrder: true, DryRun: "--dry-run", Same: "-U=--upgrade -r=--requirement -e=--editable -y=--yes", Valued: "-r -e"}
	case "uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pipx", "pixi", "conda", "uv tool":
		*r = Row{Valued: "--project --env", Chdir: "-C --directory", DryRun: "--dry-run", Help: "-h"}
	case "uv run", "uvx", "uv tool run":
		*r = Row{
			Runs: Command, Launcher: true, Chdir: "--directory",
			Valued: "-p -w --python --with --with-requirements --env-file --project --package --extra --group --only-group --from --index",
		}
	case "poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pipx run", "pixi run":
		*r = Row{Runs: Command, Launcher: true, Valued: "-e --environment --spec"}
	case "conda run":
		*r = Row{Runs: Command, Launcher: true, Valued: "-n -p --name --prefix", Chdir: "--cwd"}

	// Other languages.
	case "bundle":
		*r = Row{Aliases: "exec=e=ex=exe"}
	case "bundle exec", "composer exec":
		*r = Row{Runs: Command, Launcher: true, Valued: "--gemfile"}
	case "composer":
		*r = Row{Chdir: "-d --working-dir", DryRun: "--dry-run", Aliases: "install=i update=u=upgrade require=r remove=rm=uninstall run-script=run"}
	case "cargo":
		*r = Row{Chdir: "-C", Same: "-p=--package", Valued: "-p --manifest-path", Help: "-h", Aliases: "build=b check=c test=t run=r remove=rm"}
	case "cargo publish":
		*r = Row{DryRun: "-n --dry-run"}
	case "go":
		*r = Row{Wordy: true, Chdir: "-C", Complete: true, Help: "-h -help"}
	case "go build", "go test":
		*r = Row{Wordy: true, Chdir: "-C", Help: "-h -help", Outputs: "-o -coverprofile"}
	case "mvn":
		*r = Row{AnyOrder: true, Wordy: true, Valued: "-f -pl -s"}
	case "gradle":
		*r = Row{AnyOrder: true, DryRun: "-m --dry-run", Valued: "-x --exclude-task", Chdir: "-p --project-dir"}
	case "make":
		*r = Row{
			Runs: Make, AnyOrder: true, Valued: "-f -I -o -W", Joined: "-j -l -O", Chdir: "-C", Help: "-h", DryRun: "-n -q --question",
			Same: "-f=--file=--makefile -C=--directory -n=--dry-run=--just-print=--recon -B=--always-make -e=--environment-overrides",
		}
	case "just", "task":
		*r = Row{AnyOrder: true, DryRun: "-n --dry-run --dry -l --list --show --summary", Help: "-h"}
	case PackageScript:
		*r = Row{Runs: Manifest}
	default:
		return false
	}
	return true
}
