package install

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"meshd/internal/harness"
	"meshd/internal/install/jsonc"
	"meshd/internal/session"
)

// HookLists is the format of the harnesses that list commands in JSON, under
// "hooks" and then the event's name.
type HookLists struct {
	PreTool string   // the event
	Others  []string // the other events
	// Held is the one of those at which a stop holds the turn, if any.
	Held string
	// Batch, if set, is the event after all of a response's calls, at which a limit may hold the turn. A pause holds without it.
	Batch string
	// Wakes adds a second entry at the stop, which runs in the background and can wake the session.
	Wakes bool
	// Dialog, if set, is the event that says that a person is needed. A pause holds without it.
	Dialog string
	// Unit is that of a timeout.
	Unit time.Duration
	// HandlerName, if set, is the "name" of each handler that has no label there.
	HandlerName string
	// Label is the pre-tool handler's key whose text the harness shows while it waits.
	Label string
	// LabelText, if set, replaces the usual text.
	LabelText string
	// TopLevel is set if the events are not under "hooks".
	TopLevel bool
	// Flat is set if handlers are not in groups, their keys differ,
	// and the command names the event.
	Flat bool
	// These say where the command lines end in the absorber.
	Absorbs, AbsorbsInProject bool
	// KeepsPlaces is set if an entry loses its trust when one before it is removed.
	KeepsPlaces bool
	Pin         Pin

	// program is the harness for which entries are being added.
	program harness.Program
}

// waiter stands among the events for the entry that Wakes adds.
const waiter = "Stop, to wake the session"

// waiterKeys have it run in the background, for nearly as long as a timer of JavaScript's can.
const waiterKeys = `,"asyncRewake":true,"timeout":2000000,"rewakeSummary":"meshd has woken this session","rewakeMessage":"From meshd:"`

// Holding is what a person sees while the pre-tool hook runs, which is long only if the call is parked.
const Holding = "meshd is holding this call if the agent is paused (meshd status says why)"

// holdingTurn is the same for the hook at a prompt.
const holdingTurn = "meshd is holding this prompt if the agent is stopped (meshd status says why)"

// vacancy is the matcher of an empty group, left where one store's entry stood before another's.
const vacancy = "meshd-keeps-this-place"

func (s HookLists) Required() []string { return append([]string{s.PreTool}, s.Others...) }

// events returns all that get an entry. A pause holds without the waiter.
func (s HookLists) events() []string {
	events := s.Required()
	if s.Batch != "" {
		events = append(events, s.Batch)
	}
	if s.Dialog != "" {
		events = append(events, s.Dialog)
	}
	if s.Wakes {
		events = append(events, waiter)
	}
	return events
}

// labelAt returns what a person sees while the hook waits at an event.
func (s HookLists) labelAt(event string) string {
	if event == s.Held {
		return holdingTurn
	}
	return cmp.Or(s.LabelText, Holding)
}

func (s HookLists) keys() (command, timeout string) {
	if s.Flat {
		return "bash", "timeoutSec"
	}
	return "command", "timeout"
}

// waitsAt reports whether the hook may wait at an event for as long as a pause lasts.
func (s HookLists) waitsAt(event string) bool {
	return event == s.PreTool || event == s.Held || event == s.Batch
}

func (s HookLists) commandLine(env Env, event string) string {
	var timeout time.Duration
	if s.waitsAt(event) {
		timeout = cmp.Or(s.program.LongestHold, parkTimeout)
	}
	switch {
	case event == waiter:
		return env.CommandLine(0, s.program.Name, harness.WaitEvent)
	case s.Flat:
		return env.CommandLine(timeout, s.program.Name, event)
	}
	return env.CommandLine(timeout, s.program.Name)
}

// hooks returns the value that has the events.
func (s HookLists) hooks(d *jsonc.Document) *hujson.Value {
	if s.TopLevel {
		return &d.Root
	}
	return jsonc.Member(&d.Root, "hooks")
}

// ownCommandLine is that of an entry with no command of the user's, whose exit status would matter.
func (s HookLists) ownCommandLine(env Env, event string) string {
	inProject := env.Project != "" && !SameFile(env.Project, env.Home)
	if s.Absorbs || s.AbsorbsInProject && inProject && event != waiter {
		return s.commandLine(env, event) + absorber
	}
	return s.commandLine(env, event)
}

func (s HookLists) timeout() string {
	return strconv.FormatInt(int64(cmp.Or(s.program.LongestHold, parkTimeout)/s.Unit), 10)
}

func (s HookLists) handler(env Env, event string) string {
	commandKey, timeoutKey := s.keys()
	members := fmt.Sprintf(`"type":"command","%s":%s`, commandKey, jsonc.String(s.ownCommandLine(env, event)))
	name := s.HandlerName
	if event == s.PreTool && s.Label == "name" {
		name = s.labelAt(event)
	}
	if name != "" {
		members = fmt.Sprintf(`"name":%s,%s`, jsonc.String(name), members)
	}
	switch event {
	case waiter:
		members += waiterKeys
	case s.PreTool, s.Held, s.Batch:
		members += fmt.Sprintf(`,"%s":%s`, timeoutKey, s.timeout())
		if s.Label != "" && s.Label != "name" {
			members += fmt.Sprintf(`,"%s":%s`, s.Label, jsonc.String(s.labelAt(event)))
		}
	}
	return "{" + members + "}"
}

// edit applies one step after another, until a step changes nothing.
func edit(text string, step func(*jsonc.Document) (string, error)) (*jsonc.Document, error) {
	for {
		d, err := jsonc.Parse(text)
		if err != nil {
			return nil, err
		}
		if text, err = step(d); err != nil || text == d.Text {
			return d, err
		}
	}
}

func (s HookLists) Add(h Setup, env Env, content []byte) ([]byte, error) {
	s.program = h.Program
	text := string(content)
	if jsonc.IsBlank(content) {
		text = "{}\n"
	}
	for _, event := range s.events() {
		d, err := edit(text, func(d *jsonc.Document) (string, error) { return s.addStep(env, d, event) })
		if err != nil {
			return nil, err
		}
		text = d.Text
	}
	d, err := edit(text, s.Pin.addStep)
	if err != nil {
		return nil, err
	}
	return []byte(d.Text), nil
}

// addStep makes the next edit toward the event having one, current, entry.
func (s HookLists) addStep(env Env, d *jsonc.Document, event string) (string, error) {
	hooks, name := s.hooks(d), event
	if event == waiter {
		name = "Stop"
	}
	list := jsonc.Member(hooks, name)
	if err := cmp.Or(d.Expect(hooks, '{', `"hooks"`), d.Expect(list, '[', jsonc.String(name))); err != nil {
		return "", err
	}
	addition := s.handler(env, event)
	if !s.Flat {
		addition = `{"hooks":[` + addition + `]}`
	}
	found := slices.DeleteFunc(env.Ours(s.find(env, d)), func(e Entry) bool { return e.Event != event })
	switch {
	case s.Flat && jsonc.Member(&d.Root, "version") == nil:
		return d.Add(&d.Root, "version", "1"), nil
	case hooks == nil:
		return d.Add(&d.Root, "hooks", "{}"), nil
	case list == nil:
		return d.Add(hooks, name, "["+addition+"]"), nil
	case len(found) == 0:
		return d.Add(list, "", addition), nil
	}
	for _, e := range slices.Backward(found) {
		if e.Inner == "" && (len(found) > 1 || e.Narrowed) {
			return e.removeFrom(d), nil
		}
	}
	for _, e := range found {
		if text := s.update(env, d, e); text != d.Text {
			return text, nil
		}
	}
	return d.Text, nil
}

// update edits an entry where it stands, as a harness may key its trust by position.
func (s HookLists) update(env Env, d *jsonc.Document, e Entry) string {
	commandKey, timeoutKey := s.keys()
	command := jsonc.Member(e.Handler(), commandKey)
	if e.Inner != "" {
		want := s.commandLine(env, e.Event) + " " + e.Inner
		if command == nil || jsonc.Literal(command) == want || jsonc.Member(e.Handler(), "args") != nil {
			return d.Text
		}
		return d.Replace(command, jsonc.String(want))
	}
	// A label is not worth the harness's trust, so an entry that has none stays so.
	labelled := s.Label == "" || s.KeepsPlaces || jsonc.Literal(jsonc.Member(e.Handler(), s.Label)) == s.labelAt(e.Event)
	want := s.ownCommandLine(env, e.Event)
	if s.KeepsPlaces && e.From == "" && env.from() == session.FromProject { // Nor is saying where it is.
		want = strings.Replace(want, " --from "+session.FromProject, "", 1)
	}
	if jsonc.Literal(command) == want && (!s.waitsAt(e.Event) || labelled && jsonc.Literal(jsonc.Member(e.Handler(), timeoutKey)) == s.timeout()) {
		return d.Text
	}
	return d.Replace(e.Handler(), s.handler(env, e.Event))
}

// Remove leaves an entry that wraps a command of the user's.
func (s HookLists) Remove(env Env, content []byte) ([]byte, error) {
	if jsonc.IsBlank(content) {
		return content, nil
	}
	d, err := edit(string(content), func(d *jsonc.Document) (string, error) {
		return s.removeStep(env, d), nil
	})
	if err == nil && s.addedPin(env, content) {
		d, err = edit(d.Text, s.Pin.removeStep)
	}
	if err != nil {
		return nil, err
	}
	left := strings.Join(strings.Fields(d.Text), "")
	if d.Text != string(content) && (left == "{}" || s.Flat && left == `{"version":1}`) {
		return nil, nil
	}
	return []byte(d.Text), nil
}

func (s HookLists) removeStep(env Env, d *jsonc.Document) string {
	all := s.find(env, d)
	for _, e := range slices.Backward(env.Ours(all)) {
		if e.Inner != "" {
			continue
		}
		isLater := func(other Entry) bool { return other.Event == e.Event && other.Position[0] > e.Position[0] }
		if s.KeepsPlaces && slices.ContainsFunc(all, isLater) && len(jsonc.Items(e.chain[len(e.chain)-2])) == 1 {
			return d.Replace(e.chain[len(e.chain)-3], `{"matcher":"`+vacancy+`","hooks":[]}`)
		}
		return e.removeFrom(d)
	}
	hooks := jsonc.Member(&d.Root, "hooks")
	for _, event := range jsonc.Items(hooks) {
		for _, group := range jsonc.Items(event.Value) {
			isHere := func(e Entry) bool { return e.Event == event.Name }
			if jsonc.Literal(jsonc.Member(group.Value, "matcher")) == vacancy && !slices.ContainsFunc(all, isHere) {
				return Entry{chain: []*hujson.Value{&d.Root, hooks, event.Value, group.Value}}.removeFrom(d)
			}
		}
	}
	return d.Text
}

// removeFrom removes the handler, and with it whatever held nothing else.
func (e Entry) removeFrom(d *jsonc.Document) string {
	i := len(e.chain) - 1
	for ; i > 1; i-- {
		// A group's other members only describe its handlers.
		isGroup := len(e.chain) > 4 && i == len(e.chain)-2
		if parent := e.chain[i-1]; len(jsonc.Items(parent)) > 1 && !isGroup || d.HasComment(parent) {
			if isGroup {
				i++
			}
			break
		}
	}
	return d.Remove(e.chain[i-1], e.chain[i])
}

func (s HookLists) Entries(env Env, content []byte) ([]Entry, error) {
	if jsonc.IsBlank(content) {
		return nil, nil
	}
	d, err := jsonc.Parse(string(content))
	if err != nil {
		return nil, err
	}
	return s.find(env, d), nil
}

func (s HookLists) find(env Env, d *jsonc.Document) []Entry {
	var found []Entry
	consider := func(event string, position [2]int, matcher *hujson.Value, chain ...*hujson.Value) {
		if call, ok := s.invocation(env, chain[len(chain)-1]); ok {
			narrowed := !slices.Contains([]string{"", "*", ".*"}, jsonc.Literal(matcher)) || isWeakened(chain[len(chain)-1])
			if call.waits && event == "Stop" {
				event, narrowed = waiter, jsonc.Literal(jsonc.Member(chain[len(chain)-1], "asyncRewake")) != "true"
			}
			if s.TopLevel {
				chain = chain[1:]
			}
			found = append(found, Entry{Invocation: call, Event: event, Matcher: jsonc.Literal(matcher), Narrowed: narrowed, Position: position, chain: chain})
		}
	}
	hooks := s.hooks(d)
	for _, event := range jsonc.Items(hooks) {
		if event.Value != jsonc.Member(hooks, event.Name) {
			continue // a later member of the same name hides it
		}
		for g, group := range jsonc.Items(event.Value) {
			matcher := jsonc.Member(group.Value, "matcher")
			if s.Flat {
				consider(event.Name, [2]int{g}, matcher, &d.Root, hooks, event.Value, group.Value)
				continue
			}
			handlers := jsonc.Member(group.Value, "hooks")
			for h, handler := range jsonc.Items(handlers) {
				consider(event.Name, [2]int{g, h}, matcher, &d.Root, hooks, event.Value, group.Value, handlers, handler.Value)
			}
		}
	}
	return found
}

// isWeakened reports whether a handler has a key with which a harness would
// not run it every time, or not wait for its answer.
func isWeakened(handler *hujson.Value) bool {
	is := func(key, value string) bool { return jsonc.Literal(jsonc.Member(handler, key)) == value }
	return is("async", "true") || is("asyncRewake", "true") || is("once", "true") || is("enabled", "false") || jsonc.Member(handler, "if") != nil
}

func (s HookLists) invocation(env Env, handler *hujson.Value) (Invocation, bool) {
	commandKey, _ := s.keys()
	command := jsonc.Literal(cmp.Or(jsonc.Member(handler, commandKey), jsonc.Member(handler, "command"), jsonc.Member(handler, "exec")))
	if args := jsonc.Member(handler, "args"); args != nil {
		return env.parseWords(append([]string{command}, jsonc.Literals(args)...))
	}
	return env.ParseCommandLine(command)
}
