// Package version says which build of meshd this is.
package version

import (
	"runtime/debug"
	"sync"
)

// release is set by the linker in a packaged build.
var release string

// String returns the release, else what the Go tool recorded.
func String() string {
	if release != "" {
		return release
	}
	return recorded()
}

var recorded = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
