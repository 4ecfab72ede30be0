package repo

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// An Update is what a push does to one ref of the remote.
type Update struct {
	// Ref is the name of the branch or tag there, without refs/heads/ or refs/tags/.
	Ref             string
	Forced, Deleted bool
}

// PushRemote returns the remote of a push that names none.
func (c *Clone) PushRemote() string {
	remote := cmp.Or(c.Get("branch."+c.Branch+".pushRemote"), c.Get("remote.pushDefault"), c.Get("branch."+c.Branch+".remote"))
	if remotes := c.Remotes(); remote == "" && len(remotes) == 1 {
		return remotes[0]
	}
	return cmp.Or(remote, "origin")
}

// DefaultRefspecs returns those of a push to a remote that names none.
func (c *Clone) DefaultRefspecs(remote string) []string {
	configured := c.All("remote." + remote + ".push")
	switch mode := c.Get("push.default"); {
	case c.IsSet("remote." + remote + ".mirror"):
		return []string{"+refs/*:refs/*"}
	case len(configured) > 0:
		return configured
	case mode == "matching":
		return []string{":"}
	case mode == "nothing" || c.Branch == "":
		return nil
	}
	return []string{c.Branch}
}

// Updates returns what pushing a refspec to a remote may do.
func (c *Clone) Updates(remote, refspec string) (updates []Update) {
	refspec, forced := strings.CutPrefix(refspec, "+")
	if refspec == ":" {
		refspec = "refs/heads/*"
	}
	source, target, hasTarget := strings.Cut(refspec, ":")
	switch {
	case strings.HasPrefix(source, "^"):
		return nil
	case strings.Contains(source, "*") && c.common != "":
		for _, ref := range c.Refs() {
			if mapped, ok := mapRef(source, cmp.Or(target, source), ref); ok {
				updates = append(updates, Update{Ref: shortRef(mapped), Forced: forced})
			}
		}
		return updates
	case hasTarget:
		return []Update{{shortRef(target), forced, source == ""}}
	case source == "HEAD" || source == "@":
		return []Update{{Ref: cmp.Or(c.Branch, "HEAD"), Forced: forced}}
	}
	branch := shortRef(source)
	for _, rule := range c.All("remote." + remote + ".push") {
		rule, forces := strings.CutPrefix(rule, "+")
		source, target, _ := strings.Cut(rule, ":")
		if mapped, ok := mapRef(source, target, "refs/heads/"+branch); ok && target != "" {
			return []Update{{Ref: shortRef(mapped), Forced: forced || forces}}
		}
	}
	if mode := c.Get("push.default"); mode == "upstream" || mode == "tracking" {
		branch = cmp.Or(shortRef(c.Get("branch."+branch+".merge")), branch)
	}
	return []Update{{Ref: branch, Forced: forced}}
}

// mapRef returns where a refspec, which may have a star on each side, sends a ref.
func mapRef(source, target, ref string) (mapped string, ok bool) {
	prefix, suffix, hasStar := strings.Cut(source, "*")
	if !hasStar {
		return target, source == ref
	}
	middle, ok := between(ref, prefix, suffix)
	return strings.Replace(target, "*", middle, 1), ok
}

func shortRef(ref string) string {
	for _, prefix := range []string{"refs/heads/", "refs/tags/", "heads/", "tags/"} {
		if short, ok := strings.CutPrefix(ref, prefix); ok {
			return short
		}
	}
	return ref
}

// Refs returns the full names of the clone's refs, up to a limit, with the branches first.
func (c *Clone) Refs() []string {
	if c.refs != nil || c.common == "" {
		return c.refs
	}
	refs := []string{"refs/heads/" + cmp.Or(c.Branch, "HEAD")}
	_ = filepath.WalkDir(filepath.Join(c.common, "refs"), func(path string, entry fs.DirEntry, err error) error {
		if len(refs) > maxRefs {
			return fs.SkipAll
		}
		if err == nil && !entry.IsDir() {
			refs = append(refs, path[len(c.common)+1:])
		}
		return nil
	})
	for line := range strings.Lines(read(filepath.Join(c.common, "packed-refs"))) {
		if _, ref, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(ref, "refs/") {
			refs = append(refs, ref)
		}
	}
	slices.Sort(refs)
	refs = slices.Compact(refs)
	c.refs = refs[:min(len(refs), maxRefs)]
	return c.refs
}

// Submodules returns the folders of those that are checked out.
func (c *Clone) Submodules() (folders []string) {
	if c.Root == "" {
		return nil
	}
	for _, s := range parseConfig(read(filepath.Join(c.Root, ".gitmodules"))) {
		folder := filepath.Join(c.Root, s.value)
		if _, isPath := between(s.key, "submodule.", ".path"); isPath && len(folder) > len(c.Root) && c.finder.Root(folder) == folder {
			folders = append(folders, folder)
		}
	}
	return folders
}
