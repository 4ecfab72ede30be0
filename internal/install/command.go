package install

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"meshd/internal/harness"
)

// parkTimeout is how long a harness lets the pre-tool hook run. It outlasts
// any pause, because a harness runs the tool when the hook times out.
const parkTimeout = 25 * time.Hour

// absorber ends the command line for a harness that refuses every tool when a
// hook's program fails or is missing.
const absorber = " 2>/dev/null || true"

// An Invocation is a command line that runs meshd-hook.
type Invocation struct {
	Program, Store string
	// From is what follows --from.
	From string
	// Inner is the user's own stop command as they wrote it, from the "--" on.
	Inner string
	// waits is set on a waiter.
	waits bool
}

// CommandLine returns the shell text that runs the hook. Its form must not
// change between releases: a harness may ask for trust again when it does.
func (env Env) CommandLine(timeout time.Duration, args ...string) string {
	words := []string{Quote(env.Hook)}
	if !env.isManaged() {
		words = append(words, "--store", Quote(env.Store))
	}
	if from := env.from(); from != "" {
		words = append(words, "--from", from)
	}
	if timeout >= time.Hour {
		words = append(words, "--timeout", fmt.Sprintf("%.0fh", timeout.Hours()))
	} else if timeout > 0 {
		words = append(words, "--timeout", fmt.Sprintf("%.0fs", timeout.Seconds()))
	}
	return strings.Join(append(words, args...), " ")
}

// Quote makes any text one word of a shell command.
func Quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// ParseCommandLine recognises a line that runs the hook. A line that only
// mentions it, or builds a pipeline around it, is the user's.
func (env Env) ParseCommandLine(line string) (Invocation, bool) {
	var words []string
	var inner string
	config := &expand.Config{
		Env:       expand.FuncEnviron(env.Getenv),
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported },
	}
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(strings.TrimSuffix(line, absorber))) {
		if err != nil {
			return Invocation{}, false
		}
		if word.Lit() == "--" {
			inner = line[word.Pos().Offset():]
			break
		}
		fields, err := expand.Fields(config, word)
		if err != nil {
			return Invocation{}, false
		}
		words = append(words, fields...)
	}
	call, ok := env.parseWords(words)
	call.Inner = inner
	return call, ok
}

func (env Env) parseWords(words []string) (Invocation, bool) {
	if len(words) == 0 || words[0] != env.Hook && filepath.Base(words[0]) != "meshd-hook" {
		return Invocation{}, false
	}
	call := Invocation{Program: words[0]}
	if i := slices.Index(words, "--"); i >= 0 {
		words, call.Inner = words[:i], strings.Join(words[i:], " ")
	}
	call.waits = words[len(words)-1] == harness.WaitEvent
	for i, word := range words {
		if dir, ok := strings.CutPrefix(word, "--store="); ok {
			call.Store = dir
		} else if word == "--store" && i+1 < len(words) {
			call.Store = words[i+1]
		} else if word == "--from" && i+1 < len(words) {
			call.From = words[i+1]
		}
	}
	return call, true
}
