// Package version says which build of meshd this is.
package version

import (
	"bytes"
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

// release is set by the linker in a packaged build.
var release string

// unversioned begins the name of a build whose source is not known.
const unversioned = "devel"

// String returns the release, else the source that the Go tool recorded, else "devel" and the start of the build's ID.
func String() string {
	if release != "" {
		return release
	}
	return recorded()
}

var recorded = sync.OnceValue(func() string {
	info, _ := debug.ReadBuildInfo()
	if source := Source(info); source != "" {
		return source
	}
	self, _ := os.Executable()
	return strings.TrimSuffix(unversioned+"-"+buildID(self), "-")
})

// Source returns the module's version or the revision that a program was built from, or "" if it has neither.
func Source(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	if v := info.Main.Version; v != "" && v != "(devel)" {
		return v
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	revision := settings["vcs.revision"]
	revision = revision[:min(len(revision), 12)]
	if revision != "" && settings["vcs.modified"] == "true" {
		return revision + "+dirty"
	}
	return revision
}

// Differ reports whether two machines' versions are known to be of different source.
// A build's ID does not tell, since it also differs from system to system.
func Differ(a, b string) bool {
	return a != b && (!strings.HasPrefix(a, unversioned) || !strings.HasPrefix(b, unversioned))
}

// buildID returns the start of the hash of a program's content, or "". It is the last
// of the four hashes that "go tool buildid" prints, which the linker puts near the start of the file.
func buildID(program string) string {
	const within, hashLength = 32 << 10, 20
	f, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer f.Close()
	start := make([]byte, within)
	n, _ := f.Read(start)
	for word := range bytes.FieldsFuncSeq(start[:n], func(r rune) bool { return r <= '"' || r > 'z' }) {
		if len(word) == 4*hashLength+3 && bytes.Count(word, []byte("/")) == 3 {
			return string(word[len(word)-hashLength:][:8])
		}
	}
	return ""
}
