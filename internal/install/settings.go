package install

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	adapter "meshd/internal/harness"
)

// settings is the format of the harnesses that list commands in JSON, under
// "hooks" and then the event's name.
type settings struct {
	harness string
	preTool string   // the event
	others  []string // the other events
	// held is the one of those at which a stop holds the turn, if any.
	held string
	// added are the events that release 1 did not hook. A pause holds without them.
	added       []string
	unit        time.Duration
	handlerName string
	// patience, if set, is the longest that the harness waits for the pre-tool hook.
	patience time.Duration
	// label is the pre-tool handler's key whose text the harness shows while it waits.
	label string
	// topLevel is set if the events are not under "hooks".
	topLevel bool
	// flat is Copilot's variant: handlers are not in groups, their keys differ,
	// and the command names the event.
	flat bool
	// These say where the command lines end in the absorber.
	absorbs, absorbsInProject bool
	// keepsPlaces is set if an entry loses its trust when one before it is removed.
	keepsPlaces bool
}

// waiter stands among Claude Code's events for a second entry at its stop, which can wake the session.
const waiter = "Stop, to wake the session"

// waiterKeys have it run in the background, for nearly as long as a timer of JavaScript's can.
const waiterKeys = `,"asyncRewake":true,"timeout":2000000,"rewakeSummary":"meshd has woken this session","rewakeMessage":"From meshd:"`

// holding is what a person sees while the pre-tool hook runs, which is long only if the call is parked.
const holding = "meshd is holding this call if the agent is paused (meshd status says why)"

// holdingTurn is the same for the hook at a prompt.
const holdingTurn = "meshd is holding this prompt if the agent is stopped (meshd status says why)"

// holdingName is holding as the name of a hook, which Gemini also prints after each of its notices.
const holdingName = "meshd is holding this call if paused"

// An entry is a handler that runs meshd-hook.
type entry struct {
	invocation
	event   string
	matcher string
	// narrowed is set if the harness does not ask it, and wait, at every such event.
	narrowed bool
	// patient is set if Kimi Code waits for it as long as it can.
	patient bool
	// position is the group's and then the handler's.
	position [2]int
	// chain holds the values from the document's root down to the handler.
	chain []*hujson.Value
	// file is set on a plugin.
	file string
}

// vacancy is the matcher of an empty group, left where one store's entry stood before another's.
const vacancy = "meshd-keeps-this-place"

func (e entry) handler() *hujson.Value { return e.chain[len(e.chain)-1] }

func (s settings) required() []string { return append([]string{s.preTool}, s.others...) }

func (s settings) events() []string { return append(s.required(), s.added...) }

func (s settings) isFormer(env Env, content []byte) bool {
	second := s
	second.held = ""
	first := second
	first.added, first.absorbs, first.absorbsInProject, first.label = nil, false, false, ""
	return wouldKeep(second, env, content) || wouldKeep(first, env, content)
}

// wouldKeep reports whether an install in some format would leave the content as it is.
func wouldKeep(f format, env Env, content []byte) bool {
	wanted, err := f.add(env, content)
	return err == nil && same(wanted, content)
}

func (s settings) keys() (command, timeout string) {
	if s.flat {
		return "bash", "timeoutSec"
	}
	return "command", "timeout"
}

// waitsAt reports whether the hook may wait at an event for as long as a pause lasts.
func (s settings) waitsAt(event string) bool { return event == s.preTool || event == s.held }

// labelAt returns what a person sees meanwhile.
func (s settings) labelAt(event string) string {
	switch {
	case event == s.held:
		return holdingTurn
	case s.label == "name":
		return holdingName
	}
	return holding
}

func (s settings) commandLine(env Env, event string) string {
	var timeout time.Duration
	if s.waitsAt(event) {
		timeout = cmp.Or(s.patience, parkTimeout)
	}
	switch {
	case event == waiter:
		return env.commandLine(0, s.harness, adapter.WaitEvent)
	case s.flat:
		return env.commandLine(timeout, s.harness, event)
	}
	return env.commandLine(timeout, s.harness)
}

// hooks returns the value that has the events.
func (s settings) hooks(d *document) *hujson.Value {
	if s.topLevel {
		return &d.root
	}
	return member(&d.root, "hooks")
}

// ownCommandLine is that of an entry with no command of the user's, whose exit status would matter.
func (s settings) ownCommandLine(env Env, event string) string {
	inProject := env.Project != "" && !SameFile(env.Project, env.Home)
	if s.absorbs || s.absorbsInProject && inProject && event != waiter {
		return s.commandLine(env, event) + absorber
	}
	return s.commandLine(env, event)
}

func (s settings) timeout() string {
	return strconv.FormatInt(int64(cmp.Or(s.patience, parkTimeout)/s.unit), 10)
}

func (s settings) handler(env Env, event string) string {
	commandKey, timeoutKey := s.keys()
	members := fmt.Sprintf(`"type":"command","%s":%s`, commandKey, jsonString(s.ownCommandLine(env, event)))
	name := s.handlerName
	if event == s.preTool && s.label == "name" {
		name = holdingName
	}
	if name != "" {
		members = fmt.Sprintf(`"name":%s,%s`, jsonString(name), members)
	}
	switch event {
	case waiter:
		members += waiterKeys
	case s.preTool, s.held:
		members += fmt.Sprintf(`,"%s":%s`, timeoutKey, s.timeout())
		if s.label != "" && s.label != "name" {
			members += fmt.Sprintf(`,"%s":%s`, s.label, jsonString(s.labelAt(event)))
		}
	}
	return "{" + members + "}"
}

func isBlank(content []byte) bool { return strings.Trim(string(content), byteOrderMark+space) == "" }

// edit applies one step after another, until a step changes nothing.
func edit(text string, step func(*document) (string, error)) (*document, error) {
	for {
		d, err := parseDocument(text)
		if err != nil {
			return nil, err
		}
		if text, err = step(d); err != nil || text == d.text {
			return d, err
		}
	}
}

func (s settings) add(env Env, content []byte) ([]byte, error) {
	text := string(content)
	if isBlank(content) {
		text = "{}\n"
	}
	for _, event := range s.events() {
		d, err := edit(text, func(d *document) (string, error) { return s.addStep(env, d, event) })
		if err != nil {
			return nil, err
		}
		text = d.text
	}
	return []byte(text), nil
}

// addStep makes the next edit toward the event having one, current, entry.
func (s settings) addStep(env Env, d *document, event string) (string, error) {
	hooks, name := s.hooks(d), event
	if event == waiter {
		name = "Stop"
	}
	list := member(hooks, name)
	if err := cmp.Or(d.expect(hooks, '{', `"hooks"`), d.expect(list, '[', jsonString(name))); err != nil {
		return "", err
	}
	addition := s.handler(env, event)
	if !s.flat {
		addition = `{"hooks":[` + addition + `]}`
	}
	found := slices.DeleteFunc(env.ours(s.find(env, d)), func(e entry) bool { return e.event != event })
	switch {
	case s.flat && member(&d.root, "version") == nil:
		return d.add(&d.root, "version", "1"), nil
	case hooks == nil:
		return d.add(&d.root, "hooks", "{}"), nil
	case list == nil:
		return d.add(hooks, name, "["+addition+"]"), nil
	case len(found) == 0:
		return d.add(list, "", addition), nil
	}
	for _, e := range slices.Backward(found) {
		if e.inner == "" && (len(found) > 1 || e.narrowed) {
			return e.removeFrom(d), nil
		}
	}
	for _, e := range found {
		if text := s.update(env, d, e); text != d.text {
			return text, nil
		}
	}
	return d.text, nil
}

// update edits an entry where it stands, as Codex keys its trust by position.
func (s settings) update(env Env, d *document, e entry) string {
	commandKey, timeoutKey := s.keys()
	command := member(e.handler(), commandKey)
	if e.inner != "" {
		want := s.commandLine(env, e.event) + " " + e.inner
		if command == nil || literal(command) == want || member(e.handler(), "args") != nil {
			return d.text
		}
		return d.replace(command, jsonString(want))
	}
	// A label is not worth Codex's trust, so an entry that has none stays so.
	labelled := s.label == "" || s.keepsPlaces || literal(member(e.handler(), s.label)) == s.labelAt(e.event)
	if literal(command) == s.ownCommandLine(env, e.event) && (!s.waitsAt(e.event) || labelled && literal(member(e.handler(), timeoutKey)) == s.timeout()) {
		return d.text
	}
	return d.replace(e.handler(), s.handler(env, e.event))
}

// remove leaves an entry that wraps a command of the user's.
func (s settings) remove(env Env, content []byte) ([]byte, error) {
	if isBlank(content) {
		return content, nil
	}
	d, err := edit(string(content), func(d *document) (string, error) {
		return s.removeStep(env, d), nil
	})
	if err != nil {
		return nil, err
	}
	left := strings.Join(strings.Fields(d.text), "")
	if d.text != string(content) && (left == "{}" || s.flat && left == `{"version":1}`) {
		return nil, nil
	}
	return []byte(d.text), nil
}

func (s settings) removeStep(env Env, d *document) string {
	all := s.find(env, d)
	for _, e := range slices.Backward(env.ours(all)) {
		if e.inner != "" {
			continue
		}
		isLater := func(other entry) bool { return other.event == e.event && other.position[0] > e.position[0] }
		if s.keepsPlaces && slices.ContainsFunc(all, isLater) && len(items(e.chain[len(e.chain)-2])) == 1 {
			return d.replace(e.chain[len(e.chain)-3], `{"matcher":"`+vacancy+`","hooks":[]}`)
		}
		return e.removeFrom(d)
	}
	hooks := member(&d.root, "hooks")
	for _, event := range items(hooks) {
		for _, group := range items(event.value) {
			isHere := func(e entry) bool { return e.event == event.name }
			if literal(member(group.value, "matcher")) == vacancy && !slices.ContainsFunc(all, isHere) {
				return entry{chain: []*hujson.Value{&d.root, hooks, event.value, group.value}}.removeFrom(d)
			}
		}
	}
	return d.text
}

// removeFrom removes the handler, and with it whatever held nothing else.
func (e entry) removeFrom(d *document) string {
	i := len(e.chain) - 1
	for ; i > 1; i-- {
		// A group's other members only describe its handlers.
		isGroup := len(e.chain) > 4 && i == len(e.chain)-2
		if parent := e.chain[i-1]; len(items(parent)) > 1 && !isGroup || d.hasComment(parent) {
			if isGroup {
				i++
			}
			break
		}
	}
	return d.remove(e.chain[i-1], e.chain[i])
}

func (s settings) entries(env Env, content []byte) ([]entry, error) {
	if isBlank(content) {
		return nil, nil
	}
	d, err := parseDocument(string(content))
	if err != nil {
		return nil, err
	}
	return s.find(env, d), nil
}

func (s settings) find(env Env, d *document) []entry {
	var found []entry
	consider := func(event string, position [2]int, matcher *hujson.Value, chain ...*hujson.Value) {
		if call, ok := s.invocation(env, chain[len(chain)-1]); ok {
			narrowed := !slices.Contains([]string{"", "*", ".*"}, literal(matcher)) || isWeakened(chain[len(chain)-1])
			if call.waits && event == "Stop" {
				event, narrowed = waiter, literal(member(chain[len(chain)-1], "asyncRewake")) != "true"
			}
			if s.topLevel {
				chain = chain[1:]
			}
			found = append(found, entry{invocation: call, event: event, matcher: literal(matcher), narrowed: narrowed, position: position, chain: chain})
		}
	}
	hooks := s.hooks(d)
	for _, event := range items(hooks) {
		if event.value != member(hooks, event.name) {
			continue // a later member of the same name hides it
		}
		for g, group := range items(event.value) {
			matcher := member(group.value, "matcher")
			if s.flat {
				consider(event.name, [2]int{g}, matcher, &d.root, hooks, event.value, group.value)
				continue
			}
			handlers := member(group.value, "hooks")
			for h, handler := range items(handlers) {
				consider(event.name, [2]int{g, h}, matcher, &d.root, hooks, event.value, group.value, handlers, handler.value)
			}
		}
	}
	return found
}

// isWeakened reports whether a handler has a key with which a harness would
// not run it every time, or not wait for its answer.
func isWeakened(handler *hujson.Value) bool {
	is := func(key, value string) bool { return literal(member(handler, key)) == value }
	return is("async", "true") || is("asyncRewake", "true") || is("once", "true") || is("enabled", "false") || member(handler, "if") != nil
}

func (s settings) invocation(env Env, handler *hujson.Value) (invocation, bool) {
	commandKey, _ := s.keys()
	command := literal(cmp.Or(member(handler, commandKey), member(handler, "command"), member(handler, "exec")))
	if args := member(handler, "args"); args != nil {
		return env.parseWords(append([]string{command}, literals(args)...))
	}
	return env.parseCommandLine(command)
}
