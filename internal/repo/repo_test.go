package repo

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"meshd/steer"
)

func TestClonesWorktreesAndSubfoldersAgree(t *testing.T) {
	dir := t.TempDir()
	git := func(args string) {
		t.Helper()
		cmd := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, strings.Fields(args)...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	want := func(name string) {
		t.Helper()
		for _, path := range []string{"Shop", "Shop/new/file", "tree", "clone/src"} {
			if got, _ := new(Finder).Name(filepath.Join(dir, path)); got != name {
				t.Errorf("%s is in %q, want %q", path, got, name)
			}
		}
	}
	for _, args := range []string{"init Shop", "-C Shop commit --allow-empty -m one", "-C Shop worktree add ../tree", "clone Shop clone"} {
		git(args)
	}
	want("shop")
	for _, url := range []string{
		"git@github.com:Acme/Shop.git", "https://user:token@GitHub.com/acme/shop/", "ssh://git@host:2222/acme/shop.git", "gh:acme/shop",
		"https://host/scm/acme/shop.git", "file:///srv/git/acme/shop.git",
		"https://ben:abc/SECRET@host/acme/shop", "https://host/acme/shop.git?private_token=SECRET", "https://ben:a;b#SECRET@host/acme/shop",
		"host/acme/shop.git?token=a/SECRET", "file:///srv/acme/shop.git?token=SECRET", "ben/SECRET@host:acme/shop",
	} {
		git("-C Shop config remote.origin.url " + url)
		want("acme/shop")
	}
	for _, url := range []string{"SECRET@host/shop", "https://ben:1/SECRET?x@host/acme/other", "https://ben:SECRET@host"} {
		git("-C Shop config remote.origin.url " + url)
		want("shop")
	}
}

func TestAHandEditedURLGivesAwayNoPassword(t *testing.T) {
	for url, want := range map[string]string{
		"https://ben:ab/SECRET#x@host/acme/shop": "acme/shop", "https://ben:ab/SECRET;x@host/acme/shop # mine": "acme/shop",
		"git@host:acme/shop # was git@old:a/b": "acme/shop", "git@host:acme/shop;mine": "acme/shop",
		"https://ben:123/SECRET;x@host/acme/shop": "", "ben:SECRET#x@host:acme/shop": "", "https://ben:ab/SECRET #x@host/acme/shop": "",
		"https://host/acme/shop.git%3Fprivate_token%3DSECRET": "",
	} {
		for _, setting := range []string{"origin\"]\nurl", "origin\"]\npushurl", "upstream\"]\nurl"} {
			dir := filepath.Join(t.TempDir(), "folder")
			if err := os.MkdirAll(dir+"/.git", 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(dir+"/.git/config", []byte("[remote \""+setting+" = "+url+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			if names := new(Finder).Names(dir); names[0] != cmp.Or(want, "folder") || len(names) > 1 && names[1] != "folder" {
				t.Errorf("%q = %s gives %q", setting, url, names)
			}
		}
	}
}

func FuzzOrigin(f *testing.F) {
	f.Add("[Remote \"origin\"] URL = \"git@h:a/b.git\" ; c\r\n")
	f.Fuzz(func(t *testing.T, config string) {
		name, err := steer.CleanRepo((&Clone{settings: parseConfig(config)}).Get("remote.origin.url"))
		if err != nil {
			return
		}
		var a steer.Address
		if err := a.UnmarshalText([]byte(steer.Address{Repo: name}.String())); err != nil || a.Repo != name {
			t.Errorf("%q is no address: %v", name, err)
		}
	})
}
