package client

import (
	"errors"
	"os"
	"testing"
)

func TestAFolderAsAnAddressSaysWhichRemotesItLeavesOut(t *testing.T) {
	const origin = "[remote \"origin\"]\nurl = git@host:ben/shop\n"
	for config, want := range map[string]string{
		origin: "",
		origin + "[remote \"web\"]\nurl = https://host/ben/shop.git\n":   "",
		origin + "[remote \"upstream\"]\nurl = https://host/acme/shop\n": "repo:. means only ben/shop here; for its remote upstream, write repo:acme/shop",
	} {
		t.Chdir(t.TempDir())
		if err := errors.Join(os.Mkdir(".git", 0o700), os.WriteFile(".git/config", []byte(config), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got, named := ForkWarning("repo:."), ForkWarning("repo:ben/shop"); got != want || named != "" {
			t.Errorf("%q gives %q and %q, want %q and nothing", config, got, named, want)
		}
	}
}
