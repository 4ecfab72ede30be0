package steer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// CleanRepo returns the name by which a repository is addressed, such as
// acme/shop. It takes that name or any URL of the repository, in any letter case.
func CleanRepo(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	host, rest, hasColon := strings.Cut(name, ":")
	if url, isURL := strings.CutPrefix(rest, "//"); isURL {
		host, name, _ = strings.Cut(url, "/")
	} else if hasColon {
		name = rest
	}
	segments := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	// Azure DevOps and Bitbucket Server each have one segment in only some of their URLs.
	if hasColon && len(segments) > 2 && (segments[0] == "scm" || segments[0] == "v3" && strings.Contains(host, "azure")) {
		segments = segments[1:]
	}
	name = strings.Join(slices.DeleteFunc(segments, func(s string) bool { return s == "_git" }), "/")
	for strings.HasSuffix(name, ".git") {
		name = strings.TrimRight(strings.TrimSuffix(name, ".git"), "/")
	}
	// A folder may be called anything, and an address may not.
	name = strings.Map(func(r rune) rune {
		if r == '@' || r == ':' || unicode.IsSpace(r) || !unicode.IsPrint(r) {
			return '-'
		}
		return r
	}, name)
	switch {
	case name == "":
		return "", errors.New("the repository's name is empty")
	case len(name) > maxLane:
		return "", fmt.Errorf("the repository's name takes %d bytes, and the limit is %d", len(name), maxLane)
	}
	return name, nil
}
