//go:build !linux

package session

// A watch is Linux's alone. Elsewhere a table looks at every file.
type watch struct{}

func watchFolder(string) *watch { return nil }

func (*watch) changed() (names map[string]bool, known bool) { return nil, false }

func (*watch) close() {}
