// Package layout_test pins who may import whom.
package layout_test

import (
	"os/exec"
	"path"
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

// order lists every package but the tests'. Each may import only those on earlier lines, and an entry includes the folders in it
// that no later entry names. A star stands for any one folder.
var order = [][]string{
	{"steer", "membership"},
	{"internal/sys", "internal/version", "internal/human", "internal/beat"},
	{"internal/store", "internal/repo"},
	{"internal/history"},
	{"internal/harness"},
	{"internal/harnesses"},
	{"internal/match", "internal/request"},
	{"admission", "internal/rules"},
	{"internal/index"},
	{"internal/session"},
	{"internal/approval", "internal/limit"},
	{"gate"},
	{"internal/hook"},
	{"internal/install", "internal/service"},
	{"internal/harness/*/setup"},
	{"internal/harnesses/setups"},
	{"internal/line", "internal/team", "internal/config", "internal/catchup"},
	{"internal/privacy", "mesh"},
	{"internal/agents"},
	{"internal/status"},
	{"internal/ledger", "internal/peers", "internal/control", "internal/recorder", "internal/words"},
	{"internal/archive"},
	{"internal/client"},
	{"internal/web"},
	{"internal/daemon"},
	{"node"},
	{"internal/cli"},
	{"cmd"},
}

// place returns the entry of order that holds pkg, and the line that it is on.
func place(pkg string) (entry string, line int) {
	for line, entries := range slices.Backward(order) {
		for _, entry := range entries {
			if matches, _ := path.Match("meshd/"+entry, pkg); matches || under(pkg, "meshd/"+entry) {
				return entry, line
			}
		}
	}
	return "", 0
}

func TestEachPackageImportsOnlyThoseAboveIt(t *testing.T) {
	used := map[string]bool{}
	for pkg, paths := range list(t, "Imports") {
		if under(pkg, "meshd/test") {
			continue
		}
		entry, line := place(pkg)
		if entry == "" {
			t.Errorf("%s has no place in the order", pkg)
		}
		used[entry] = true
		for _, path := range paths {
			if other, at := place(path); other != "" && other != entry && at >= line {
				t.Errorf("%s imports %s, which is not above it", pkg, path)
			}
		}
	}
	for _, entry := range slices.Concat(order...) {
		if !used[entry] {
			t.Errorf("there is no package %s", entry)
		}
	}
}

func TestImportsThatOnlySomeMayHave(t *testing.T) {
	imports := list(t, "Imports")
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
	for _, pure := range []string{"meshd/steer", "meshd/membership", "meshd/internal/rules", "meshd/internal/catchup", "meshd/internal/agents", "meshd/internal/status", "meshd/internal/words"} {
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
		"meshd/cmd/meshd-hook":  {"net", "crypto", "golang.org/x/crypto", "github.com/libp2p", "meshd/internal/install"},
		"meshd/gate":            {"net", "crypto", "github.com/libp2p"},
		"meshd/mesh":            {"meshd/steer"},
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
