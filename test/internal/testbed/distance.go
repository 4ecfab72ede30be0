package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Spread puts the machines that are added from now on a round trip apart. It skips the test
// without vde_switch and wirefilter, which delay packets where the kernel has no netem.
func (w *Internet) Spread(roundTrip time.Duration) {
	w.t.Helper()
	if err := CanUnshare("vde_switch", "wirefilter"); err != nil {
		Lacks(w.t, RequireNamespaces, fmt.Errorf("cannot delay packets: %w", err))
	}
	w.roundTrip = roundTrip
}

// delay moves a port of the internet to a bridge of its own, and joins that to the internet by a slow wire.
func (w *Internet) delay(port int) {
	w.t.Helper()
	bridge, near, far := fmt.Sprint("site", port), fmt.Sprint("near", port), fmt.Sprint("far", port)
	w.check(w.lab.bridges.ip(
		"link add name "+bridge+" up type bridge", fmt.Sprintf("link set dev port%d master %s", port, bridge),
		"tuntap add name "+near+" mode tap", "link set dev "+near+" up master "+bridge,
		"tuntap add name "+far+" mode tap", "link set dev "+far+" up master internet"))
	hub := filepath.Join(w.t.TempDir(), "hub")
	w.serve("vde_switch", "--hub", "--tap", near, "--sock", hub)
	w.Wait("the hub listens", func() bool {
		_, err := os.Stat(filepath.Join(hub, "ctl"))
		return err == nil
	})
	// A round trip crosses the wires of two machines, twice each.
	w.serve("wirefilter", "-v", hub+":tap://"+far, "-d", fmt.Sprint(w.roundTrip.Milliseconds()/4))
}

// serve runs a program beside the bridges. It ends when its input does, and so with the test's own process.
func (w *Internet) serve(command ...string) {
	w.t.Helper()
	words := w.lab.bridges.enter(command...)
	cmd := exec.Command(words[0], words[1:]...)
	_, err := cmd.StdinPipe()
	w.check(errors.Join(err, cmd.Start()))
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}
