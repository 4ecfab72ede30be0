package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// RequireCompose is the variable that, set to 1, makes [Compose] fail where it would skip.
const RequireCompose = "MESHD_REQUIRE_COMPOSE"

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
	if errors.Is(err, errNoEngine) && os.Getenv(RequireCompose) != "1" {
		t.Skip(err)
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

func (n *Node) container() container {
	n.t.Helper()
	c, ok := n.machine.(container)
	if !ok {
		n.t.Fatalf("%s is not in a container, and has no network of its own", n.Name)
	}
	return c
}

// Guest adds a machine inside the host's container. Its daemon listens on
// loopback, so it is as if behind the host's NAT: it dials out from the host's
// address, and cannot be dialled.
func (c *Cluster) Guest(host *Node, name string) *Node {
	c.t.Helper()
	guest := host.container()
	guest.user, guest.hidden = name, true
	return c.add(name, guest)
}

// IP returns the node's address on the office network.
func (n *Node) IP() string {
	n.t.Helper()
	c := n.container()
	format := fmt.Sprintf(`{{(index .NetworkSettings.Networks "%s_office").IPAddress}}`, c.project.name)
	out, err := execute(nil, nil, "docker", "inspect", "--format", format, c.id)
	n.check(err)
	return strings.TrimSpace(string(out))
}

// Move gives the node an address on the office network that nobody has had.
func (n *Node) Move() {
	n.t.Helper()
	c := n.container()
	c.project.moves++
	network, ip := c.project.name+"_office", fmt.Sprintf("%s.%d", c.project.office, 100+c.project.moves)
	_, err := execute(nil, nil, "docker", "network", "disconnect", network, c.id)
	n.check(err)
	_, err = execute(nil, nil, "docker", "network", "connect", "--ip", ip, network, c.id)
	n.check(err)
}

// Partition silently loses every packet between two sides of the office network, until heal is called.
func (c *Cluster) Partition(left, right []*Node) (heal func()) {
	c.t.Helper()
	ips := func(side []*Node) (ips []string) {
		for _, n := range side {
			ips = append(ips, n.IP())
		}
		return ips
	}
	leftIPs, rightIPs := ips(left), ips(right)
	everywhere := func(job string) {
		c.t.Helper()
		var jobs []*Process
		for _, n := range left {
			jobs = append(jobs, n.valet(job, rightIPs...))
		}
		for _, n := range right {
			jobs = append(jobs, n.valet(job, leftIPs...))
		}
		for _, p := range jobs {
			p.Wait().must()
		}
	}
	everywhere("cut")
	return func() { c.t.Helper(); everywhere("mend") }
}
