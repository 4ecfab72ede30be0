package programs

// shells has the shells, the interpreters, and the programs that wrap a command on this machine.
func shells(name string, r *Row) bool {
	switch name {
	case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish":
		*r = Row{Runs: Shell, Launcher: true, Valued: "-o -O +o +O --rcfile --init-file"}
	case "source", ".":
		*r = Row{Runs: File, Launcher: true}
	case "python", "pypy", "node", "tsx", "ts-node":
		*r = Row{
			Runs: File, Launcher: true, Valued: "-W -X -r --require --import --loader --env-file --run", Except: "-c -e -p --eval --check",
			NamesScript: "--run",
		}
	case "php":
		*r = Row{Runs: File, Launcher: true, Valued: "-c -d", Except: "-r -l"}
	case "perl", "ruby":
		*r = Row{
			Runs: File, Launcher: true, Valued: "-e -E -I -r", Joined: "-i -M -m -0", Except: "-c -e -E", Writes: AfterFirst, When: "-i",
			Script: "-e -E",
		}

	// Wrappers.
	case "eval", "trap":
		*r = Row{Runs: Line}
	case "at", "batch":
		*r = Row{Runs: Line, Operands: 99, Valued: "-f -q -t", Except: "-c -d -f -l -r"} // Its operands are all the time.
	case "watch":
		*r = Row{Runs: Line, Repeats: true, Valued: "-n -q --interval --equexit"}
	case "sudo":
		*r = Row{
			Runs: Command, Chdir: "-D --chdir", Same: "-u=--user",
			Valued: "-C -g -h -p -R -r -T -t -U -u --close-from --group --host --prompt --chroot --role --command-timeout --type --other-user",
		}
	case "meshd":
		*r = Row{Valued: "--store"}
	case "meshd exec":
		*r = Row{Runs: Command, Valued: "--lane"}
	case "doas":
		*r = Row{Runs: Command, Valued: "-C -u"}
	case "su", "runuser", "script":
		*r = Row{Inline: "-c --command", From: "--"}
	case "nix-shell":
		*r = Row{Inline: "--run --command"}
	case "env":
		*r = Row{Runs: Command, Chdir: "-C --chdir", Same: "-u=--unset", Valued: "-a -P -u --argv0", Inline: "-S --split-string"}
	case "command":
		*r = Row{Runs: Command, Except: "-v -V"}
	case "exec":
		*r = Row{Runs: Command, Valued: "-a"}
	case "time":
		*r = Row{Runs: Command, Valued: "-f -o --format --output"}
	case "timeout":
		*r = Row{Runs: Command, Valued: "-k -s --kill-after --signal", Operands: 1}
	case "nice", "ionice":
		*r = Row{Runs: Command, Valued: "-c -n --adjustment --class --classdata"}
	case "stdbuf", "strace":
		*r = Row{Runs: Command, Valued: "-e -i -o --error --input --output"}
	case "taskset", "chrt":
		*r = Row{Runs: Command, Operands: 1}
	case "xargs":
		*r = Row{
			Runs: Command, Each: true, Joined: "-i", Same: "-I=-J",
			Valued: "-a -d -E -I -L -n -P -R -S -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var",
		}
	case "parallel":
		*r = Row{Runs: Line, Each: true, Valued: "-j -n -I --jobs", DryRun: "--dry-run"}
	case "flock":
		*r = Row{Runs: Command, Valued: "-E -w --conflict-exit-code --timeout --wait", Operands: 1, Inline: "-c --command"}
	case "tmux":
		*r = Row{Group: true, Valued: "-f -L -S", Aliases: "new-session=new new-window=neww split-window=splitw send-keys=send"}
	case "tmux new-session", "tmux new-window", "tmux split-window", "tmux send-keys":
		*r = Row{Runs: Line, Chdir: "-c", Valued: "-e -F -n -s -t -x -y"}
	case "screen":
		*r = Row{Runs: Command, Valued: "-c -p -S -t"}
	case "caffeinate":
		*r = Row{Runs: Command, Valued: "-t -w"}
	case "sshpass":
		*r = Row{Runs: Command, Valued: "-p -f -d"}
	case "ssh-agent":
		*r = Row{Runs: Command, Valued: "-a -E -O -P -t"}
	case "retry":
		*r = Row{Runs: Command, Repeats: true, Valued: "-d -t -u -w --delay --times --until --while"}
	case "systemd-run", "xvfb-run":
		*r = Row{Runs: Command, Valued: "-p -u -E -e -w --unit --property"}
	case "entr", "watchexec":
		*r = Row{Runs: Command, Repeats: true, Valued: "-E -e -w"}
	case "builtin", "nohup", "setsid", "busybox", "noglob", "nocorrect", "chronic", "unbuffer", "proxychains", "rtk", "rtk proxy":
		*r = Row{Runs: Command}

	// Programs that give a command its secrets or its tools.
	case "op", "doppler", "infisical", "dotenvx", "aws-vault", "chamber", "sops", "direnv", "nix", "mise", "asdf", "rbenv", "pyenv", "nvm", "fnm",
		"volta", "devbox":
		*r = Row{Valued: "--project --env", Chdir: "-C --cd"}
	case "mise exec", "mise x", "fnm exec", "op run", "doppler run", "infisical run", "dotenvx run", "aws-vault exec", "chamber exec":
		*r = Row{From: "--", Inline: "--command"}
	case "dotenv":
		*r = Row{Runs: Command, Valued: "-e -c -v -f --file"}
	case "dotenv run", "env-cmd":
		*r = Row{Runs: Command, Valued: "-e -f --file --environments"}
	case "sops exec-env":
		*r = Row{Runs: Line, Operands: 1}
	case "direnv exec", "nvm exec":
		*r = Row{Runs: Command, Operands: 1}
	case "asdf exec", "rbenv exec", "pyenv exec", "volta run", "devbox run":
		*r = Row{Runs: Command, Launcher: true, Valued: "--node --npm"}
	case "nix develop", "nix shell":
		*r = Row{From: "-c --command"}

	// The system.
	case "systemctl":
		*r = Row{
			Valued: "-H -M -t -p --host --machine --type --property", Complete: true, AnyOrder: true, DryRun: "--dry-run", Help: "-h",
			Implied: ".service",
		}
	case "service":
		*r = Row{Runs: Other, As: "systemctl", Launcher: true}
	case "apt", "apt-get":
		*r = Row{Same: "-y=--yes=--assume-yes", DryRun: "-s --simulate --dry-run", AnyOrder: true, Valued: "-o -t"}
	case "brew":
		*r = Row{Aliases: "uninstall=rm=remove", DryRun: "-n --dry-run", Help: "-h"}
	case "kill", "pkill", "killall":
		*r = Row{Wordy: true, AnyOrder: true, Same: "-9=-KILL=-SIGKILL"}
	case "curl":
		*r = Row{
			AnyOrder: true, Same: "-X=--request -d=--data -F=--form -k=--insecure -H=--header -u=--user -o=--output -L=--location",
			Valued: "-X -H -d -F -u -T --json", Sends: "-d -F --json --data-raw --data-binary --data-urlencode", Unless: "-G --get", Outputs: "-o",
			Into: "--output-dir", Writes: Downloads, When: "-O --remote-name --remote-name-all",
		}
	case "wget":
		*r = Row{AnyOrder: true, Outputs: "-O --output-document", Into: "-P --directory-prefix", Writes: Downloads, Unless: "-O --output-document --spider"}
	default:
		return false
	}
	return true
}
