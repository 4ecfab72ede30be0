package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/rules"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

const hereUsage = "this machine's own rules, which it obeys beside the team's"

func (a *app) rules() *cobra.Command {
	var own, asFile bool
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "Show the team's rules, or test and apply a file of them",
		Long: `Show the team's rules, who applied them, and how many calls each has matched in the
last 7 days. A rule is a standing veto or a limit that is kept in a file, and has no expiry.`,
		Example: "  meshd rules\n  meshd rules --toml > rules.toml\n  meshd rules apply rules.toml",
		Args:    arity(0, 0),
		RunE: a.withStoreOrPass(func(ctx context.Context, c *client.Client, _ []string) error {
			if asFile {
				return a.printRulesFile(c, own)
			}
			list, missing, err := c.Rules(ctx, own)
			if err != nil {
				return err
			}
			if len(missing) > 0 {
				a.warn("the hits lack those of " + words.List(missing) + ": not connected, or too old a meshd")
			}
			if list.Scope == "team" && len(list.Rules) > 0 && c.Team().Visiting() {
				a.warn("a guest is not told the hits, so all show as 0: run meshd rules on a member's machine")
			}
			if _, err := c.RuleSet(own); err != nil {
				why, _, _ := strings.Cut(err.Error(), "\n")
				a.warn(steer.Printable(why))
			}
			return emit(a, list, func() { a.printRules(list) })
		}),
	}
	cmd.Flags().BoolVar(&asFile, "toml", false, "print the file that was applied")
	cmd.Flags().BoolVar(&own, "here", false, hereUsage)
	cmd.AddCommand(a.rulesTest(), a.rulesDiff(), a.rulesApply())
	return cmd
}

func (a *app) printRulesFile(c *client.Client, own bool) error {
	set, err := c.RuleSet(own)
	if err != nil {
		return err
	}
	file := struct {
		TOML string `json:"toml"`
	}{set.File}
	return emit(a, file, func() {
		if !a.terminal() {
			fmt.Fprint(a.Stdout, set.File)
			return
		}
		for line := range strings.Lines(set.File) {
			a.say(steer.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
		}
	})
}

func (a *app) printRules(list status.RuleList) {
	now := time.Now()
	applied := func(v rules.Applied) string {
		return fmt.Sprintf("applied by %s %s (%.8s)", v.By, human.Ago(v.Time, now), v.Version)
	}
	if list.Version == "" {
		a.say("the " + list.Scope + " has no rules: meshd rules apply FILE sets them")
	} else {
		a.say(fmt.Sprintf("the %s has %s, %s", list.Scope, human.Count(len(list.Rules), "rule"), applied(list.Applied)))
	}
	a.printRuleTable(list.Rules, now)
	for _, v := range list.Lost {
		a.say("NOT in force: the version " + applied(v) + " was made without knowledge of this one, and lost")
	}
	if len(list.Own) > 0 {
		a.say("", "this machine also obeys rules of its own:")
		a.printRuleTable(list.Own, now)
	}
	if len(list.Problems) > 0 {
		a.say("", "NOT enforced on this machine, whose meshd may need an upgrade:")
		a.say(problemLines("rules", list.Problems)...)
	}
}

func (a *app) printRuleTable(list []status.Rule, now time.Time) {
	if len(list) == 0 {
		return
	}
	rows := [][]string{{"NAME", "ACTION", "WHERE", "HITS IN 7 DAYS", "REASON"}}
	for _, r := range list {
		reason := strings.TrimPrefix(words.Quote(r.Reason), ": ")
		if limits := words.Limits(r); limits != "" {
			reason = strings.TrimSpace("[" + limits + "] " + reason)
		}
		if !r.OffUntil.IsZero() {
			reason = "[on again here at " + human.Clock(r.OffUntil, now) + "] " + reason
		}
		if len(r.OverriddenOn) > 0 {
			reason = "[SWITCHED OFF on " + words.List(r.OverriddenOn) + "] " + reason
		}
		rows = append(rows, []string{r.Name, r.Action, strings.TrimSpace(r.Where + " " + r.Between), strconv.Itoa(r.Hits), reason})
	}
	a.table("  ", rows)
}

// problemLines words problems as a compiler does.
func problemLines(path string, problems []rules.Problem) (lines []string) {
	for _, p := range problems {
		where := path
		if p.Line > 0 {
			where += ":" + strconv.Itoa(p.Line)
		}
		if p.Rule != "" {
			where += ": " + p.Rule
		}
		for line := range strings.SplitSeq(where+": "+p.Text, "\n") {
			lines = append(lines, steer.Printable(line))
		}
	}
	return lines
}

// readRules reads a rules file, or standard input for -. It reads enough of one that is too large to tell.
func (a *app) readRules(path string) (string, error) {
	from := a.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("cannot read the rules: %w", err)
		}
		defer f.Close()
		from = f
	}
	data, err := io.ReadAll(io.LimitReader(from, rules.MaxSize+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the rules: %w", err)
	}
	return string(data), nil
}

// soundRules reads a file that is to be applied. Any problem in it is an error.
func (a *app) soundRules(c *client.Client, path string, own bool) (file string, list []rules.Rule, err error) {
	if file, err = a.readRules(path); err != nil {
		return "", nil, err
	}
	list, problems, warnings := c.CheckRules(file, own)
	for _, line := range problemLines(path, warnings) {
		a.warn(line)
	}
	if len(problems) > 0 {
		return "", nil, errors.New("the file has " + human.Count(len(problems), "problem") + ", and nothing was changed\n" + strings.Join(problemLines(path, problems), "\n"))
	}
	return file, list, nil
}

// checkNotBlank keeps a failed download or redirection from ending the rules in force.
func checkNotBlank(c *client.Client, path, file string, own bool) error {
	set, err := c.RuleSet(own)
	if err != nil || len(set.Rules)+len(set.Problems) == 0 || path == os.DevNull || strings.Trim(file, "\ufeff \t\r\n") != "" {
		return err
	}
	return errors.New("the file is empty, and nothing was changed\nhint: to end all the rules, apply " + os.DevNull + " or a file with only a comment")
}

func (a *app) rulesTest() *cobra.Command {
	return &cobra.Command{
		Use:     "test FILE",
		Short:   "Check a rules file and its examples",
		Long:    "Check a rules file and its examples, and exit 1 if anything is wrong. It needs no store, team or network.",
		Example: "  meshd rules test rules.toml",
		Args:    arity(1, 1),
		RunE: a.action(func(_ context.Context, args []string) error {
			file, err := a.readRules(args[0])
			if err != nil {
				return err
			}
			list, problems := rules.Check(file)
			out := struct {
				OK       bool            `json:"ok"`
				Problems []rules.Problem `json:"problems"`
			}{len(problems) == 0, append([]rules.Problem{}, problems...)}
			if !out.OK {
				return cmp.Or[error](emit(a, out, func() { a.say(problemLines(args[0], problems)...) }), exit(exitFailed))
			}
			if len(list) == 0 {
				a.warn("the file has no rules, so it would enforce nothing")
			}
			examples := 0
			for _, r := range list {
				examples += len(r.Matches) + len(r.Passes)
			}
			return emit(a, out, func() { a.say("ok: " + human.Count(len(list), "rule") + ", " + human.Count(examples, "example")) })
		}),
	}
}

func (a *app) rulesDiff() *cobra.Command {
	var own bool
	cmd := &cobra.Command{
		Use:     "diff FILE",
		Short:   "Show what applying a rules file would change",
		Long:    "Show what applying a rules file would change, and exit 1 if anything. With $MESHD_PASS set it asks the team, and needs no store.",
		Example: "  meshd rules diff rules.toml",
		Args:    arity(1, 1),
		RunE: a.withStoreOrPass(func(ctx context.Context, c *client.Client, args []string) error {
			set, err := c.RuleSet(own)
			if err != nil {
				return err
			}
			_, list, err := a.soundRules(c, args[0], own)
			if err != nil {
				return err
			}
			if !own && len(c.Team().Peers()) > 0 && !c.DaemonRuns(ctx) {
				a.warn("the daemon is not running, so the team may have newer rules than this machine knows of")
			}
			diff := set.Compare(list)
			if diff.Empty() {
				return emit(a, diff, func() { a.say("no difference: these rules are in force") })
			}
			return cmp.Or[error](emit(a, diff, func() { a.printRulesDiff(diff) }), exit(exitFailed))
		}),
	}
	cmd.Flags().BoolVar(&own, "here", false, hereUsage)
	return cmd
}

func (a *app) printRulesDiff(d rules.Diff) {
	var rows [][]string
	for i, names := range [][]string{d.Added, d.Changed, d.Removed} {
		for _, name := range names {
			rows = append(rows, []string{[]string{"added", "changed", "removed"}[i], name})
		}
	}
	a.table("", rows)
}

func (a *app) rulesApply() *cobra.Command {
	var own bool
	var s sending
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make a file the team's rules",
		Long: `Make a file the team's rules, in the place of all earlier ones, and report which machines
enforce them. Only an admin can. With no team they are this machine's own.`,
		Example: "  meshd rules apply rules.toml",
		Args:    arity(1, 1),
		RunE: a.action(func(ctx context.Context, args []string) error {
			if a.Getenv("MESHD_PASS") != "" {
				return errors.New("$MESHD_PASS is set, and a guest cannot change the rules\nhint: an admin applies them, on a member's machine")
			}
			c, _, err := a.openOrCreate(ctx, "")
			if err != nil {
				return err
			}
			file, _, err := a.soundRules(c, args[0], own)
			if err != nil {
				return err
			}
			if err := checkNotBlank(c, args[0], file, own); err != nil {
				return err
			}
			a.changed = c
			out, err := c.ApplyRules(ctx, file, own, s.timeout.Duration)
			if err != nil {
				return err
			}
			return cmp.Or(emit(a, out, func() {
				a.printReport(out.Report)
				if a.printRulesDiff(out.Diff); !out.Changed {
					a.say("nothing has changed: these rules were in force already")
				}
			}), verdict(out.Report))
		}),
	}
	s.waits(cmd, steer.Order{Kind: steer.Rules})
	cmd.Flags().BoolVar(&own, "here", false, hereUsage)
	return a.forPeople(cmd)
}
