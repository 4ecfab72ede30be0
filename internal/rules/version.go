package rules

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"meshd/membership"
)

// Every version of the team's rules stays on the roster, which each command reads and each guest is
// sent. So a version holds only how its file differs from that of the first version that it replaces.
type content struct {
	MS int64 `json:"ms"`
	// Steps counts the versions back to one that holds a whole file.
	Steps int `json:"steps"`
	// Changes is a list of [change] in JSON, deflated.
	Changes []byte `json:"changes"`
}

// A change puts a text in the place of some bytes of the earlier file.
type change struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	New   string `json:"new"`
}

const (
	// maxSteps bounds the work of putting a file together.
	maxSteps = 64
	// maxChanges bounds a version's changes once they are inflated.
	maxChanges = 64 * MaxSize
	// maxLost is the most versions that are named as having lost.
	maxLost = 10
)

var errUnreadable = errors.New("this version of meshd cannot read the team's rules")

// Encode returns the content of the version that makes a file the team's rules.
func Encode(roster *membership.Roster, file string, now time.Time) (json.RawMessage, error) {
	c, before := content{MS: now.UnixMilli()}, ""
	if versions := roster.Rules(); len(versions) > 0 {
		if earlier, text, err := decode(roster, versions[0], maxSteps-1); err == nil {
			c.Steps, before = earlier.Steps+1, text
		}
	}
	changes := []change{}
	for _, e := range udiff.Lines(before, file) {
		changes = append(changes, change(e))
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestCompression) // The level is valid.
	if err := errors.Join(json.NewEncoder(w).Encode(changes), w.Close()); err != nil {
		return nil, err
	}
	c.Changes = packed.Bytes()
	return json.Marshal(c)
}

// decode returns a version's file, if it is at most so many steps from a whole one.
func decode(roster *membership.Roster, v membership.RulesVersion, steps int) (c content, file string, err error) {
	if json.Unmarshal(v.Content, &c) != nil || c.Steps < 0 || c.Steps > steps || c.Steps > 0 && len(v.Replaces) == 0 {
		return c, "", errUnreadable
	}
	if c.Steps > 0 {
		earlier, _ := roster.RulesVersion(v.Replaces[0])
		if _, file, err = decode(roster, earlier, c.Steps-1); err != nil {
			return c, "", err
		}
	}
	var changes []change
	if json.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(c.Changes)), maxChanges)).Decode(&changes) != nil {
		return c, "", errUnreadable
	}
	edits := make([]udiff.Edit, len(changes))
	for i, one := range changes {
		edits[i] = udiff.Edit(one)
	}
	if file, err = udiff.Apply(file, edits); err != nil || len(file) > MaxSize {
		return c, "", errUnreadable
	}
	return c, file, nil
}

func read(roster *membership.Roster, v membership.RulesVersion) (applied Applied, file string, err error) {
	c, file, err := decode(roster, v, maxSteps)
	return Applied{v.ID.String(), roster.Name(v.By), time.UnixMilli(min(max(c.MS, 0), 1<<43)).UTC()}, file, err
}

// Superseded returns the latest few versions that have lost or been replaced, back to those that are known.
func Superseded(roster *membership.Roster, known []string) (sets []Set) {
	visited := slices.Clone(known)
	for i, queue := 0, roster.Rules(); i < len(queue) && len(sets) < maxLost; i++ {
		v := queue[i]
		if slices.Contains(visited, v.ID.String()) {
			continue
		}
		visited = append(visited, v.ID.String())
		queue = append(queue, replacedBy(roster, v)...)
		if i > 0 { // The first is in force.
			s := newSet(read(roster, v))
			s.Node = v.By.String()
			sets = append(sets, s)
		}
	}
	return sets
}

// Winners returns, for each version that has lost to another file that was applied without knowledge of it, the version that won.
// It has those that have since been replaced too, as a version lists the ones that it replaces with the winner first.
func Winners(roster *membership.Roster) map[string]Applied {
	winners, visited := map[string]Applied{}, map[membership.ID]bool{}
	for queue := [][]membership.RulesVersion{roster.Rules()}; len(queue) > 0; queue = queue[1:] {
		rivals := queue[0]
		for i, v := range rivals {
			if visited[v.ID] {
				continue
			}
			visited[v.ID] = true
			queue = append(queue, replacedBy(roster, v))
			if i == 0 {
				continue
			}
			winner, winnersFile, _ := read(roster, rivals[0])
			if _, file, err := read(roster, v); err != nil || file != winnersFile {
				winners[v.ID.String()] = winner
			}
		}
	}
	return winners
}

func replacedBy(roster *membership.Roster, v membership.RulesVersion) (versions []membership.RulesVersion) {
	for _, id := range v.Replaces {
		if earlier, held := roster.RulesVersion(id); held {
			versions = append(versions, earlier)
		}
	}
	return versions
}

// OfTeam returns the rules that a roster has in force. The roster may be nil.
func OfTeam(roster *membership.Roster) (s Set) {
	if roster == nil {
		return s
	}
	versions := roster.Rules()
	for i, v := range versions[:min(len(versions), 1+maxLost)] {
		applied, file, err := read(roster, v)
		switch {
		case i == 0:
			s = newSet(applied, file, err)
			s.Node = v.By.String()
		case err == nil && file == s.File:
			s.Copies = append(s.Copies, applied.Version)
		default:
			s.Lost = append(s.Lost, applied)
		}
	}
	return s
}
