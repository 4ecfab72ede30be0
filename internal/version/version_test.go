package version

import (
	"os"
	"os/exec"
	"path"
	"runtime/debug"
	"testing"
)

func TestTheVersionIsTheModulesOrElseTheRevision(t *testing.T) {
	revision := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123"}
	for want, info := range map[string]debug.BuildInfo{
		"v3.0.1":             {Main: debug.Module{Version: "v3.0.1"}, Settings: []debug.BuildSetting{revision}},
		"0123456789ab":       {Main: debug.Module{Version: "(devel)"}, Settings: []debug.BuildSetting{revision}},
		"0123456789ab+dirty": {Settings: []debug.BuildSetting{revision, {Key: "vcs.modified", Value: "true"}}},
		"":                   {Main: debug.Module{Version: "(devel)"}},
	} {
		if got := Source(&info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestABuildWithNeitherIsNamedByItsID(t *testing.T) {
	self, _ := os.Executable()
	id, err := exec.Command("go", "tool", "buildid", self).Output()
	if err != nil {
		t.Fatal(err)
	}
	if want := "devel-" + path.Base(string(id))[:8]; String() != want {
		t.Errorf("got %q, want %q", String(), want)
	}
	if Differ(String(), "devel-0ther0ne") || !Differ(String(), "v3.0.0") || !Differ("v3.0.0", "v3.0.1") {
		t.Error("only a known source tells two machines' versions apart")
	}
}
