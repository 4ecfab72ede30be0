package match

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"meshd/internal/match/programs"
	"meshd/internal/repo"
)

// actOnRepository works out which repositories a command of git or of a forge acts on.
// It also follows what the command changes in a clone, for the commands after it.
func (w *walker) actOnRepository(c *command, in *invocation, at *scope) {
	operands := in.texts(operand)
	if in.top.Forge != nil {
		c.repos = w.forgeRepos(in, *at)
	} else {
		w.placeGit(c, in, at)
		for _, word := range operands {
			if strings.Contains(word, "://") || strings.HasPrefix(word, "git@") {
				c.urls = append(c.urls, cleanRepo(word))
			}
		}
	}
	switch {
	case in.Git == programs.Pushes:
		w.push(c, in, *at)
	case at.elsewhere || in.harmless:
	case in.top.Git != 0 && in.rest == 0 && len(operands) > 0 && !programs.Has(in.top.Own, operands[0]):
		w.gitAlias(in, *at)
	case in.Git != 0 && in.Git != programs.Dispatches && (in.When == "" || in.has(in.When)):
		w.changeClone(in, operands, *at)
	}
}

// placeGit takes in git's own options and variables, which also hold for the commands that it starts.
func (w *walker) placeGit(c *command, in *invocation, at *scope) {
	setting := func(option, variable string) string {
		value, _ := at.variables.lookUp(variable)
		return cmp.Or(in.value(option), value)
	}
	if dir := setting("--git-dir", "GIT_DIR"); dir != "" {
		at.gitDir = w.locate(dir, *at)
		c.dir = at.gitDir
	}
	if tree := setting("--work-tree", "GIT_WORK_TREE"); tree != "" {
		at.gitDir, at.dir = c.dir, w.locate(tree, *at)
	}
	count, _ := strconv.Atoi(setting("", "GIT_CONFIG_COUNT"))
	for i := range min(count, maxNumbered) {
		n := strconv.Itoa(i)
		at.gitSettings = append(slices.Clip(at.gitSettings), setting("", "GIT_CONFIG_KEY_"+n)+"="+setting("", "GIT_CONFIG_VALUE_"+n))
	}
	for _, a := range in.args {
		if a.kind != option {
			break
		}
		if a.text == "-c" && len(at.gitSettings) < maxVariables {
			at.gitSettings = append(slices.Clip(at.gitSettings), a.value)
		}
	}
}

// clone returns the one that git would use. It is a copy if the command has settings of its own.
func (w *walker) clone(at scope) *repo.Clone {
	if at.elsewhere {
		return new(repo.Clone)
	}
	clone := w.finder.Clone(cmp.Or(at.gitDir, at.dir))
	if len(at.gitSettings) > 0 {
		clone = new(*clone)
	}
	for _, setting := range at.gitSettings {
		key, value, hasValue := strings.Cut(setting, "=")
		if !hasValue {
			value = "true"
		}
		clone.Add(key, value)
	}
	return clone
}

func (w *walker) gitAlias(in *invocation, at scope) {
	first := slices.IndexFunc(in.args, func(a argument) bool { return a.kind == operand })
	name, args := in.args[first].text, in.words[in.args[first].at+1:]
	clone := w.clone(at)
	alias := clone.Get("alias." + name)
	if alias == "" || !w.repeats(len(alias)) {
		return
	}
	at.source, at.line = "the git alias "+name, 0
	text, isShell := strings.CutPrefix(alias, "!")
	if isShell {
		at.dir = cmp.Or(clone.Root, at.dir)
	} else {
		text = "git " + alias
	}
	at.bind(args)
	at.firstLine = -1
	w.script(text+` "$@"`, at)
}

// changeClone follows a command after which a later push would go somewhere else.
func (w *walker) changeClone(in *invocation, operands []string, at scope) {
	clone := w.finder.Clone(cmp.Or(at.gitDir, at.dir))
	first, second := nth(operands, 0), nth(operands, 1)
	switch in.Git {
	case programs.Clones:
		w.assumeClone(in, first, second, at)
	case programs.Inits:
		if folder, known := w.expand(cmp.Or(first, "."), at); known && w.finder.Root(folder) != folder {
			w.finder.Assume(folder, w.finder.Clone("")).Branch = cmp.Or(in.value("-b"), "main")
		}
	case programs.AddsWorktree:
		if folder, known := w.expand(first, at); known {
			w.finder.Assume(folder, clone).Branch = cmp.Or(in.value("-b -B"), second, filepath.Base(folder))
		}
	case programs.Switches:
		created := in.value("-b -B --create --force-create --orphan")
		remote, branch, _ := strings.Cut(first, "/")
		tracks := slices.Contains(clone.Remotes(), remote)
		switch {
		case created != "":
			clone.Branch = created
		case in.has("--track") && tracks:
			clone.Branch = branch
		case first != "" && first != "-" && first != "HEAD" && !strings.Contains(first, "$") && len(w.checkedOut(in, at)) == 0:
			clone.Branch = first
			return
		default:
			return
		}
		if tracks && !in.has("--no-track") {
			clone.Set("branch."+clone.Branch+".remote", remote)
			clone.Set("branch."+clone.Branch+".merge", "refs/heads/"+branch)
		}
	case programs.AddsRemote:
		clone.Add("remote."+first+".url", second)
	case programs.RenamesRemote:
		clone.Rename("remote", first, second)
	case programs.EditsBranch:
		editBranch(clone, in, first, second)
	case programs.SetsURL:
		key := "remote." + first + ".url"
		if in.has("--push") {
			key = "remote." + first + ".pushurl"
		}
		configure(clone, key, second, in.has("--add"))
	case programs.Configures:
		if operands = slices.DeleteFunc(operands, func(word string) bool { return word == "set" }); len(operands) == 2 && strings.Contains(operands[0], ".") {
			configure(clone, operands[0], operands[1], in.has("--add --append"))
		}
	}
}

// editBranch follows a change to a branch's name, or to the one that it tracks.
func editBranch(clone *repo.Clone, in *invocation, first, second string) {
	remote, tracked, _ := strings.Cut(in.value("-u"), "/")
	switch {
	case slices.Contains(clone.Remotes(), remote):
		branch := cmp.Or(first, clone.Branch)
		clone.Set("branch."+branch+".remote", remote)
		clone.Set("branch."+branch+".merge", "refs/heads/"+tracked)
	case !in.has("-m") || first == "" || strings.Contains(first+second, "$"):
	case second == "":
		clone.Rename("branch", clone.Branch, first)
	default:
		clone.Rename("branch", first, second)
	}
}

func configure(clone *repo.Clone, key, value string, adds bool) {
	if adds {
		clone.Add(key, value)
	} else {
		clone.Set(key, value)
	}
}

func (w *walker) assumeClone(in *invocation, url, folder string, at scope) {
	if folder == "" || strings.HasPrefix(folder, "-") {
		folder = strings.TrimSuffix(path.Base(strings.ReplaceAll(strings.TrimSuffix(url, "/.git"), ":", "/")), ".git")
		if in.has("--bare --mirror") {
			folder += ".git"
		}
	}
	folder, known := w.expand(folder, at)
	if !known || url == "" {
		return
	}
	// Which branch it has is the host's choice. Nearly always it is main.
	branch := "main"
	switch {
	case strings.Contains(url, ":"):
	case in.top.Forge != nil:
		url = "https://forge/" + url
	default:
		url = w.locate(url, at)
		branch = cmp.Or(w.finder.Clone(url).Branch, branch)
	}
	remote := cmp.Or(in.value("--origin"), "origin")
	// Git does not clone over a clone. The shell may have gone to a folder that is not known, so both count.
	if w.finder.Root(folder) == folder {
		w.finder.Clone(folder).Add("remote."+remote+".url", url)
		return
	}
	clone := w.finder.Assume(folder, w.finder.Clone(""))
	clone.Branch = cmp.Or(in.value("--branch"), branch)
	if in.has("--clone") { // It is a fork, whose own name is not known.
		clone.Add("remote.origin.url", "https://forge/"+path.Base(url))
		remote = "upstream"
	}
	clone.Add("remote."+remote+".url", url)
	if in.has("--mirror") {
		clone.Add("remote."+remote+".mirror", "true")
	}
}

// submodules returns the folders that "git submodule foreach" visits, or the current one if none is known.
func (w *walker) submodules(at scope, recursive bool) []string {
	folders := w.clone(at).Submodules()
	for i := 0; recursive && i < min(len(folders), maxFiles); i++ {
		folders = append(folders, w.finder.Clone(folders[i]).Submodules()...)
	}
	if len(folders) == 0 || !w.repeats(len(folders)*minParsed) {
		return []string{at.dir}
	}
	return folders
}
