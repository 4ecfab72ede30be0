package match

import (
	"cmp"
	"slices"
	"strings"

	"meshd/internal/match/programs"
	"meshd/internal/repo"
)

// push reads a push as the remote that it goes to, and the refs that it changes there.
func (w *walker) push(c *command, in *invocation, at scope) {
	clone := w.clone(at)
	operands := in.texts(operand)
	remote := argument{text: cmp.Or(nth(operands, 0), in.value("--repo"), clone.PushRemote())}
	remotes := clone.Remotes()
	isURL := strings.ContainsAny(remote.text, ":/") && !strings.Contains(remote.text, "$")
	if !at.elsewhere && (isURL || slices.Contains(remotes, remote.text)) {
		if isURL && !strings.Contains(remote.text, ":") && !slices.Contains(remotes, remote.text) {
			remote.text = w.locate(remote.text, at)
		}
		c.repos, c.urls = clone.PushNames(remote.text), nil
	}
	// Any remote that leads to the same place is as good as the one that is named.
	for _, other := range remotes {
		if strings.Contains(remote.text, "$") || slices.ContainsFunc(clone.PushNames(other), func(name string) bool { return slices.Contains(c.repos, name) }) {
			remote.also = append(remote.also, other)
		}
	}
	if len(operands) > 0 {
		remote.also = append(remote.also, operands[0])
	}
	in.pushes = in.pushReadings(remote, clone, refspecsOf(in, clone, remote.text))
	if !in.harmless && in.Runs != programs.Other {
		w.pushSubmodules(in, clone, remote.text, at)
	}
}

func refspecsOf(in *invocation, clone *repo.Clone, remote string) (refspecs []string) {
	for _, word := range after(in.texts(operand), 1) {
		// What is computed is most likely the current branch.
		if plain := strings.TrimPrefix(word, "+"); plain != "" && (plain[0] == '$' || plain[0] == '`') {
			_, target, _ := strings.Cut(plain[strings.LastIndexAny(plain, ")}`")+1:], ":")
			word = strings.TrimSuffix(word[:len(word)-len(plain)]+"HEAD:"+target, ":")
		}
		if word != "tag" {
			refspecs = append(refspecs, word)
		}
	}
	for _, many := range [...][2]string{{"--all", "refs/heads/*"}, {"--tags", "refs/tags/*"}, {"--mirror", "+refs/*:refs/*"}} {
		if in.has(many[0]) {
			refspecs = append(refspecs, many[1])
		}
	}
	if refspecs == nil {
		return clone.DefaultRefspecs(remote)
	}
	return refspecs
}

// maxUpdates bounds the arguments that are kept for all the refs of one push.
const maxUpdates = 20_000

// pushReadings returns a push's arguments once for each ref, with + as --force and : as --delete.
func (in *invocation) pushReadings(remote argument, clone *repo.Clone, refspecs []string) (readings [][]argument) {
	common := append(slices.DeleteFunc(slices.Clone(in.args), func(a argument) bool { return a.kind == operand }), remote)
	for _, refspec := range refspecs {
		for _, update := range clone.Updates(remote.text, refspec) {
			if len(readings)*len(common) > maxUpdates {
				return readings
			}
			ref := argument{text: update.Ref}
			if update.Ref == clone.Branch {
				ref.also = append(ref.also, "HEAD")
			}
			args := append(make([]argument, 0, len(common)+3), common...)
			if update.Forced || in.has("--force") {
				ref.also = append(ref.also, "+"+update.Ref)
				args = append(args, in.option("--force", "--force", -1))
			}
			if update.Deleted || in.has("--delete") {
				ref.also = append(ref.also, ":"+update.Ref)
				args = append(args, in.option("--delete", "--delete", -2))
			}
			readings = append(readings, slices.Insert(args, len(common), ref))
		}
	}
	if readings == nil {
		return [][]argument{common}
	}
	return readings
}

// pushSubmodules walks the pushes that one from above starts in the submodules.
func (w *walker) pushSubmodules(in *invocation, clone *repo.Clone, remote string, at scope) {
	mode := cmp.Or(in.value("--recurse-submodules"), clone.Get("push.recurseSubmodules"))
	if mode == "" && clone.IsSet("submodule.recurse") {
		mode = "on-demand"
	}
	if mode != "on-demand" && mode != "only" || in.has("--no-recurse-submodules") {
		return
	}
	for _, folder := range clone.Submodules() {
		words := []string{"git", "push", "--recurse-submodules=on-demand"}
		if operands := in.texts(operand); len(operands) > 0 && slices.Contains(clone.Remotes(), remote) {
			words = append(words, operands...)
		}
		at.dir, at.gitDir = folder, ""
		if w.repeats(minParsed) {
			w.command(words, new(at))
		}
	}
	in.harmless = mode == "only"
}
