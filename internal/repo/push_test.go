package repo

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"meshd/steer"
)

// A desk is a home folder in which the real git runs.
type desk struct {
	*testing.T
	home string
}

func (d desk) try(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
	cmd.Dir, cmd.Env = d.home, []string{"HOME=" + d.home, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file", "PATH=" + os.Getenv("PATH")}
	out, err := cmd.Output()
	return string(out), err
}

func (d desk) git(commands ...string) {
	d.Helper()
	for _, command := range commands {
		if _, err := d.try(strings.Fields(command)...); err != nil {
			d.Fatalf("git %s: %v", command, err)
		}
	}
}

func (d desk) write(name, text string) {
	d.Helper()
	if err := os.WriteFile(d.home+"/"+name, []byte(strings.ReplaceAll(text, "HOME", d.home)), 0o600); err != nil {
		d.Fatal(err)
	}
}

func (d desk) finder() *Finder {
	return &Finder{Getenv: func(name string) string { return map[string]string{"HOME": d.home, "GIT_CONFIG_NOSYSTEM": "1"}[name] }}
}

func TestAPushLandsWhereGitSaysThatItWould(t *testing.T) {
	d, random := desk{t, t.TempDir()}, rand.New(rand.NewPCG(3, 4))
	d.git("init --bare acme/shop.git", "init --bare ben/shop.git", "init --bare cy/shop.git", "init -b main w", "-C w commit --allow-empty -m a", "-C w branch topic", "-C w tag v1")
	d.write("extra", "[remote \"upstream\"]\npushurl = HOME/cy/shop.git\n")
	compared := 0
	for range 120 {
		config := "[remote \"origin\"]\nurl = at:ben/shop.git\n[remote \"upstream\"]\nurl = at:acme/shop.git\n"
		for _, more := range []string{
			"[remote]\npushDefault = upstream", "[branch \"main\"]\nremote = upstream\nmerge = refs/heads/trunk", "[branch \"main\"]\npushRemote = origin",
			"[push]\ndefault = upstream", "[push]\ndefault = current", "[remote \"origin\"]\npush = refs/heads/*:refs/heads/ben/*",
			"[remote \"origin\"]\nurl = at:cy/shop.git", "[remote \"origin\"]\npushurl = at:acme/shop.git", "[url \"HOME/cy/\"]\npushInsteadOf = at:acme/",
			"[include]\npath = ../../extra", "[includeIf \"gitdir:~/w/\"]\npath = ~/extra", "[includeIf \"onbranch:topic\"]\npath = ~/extra",
		} {
			if random.IntN(4) == 0 {
				config += more + "\n"
			}
		}
		d.write("w/.git/config", config)
		d.write(".gitconfig", "[url \"HOME/\"]\ninsteadOf = at:\n[push]\ndefault = current\n")
		args := []string{[]string{"origin", "upstream", "at:acme/shop.git"}[random.IntN(3)], []string{"main", "HEAD", "@", "+topic", "HEAD:refs/heads/a", "v1", "refs/heads/*"}[random.IntN(7)]}
		args = args[:random.IntN(3)]
		out, err := d.try(append([]string{"-C", "w", "push", "--dry-run", "--porcelain"}, args...)...)
		if err != nil {
			continue // Git refuses it, so it lands nowhere.
		}
		var want, got []string
		var to string
		for line := range strings.Lines(out) {
			if url, ok := strings.CutPrefix(strings.TrimSpace(line), "To "); ok {
				to = pathName(url)
			} else if fields := strings.Split(line, "\t"); len(fields) == 3 {
				_, ref, _ := strings.Cut(fields[1], ":")
				want = append(want, to+" "+shortRef(ref))
			}
		}
		c := d.finder().Clone(d.home + "/w")
		remote := append(args, c.PushRemote())[0]
		refspecs := c.DefaultRefspecs(remote)
		if len(args) == 2 {
			refspecs = args[1:]
		}
		for _, name := range c.PushNames(remote) {
			for _, update := range c.Updates(remote, refspecs[0]) {
				got = append(got, name+" "+update.Ref)
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if compared++; !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("push %q lands in %q, want %q, with\n%s", args, got, want, config)
		}
	}
	if compared < 80 {
		t.Errorf("git accepted only %d pushes", compared)
	}
}

func TestConfigurationIsReadAsGitReadsIt(t *testing.T) {
	d := desk{t, t.TempDir()}
	text := "; c\r\n[Core] Bare\r\n[remote.Old]\n\turl=a  b ; c\n[remote \"A.b\\\"]\"] URL = \" x#\"y\\\n z\\t\\\"\n[alias]\nup = \"!f() { a; }; f\" # c\nnone =\n"
	d.write("config", text)
	want, err := d.try("config", "--file", "config", "--list")
	var got string
	for _, s := range parseConfig(text) {
		got += s.key + "=" + s.value + "\n"
	}
	if err != nil || got != strings.Replace(want, "core.bare\n", "core.bare=true\n", 1) {
		t.Errorf("got\n%swant\n%s%v", got, want, err)
	}
}

func TestEachKindOfCloneHasItsRemotesNames(t *testing.T) {
	d := desk{t, t.TempDir()}
	d.git("init fork", "-C fork remote add origin git@h:ben/shop", "-C fork remote add upstream https://h/acme/shop",
		"init lone", "-C lone remote add github https://h/acme/shop", "init --bare bare.git", "-C bare.git remote add origin https://h/acme/shop",
		"clone --mirror lone mirror.git", "init a", "init b", "-C a remote add origin ../b", "-C b remote add origin ../a")
	for _, folder := range []string{"fork", "fork/.git/refs", "lone", "bare.git", "bare.git/refs", "mirror.git"} {
		if names := d.finder().Names(d.home + "/" + folder); !slices.Contains(names, "acme/shop") {
			t.Errorf("%s is called %q", folder, names)
		}
	}
	if names := d.finder().Names(d.home + "/a"); len(names) == 0 {
		t.Error("a clone that is its origin's origin has no name")
	}
}

func TestAzuresURLsAreOneRepository(t *testing.T) {
	for _, url := range []string{
		"https://acme@dev.azure.com/acme/shop/_git/shop", "https://dev.azure.com/acme/_git/shop", "git@ssh.dev.azure.com:v3/acme/shop/shop",
		"https://acme.visualstudio.com/shop/_git/shop", "https://acme.visualstudio.com/DefaultCollection/_git/shop", "acme@vs-ssh.visualstudio.com:v3/acme/shop/shop",
	} {
		if name, err := steer.CleanRepo(url); name != "acme/shop/shop" {
			t.Errorf("%s is called %q (%v)", url, name, err)
		}
	}
}
