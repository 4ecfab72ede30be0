package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"meshd/internal/client"
	"meshd/internal/store"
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
	folders, err := a.folders(given)
	if err != nil {
		return usageError{err}
	}
	others, err := c.Meet(a.usualStores()...)
	if err != nil {
		return err
	}
	if len(folders)+len(c.Config().OnlyPaths) == 0 && len(others) > 0 && a.mayAsk() {
		if folders, err = a.askFolders(ctx, steer.Printable(team), others[0].Team); err != nil {
			return err
		}
	}
	if len(folders) == 0 {
		return nil
	}
	return c.SetOnlyPaths(ctx, folders)
}

// usualStores returns where this user's other stores may be. One elsewhere is met when both have their hook in a harness.
func (a *app) usualStores() []store.Dir {
	current, _ := store.Locate("", a.Getenv)
	standard, _ := store.Locate("", func(name string) string {
		if name == "MESHD_HOME" {
			return ""
		}
		return a.Getenv(name)
	})
	stores := []store.Dir{current, standard}
	beside, _ := os.ReadDir(filepath.Dir(string(standard)))
	for _, entry := range beside {
		if standard != "" && strings.HasPrefix(entry.Name(), "meshd-") {
			stores = append(stores, store.Dir(filepath.Join(filepath.Dir(string(standard)), entry.Name())))
		}
	}
	return stores
}

// folders makes absolute paths of what a person typed. A mistyped one would keep the team from every session.
func (a *app) folders(typed []string) (folders []string, err error) {
	for _, text := range typed {
		path := strings.Trim(text, " \t\r\n\"'")
		if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
			path = filepath.Join(a.Getenv("HOME"), rest)
		}
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("there is no folder %q", text)
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		if strings.ContainsAny(path, "*\n") {
			return nil, fmt.Errorf("only_paths cannot hold %q, which has a * or a line break", path)
		}
		folders = append(folders, path)
	}
	return folders, nil
}

func (a *app) mayAsk() bool {
	keys, ok := a.Stdin.(*os.File)
	return ok && term.IsTerminal(int(keys.Fd())) && a.terminal() && !a.json
}

// askFolders reads folders, one a line, until an empty line or a long silence.
func (a *app) askFolders(ctx context.Context, team, other string) (folders []string, err error) {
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
		found, err := a.folders([]string{line})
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
