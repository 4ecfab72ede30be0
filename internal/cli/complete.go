package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"meshd/internal/client"
	"meshd/internal/harnesses/setups"
	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

const (
	// completionWait keeps a frozen daemon from freezing the shell too.
	completionWait = 2 * time.Second
	// maxLines is how many of the newest lines are offered.
	maxLines = 100
)

// complete teaches the shell every command's arguments, from the placeholders
// in its usage line, so that a new command needs nothing here.
func (a *app) complete(root *cobra.Command) {
	explainBuiltins(root)
	var walk func(cmd *cobra.Command)
	walk = func(cmd *cobra.Command) {
		if cmd.ValidArgsFunction == nil && cmd != root {
			cmd.ValidArgsFunction = a.completeArgs
		}
		cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
			// It fails only for a flag that has a completion of its own.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, completeFlag(flag))
		})
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(root)
}

// explainBuiltins gives cobra's own commands their examples.
func explainBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "meshd help pause",
		"completion":            "source <(meshd completion bash)",
		"completion bash":       "meshd completion bash > ~/.local/share/bash-completion/completions/meshd",
		"completion zsh":        `meshd completion zsh > "${fpath[1]}/_meshd"`,
		"completion fish":       "meshd completion fish > ~/.config/fish/completions/meshd.fish",
		"completion powershell": "meshd completion powershell | Out-String | Invoke-Expression",
	} {
		cmd, _, _ := root.Find(strings.Fields(path))
		cmd.Example = "  " + example
		if path == "completion" {
			// Cobra would print its help, for the shell to source.
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, zsh, fish or powershell") }
		}
	}
}

func completeFlag(flag *pflag.Flag) cobra.CompletionFunc {
	switch placeholder, _ := pflag.UnquoteUsage(flag); placeholder {
	case "role":
		return cobra.FixedCompletions(roleChoices(), cobra.ShellCompDirectiveNoFileComp)
	case "folder":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "file":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

func (a *app) completeArgs(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var placeholder string
	if words := strings.Fields(cmd.Use)[1:]; len(args) < len(words) {
		placeholder = words[len(args)]
	} else if strings.HasSuffix(cmd.Use, "...") {
		placeholder = words[len(words)-1]
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
	defer cancel()
	placeholder, _, _ = strings.Cut(placeholder, "|") // Of several, the first is offered.
	choices := a.choices(ctx, cmd.Name(), strings.Trim(placeholder, "[]."))
	return slices.DeleteFunc(choices, func(choice cobra.Completion) bool {
		return !strings.HasPrefix(choice, typed) || slices.Contains(args, choice)
	}), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) choices(ctx context.Context, command, placeholder string) (choices []cobra.Completion) {
	switch placeholder {
	case "ROLE":
		return roleChoices()
	case "HARNESS":
		return setups.Names()
	case "TO":
		choices = []cobra.Completion{choice("all", "every session of every member"), choice(steer.Here, "this machine's sessions")}
	case "lane:PATH", "NAME", "ID":
	default:
		return nil
	}
	// Completion has nowhere to show an error: it offers what it could read.
	c, err := a.open()
	if err != nil {
		return choices
	}
	switch {
	case placeholder == "ID" && command == "withdraw":
		return inviteChoices(c)
	case placeholder == "ID":
		return lineChoices(c, command == "lift")
	case placeholder == "NAME":
		s, _ := c.Snapshot(status.Network{})
		return memberChoices(s.Members())
	case placeholder == "lane:PATH":
		s, _ := c.Snapshot(status.Network{})
		return laneChoices(status.Sessions(s.Machines()[:1], false))
	}
	s, _ := c.Look(ctx)
	machines := s.Machines()
	return slices.Concat(choices, memberChoices(machines), sessionChoices(machines), laneChoices(status.Sessions(machines, false)), repoChoices(status.Sessions(machines, false)))
}

func choice(word, meaning string) cobra.Completion {
	return cobra.CompletionWithDesc(word, steer.Printable(meaning))
}

// plain reports whether a word that another machine chose can go into a command line unquoted.
func plain(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-~+", r)
	})
}

func roleChoices() []cobra.Completion {
	return []cobra.Completion{
		choice(string(membership.Admin), "steers, and manages the members"),
		choice(string(membership.Steer), "pauses, resumes and vetoes"),
		choice(string(membership.Member), "sends tells"),
		choice(string(membership.Observe), "only watches"),
	}
}

func memberChoices(machines []status.Machine) (choices []cobra.Completion) {
	for _, m := range machines {
		choices = append(choices, choice(m.Name, m.Role+", "+words.Tally(m)))
	}
	return choices
}

func sessionChoices(machines []status.Machine) (choices []cobra.Completion) {
	var ids []string
	for _, s := range status.Sessions(machines, true) {
		ids = append(ids, s.ID)
	}
	short := status.ShortIDs(ids)
	for _, s := range status.Sessions(machines, false) {
		if plain(s.ID) {
			choices = append(choices, choice(short[s.ID]+"@"+s.Machine, strings.TrimSpace(s.State+" "+s.Harness+" "+s.Project)))
		}
	}
	return choices
}

// laneChoices has each session's lane, and every lane above it.
func laneChoices(sessions []status.Session) (choices []cobra.Completion) {
	for _, s := range sessions {
		for parts := strings.Split(s.Lane, "/"); len(parts) > 0; parts = parts[:len(parts)-1] {
			if lane := strings.Join(parts, "/"); plain(lane) {
				choices = append(choices, "lane:"+lane)
			}
		}
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

func repoChoices(sessions []status.Session) (choices []cobra.Completion) {
	for _, s := range sessions {
		if plain(s.Repo) {
			choices = append(choices, "repo:"+s.Repo)
		}
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

func lineChoices(c *client.Client, toLift bool) (choices []cobra.Completion) {
	s, _ := c.Snapshot(status.Network{})
	for _, l := range slices.Backward(s.Log()) {
		if len(choices) == maxLines {
			break
		}
		if toLift {
			if _, err := c.LiftOrder(l.ID, false); err != nil || l.State != status.Admitted {
				continue
			}
		}
		choices = append(choices, choice(l.ID[:8], fmt.Sprintf("%s %s from %s%s", l.Verb(), l.To, l.From, words.Quote(l.Text))))
	}
	return choices
}

func inviteChoices(c *client.Client) (choices []cobra.Completion) {
	invites, _ := c.Invites()
	for _, i := range invites {
		choices = append(choices, choice(i.ID, fmt.Sprintf("role %s, used %d of %d", i.Role, i.Used, i.Uses)))
	}
	return choices
}
