package words

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"meshd/internal/status"
	"meshd/steer"
)

// unknownRepo warns of a repository that no member's session is in, and names the near ones. It returns "" for any other.
func unknownRepo(s *status.Snapshot, name string) string {
	if name == "" {
		return ""
	}
	distances := map[string]int{}
	for _, session := range status.Sessions(s.Machines(), true) {
		if (&steer.Session{Repo: session.Repo, OtherRepos: session.OtherRepos}).IsIn(name) {
			return ""
		}
		if session.Repo != "" {
			distances[session.Repo] = min(distance(name, session.Repo), 1+distance(path.Base(name), path.Base(session.Repo)))
		}
	}
	const nearest = 5
	near := slices.SortedFunc(maps.Keys(distances), func(a, b string) int { return cmp.Or(distances[a]-distances[b], strings.Compare(a, b)) })
	text := fmt.Sprintf("warning: no member's session is in a repository called %s", name)
	if len(near) == 0 {
		return text
	}
	return text + "; the nearest are: " + List(near[:min(len(near), nearest)])
}

// distance counts the bytes to add, drop or change to turn one text into the other.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
