package integration

import (
	"os"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

func TestAFreezeOfOneRepository(t *testing.T) {
	c, ana, ben := pair(t)
	for folder, config := range map[string]string{"shop": "[remote \"origin\"]\nurl = git@github.com:Acme/shop.git\n", "blog": ""} {
		if err := os.MkdirAll(ben.Home+"/"+folder+"/.git", 0o700); err != nil {
			t.Fatal(err)
		}
		ben.WriteFile("../"+folder+"/.git/config", config)
		ben.Generic(testbed.Event{Event: "start", Session: folder, Cwd: ben.Home + "/" + folder})
	}
	refused := func(session, command string) bool {
		return ben.Generic(testbed.Event{Event: "pre-tool", Session: session, Cwd: ben.Home + "/" + session, Command: command}).Deny != ""
	}
	c.Wait("ana sees the repository", func() bool { return strings.Contains(ana.Must("sessions", "--json").Stdout, `"repo":"acme/shop"`) })

	wantResult(t, ana.Run("tell", "repo:acme/shpo", "hello"), 0, "the nearest are: acme/shop")
	wantResult(t, ana.Run("veto", "all", "--command", "git", "push"), 2, "--command 'git push'")
	wantResult(t, ana.Run("veto", "all", "no", "--command", "git", "push", "--force"), 2, "--command 'git push --force'")
	wantResult(t, ana.Run("veto", "all", "no", "--command", "git push", "--force"), 2, "--command 'git push --force'")
	wantResult(t, ana.Run("pause", "lane:*/deploy"), 1, "lane:OPS-152/deploy")
	wantResult(t, ana.Run("pause", "all", "--for", "5d"), 2, "at most 24h")

	freeze := ana.Steer("veto", "repo:https://github.com/ACME/shop.git", "release freeze", "--command", "git push", "--for", "5d")
	notes := strings.Join(freeze.Notes, "\n")
	if wantWords(t, "the notes", notes, "the program git, followed by push"); freeze.To != "repo:acme/shop" || strings.Contains(notes, "warning") {
		t.Errorf("got %+v", freeze)
	}
	wantResult(t, ben.Run("check", "--command", "git -C ../shop push", "--cwd", "blog", "--json"), 1, `"blocked":true,"by":"`+freeze.ID)
	wantResult(t, ben.Run("check", "--command", "git push", "--cwd", "blog"), 0, "not blocked")
	if !refused("shop", "git push origin main") || refused("blog", "git push") {
		t.Error("the freeze is not of the one repository")
	}
	cy := c.Join(ana, "cy", "member")
	c.Wait("a later member has it", func() bool { return len(cy.Status().InForce) == 1 })

	pause := ana.Steer("pause", "repo:acme/shop@ben")
	if len(pause.Sessions) != 1 || !refused("shop", "ls") || refused("blog", "ls") || !refused("blog", "cd ../shop && ls") {
		t.Errorf("the pause is not of the one repository: %+v", pause)
	}
	ana.Steer("resume", "repo:acme/shop")
	ana.Steer("lift", freeze.ID)
	if refused("shop", "git push") || refused("blog", "cd ../shop && ls") || len(ben.Status().InForce) != 0 {
		t.Error("something still holds")
	}
}
