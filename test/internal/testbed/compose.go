package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// subnetTries is how many pairs of subnets are offered to the engine, which refuses any that is in use.
const subnetTries = 8

// project is one Compose project of test/integration/compose.yaml.
type project struct {
	*engine
	name, file string
	// office and remote are the first three bytes of each network's addresses.
	office, remote string
	// moves counts the addresses that Move has given out.
	moves int
}

// Compose starts the named services of test/integration/compose.yaml, and
// returns an empty cluster in which a node runs in the container of its name.
// It skips the test if there is no engine.
func Compose(t testing.TB, programs *Programs, services ...string) *Cluster {
	t.Helper()
	e, err := programs.engine()
	if errors.Is(err, errNoEngine) {
		Lacks(t, RequireCompose, err)
	} else if err != nil {
		t.Fatal(err)
	}
	p := &project{engine: e, name: uniqueName(), file: programs.integration("compose.yaml")}
	t.Cleanup(func() {
		if err := p.down(); err != nil {
			t.Error(err)
		}
	})
	if err := p.up(services); err != nil {
		t.Fatal(err)
	}
	return &Cluster{t: t, programs: programs, place: func(name string) machine {
		if !slices.Contains(services, name) {
			t.Fatalf("%s is not among the services that were started, %v", name, services)
		}
		return container{project: p, id: p.name + "-" + name, user: name}
	}}
}

func (p *project) run(args ...string) error {
	env := []string{"MESHD_PROJECT=" + p.name, "MESHD_IMAGE=" + p.image, "MESHD_OFFICE=" + p.office, "MESHD_REMOTE=" + p.remote}
	_, err := execute(env, nil, slices.Concat(p.compose, []string{"--project-name", p.name, "--file", p.file}, args)...)
	return err
}

func (p *project) up(services []string) (err error) {
	for range subnetTries {
		second, third := 160+rand.N(64), 2*rand.N(128)
		p.office, p.remote = fmt.Sprintf("10.%d.%d", second, third), fmt.Sprintf("10.%d.%d", second, third+1)
		err = p.run(append([]string{"up", "--detach"}, services...)...)
		if err == nil || !strings.Contains(err.Error(), "overlaps") {
			return err
		}
		if err := p.down(); err != nil {
			return err
		}
	}
	return err
}

func (p *project) down() error { return p.run("down", "--volumes", "--timeout", "0") }
