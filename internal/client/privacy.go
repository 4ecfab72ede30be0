package client

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/config"
	"meshd/internal/privacy"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/team"
	"meshd/steer"
)

// Meet is for a store that is about to enter a team. It makes the store known to
// those of the others that exist, and to all that they have met.
//
// It returns the other teams that the machine is in.
func (c *Client) Meet(others ...store.Dir) ([]privacy.Neighbour, error) {
	for _, other := range append(slices.Clone(others), c.Dir()) {
		others = append(others, session.Stores(other)...)
	}
	slices.Sort(others)
	self, err := os.Stat(string(c.Dir()))
	if err != nil {
		return nil, err
	}
	for _, other := range slices.Compact(others) {
		if folder, err := os.Stat(string(other)); err != nil || os.SameFile(folder, self) || !other.Exists() {
			continue
		}
		_, itsTeam := team.Recorded(other)
		if err := privacy.Meet(c.Dir(), other, c.home); err != nil && itsTeam != "" {
			return nil, fmt.Errorf("cannot keep this store's sessions apart from those of %s: %w", other, err)
		}
	}
	return privacy.Neighbours(c.Dir(), c.home), nil
}

// SetOnlyPaths changes that setting.
func (c *Client) SetOnlyPaths(ctx context.Context, folders []string) error {
	return c.ledger.Edit(ctx, func(*team.Team) error { return config.SetOnlyPaths(c.Dir(), folders) })
}

// A Caution is a reason why the team is told less than the settings would have it, and what ends that.
type Caution struct{ Text, Mend string }

// Cautions returns those that hold now.
func (c *Client) Cautions() (cautions []Caution) {
	path, t := c.Dir().Path(store.Config), c.Team()
	if t.Roster == nil {
		return nil
	}
	if c.Config().Lost {
		cautions = append(cautions, Caution{
			path + " is missing or empty, so what it last kept from the team stays so",
			"restore it, or write any setting into it, such as private_paths = []",
		})
	}
	if others := c.ledger.Privacy().Unsettled(); len(others) > 0 {
		cautions = append(cautions, Caution{
			steer.Printable(fmt.Sprintf("this machine is in %s and in %s, and nothing says which folders are whose: sessions obey both, but neither is told of one in a new folder", t.Collective, others[0].Team)),
			steer.Printable(fmt.Sprintf(`list %s's folders in %s, as in only_paths = ["~/work"]; ["/"] shows it every session`, t.Collective, path)),
		})
	}
	return cautions
}

// UsualStores returns where this user's other stores may be. One elsewhere is met when both have their hook in a harness.
func UsualStores(getenv func(string) string) []store.Dir {
	current, _ := store.Locate("", getenv)
	standard, _ := store.Locate("", func(name string) string {
		if name == "MESHD_HOME" {
			return ""
		}
		return getenv(name)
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

// Folders makes absolute paths of what a person typed. A mistyped one would keep the team from every session.
func (c *Client) Folders(typed []string) (folders []string, err error) {
	for _, text := range typed {
		path := strings.Trim(text, " \t\r\n\"'")
		if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
			path = filepath.Join(c.home, rest)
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
