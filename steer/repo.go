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
// Nothing of a URL's user, password, query or fragment gets into the name.
func CleanRepo(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	host, isURL := "", strings.Contains(name, ":")
	if isURL {
		var ok bool
		if host, name, ok = splitURL(name); !ok {
			return "", errors.New("the repository's name cannot be told from a password or token in that URL\nhint: give the name alone, such as acme/shop")
		}
	}
	segments := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if host, _, _ = strings.Cut(host, ":"); strings.HasSuffix(host, "dev.azure.com") || strings.HasSuffix(host, ".visualstudio.com") {
		segments = azurePath(host, segments)
	} else if isURL && len(segments) > 2 && segments[0] == "scm" { // Bitbucket Server has it in only some of its URLs.
		segments = segments[1:]
	} else if host == "github.com" || host == "bitbucket.org" { // What follows is a page of the repository.
		segments = segments[:min(len(segments), 2)]
	} else if page := slices.Index(segments, "-"); isURL && page > 0 { // GitLab marks where that begins.
		segments = segments[:page]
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

// azurePath returns the organisation, the project and the repository, from any of Azure DevOps' URLs.
func azurePath(host string, segments []string) []string {
	if len(segments) > 0 && segments[0] == "v3" {
		return segments[1:]
	}
	segments = slices.DeleteFunc(segments, func(s string) bool { return s == "defaultcollection" || s == "_optimized" || s == "_full" })
	if organisation, ok := strings.CutSuffix(host, ".visualstudio.com"); ok && organisation != "vs-ssh" {
		segments = slices.Insert(segments, 0, organisation)
	}
	// The project may be left out if the repository has its name.
	if len(segments) == 3 && segments[1] == "_git" && !strings.HasPrefix(host, "vs-ssh.") {
		segments[1] = strings.TrimSuffix(segments[2], ".git")
	}
	return slices.DeleteFunc(segments, func(s string) bool { return s == "_ssh" })
}

// SameRepo reports whether two clean names are of one repository. A host may serve
// under a path in only some of its URLs, so gitlab/acme/shop is acme/shop.
func SameRepo(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	front, ends := strings.CutSuffix(a, b)
	return a == b || ends && strings.HasSuffix(front, "/") && strings.Contains(b, "/")
}

// afterPath has the characters that end a URL's path.
const afterPath = "?#;&"

// splitURL returns the host and the path of a remote, in any form that git takes.
// It does not trust the URL to be well formed, since people paste passwords with
// a / or a ? in them. It fails where it cannot tell the path from a secret.
func splitURL(url string) (host, path string, ok bool) {
	if helper, address, found := strings.Cut(url, "::"); found && !strings.ContainsAny(helper, ":/@[") {
		if helper == "ext" { // The address is a command line.
			return "", "", false
		}
		url = address
	}
	scheme, rest, hasScheme := strings.Cut(url, "://")
	if hasScheme = hasScheme && !strings.ContainsAny(scheme, ":/@"+afterPath); hasScheme {
		url = rest
	}
	before, after := url, ""
	if end := strings.IndexAny(url, afterPath); end >= 0 {
		before, after = url[:end], url[end:]
	}
	host, path = splitHost(before, hasScheme)
	// An @ with a path behind it may end a password, which the mark before it was then a part of.
	if _, behind, found := strings.Cut(after, "@"); found && strings.ContainsAny(behind, "/:") {
		if path != "" && !isPassword(host) {
			return "", "", false
		}
		if hasScheme {
			behind = "git://" + behind
		}
		return splitURL(behind)
	}
	return host, path, !isPassword(host) && !runsOn(path)
}

// runsOn reports whether a path in lower case goes on into a query or a password, also a percent-encoded one.
func runsOn(path string) bool {
	for range 3 {
		path = strings.ReplaceAll(path, "%25", "%")
	}
	marks := []string{"=", "%3d", "%3f", "%23", "%3b", "%40", ".git%", ".git "}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(path, mark) })
}

// splitHost drops all up to the last @, and cuts the rest after its host.
func splitHost(url string, hasScheme bool) (host, path string) {
	separators := "/:"
	if hasScheme {
		separators = "/"
	}
	host = url[strings.LastIndexByte(url, '@')+1:]
	// An IPv6 address has colons of its own.
	start := strings.IndexByte(host, ']') + 1
	if !strings.HasPrefix(host, "[") {
		start = 0
	}
	if end := strings.IndexAny(host[start:], separators); end >= 0 {
		return host[:start+end], host[start+end+1:]
	}
	return host, ""
}

// isPassword reports whether what stands in a host's place has more than a port after its colon.
func isPassword(host string) bool {
	_, port, _ := strings.Cut(host[strings.LastIndexByte(host, ']')+1:], ":")
	return strings.Trim(port, "0123456789") != ""
}
