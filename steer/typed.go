package steer

import (
	"cmp"
	"slices"
	"strings"
)

// CutLane returns the lane and the machine of an address such as lane:OPS-152/review@ben.
func CutLane(text string) (lane, machine string, ok bool) {
	form, rest, ok := strings.Cut(text, ":")
	lane, machine, _ = strings.Cut(rest, "@")
	return lane, strings.TrimSpace(machine), ok && strings.EqualFold(strings.TrimSpace(form), "lane")
}

// CutRepo is CutLane for an address such as repo:acme/shop@ben, whose name may be a URL with an @ of its own.
func CutRepo(text string) (name, machine string, ok bool) {
	form, name, ok := strings.Cut(text, ":")
	if at := strings.LastIndexByte(name, '@'); at >= 0 && !strings.ContainsAny(name[at:], ":/") {
		name, machine = name[:at], cmp.Or(strings.TrimSpace(name[at+1:]), "@")
	}
	name = strings.TrimSpace(name)
	if host, rest, _ := strings.Cut(name, "/"); !IsFolder(name) && strings.Contains(host, ".") && !strings.Contains(host, ":") && strings.Contains(rest, "/") {
		name = "https://" + name // as in github.com/acme/shop
	}
	return name, machine, ok && strings.EqualFold(strings.TrimSpace(form), "repo")
}

// IsFolder reports whether a name from [CutRepo] is a folder's path, such as . or /src/shop.
func IsFolder(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return name != "" && slices.Contains([]string{"", ".", ".."}, first)
}
