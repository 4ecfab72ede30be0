package rules

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"meshd/steer"
)

const plain = `[[rule]]
name = "freeze"
reason = "frozen"
where = "repo:acme/shop@ben"
commands = ["git push", "gh pr merge"]
action = "ask"
second_person = true
between = "20:00-08:00"
`

func TestTheFilesInTheDocsAreSound(t *testing.T) {
	starter, err := os.ReadFile("../../docs/starter-rules.toml")
	if err != nil {
		t.Fatal(err)
	}
	files := []string{string(starter)}
	for _, page := range []string{"../../docs/rules.md", "../../docs/limits.md", "../../README.md"} {
		text, _ := os.ReadFile(page)
		files = append(files, regexp.MustCompile("(?s)```toml\n(\\[\\[rule.*?)```").FindStringSubmatch(string(text))[1])
	}
	for _, file := range files {
		if rules, problems := Check(file); len(problems) > 0 || len(rules) != strings.Count(file, "[[rule]]") {
			t.Errorf("got %d rules, and %+v", len(rules), problems)
		}
	}
}

func TestEachSpellingOfAFileHasTheSameRules(t *testing.T) {
	want, problems := Check(plain)
	if r := want[0]; len(problems) > 0 || r.Machine != "ben" || r.Veto.To.Repo != "acme/shop" || !r.Veto.SecondPerson || r.Hours != (steer.Hours{From: 1200, To: 480}) {
		t.Fatalf("got %+v, %+v", r, problems)
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for _, file := range []string{
		"\ufeff" + with("\n", "\r\n"),
		with(`"`, `'`, "\n", "  # why\n\t"),
		with("name", `"Name"`, `"ask"`, `" ASK "`, "20:00-08:00", "20:00 – 8:00"),
		with(`"git push", "gh pr merge"`, "\n'gh pr merge', # why\n'git push ',\n"),
		with("repo:acme/shop@ben", "Repo: git@github.com:Acme/shop.git@Ben"),
		with("acme/shop", "github.com/acme/shop"),
		"rule = [{" + strings.TrimSuffix(with("[[rule]]\n", "", "\n", ", "), ", ") + "}]",
	} {
		if got, problems := Check(file); len(problems) > 0 || !compare(want, got).Empty() {
			t.Errorf("%q gives %+v, %+v", file, got, problems)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	const limit = "[[rule]]\nname = 'a'\n"
	const head = limit + "commands = ['git push']\n"
	for _, c := range []struct {
		file string
		line int
		want string
	}{
		{head + "comands = ['x']", 4, `unknown key "comands"`},
		{head + "repeats = 10", 3, "cannot have commands"},
		{limit + "repeats = 1", 3, "at least 2"},
		{limit + "tokens = 'many'", 3, "whole number"},
		{limit + "tokens = '1,5M'", 3, "whole number"},
		{limit + "tokens = 5.000", 3, "whole number"},
		{limit + "tokens = inf", 3, "whole number"},
		{limit + "repeats = 2.5", 3, "whole number"},
		{limit + "working_for = 3", 3, "with its unit"},
		{limit + "calls_per_minute = 1.5", 3, "whole number"},
		{limit + "tokens = -4", 3, "at least 1"},
		{limit + "working_for = 3", 3, "in quotes"},
		{limit + "working_for = 'long'", 3, "duration"},
		{limit + "repeats = 5\naction = 'block'", 4, "pause, stop or watch"},
		{limit + "repeats = 5\nmatches = []", 4, "cannot have matches"},
		{head + "action = 'pause'", 4, "block, ask or watch"},
		{head + "second_person = 'yes'", 4, "true or false"},
		{head + "paths = [1]", 4, "list of texts"},
		{head + "paths = [\n'ok',\n'~/x',\n]", 6, "bad path pattern"},
		{head + "tools = ['']", 4, "empty"},
		{head + "where = '82671e@ben'", 4, "never a session"},
		{head + "where = ''", 4, "bad address"},
		{head + "where = 'repo:acme/*'", 4, "wildcard"},
		{head + "where = 'repo:.'", 4, "folder"},
		{head + "where = 'repo:../acme/shop'", 4, "folder"},
		{head + "where = 'repo:~/shop'", 4, "folder"},
		{head + "where = 'repo:acme/shop@'", 4, "bad address"},
		{head + "where = 'lane:ops@'", 4, "bad address"},
		{head + "paths = ['a']\n[[rule]]\nname = 'piped'\ncommands = ['git push | tail']", 7, "give a pattern for each"},
		{head + "between = '8-20'", 4, "times of day"},
		{head + "between = '8pm to 8'", 4, "times of day"},
		{head + "between = '25:00-26:00'", 4, "times of day"},
		{head + "matches = [\n'git push',\n'git pull']", 6, `does not match "git pull"`},
		{head + "passes = ['cd x && git push']", 4, "under passes"},
		{head + "Name = 'b'", 4, "twice"},
		{head + "name = 'b'", 4, "not TOML"},
		{head + "reason = “why”", 4, "not TOML"},
		{head + "reason = 'caf\xe9'", 4, "UTF-8"},
		{head + "[rule.more]\nx = 1", 4, `unknown key "more"`},
		{head + "[[rule]]\nname = 'A'\ntools = 'edit'", 5, "line 1 has this name"},
		{"\n[[rules]]\nname = 'a'", 2, "[[rule]]"},
		{"[rule]\nname = 'a'", 1, "[[rule]]"},
		{"\n[[rule]]\ntools = ['edit']", 2, "no name"},
		{"[[rule]]\nname = 'a b'\ntools = ['edit']", 2, "bad name"},
		{"[[rule]]\nname = 'a'\ncommands = []", 1, "matches nothing"},
		{many(MaxRules + 1), 3*MaxRules + 1, "limit is 1000"},
		{head + strings.Repeat("#", MaxSize), 0, "256 KiB"},
	} {
		if _, got := Check(c.file); len(got) != 1 || got[0].Line != c.line || !strings.Contains(got[0].Text, c.want) {
			t.Errorf("%.120q gives %+v, want %q on line %d", c.file, got, c.want, c.line)
		}
	}
}

func many(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "[[rule]]\nname = 'r%d'\ncommands = ['program%[1]d']\n", i)
	}
	return b.String()
}

func TestARuleOfALaterVersionCostsOnlyItself(t *testing.T) {
	s := newSet(Applied{}, "[[rule]]\nname = 'later'\ncommands = ['ls']\nunless = 2027-01-01\n"+many(2), nil)
	if len(s.Rules) != 2 || len(s.Problems) != 1 || s.Problems[0].Rule != "later" {
		t.Errorf("got %+v", s)
	}
	if d := s.Compare(s.Rules); len(d.Removed) != 1 {
		t.Errorf("a file without it differs by %+v", d)
	}
}

func TestARuleAppliesWithinItsHoursUnlessSwitchedOff(t *testing.T) {
	at := func(hour, minute int) time.Time { return time.Date(2030, 1, 1, hour, minute, 0, 0, time.UTC) }
	f := InForce{Team: newSet(Applied{}, plain, nil), Machine: Machine{Name: "ben"}, Off: map[string]int64{"freeze": at(1, 0).UnixMilli()}}
	for now, want := range map[time.Time]bool{
		at(0, 59): false, at(1, 0): true, at(7, 59): true, at(8, 0): false, at(19, 59): false, at(20, 0): true,
		at(0, 0).AddDate(-1, 0, 0): true, at(0, 0).AddDate(9, 0, 0): true,
	} {
		if got := f.Vetoes()[0].Live(now); got != want {
			t.Errorf("at %v it is %v", now, got)
		}
	}
	if f.Machine.Name = "cy"; len(f.Vetoes()) > 0 {
		t.Error("it applies on another machine")
	}
}

func FuzzFile(f *testing.F) {
	for _, file := range []string{plain, many(2), "rule = [{name = 'a', paths = 'x', passes = ['y']}, 1, {}]", "[[rule.a]]\n[rule.b]\nc.d = [[1]]"} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		checked, problems := Check(file)
		for _, p := range problems {
			if p.Text == "" || p.Line < 0 || p.Line > 1+strings.Count(file, "\n") {
				t.Errorf("the problem %+v is not in the file", p)
			}
		}
		enforced, skipped := Parse(file)
		if len(problems) == 0 && (len(skipped) > 0 || !compare(checked, enforced).Empty()) {
			t.Errorf("a sound file is not enforced as it was checked: %+v", skipped)
		}
		for _, r := range enforced {
			if r.Name == "" || !r.Veto.Standing() {
				t.Errorf("%+v is no rule", r)
			}
		}
	})
}

func TestHoursAsPeopleWriteThem(t *testing.T) {
	for _, between := range []string{"8pm-8am", "20:00 to 8:00", "8:00 PM – 08:00:00"} {
		var r Rule
		if err := r.setHours(between); err != nil || r.Hours != (steer.Hours{From: 1200, To: 480}) {
			t.Errorf("%q: got %v, %v", between, r.Hours, err)
		}
	}
}

func TestAFigureIsReadAsPeopleWriteIt(t *testing.T) {
	for _, figure := range []string{"1_250_000", "1.25e6", "'1250000'", "'1,250,000'", "'1.25M'", "' 1.25 m'", "'1250k'", "'1.25 million'"} {
		all, problems := Parse("[[rule]]\nname = 'r'\ntokens = " + figure)
		if len(problems) > 0 || all[0].Limit.Tokens != 1_250_000 {
			t.Errorf("%s is read as %+v, with %v", figure, all, problems)
		}
	}
}
