// Package privacy decides which of a machine's sessions its team is told of.
//
// A session is hidden if the settings make it private, and also wherever it may
// be meant to be: while the settings cannot be read, or while another team on the
// machine may be the one that it works for. Only a private session stops obeying
// the team, so a doubt about privacy never loosens the brake.
package privacy

import (
	"slices"
	"time"

	"meshd/internal/config"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
)

// everywhere in only_paths shows a team every session, and takes none from another.
const everywhere = "/"

// Settings are a store's last good settings.
type Settings struct {
	config.Config
	// Unreadable is set if the file may say otherwise by now. LastGood is when it last did not.
	Unreadable bool
	LastGood   time.Time
}

// Rules say what is hidden at one instant. They are for one goroutine at a time.
type Rules struct {
	settings Settings
	// excluded has the private folders, and those of the machine's other teams.
	excluded index.Private
	// unsettled has the other teams whose folders cannot be told from this one's.
	// While there is one, the team hears only of the folders that it knew before.
	unsettled []Neighbour
	known     []string
	// left is when the store last left a team, or zero.
	left int64
	// byFolder remembers each folder's answer.
	byFolder map[string]bool
}

// Of returns the rules of a store, in whose settings ~ stands for home.
func Of(dir store.Dir, home string, settings Settings) *Rules {
	r := &Rules{settings: settings, excluded: settings.Private(), byFolder: map[string]bool{}}
	r.left = leftAt(dir)
	own := settings.OnlyPaths
	for _, other := range Neighbours(dir, home) {
		for _, folder := range other.Folders {
			// Of two folders of which one is inside the other, the inner one decides.
			contested := slices.ContainsFunc(own, func(mine string) bool { return mine == everywhere || index.Private{folder}.Holds(mine) })
			if !contested {
				r.excluded = append(r.excluded, folder)
			}
		}
		if len(own)+len(other.Folders) == 0 {
			r.unsettled = append(r.unsettled, other)
		}
	}
	if len(r.unsettled) > 0 {
		r.known = announcedFolders(dir)
	}
	return r
}

// Unsettled returns the other teams on the machine whose folders cannot be told from this one's.
func (r *Rules) Unsettled() []Neighbour { return r.unsettled }

// Hides reports whether the team is not told of a session that started in a folder at an instant.
func (r *Rules) Hides(folder string, started int64) bool {
	if r.settings.Unreadable && started > r.settings.LastGood.UnixMilli() {
		return true
	}
	hidden, decided := r.byFolder[folder]
	if !decided {
		hidden = r.excluded.Holds(folder) || len(r.unsettled) > 0 && !slices.Contains(r.known, folder)
		r.byFolder[folder] = hidden
	}
	return hidden
}

// Mark sets Hidden and RepoHidden in a list of sessions. It puts a copy in the place of each record that it changes.
func (r *Rules) Mark(sessions []*session.Record) []*session.Record {
	if len(r.excluded)+len(r.unsettled) == 0 && !r.settings.Unreadable && r.left == 0 {
		return sessions
	}
	for i, s := range sessions {
		wasFormerTeams := s.Seen <= r.left && !s.Listed(time.UnixMilli(r.left))
		hidden := wasFormerTeams || r.Hides(s.Cwd, s.Started)
		// It is not known when a session moved, only that it had by the time it was last seen.
		repoHidden := !hidden && s.Repo != "" && s.RepoFolder() != s.Cwd && r.Hides(s.RepoFolder(), s.Seen)
		if hidden || repoHidden {
			sessions[i] = new(*s)
			sessions[i].Hidden, sessions[i].RepoHidden = hidden, repoHidden
		}
	}
	return sessions
}
