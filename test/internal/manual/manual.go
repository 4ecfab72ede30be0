// Package manual reads the recipes out of the README and the docs, for the tests that run them.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A Block is the text between two fences.
type Block struct{ Language, Text string }

// Read returns a file of the repository, for a test in a folder of test.
func Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Blocks returns those of a page, in their order.
func Blocks(t testing.TB, page string) (blocks []Block) {
	t.Helper()
	for _, found := range regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$").FindAllStringSubmatch(Read(t, page), -1) {
		blocks = append(blocks, Block{found[1], found[2]})
	}
	return blocks
}

// With returns the text of a page's first block that has some words.
func With(t testing.TB, page, words string) string {
	t.Helper()
	for _, b := range Blocks(t, page) {
		if strings.Contains(b.Text, words) {
			return b.Text
		}
	}
	t.Fatalf("%s has no recipe with %q", page, words)
	return ""
}

// A Step is one of a GitHub workflow or action.
type Step struct {
	Name  string            `yaml:"name,omitempty"`
	ID    string            `yaml:"id,omitempty"`
	If    string            `yaml:"if,omitempty"`
	Uses  string            `yaml:"uses,omitempty"`
	With  map[string]string `yaml:"with,omitempty"`
	Shell string            `yaml:"shell,omitempty"`
	Env   map[string]string `yaml:"env,omitempty"`
	Run   string            `yaml:"run,omitempty"`
}

// Steps returns those of an action, or of a workflow's one job.
func Steps(t testing.TB, text string) []Step {
	t.Helper()
	type job struct{ Steps []Step }
	var file struct {
		Runs job
		Jobs map[string]job
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	for _, only := range file.Jobs {
		return only.Steps
	}
	return file.Runs.Steps
}
