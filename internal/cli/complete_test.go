package cli_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"meshd/internal/cli"
)

func TestEveryCommandsHelpHasAnExampleOfIt(t *testing.T) {
	subcommand := regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	seen := map[string]bool{}
	var walk func(path string)
	walk = func(path string) {
		var out bytes.Buffer
		args := append(strings.Fields(path)[1:], "--help")
		if code := cli.Run(t.Context(), cli.Process{Args: args, Getenv: func(string) string { return "" }, Stdout: &out, Stderr: &out}); code != 0 {
			t.Fatalf("%s --help exits %d: %s", path, code, &out)
		}
		seen[path] = true
		_, after, _ := strings.Cut(out.String(), "\nExamples:\n")
		examples, listed, _ := strings.Cut(after, "\n\n")
		if !strings.Contains(examples, path) {
			t.Errorf("the help of %s has no example of it:\n%s", path, &out)
		}
		for _, match := range subcommand.FindAllStringSubmatch(listed, -1) {
			walk(path + " " + match[1])
		}
	}
	walk("meshd")
	for _, path := range []string{"meshd pause", "meshd help", "meshd members revoke", "meshd service uninstall", "meshd completion zsh"} {
		if !seen[path] {
			t.Errorf("the walk did not reach %s", path)
		}
	}
}
