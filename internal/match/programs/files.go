package programs

// files has the programs that list, print or write the files that they name.
func files(name string, r *Row) bool {
	const (
		grepValued = "-e -f -m -A -B -C --regexp --file"
	)
	switch name {
	case "echo", "printf":
		*r = Row{Prints: Words, Complete: true}
	case "cat":
		*r = Row{Prints: Files, Complete: true}
	case "tr", "uniq", "head", "tail", "cut", "envsubst", "pv", "iconv":
		*r = Row{Prints: Input}
	case "ls":
		*r = Row{Prints: Names, Complete: true}
	case "find":
		*r = Row{Runs: Find, Each: true, Wordy: true, Prints: Finds, Writes: Found, When: "-delete", Outputs: "-fprint"}
	case "fd":
		*r = Row{
			From: "-x -X --exec --exec-batch", Each: true, Prints: Names, Operands: 1, Selects: "-e --extension", Skips: "-E --exclude",
			Valued: "-t -d --type --max-depth",
		}
	case "grep", "egrep", "fgrep":
		*r = Row{
			Prints: Matches, When: "-l -L --files-with-matches", Script: "-e -f", Same: "-e=--regexp -v=--invert-match", Valued: grepValued,
			Selects: "--include", Skips: "--exclude --exclude-dir",
		}
	case "rg", "ag":
		*r = Row{
			Prints: Matches, When: "-l --files-with-matches --files", Script: "-e -f --files", Same: "-e=--regexp -v=--invert-match",
			Valued: grepValued + " -t --type", Selects: "-g --glob",
		}

	// Writers.
	case "tee", "sponge":
		*r = Row{Writes: All, AnyOrder: true, Prints: Input}
	case "mkdir", "touch", "truncate":
		*r = Row{Writes: All, AnyOrder: true, Valued: "-d -m -r -s -t --size --reference"}
	case "rm", "rmdir", "unlink", "shred", "trash", "trash-put", "rimraf":
		*r = Row{Writes: Removes, AnyOrder: true, Complete: true, Abbreviates: true, Same: "-r=-R=--recursive -f=--force"}
	case "chmod", "chown", "chgrp":
		*r = Row{Writes: AfterFirst, AnyOrder: true, Complete: true, Same: "-R=--recursive"}
	case "cp", "ln":
		*r = Row{Writes: Copies, Valued: "-S --suffix", Into: "-t --target-directory", Same: "-r=-R=--recursive -f=--force -s=--symbolic"}
	case "install":
		*r = Row{Writes: Copies, Valued: "-m -o -g", Into: "-t --target-directory"}
	case "scp":
		*r = Row{Writes: Copies, Valued: "-P -i -o -F -J"}
	case "rsync":
		*r = Row{Writes: Syncs, Valued: "-e --exclude --include --filter", Skips: "--exclude", Same: "-n=--dry-run -a=--archive -r=--recursive", DryRun: "-n"}
	case "mv":
		*r = Row{Writes: Moves, Valued: "-S --suffix", Into: "-t --target-directory", Same: "-f=--force"}
	case "dd":
		*r = Row{Writes: Assigned, AnyOrder: true}
	case "sort":
		*r = Row{AnyOrder: true, Valued: "-k -t", Outputs: "-o --output", Prints: Input}
	case "patch":
		*r = Row{Writes: Patches, Valued: "-p", QueryFile: "-i --input", Chdir: "-d --directory", DryRun: "--dry-run"}
	case "apply_patch", "applypatch":
		*r = Row{Writes: Patches}

	// Editors and formatters.
	case "sed":
		*r = Row{
			Writes: AfterFirst, When: "-i", Joined: "-i", Same: "-i=--in-place -e=--expression -f=--file", Valued: "-e -f", Script: "-e -f",
			Prints: Input,
		}
	case "awk":
		*r = Row{Writes: AfterFirst, When: "-i", Valued: "-F -f -i -v", Script: "-f"}
	case "yq":
		*r = Row{Writes: AfterFirst, When: "-i", Same: "-i=--inplace=--in-place", Aliases: "eval=e eval-all=ea"}
	case "sd":
		*r = Row{Writes: AfterFirst, Operands: 1, DryRun: "-p --preview"}
	case "rename":
		*r = Row{Writes: AfterFirst, DryRun: "-n"}
	case "ed", "ex", "vi", "vim", "nvim", "nano", "emacs":
		*r = Row{Writes: All, Valued: "-c -u --cmd --eval", Unless: "-R"}
	case "dos2unix", "unix2dos":
		*r = Row{Writes: All, Unless: "-i --info"}
	case "black", "isort", "rustfmt", "ruff format":
		*r = Row{Writes: All, Unless: "--check --check-only --diff", Valued: "--config -l --line-length"}
	case "prettier", "gofmt", "goimports", "gofumpt", "shfmt", "biome format", "biome check":
		*r = Row{Writes: All, When: "-w --write", Valued: "--config -i"}
	case "eslint", "stylelint", "ruff check", "markdownlint":
		*r = Row{Writes: All, When: "--fix", Valued: "-c --config"}
	case "clang-format", "autopep8", "yapf":
		*r = Row{Writes: All, When: "-i --in-place"}
	case "sqlfluff fix", "sqlfluff format":
		*r = Row{Writes: All, Valued: "-d --dialect"}
	case "ruff", "biome", "sqlfluff":

	// Packers and unpackers.
	case "tar":
		*r = Row{
			Writes: Archives, Same: "-x=--extract=--get -c=--create -f=--file -C=--directory -z=--gzip", Valued: "-f -T -X --exclude --strip-components",
			Into: "-C", Unless: "-O --to-stdout",
		}
	case "unzip":
		*r = Row{Writes: Unpacks, Into: "-d", Valued: "-x -P", Unless: "-l -t -p -c -v -Z"}
	case "7z", "7za", "unrar":
	case "7z x", "7z e", "7za x", "7za e":
		*r = Row{Writes: Unpacks, Into: "-o"}
	case "unrar x", "unrar e":
		*r = Row{Writes: AfterFirst}
	case "cpio":
		*r = Row{Into: "-D --directory"}
	case "zip", "7z a", "7za a":
		*r = Row{Writes: First}
	case "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "unzstd":
		*r = Row{Writes: All, Unless: "-c -l -t -o --stdout --list --test", Outputs: "-o"}
	default:
		return false
	}
	return true
}
