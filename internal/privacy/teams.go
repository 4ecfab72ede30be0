package privacy

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"meshd/internal/config"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/team"
)

// A Neighbour is another team on the same machine.
type Neighbour struct {
	Team  string
	Store store.Dir
	// Folders is its only_paths. It is empty too if its settings cannot be read.
	Folders []string
}

// Neighbours returns the other teams whose stores a store has met.
func Neighbours(dir store.Dir, home string) (others []Neighbour) {
	stores := session.Stores(dir)
	if len(stores) == 0 {
		return nil
	}
	own, _ := team.Recorded(dir)
	for _, other := range stores {
		if id, name := team.Recorded(other); name != "" && id != own {
			settings, _ := config.Load(other, home)
			folders := slices.DeleteFunc(settings.OnlyPaths, func(folder string) bool { return folder == everywhere })
			others = append(others, Neighbour{name, other, folders})
		}
	}
	return others
}

// Meet makes two stores of one machine known to each other. It first notes in
// each which folders its team has been told of, as those can stay in its sight.
func Meet(a, b store.Dir, home string) error {
	return errors.Join(noteAnnounced(a, home), noteAnnounced(b, home), session.Introduce(a, b))
}

func noteAnnounced(dir store.Dir, home string) error {
	settings, unreadable := config.Load(dir, home)
	if _, name := team.Recorded(dir); name == "" || settings.Share == config.Local {
		return store.Remove(dir.Path(store.Announced))
	}
	rules := Of(dir, home, Settings{Config: settings, Unreadable: unreadable != nil})
	if len(rules.unsettled) > 0 {
		return nil // The team has been told of no others since the last note.
	}
	sessions, err := session.NewTable(dir).Read(settings.Private())
	var folders []string
	for _, s := range rules.Mark(sessions) {
		if !s.Hidden {
			folders = append(folders, s.Cwd)
		}
		if !s.Hidden && !s.RepoHidden {
			folders = append(folders, s.RepoFolder())
		}
	}
	slices.Sort(folders)
	data, _ := json.Marshal(slices.Compact(folders)) // Strings cannot fail to encode.
	return errors.Join(err, store.Replace(dir.Path(store.Announced), data))
}

// announcedFolders returns none if the note is missing or damaged.
func announcedFolders(dir store.Dir) (folders []string) {
	data, _ := store.Read(dir.Path(store.Announced))
	_ = json.Unmarshal(data, &folders)
	return folders
}

// NoteLeaving keeps the sessions that are over by now from the store's next team.
func NoteLeaving(dir store.Dir, now time.Time) error {
	return store.Replace(dir.Path(store.Left), strconv.AppendInt(nil, now.UnixMilli(), 10))
}

func leftAt(dir store.Dir) int64 {
	data, _ := store.Read(dir.Path(store.Left))
	ms, _ := strconv.ParseInt(string(data), 10, 64)
	return ms
}
