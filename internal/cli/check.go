package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/match"
	"meshd/internal/words"
	"meshd/steer"
)

type checked struct {
	Blocked bool `json:"blocked"`
	// By is the veto's id, and Refusal what an agent would read.
	By      string `json:"by"`
	Refusal string `json:"refusal"`
	// Rule is the name of the rule that matches, and Action what that or the veto does.
	Rule   string `json:"rule"`
	Action string `json:"action"`
}

func (a *app) check() *cobra.Command {
	var call match.Call
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Try a command or a file against the rules and standing vetoes",
		Long: `Say whether a rule or a standing veto would hold up a command, an edit or a tool on this machine,
and exit 1 if so. It runs nothing. The lane is $MESHD_LANE.`,
		Example: `  meshd check --command 'git -C ../shop push'
  meshd check --path migrations/002.sql --cwd ~/src/shop`,
		Args: arity(0, 0),
		RunE: a.action(func(context.Context, []string) error {
			if call.Command == "" && len(call.Paths) == 0 && call.Tool == "" {
				return usageError{errors.New("give --command, --path or --tool")}
			}
			dir, err := a.dir()
			if call.Cwd, _ = filepath.Abs(call.Cwd); err != nil {
				return err
			}
			if info, err := os.Stat(call.Cwd); err != nil || !info.IsDir() {
				return usagef("--cwd is %q, which is not a folder", call.Cwd)
			}
			if !dir.Exists() {
				a.warn("there is no store in " + steer.Printable(string(dir)) + ", and so no veto")
			}
			call.Home, call.SearchPath, call.Getenv = a.Getenv("HOME"), a.Getenv("PATH"), a.Getenv
			lane, _ := steer.CleanLane(a.Getenv("MESHD_LANE")) // The hook ignores a wrong one too.
			veto, part, err := client.Vetoing(dir, lane, call, time.Now())
			if err != nil {
				return err
			}
			if veto == nil {
				return emit(a, checked{}, func() { a.say("not blocked: no rule or standing veto matches it here") })
			}
			if veto.Action == steer.Watch {
				return emit(a, checked{Rule: veto.Rule, Action: veto.Action.Name()}, func() { a.say("not blocked, but watched by " + veto.RuleTitle() + words.Quote(veto.Text)) })
			}
			return errors.Join(emit(a, checked{true, veto.ID, veto.RefusalOf(part.Origin()), veto.Rule, veto.Action.Name()}, func() {
				if veto.Rule != "" {
					a.say(fmt.Sprintf("blocked by %s (%s)%s", veto.RuleTitle(), veto.Action.Name(), words.Quote(veto.Text)))
				} else {
					a.say(fmt.Sprintf("blocked by %s's veto %.8s, until %s%s", steer.Printable(veto.Name), veto.ID,
						human.Clock(time.UnixMilli(veto.Expires()), time.Now()), words.Quote(veto.Text)))
				}
				if origin := part.Origin(); origin != "" {
					a.say(steer.Printable(origin))
				}
			}), exit(exitFailed))
		}),
	}
	cmd.Flags().StringVar(&call.Command, "command", "", "the shell `text` that an agent would run")
	cmd.Flags().StringArrayVar(&call.Paths, "path", nil, "a `file` that it would edit")
	cmd.Flags().StringVar(&call.Tool, "tool", "", "the `name` of the tool that it would call")
	cmd.Flags().StringVar(&call.Cwd, "cwd", "", "the `folder` that it is in (default: the current one)")
	return cmd
}
