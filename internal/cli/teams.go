package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"meshd/internal/client"
	"meshd/steer"
)

// questionWait is how long a question waits, since a script too may run at a terminal.
const questionWait = time.Minute

// onlyPathFlag gives join or init the flag that settles which folders are the new team's.
func onlyPathFlag(cmd *cobra.Command, folders *[]string) {
	cmd.Flags().StringArrayVar(folders, "only-path", nil, "the team sees and steers only the sessions in this `folder`; repeat it for more")
}

// keepApart comes before a store enters a team. From then on no session is announced
// to that team, or to another on this machine, until it is known whose the session is.
func (a *app) keepApart(ctx context.Context, c *client.Client, team string, given []string) error {
	if c.Team().Roster != nil {
		return nil // The command fails, and is to change nothing.
	}
	folders, err := c.Folders(given)
	if err != nil {
		return usageError{err}
	}
	others, err := c.Meet(client.UsualStores(a.Getenv)...)
	if err != nil {
		return err
	}
	if len(folders)+len(c.Config().OnlyPaths) == 0 && len(others) > 0 && a.mayAsk() {
		if folders, err = a.askFolders(ctx, c, steer.Printable(team), others[0].Team); err != nil {
			return err
		}
	}
	if len(folders) == 0 {
		return nil
	}
	return c.SetOnlyPaths(ctx, folders)
}

func (a *app) mayAsk() bool {
	keys, ok := a.Stdin.(*os.File)
	return ok && term.IsTerminal(int(keys.Fd())) && a.terminal() && !a.json
}

// askFolders reads folders, one a line, until an empty line or a long silence.
func (a *app) askFolders(ctx context.Context, c *client.Client, team, other string) (folders []string, err error) {
	a.say(fmt.Sprintf("This machine is in %s too. Which folders hold your work for %s?", other, team),
		fmt.Sprintf("%s will see and steer only the sessions in them, and %s will not see those.", team, other),
		"Give one a line, and then an empty line.")
	keys := bufio.NewReader(a.Stdin)
	for {
		fmt.Fprint(a.Stdout, "folder: ")
		typed := make(chan string, 1)
		go func() { // A read of the terminal cannot be cancelled, so it may last until the command exits.
			line, _ := keys.ReadString('\n')
			typed <- strings.TrimSpace(line)
		}()
		var line string
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(questionWait):
			a.say("")
		case line = <-typed:
		}
		if line == "" {
			return folders, nil
		}
		found, err := c.Folders([]string{line})
		if err != nil {
			a.say(steer.Printable(err.Error()))
		}
		folders = slices.Concat(folders, found)
	}
}

// caution warns of what the team is not told, although the settings do not ask for that.
func (a *app) caution(c *client.Client) {
	for _, caution := range c.Cautions() {
		a.warn(caution.Text + "\nhint: " + caution.Mend)
	}
}
