package integration

import (
	"os"
	"slices"
	"strings"
	"testing"

	"meshd/test/internal/testbed"
)

type teamDoctor struct {
	OK       bool
	Findings []struct{ Machine, Check, State, Text string }
}

// stateIn returns what a node's doctor --team says of one check on a machine.
func stateIn(n *testbed.Node, machine, check string) string {
	for _, f := range testbed.Decode[teamDoctor](n.Run("doctor", "--team", "--json")).Findings {
		if f.Machine == machine && f.Check == check {
			return f.State + ": " + f.Text
		}
	}
	return ""
}

func TestTheTeamSeesWhoIsCoveredWithNoSteerSent(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member", "--round", "200ms")
	shows := func(check, want string) {
		t.Helper()
		c.Wait("ana sees of ben's "+check+": "+want, func() bool { return strings.HasPrefix(stateIn(ana, "ben", check), want) })
	}
	shows("hooks", "pending: it has found no harness")
	ben.Must("install", "claude")
	shows("claude", "pending: the hook for claude is installed, but has not fired")
	ben.Claude("s", "").Play("SessionEnd")
	shows("claude", "ok")
	wantResult(t, ana.Run("doctor", "--team"), 0, "nothing is broken")

	const settings = "../.claude/settings.json"
	good := ben.ReadFile(settings)
	for want, spoilt := range map[string]string{
		"is switched off":                strings.Replace(good, "{", `{"disableAllHooks":true,`, 1),
		"is not installed":               "{}",
		"runs a program that is missing": strings.ReplaceAll(good, programs.Dir, "/secret/place"),
		"lacks some of its entries":      strings.Replace(good, `"SessionEnd"`, `"Setup"`, 1),
		"is in settings that are not":    good[1:],
	} {
		ben.WriteFile(settings, spoilt)
		shows("claude", "broken: the hook for claude "+want)
		wantResult(t, ana.Run("doctor", "--team"), 1, want)
		wantWords(t, "members", ana.Must("members").Stdout, "ben: the hook for claude "+want)
		wantWords(t, "doctor", ana.Run("doctor").Stdout, "ben is connected, but the hook for claude "+want)
		if heard := ana.Run("doctor", "--team", "--json").Stdout; strings.Contains(heard, ben.Home) || strings.Contains(heard, "secret") {
			t.Errorf("a path has left the machine: %s", heard)
		}
	}
	ben.WriteFile(settings, good)
	shows("claude", "ok")

	if err := os.Mkdir(ben.Home+"/.gemini", 0o700); err != nil {
		t.Fatal(err)
	}
	shows("gemini", "broken: the hook for gemini is not installed")
	ben.Must("install", "gemini")
	ben.Must("uninstall", "claude")
	shows("claude", "broken: the hook for claude is not installed")
	if log := ana.Log(); len(log) > 0 {
		t.Errorf("lines were sent: %v", log)
	}

	ana.WriteFile("rules.toml", "[[rule]]\nname = \"a\"\nreason = \"r\"\ncommands = [\"rm\"]\n[[rule]]\nname = \"b\"\nreason = \"r\"\ncommands = [\"mv\"]\n")
	ana.Run("rules", "apply", ana.Store+"/rules.toml")
	c.Wait("ben has the rules", func() bool { return ben.Run("lift", "a", "--here").Code == 0 })
	shows("rules", "warning: its owner has switched off 1 rule")
	wantWords(t, "the table", ana.Run("doctor", "--team").Stdout, "1 of 2 (")

	ben.Stop()
	shows("daemon", "warning: it is away")
	ana.Stop()
	if got := stateIn(ana, "ben", "claude"); !strings.HasPrefix(got, "broken") {
		t.Errorf("with no daemon, ben's last word is lost: %q", got)
	}
	type member struct{ Flags []string }
	if flags := testbed.JSON[[]member](ana, "members")[1].Flags; !slices.Contains(flags, "the hook for claude is not installed") {
		t.Errorf("ben's flags are %q", flags)
	}
}
