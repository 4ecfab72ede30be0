package testbed

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A segment is one network of a lab: a bridge, and the first three bytes of its addresses.
type segment struct{ bridge, prefix string }

// The networks of test/integration/compose.yaml. No route leads out of either.
// Every address in them is as long as any that [Compose] can pick.
var (
	office = segment{"office", "10.173.248"}
	remote = segment{"remote", "10.173.249"}
)

// segmentsOf puts each machine where compose.yaml does.
func segmentsOf(name string) []segment {
	switch name {
	case "hub":
		return []segment{office, remote}
	case "fay", "gus":
		return []segment{remote}
	}
	return []segment{office}
}

// A lab is the network namespaces of one test: one for each machine, and one
// that holds the bridges between them.
type lab struct {
	t        testing.TB
	programs *Programs
	bridges  namespace
	// links counts the links made. Each has its number in its name and its address.
	links int
	// withNames, if set, goes before a command to give it an /etc/hosts of the lab's own.
	withNames []string
}

// Namespaces returns an empty cluster in which each node has a network
// namespace of its own. It skips the test without root, iproute2 or nftables.
func Namespaces(t testing.TB, programs *Programs) *Cluster {
	t.Helper()
	if err := CanUnshare("nsenter", "nft"); err != nil {
		Lacks(t, RequireNamespaces, fmt.Errorf("cannot run the network scenarios: %w", err))
	}
	l := &lab{t: t, programs: programs, bridges: newNamespace(t)}
	for _, s := range []segment{office, remote} {
		// With no snooping, multicast reaches every port.
		if err := l.bridges.ip("link add name " + s.bridge + " up type bridge mcast_snooping 0"); err != nil {
			t.Fatal(err)
		}
	}
	return &Cluster{t: t, programs: programs, place: l.place}
}

func (l *lab) place(name string) machine {
	l.t.Helper()
	h := &host{folder: newFolder(l.t, l.programs, name), lab: l, ns: newNamespace(l.t), ips: map[segment]string{}}
	for _, s := range segmentsOf(name) {
		if err := h.plug(s); err != nil {
			l.t.Fatal(err)
		}
	}
	return h
}

// host is a machine that is a home, and a network namespace of a lab.
type host struct {
	folder
	lab *lab
	ns  namespace
	ips map[segment]string
	// hidden is set if the daemon is to listen on loopback alone.
	hidden bool
}

// plug joins the host to a network, under an address that nobody has had.
func (h *host) plug(s segment) error {
	h.lab.links++
	h.ips[s] = fmt.Sprintf("%s.%d", s.prefix, 100+h.lab.links)
	err := h.lab.bridges.ip(fmt.Sprintf("link add name port%d up master %s type veth peer name %[2]s netns %d", h.lab.links, s.bridge, h.ns))
	if err != nil {
		return err
	}
	return h.ns.ip("address add "+h.ips[s]+"/24 dev "+s.bridge, "link set dev "+s.bridge+" up")
}

func (h *host) command(program string, args, env []string) *exec.Cmd {
	inner := h.folder.command(program, args, env)
	words := h.ns.enter(slices.Concat(h.lab.withNames, inner.Args)...)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = inner.Dir, inner.Env
	return cmd
}

func (h *host) daemon(args, env []string) *exec.Cmd { return h.command(Meshd, args, env) }

func (h *host) listen(log string) []string {
	if h.hidden {
		return h.folder.listen(log)
	}
	return nil
}

func (h *host) guest(name string) machine {
	guest := *h
	guest.folder, guest.hidden = newFolder(h.lab.t, h.lab.programs, name), true
	return &guest
}

func (h *host) ip() (string, error) { return h.ips[office], nil } //nolint:unparam // A container can fail to say.

func (h *host) move() error {
	if err := h.ns.ip("link delete dev " + office.bridge); err != nil {
		return err
	}
	return h.plug(office)
}

// cut drops packets as they arrive. Dropped as they leave, they would give their sender an error.
func (h *host) cut(ips []string) error {
	return h.ns.nft(`table ip partition {
		chain input {
			type filter hook input priority 0
			ip saddr { ` + strings.Join(ips, ", ") + ` } drop
		}
	}`)
}

func (h *host) mend([]string) error { return h.ns.nft("delete table ip partition") }
