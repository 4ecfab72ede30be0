package hook

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"meshd/internal/session"
)

// Usage is the hook's command line.
const Usage = "meshd-hook [--store DIR] [--from PLACE] [--timeout D] HARNESS [EVENT] [-- CMD...]"

type arguments struct {
	store, harness, event string
	// from tells this entry from others that the harness may run too. It is empty in the user's settings.
	from string
	// timeout is how long the harness lets the hook run, if it was said.
	timeout time.Duration
	// inner is the user's own stop command. It is set on an error too.
	inner []string
}

// parseArguments takes flags on either side of the harness's name, which the
// flag package would not.
func parseArguments(args []string) (a arguments, err error) {
	if i := slices.Index(args, "--"); i >= 0 {
		args, a.inner = args[:i], args[i+1:]
	}
	var words []string
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			words = append(words, args[i])
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !joined && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch {
		case name == "store" && value != "":
			a.store = value
		case name == "from" && slices.Contains([]string{session.FromSystem, session.FromProject, session.FromRun}, value):
			a.from = value
		case name == "timeout":
			if a.timeout, err = time.ParseDuration(value); err != nil {
				return a, err
			}
		default:
			return a, fmt.Errorf("bad flag %q", name)
		}
	}
	if len(words) == 0 || len(words) > 2 {
		return a, fmt.Errorf("usage: %s", Usage)
	}
	a.harness, a.event = strings.ToLower(words[0]), strings.Join(words[1:], "")
	return a, nil
}
