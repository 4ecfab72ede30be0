package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/test/internal/testbed"
)

// This is the simulation's property of the same name, held against the built
// programs. Their clocks cannot be set apart, so a session's is moved instead.
func TestWhateverIsClaimedTheHookDoes(t *testing.T) {
	c, ana, ben := pair(t)
	random, nodes := rand.New(rand.NewPCG(1, 1)), []*testbed.Node{ana, ben}
	agents, lanes := map[string]*testbed.StandIn{}, map[string]string{}
	for _, n := range nodes {
		n.Must("install", "claude")
	}
	blocker := ben.Store + "/messages/.admitted.jsonl.new"
	for step := range 60 {
		n, ids := nodes[random.IntN(2)], slices.Sorted(maps.Keys(agents))
		switch roll := random.IntN(12); {
		case roll < 3 || len(ids) == 0:
			id := fmt.Sprintf("s%02d", step)
			agents[id], lanes[id] = n.Launch("claude", "shop"), []string{"run/build", "run/docs"}[random.IntN(2)]
			agents[id].Do("export MESHD_LANE=" + lanes[id])
			agents[id].Fire("SessionStart", id)
		case roll == 3:
			id := ids[random.IntN(len(ids))]
			agents[id].Kill()
			delete(agents, id)
		case roll == 4:
			ben.Kill()
			ben.Start()
			c.WaitConnected()
		case roll == 5 && os.Remove(blocker) != nil:
			_ = os.MkdirAll(blocker, 0o700)
		case roll == 5:
		case roll == 6:
			startInTenMinutes(n)
		default:
			kind := []string{"pause", "pause", "resume"}[random.IntN(3)]
			to := []string{"all", "all", "ben", "lane:run", "lane:run/build"}[random.IntN(5)]
			r := ana.Run(kind, to, "--json", "--timeout", "3s")
			for id, a := range agents {
				named := to == "all" || to == a.Node.Name || strings.HasPrefix("lane:"+lanes[id], to)
				if r.Code == 0 && named && a.Refused(id) != (kind == "pause") {
					t.Fatalf("step %d: the hook of %s belies %v", step, id, r)
				}
			}
		}
		for _, n := range nodes {
			n.Status()
			for _, s := range n.Sessions() {
				if a := agents[s.ID]; s.Machine == n.Name && (a == nil || a.Refused(s.ID) != s.Paused) {
					t.Fatalf("step %d: %s lists %+v, which is dead or which the hook belies", step, n.Name, s)
				}
			}
		}
	}
}

// startInTenMinutes leaves the records as setting the clock back would.
func startInTenMinutes(n *testbed.Node) {
	paths, _ := filepath.Glob(n.Store + "/sessions/[0-9a-f]*")
	for _, path := range paths {
		name, later := "sessions/"+filepath.Base(path), fmt.Sprint(`"$1":`, time.Now().Add(10*time.Minute).UnixMilli())
		n.WriteFile(name, regexp.MustCompile(`"(started|launched)":\d+`).ReplaceAllString(n.ReadFile(name), later))
	}
}
