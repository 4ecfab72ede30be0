// Package layout_test pins who may import whom.
package layout_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// list returns, for each package of the module, the paths in a field of "go list".
func list(t *testing.T, field string) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "meshd/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		packages[paths[0]] = paths[1:]
	}
	return packages
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

func TestImportsWithinTheModule(t *testing.T) {
	imports := list(t, "Imports")
	for pkg, allowed := range map[string][]string{
		"meshd/steer":          nil,
		"meshd/membership":     nil,
		"meshd/admission":      {"meshd/steer", "meshd/internal/store"},
		"meshd/mesh":           {"meshd/membership", "meshd/internal/catchup"},
		"meshd/internal/store": nil,
		"meshd/gate": {
			"meshd/steer", "meshd/internal/store", "meshd/internal/sys", "meshd/internal/history", "meshd/internal/repo",
			"meshd/internal/harness", "meshd/internal/hook/index", "meshd/internal/hook/match", "meshd/internal/hook/request", "meshd/internal/hook/session",
		},
		"meshd/internal/hook":    {"meshd/gate", "meshd/steer", "meshd/internal/store", "meshd/internal/sys", "meshd/internal/harness", "meshd/internal/hook/request", "meshd/internal/hook/session"},
		"meshd/internal/history": {"meshd/internal/store"},
		"meshd/internal/sys":     nil,
		"meshd/cmd/meshd-hook":   {"meshd/internal/hook"},
		"meshd/internal/status": {
			"meshd/steer", "meshd/admission", "meshd/membership", "meshd/internal/line", "meshd/internal/hook/session", "meshd/internal/version", "meshd/internal/agents",
			"meshd/internal/harness", "meshd/internal/human",
		},
	} {
		if len(imports[pkg]) == 0 {
			t.Errorf("there is no package %s", pkg)
		}
		for _, path := range imports[pkg] {
			if under(path, "meshd") && !slices.Contains(allowed, path) {
				t.Errorf("%s imports %s", pkg, path)
			}
		}
	}
	for pkg, paths := range imports {
		for _, path := range paths {
			if path == "meshd/node" && !under(pkg, "meshd/internal/cli", "meshd/test/internal/testbed") {
				t.Errorf("%s imports node, which only the command line and the test cluster may", pkg)
			}
			if under(path, "meshd/test") && !under(pkg, "meshd/test") {
				t.Errorf("%s imports %s, which is for tests", pkg, path)
			}
			if path == "meshd/internal/ledger" && under(pkg, "meshd/internal/cli") && pkg != "meshd/internal/cli/doctor" {
				t.Errorf("%s imports the ledger, and is to ask the client", pkg)
			}
			if path == "unsafe" && !under(pkg, "meshd/test", "meshd/internal/sys") {
				t.Errorf("%s imports unsafe", pkg)
			}
			if under(path, "github.com/libp2p", "github.com/multiformats") && pkg != "meshd/mesh" && !strings.HasSuffix(path, "/gologshim") {
				t.Errorf("%s imports %s, which only mesh may", pkg, path)
			}
		}
	}
	for _, pure := range []string{"meshd/steer", "meshd/membership", "meshd/internal/catchup", "meshd/internal/agents", "meshd/internal/status", "meshd/internal/words"} {
		for _, path := range imports[pure] {
			if under(path, "os", "net", "syscall", "context") {
				t.Errorf("%s is to be pure, and imports %s", pure, path)
			}
		}
	}
}

func TestWhatEachPackageLinks(t *testing.T) {
	deps := list(t, "Deps")
	for pkg, banned := range map[string][]string{
		"meshd/cmd/meshd-hook":  {"net", "crypto", "golang.org/x/crypto", "github.com/libp2p"},
		"meshd/gate":            {"net", "crypto", "github.com/libp2p"},
		"meshd/steer":           {"crypto"},
		"meshd/admission":       {"crypto"},
		"meshd/internal/ledger": {"github.com/libp2p"},
	} {
		if len(deps[pkg]) == 0 {
			t.Errorf("there is no package %s", pkg)
		}
		for _, path := range deps[pkg] {
			if under(path, banned...) {
				t.Errorf("%s links %s", pkg, path)
			}
		}
	}
}
