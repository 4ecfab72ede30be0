package integration

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

// storeFiles returns the content of each file in a local node's store.
func storeFiles(t *testing.T, n *testbed.Node) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(n.Store), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			files[name] = n.ReadFile(name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func writeStoreFile(t *testing.T, n *testbed.Node, name, data string) {
	t.Helper()
	path := filepath.Join(n.Store, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(data), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestTicketsExpiryUsesAndWithdrawalHoldAcrossARestart(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	brief, twice := ana.Invite("member", "--expires", "1s"), ana.Invite("steer", "--uses", "2")
	withdrawn := testbed.JSON[testbed.Invitation](ana, "invite")
	ana.Must("invite", "withdraw", withdrawn.ID)
	c.Node("ben").Must("join", twice, "--name", "ben")
	ana.Kill()
	ana.Start()

	c.Wait("one ticket is open", func() bool { return len(testbed.JSON[[]testbed.Invitation](ana, "invite", "list")) == 1 })
	wantWords(t, "the list", ana.Must("invite", "list").Stdout, "steer", "1 of 2")
	c.Node("cy").Must("join", twice, "--name", "cy")
	late := c.Node("late")
	for ticket, why := range map[string]string{brief: "expired", twice: "used up", withdrawn.Ticket: "withdrawn"} {
		wantFailure(t, late.Run("join", ticket), "the inviter refused", why)
	}
	waitForRoster(c, "ana:admin ben:steer cy:steer", ana)
}

func TestTwoJoinersRacingForOneUseYieldOneMember(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ticket := ana.Invite("member")
	names := []string{"ben", "cy"}
	var joins []*testbed.Process
	for _, name := range names {
		joins = append(joins, c.Node(name).Spawn(testbed.Command{Args: []string{"join", ticket, "--name", name}}))
	}
	winner := slices.IndexFunc(joins, func(p *testbed.Process) bool { return p.Wait().Code == 0 })
	if winner < 0 {
		t.Fatalf("neither joined: %v\n%v", joins[0].Wait(), joins[1].Wait())
	}
	wantFailure(t, joins[1-winner].Wait(), "used up")
	waitForRoster(c, "ana:admin "+names[winner]+":member", ana)
}

func TestTicketWorksHoweverItWasPasted(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ticket := ana.Invite("member", "--uses", "4")
	pieces := regexp.MustCompile(".{1,60}").FindAllString(ticket, -1)
	for name, paste := range map[string]testbed.Command{
		"wrapped": {Args: []string{strings.Join(pieces, "\r\n  ")}},
		"quoted":  {Args: []string{"“" + strings.ToUpper(ticket) + "”"}},
		"spaced":  {Args: pieces},
		"mailed":  {Args: []string{"-"}, Stdin: "> Run this:\n> meshd join " + strings.Join(pieces, "\n> ") + "\n> Thanks, Ana\n"},
	} {
		paste.Args = append([]string{"join", "--name", name}, paste.Args...)
		r := c.Node(name).Spawn(paste).Wait()
		wantWords(t, r.String(), r.Stdout, "joined acme as "+name, "You may tell any session", "All members see", "never a prompt", "private_paths")
	}
	waitForRoster(c, "ana:admin mailed:member quoted:member spaced:member wrapped:member", ana)
}

func TestCutOrMistypedTicketSaysSoBeforeAnythingIsDialled(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, ben := c.Found("ana"), c.Node("ben")
	ticket := ana.Invite("member")
	ana.Stop() // A dial would now fail in other words.
	typo := "a"
	if ticket[50] == 'a' {
		typo = "b"
	}
	for text, why := range map[string]string{
		ticket[:len(ticket)-1]:           "cut short",
		ticket[:50] + typo + ticket[51:]: "checksum does not match",
		ticket[3:]:                       "its start is missing",
	} {
		wantFailure(t, ben.Run("join", text), why)
	}
	if _, err := os.Stat(ben.Store); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a store was made: %v", err)
	}
}

func TestFailedJoinSaysWhyAndLeavesTheStoreAsItWas(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, ben := c.Found("ana"), c.Node("ben")
	ben.Must("init", "--local", "--name", "ben")
	sessions := crewOn(ben)
	ben.Must("pause", "here", "my own")
	ticket, before := ana.Invite("member"), storeFiles(t, ben)

	wantFailure(t, ben.Run("join", ticket, "--name", "ANA"), "the inviter refused", `"ana" is taken`, "--name")
	ana.Stop()
	wantFailure(t, ben.Run("join", ticket), "cannot reach the inviter", "127.0.0.1", "refused")
	if after := storeFiles(t, ben); !maps.Equal(before, after) {
		t.Errorf("the store had %q, and has %q", before, after)
	}

	ana.Start()
	ben.Must("join", ticket)
	sessions.refused(t, "my own")
	wantFailure(t, ben.Run("join", ticket), "already a member of acme")
}

func TestJoinTakesEffectInADaemonThatIsRunning(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana, ben := c.Found("ana"), c.Node("ben")
	ben.Start()
	sessions := crewOn(ben)
	ben.Must("join", ana.Invite("steer"), "--name", "ben")
	c.WaitConnected()
	c.Wait("ben's session is listed", func() bool { return len(ana.Sessions()) == 1 })
	ana.Steer("pause", "all", "no restart")
	sessions.refused(t, "no restart")
}
