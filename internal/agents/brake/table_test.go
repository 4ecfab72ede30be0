package brake_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"meshd/internal/agents/brake"
	"meshd/internal/session"
	"meshd/internal/sys"
	"meshd/steer"
	"meshd/test/fixture"
)

func TestTheTableThatIsPassedOnIsFromAfterTheLastSignal(t *testing.T) {
	m := fixture.New(t, "ana", time.Now)
	// The session's process is one that this test has started, and so is its one command.
	host := exec.Command("sh", "-c", "sleep 600 & echo $!; read end; kill -9 $!; wait")
	end, err := host.StdinPipe()
	m.Must(err)
	out, err := host.StdoutPipe()
	m.Must(err)
	m.Must(host.Start())
	t.Cleanup(func() { _, _ = end.Close(), host.Wait() })
	var command int
	_, err = fmt.Fscanln(bufio.NewReader(out), &command)
	m.Must(err)
	process, err := sys.Read(host.Process.Pid)
	m.Must(err)
	r := session.Record{Session: steer.Session{ID: "s", Started: time.Now().UnixMilli()}}
	r.Harness, r.Process, r.Seen = session.Exec, process.ID, r.Started
	m.Must(r.Save(m.Store))

	b := brake.New(m.Store, "", m.Sessions())
	after := func(o steer.Order) sys.Table {
		m.Steer(o)
		_, err := b.Apply(t.Context(), steer.Kill, time.Now())
		m.Must(err)
		return b.Table()
	}
	stop, suspended := steer.Order{Kind: steer.Pause, Stop: steer.Suspend, AlsoNew: true}, func(p sys.Process) bool { return p.PID == command && p.Stopped }
	if table := after(stop); table == nil || !slices.ContainsFunc(table(), suspended) {
		t.Error("after a stop there is no table that has the command as suspended")
	}
	if after(steer.Order{Kind: steer.Resume}) != nil {
		t.Error("a table from before the command was continued is passed on")
	}
	if stop.Stop = steer.Kill; after(stop) != nil {
		t.Error("a table from before the command was ended is passed on")
	}
}
