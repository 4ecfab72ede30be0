package repo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/steer"
)

// Remotes returns the names of the clone's remotes: the preferred ones that it has, and then the rest by name.
func (c *Clone) Remotes(preferred ...string) (remotes []string) {
	for _, s := range c.settings {
		for _, suffix := range []string{".url", ".pushurl"} {
			if name, ok := between(s.key, "remote.", suffix); ok {
				remotes = append(remotes, name)
			}
		}
	}
	rank := func(name string) uint { return uint(slices.Index(preferred, name)) }
	slices.SortFunc(remotes, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b)) })
	return slices.Compact(remotes)
}

// Names returns all the names of the clone. The first is that of its origin, or else of another
// remote, or else of its main folder.
func (c *Clone) Names() []string {
	if c.names != nil || c.Root == "" {
		return c.names
	}
	c.names = []string{} // Two clones may be each other's origin.
	var names []string
	remotes := c.Remotes("origin", "upstream")
	for i, remote := range remotes {
		names = append(names, c.RemoteNames(remote)...)
		if i == 0 && len(names) == 0 {
			names = append(names, c.folderName())
		}
	}
	if !slices.Contains(remotes, "origin") {
		names = append(names, c.folderName())
	}
	if c.git == c.Root {
		names = append(names, pathName(c.Root))
	}
	c.names = distinct(names)
	return c.names
}

// RemoteNames returns the names of the repositories that a remote fetches from, and then of those that it pushes to.
func (c *Clone) RemoteNames(remote string) (names []string) {
	for _, url := range c.All("remote." + remote + ".url") {
		names = append(names, c.fetchNames(url)...)
	}
	return append(names, c.PushNames(remote)...)
}

func distinct(names []string) (out []string) {
	for _, name := range names {
		if name != "" && len(out) < maxNames && !slices.Contains(out, name) {
			out = append(out, name)
		}
	}
	return out
}

// main returns the folder of the clone to which a worktree belongs.
func (c *Clone) main() string {
	if strings.HasPrefix(filepath.Base(c.common), ".") {
		return filepath.Dir(c.common)
	}
	return cmp.Or(c.common, c.Root)
}

func (c *Clone) folderName() string {
	return clean(strings.ReplaceAll(filepath.Base(c.main()), ":", "-"))
}

// rewrite applies the longest rule of a kind, such as insteadof, that fits a URL.
func (c *Clone) rewrite(url, kind string) (rewritten string, ok bool) {
	rewritten, longest := url, -1
	for _, s := range c.settings {
		if base, isRule := between(s.key, "url.", kind); isRule && len(s.value) > longest && strings.HasPrefix(url, s.value) {
			rewritten, longest = base+url[len(s.value):], len(s.value)
		}
	}
	return rewritten, longest >= 0
}

// fetchNames returns the names of the repository at a URL. A folder that stands in for a host has the host's name too.
func (c *Clone) fetchNames(url string) []string {
	actual, _ := c.rewrite(url, ".insteadof")
	if isLocal(actual) && !isLocal(url) && strings.Contains(clean(url), "/") {
		return distinct([]string{clean(url), c.nameOf(actual)})
	}
	return distinct([]string{c.nameOf(actual)})
}

// PushNames returns the names of the repositories that a push to a remote, or to a URL, goes to.
func (c *Clone) PushNames(remote string) (names []string) {
	urls := c.All("remote." + remote + ".pushurl")
	if len(urls) == 0 {
		if urls = c.All("remote." + remote + ".url"); len(urls) == 0 {
			urls = []string{remote}
		}
		for _, url := range urls {
			if actual, ok := c.rewrite(url, ".pushinsteadof"); ok {
				names = append(names, c.nameOf(actual))
			}
		}
	}
	if len(names) == 0 {
		for _, url := range urls {
			names = append(names, c.fetchNames(url)...)
		}
	}
	return distinct(names)
}

// ForgeNames returns the names of the repository that gh or glab would act on.
// resolved is the setting in which the program keeps its user's choice.
func (c *Clone) ForgeNames(resolved string, preferred ...string) []string {
	remotes := c.Remotes(preferred...)
	if len(remotes) == 0 {
		return c.Names()
	}
	picked := remotes[0]
	for _, remote := range remotes {
		choice := c.Get("remote." + remote + "." + resolved)
		if choice == "base" {
			picked = remote
			break
		}
		if strings.Contains(choice, "/") {
			return []string{clean(strings.TrimPrefix(choice, "base:"))}
		}
	}
	if urls := c.All("remote." + picked + ".url"); len(urls) > 0 {
		return c.fetchNames(urls[0])
	}
	return c.PushNames(picked)
}

func isLocal(url string) bool {
	before, _, hasColon := strings.Cut(url, ":")
	return !hasColon || strings.Contains(before, "/") || strings.HasPrefix(url, "file://")
}

// nameOf returns the name of the repository at a URL that needs no more rewriting, or "".
func (c *Clone) nameOf(url string) string {
	if url == "" || !isLocal(url) {
		return clean(url)
	}
	path := from(c.main(), c.finder.withHome(strings.TrimPrefix(url, "file://")))
	path = strings.TrimSuffix(path, "/.git")
	if resolved := c.finder.Resolve(path); c.finder.Root(resolved) == resolved {
		other := c.finder.Clone(resolved)
		// A bare copy of a repository on the same disk is a fork, with a name of its own.
		isOwn := other.git == other.Root && isLocal(other.Get("remote.origin.url")) && !other.IsSet("remote.origin.mirror")
		if !isOwn && len(other.Names()) > 0 {
			return other.Names()[0]
		}
	}
	if _, err := os.Lstat(path); err != nil {
		path = clean("file:" + path) // It may be a mistyped URL, with a password in it.
	}
	return pathName(path)
}

// pathName names a bare repository by the last two segments of its path.
func pathName(path string) string {
	segments := strings.Split(path, "/")
	return clean(strings.ReplaceAll(strings.Join(segments[max(0, len(segments)-2):], "/"), ":", "-"))
}

func clean(text string) string {
	name, _ := steer.CleanRepo(text)
	return name
}
