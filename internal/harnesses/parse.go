package harnesses

import (
	"fmt"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harness/generic"
)

// Parse reads the input of the hook that was installed for the named harness.
// The event's name is needed only where the input has none.
func Parse(name, event, input string, getenv func(string) string) (harness.Event, error) {
	if err := checkEntry(name); err != nil {
		return harness.Event{}, err
	}
	var e harness.Event
	in, err := harness.Decode(input)
	if err == nil {
		e, err = read(harness.Call{Entry: name, Event: event, Input: in, Getenv: getenv})
	}
	if err != nil {
		return harness.Event{}, fmt.Errorf("cannot read the %s hook's input: %w", name, err)
	}
	if event == harness.WaitEvent && e.Phase != harness.Wait {
		if e.Phase != harness.Stop || e.Subagent {
			return harness.Event{}, nil
		}
		e.Phase = harness.Wait
	}
	if e.Session == "" && e.Phase != harness.Ignored {
		return harness.Event{}, fmt.Errorf("the %s hook's input names no session", name)
	}
	if lane := getenv("MESHD_LANE"); e.Lane == "" && lane != "" && ownsEnvironment(e) {
		e.Lane = lane
	}
	return e, nil
}

// checkEntry returns an error unless a hook's command line may have the name.
func checkEntry(name string) error {
	if name == generic.Name || Named(name).Protocol.Parse != nil {
		return nil
	}
	var names []string
	for _, p := range all() {
		if !p.Editor && !p.Plugin {
			names = append(names, p.Name)
		}
	}
	return fmt.Errorf("unknown harness %q\nhint: use %s or %s", name, strings.Join(names, ", "), generic.Name)
}

func read(call harness.Call) (harness.Event, error) {
	if call.Entry == generic.Name {
		e, err := generic.Parse(call)
		e.Program = Lookup(e.Harness)
		return e, err
	}
	p := callerOf(call)
	e, err := p.Protocol.Parse(call)
	e.Harness, e.Program = p.Name, p
	e.ReadArguments(all())
	return e, err
}

// callerOf returns the harness that has really run an entry. It asks from the
// end of the list, because an editor's input can also look like another borrower's.
func callerOf(call harness.Call) *harness.Program {
	programs := all()
	for i := len(programs) - 1; i >= 0; i-- {
		if p := &programs[i]; p.Protocol.Borrows != nil && p.Protocol.Borrows(call) {
			return p
		}
	}
	return Lookup(call.Entry)
}

// ownsEnvironment reports whether the hook's environment is that of the one session it was called for.
func ownsEnvironment(e harness.Event) bool {
	if shares := e.Protocol().SharesEnvironment; shares != nil {
		return !shares()
	}
	// One editor runs the hooks of every conversation.
	return e.Generic || !e.InEditor()
}
