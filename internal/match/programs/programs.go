// Package programs is the table of what meshd knows about programs: how each reads
// its words, which other words mean the same, what it runs, and what it writes.
//
// To add a program, add a case to the file for its kind. A subcommand goes by the words
// that lead to it, and needs a case for each of those. The table is made of
// functions, since a map would be built at each run of the hook.
package programs

import (
	"strings"
)

// A Row is what is known of one program or subcommand. Each list is words with spaces between them.
type Row struct {
	// Valued are the options that take the next word. If Bare is given instead, all but those do.
	// Joined are those whose value, if any, is in the same word.
	Valued, Bare, Joined string
	// Messages are the options that take prose, which no star reaches into.
	Messages string
	// Same has options that mean the same, as in -f=--force, and Means those that stand for several, as in -D=-d+-f.
	Same, Means string
	// Help are the options that ask for help, besides --help. With one of DryRun it changes nothing.
	Help, DryRun string
	// Sends are the options that turn a request's method, -X, from GET to POST.
	Sends string

	// Aliases has subcommands that mean the same, the usual one first: install=i, or container+rm=rm.
	Aliases string
	// Default is the subcommand that is meant by any word but those of Own.
	Default, Own string
	// Implied is an ending that its operands may have or lack.
	Implied string

	// Code is the language of what it is given to carry out: in its operands, its input,
	// the values of Query, or the files of QueryFile. Says is code that it puts before that.
	Code                   Language
	Query, QueryFile, Says string

	// Chdir are the options that say where it acts.
	Chdir string
	// Forge is set if it acts on a repository at a forge, and Git says what it does to a clone.
	Forge *Forge
	Git   Effect

	// Runs says how it runs another command, after so many Operands, unless it has a word of Except.
	Runs     Runs
	Operands int
	Except   string
	// Inline are the options whose value is shell text, and From those after which a command begins.
	Inline, From string
	// As is the start of the command that it runs. In it, $0 is the program itself and $1 its subcommand.
	As string
	// Workspace are the options that pick a package of a monorepo, and Everywhere those that pick all.
	// A Workspace of 1 means that its first operand does, and * that it runs in all unless told otherwise.
	Workspace, Everywhere string
	// Scripts are those of package.json that it runs, and NamesScript the options whose value is one.
	Scripts, NamesScript string

	// Writes says which operands it writes. When lists options of which it needs one to write, or to run As.
	// With one of Unless it writes no operand, if it has none of When.
	Writes       Writes
	When, Unless string
	// Script are the options that take the place of a first operand which is no file.
	Script string
	// Outputs are the options that name a file to write, and Into those that name a folder.
	Outputs, Into string
	// Prints says what it hands to a pipe. Selects and Skips are the options that narrow a list of files.
	Prints         Prints
	Selects, Skips string

	// Complete is set if no other option takes a word. Otherwise an unknown one may or may not.
	Complete bool
	// Wordy is set if -name is one option, and Abbreviates if the start of a long option will do.
	Wordy, Abbreviates bool
	// Group is set if its options mean nothing after its subcommand.
	Group bool
	// AnyOrder is set if its operands are all alike, so that one in a pattern may be any of them.
	AnyOrder bool
	// Slashed is set if kind/name is two operands, and Endpoint if its operand is a path in an API.
	Slashed, Endpoint bool
	// Launcher is set if it only finds and starts a command, so that in a pattern it means that command.
	Launcher bool
	// Elsewhere is set if that command's files are not this machine's.
	Elsewhere bool
	// Trailing is set if it takes options of its own up to --, even after the command's name.
	Trailing bool
	// Each is set if it gives that command the names that it reads or finds.
	Each bool
	// Repeats is set if it may run that command any number of times.
	Repeats bool
	// Several is set if each of its operands is a script or a command.
	Several bool
}

// A Forge says how a program picks the repository that it acts on.
type Forge struct {
	// Options name it, or else Variable does, or else the remote that has the setting Resolved, or else one of Prefers.
	Options, Variable, Resolved, Prefers string
}

// Language is that of the code which a program carries out.
type Language uint8

// The languages.
const (
	SQL      Language = iota + 1
	Commands          // of a database that has no SQL
	GraphQL
)

// Runs is a way to run another command.
type Runs uint8

// The ways.
const (
	Command        Runs = iota + 1 // the rest of its words
	Line                           // the rest of its words, as shell text
	File                           // a file, or a module after -m
	Shell                          // a file, -c or its input
	Find                           // between -exec and ;
	Other                          // As, with its own arguments
	Script                         // a script of package.json
	ScriptOrBinary                 // that, or a package's program
	Manifest                       // see [PackageScript]
	Make                           // its targets' recipes
)

// PackageScript is the program that stands for a script of package.json, whichever package manager runs it.
const PackageScript = "package.json"

// Writes says which operands a program writes.
type Writes uint8

// The kinds of writing.
const (
	All        Writes = iota + 1
	Removes           // all, with whatever is in them
	Copies            // the last, or into it
	Syncs             // the same, but a source that ends in / stands for what is in it
	Moves             // removes all but the last, and copies
	First             // the first
	AfterFirst        // all but the first
	Assigned          // the one after of=
	Downloads         // the last part of each URL, in a folder
	Patches           // those that the patch names
	Unpacks           // into a folder
	Archives          // as tar does
	Found             // those that it finds
	Pathspecs         // all, as git reads them
	ChecksOut         // those of them that are no revision
	Cleans            // those, or else the current folder
	Resets            // the whole working tree
)

// Prints is what a program hands to a pipe.
type Prints uint8

// The kinds of output.
const (
	Words   Prints = iota + 1 // its operands
	Files                     // what is in its operands, or else its input
	Input                     // its input, or a part of it
	Names                     // those of its operands, and of the files under them
	Matches                   // the same, after a first operand that it searches for
	Listed                    // the names that its pathspecs stand for
	Finds                     // the names that find's expression selects
)

// Effect is what a command does to a clone.
type Effect uint8

// The effects.
const (
	Dispatches Effect = iota + 1 // It is git, and may be given an alias.
	Pushes
	Clones
	Inits
	Switches
	AddsWorktree
	AddsRemote
	RenamesRemote
	EditsBranch
	SetsURL
	Configures
	VisitsSubmodules
)

// Lookup returns the row of a program, or of one followed by its subcommands.
// The row of the empty name has the programs' own aliases.
func Lookup(name string) (r Row, known bool) {
	program, _, _ := strings.Cut(name, " ")
	if other := readsLike(program); other != "" {
		name = other + name[len(program):]
	}
	known = git(name, &r) || shells(name, &r) || packages(name, &r) || files(name, &r) || forges(name, &r) ||
		containers(name, &r) || frameworks(name, &r) || hosts(name, &r) || databases(name, &r) || aliases(name, &r)
	return r, known
}

// readsLike returns the program whose rows serve for a different one that reads its words in the same way.
func readsLike(program string) string {
	switch program {
	case "podman", "nerdctl":
		return "docker"
	case "oc":
		return "kubectl"
	case "tofu", "terragrunt":
		return "terraform"
	case "hub":
		return "git"
	case "mamba", "micromamba":
		return "conda"
	}
	return ""
}

// Aliases are the other names of programs, in the form of [Row.Aliases].
const Aliases = "docker+compose=docker-compose podman+compose=podman-compose git+push=git-push make=gmake sed=gsed awk=gawk tar=gtar=bsdtar " +
	"timeout=gtimeout fd=fdfind node=nodejs yarn=yarnpkg composer=composer.phar mvn=mvnw gradle=gradlew manage.py=django-admin=django " +
	"dotenv=dotenv-cli fly=flyctl vercel=vc netlify=ntl=netlify-cli firebase=firebase-tools serverless=sls cdk=aws-cdk eas=eas-cli " +
	"sequelize=sequelize-cli mysql=mariadb mysqladmin=mariadb-admin redis-cli=valkey-cli mongosh=mongo"

func aliases(name string, r *Row) bool {
	if name == "" {
		r.Aliases = Aliases
	}
	return name == ""
}

// Has reports whether a word is in one of the table's lists.
func Has(list, word string) bool { return Entry(list, word, " ") != "" }

// Entry returns the entry of a list that has a word between any of the separators, or "".
func Entry(list, word, separators string) string {
	for from := 0; word != "" && from < len(list); {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		begins := start == 0 || strings.IndexByte(separators, list[start-1]) >= 0
		ends := end == len(list) || strings.IndexByte(separators, list[end]) >= 0
		if begins && ends && !strings.ContainsAny(word, separators) {
			entry, _, _ := strings.Cut(list[strings.LastIndexByte(list[:start], ' ')+1:], " ")
			return entry
		}
		from = start + 1
	}
	return ""
}
