package integration

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"meshd/internal/sys"
	"meshd/test/internal/manual"
	"meshd/test/internal/testbed"
)

// standIns are the other programs that the recipes use. The one for systemctl runs a unit's command.
var standIns = map[string]string{
	"systemctl": `for unit; do :; done
		runs() { kill -0 "$(cat ~/"$unit".pid)"; } 2>/dev/null
		case $2 in
		is-active) runs ;;
		start | restart) runs || {
			setsid sh -c "exec $(sed -n 's/^ExecStart=//p' ~/.config/systemd/user/"$unit")" >>~/daemon.log 2>&1 </dev/null &
			echo $! >~/"$unit".pid
		} ;;
		esac`,
	"claude":      firesItsHook,
	"gh":          "grep -q ^meshdpass1",
	"notify-send": `test -n "$3"`,
}

// A reader follows one page of the manual, on machines that have a network of their own and an empty home.
type reader struct {
	*testing.T
	c        *testbed.Cluster
	bin      string
	machines map[string]*testbed.Node
	// known has what stands in for each of the manual's placeholders.
	known map[string]string
	// serving is the last command that does not end by itself.
	serving *testbed.Process
}

// learnt says where a reader finds the value of each placeholder, in the output so far.
var learnt = map[string]*regexp.Regexp{
	"TICKET":        regexp.MustCompile(`meshd join (meshd1\w+)`),
	"OFFER":         regexp.MustCompile(`(meshdoffer1\w+)`),
	"meshdpass1...": regexp.MustCompile(`(meshdpass1\w+)`),
	"7f3a9c21":      regexp.MustCompile(`(?s)^ok: stopped [^\n]*\((\w{8})\).*\n  ana `),
	"KEY":           regexp.MustCompile(`(MESHD-RECOVERY-\S+)`),
}

// A cue is what the prose around a command says of it.
type cue struct {
	// has is some text of the command's.
	has string
	// on is the machine, if neither a prompt names it nor it is Ana's.
	on     string
	before func(*reader)
	// args follow a script's name.
	args string
	// serves is set if it runs until it is interrupted.
	serves bool
	// elsewhere says why it is not run here.
	elsewhere string
}

func cues() []cue {
	const anEvent = ` <<'END'` + "\n" + `{"event":"arrived","kind":"pause","to":"all","from":"ana","text":"<b>"}` + "\nEND"
	return []cue{
		{has: "go run ", elsewhere: "the demo and the benchmarks have tests of their own"},
		{has: "go test ", elsewhere: "it is these tests"},
		{has: "go install ", elsewhere: "these tests build the programs"},
		{has: "test/harness/install", elsewhere: ".ci/run runs it"},
		{has: "playground.sh", elsewhere: "it needs Docker"},
		{has: "docker exec", elsewhere: "it needs Docker"},
		{has: "sudo ", elsewhere: "it changes the system"},
		{has: "tailscale ", elsewhere: "it needs an account"},
		{has: "sandbox-home", elsewhere: "test/harness runs it with a real harness"},
		{has: "meshd top", elsewhere: "it needs a terminal, which its own tests give it"},
		{has: "--follow", serves: true},
		{has: "curl -H"}, // It has the next one's text in it.
		{has: "meshd web", serves: true},
		{has: "usage: pipeline", args: "OPS-152 echo"},
		{has: "notify-send", args: anEvent},
		{has: "--data-binary", args: "file:///dev/null" + anEvent},
		{has: "# on the VM", on: "vm", before: func(r *reader) { r.known["relay.example.com"] = r.on("vm").IP() }},
		{has: "relay.example.com:443", on: "vm2"},
		{has: "# on ben's machine", on: "ben"},
		{has: "meshd-zenith join TICKET --only-path", on: "ben", before: (*reader).secondTeam},
		{has: "meshd-zenith join", before: (*reader).secondTeam},
		{has: "members revoke kim", before: (*reader).kimIsAnAdmin},
		{has: "rules test rules.toml", before: (*reader).hasRules},
		{has: "rules apply rules.toml", before: (*reader).hasRules},
		{has: "--rule freeze", before: func(r *reader) { r.must("ana", "meshd veto all frozen --key freeze --command 'git push'") }},
		{has: "allow 5c0e71aa", before: (*reader).cyAsks},
		{has: "deny 5c0e71aa", before: (*reader).cyAsks},
		{has: "meshd check --command 'cd ../shop", on: "ana", before: func(r *reader) {
			r.must("ana", "git init -q ../shop; git -C ../shop remote add origin git@example.com:acme/shop.git")
		}},
		{has: `meshd stop all "production`, before: (*reader).benHasASession},
		{has: "history --line", before: func(r *reader) {
			r.benHasASession()
			r.must("ana", "meshd stop all; meshd resume all")
		}},
		{has: `"prod migration is running" --for 30m`, before: func(r *reader) { r.endService("cy") }},
	}
}

// TestNamespacesEveryRecipeWorksAsPrinted types the commands of each page in their order. A page
// that founds no team starts with one of three.
func TestNamespacesEveryRecipeWorksAsPrinted(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		page = strings.TrimPrefix(page, "../../")
		steps := stepsOf(t, page)
		if !slices.ContainsFunc(steps, func(s step) bool { return s.elsewhere == "" }) {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			if !slices.ContainsFunc(steps, func(s step) bool { return strings.HasPrefix(s.text, "meshd init acme") }) {
				r.foundTeam()
			}
			for _, s := range steps {
				r.follow(s)
			}
		})
	}
}

// A step is one command or script of a recipe.
type step struct {
	cue
	text string
	code int
}

func stepsOf(t *testing.T, page string) (steps []step) {
	command := regexp.MustCompile(`(?m)^()( *[^#\s](?:.*\\\n)*.*)\n()`)
	prompted := regexp.MustCompile(`(?m)^(\w*)\$ (.*)\n(?:(meshd|unsure): )?`)
	for _, b := range manual.Blocks(t, page) {
		var found [][]string
		switch {
		case strings.HasPrefix(b.Text, "#!"):
			found = [][]string{{"", "", b.Text, ""}}
		case b.Language == "sh":
			found = command.FindAllStringSubmatch(b.Text, -1)
		case b.Language == "console":
			found = prompted.FindAllStringSubmatch(b.Text, -1)
		}
		for _, f := range found {
			s := step{text: f[2], code: map[string]int{"meshd": 1, "unsure": 3}[f[3]]}
			if i := slices.IndexFunc(cues(), func(c cue) bool { return strings.Contains(s.text, c.has) }); i >= 0 {
				s.cue = cues()[i]
			}
			if s.on = cmp.Or(f[1], s.on, "ana"); strings.Contains(s.text, "# exits 1, ") {
				s.code = 1
			}
			steps = append(steps, s)
		}
	}
	return steps
}

func newReader(t *testing.T) *reader {
	if err := testbed.CanUnshare("git", "jq", "curl"); err != nil {
		testbed.Lacks(t, testbed.RequireNamespaces, err)
	}
	r := &reader{T: t, c: testbed.Namespaces(t, programs), bin: t.TempDir(), machines: map[string]*testbed.Node{}, known: map[string]string{}}
	for name, script := range standIns {
		putFile(t, filepath.Join(r.bin, name), "#!/bin/sh\n"+script)
	}
	return r
}

func (r *reader) on(name string) *testbed.Node {
	if r.machines[name] == nil {
		r.machines[name] = r.c.Node(name)
		r.machines[name].Store = r.machines[name].Home + "/.local/share/meshd"
		putFile(r.T, r.machines[name].Home+"/project/README", "")
		r.Cleanup(func() { r.endService(name) })
	}
	return r.machines[name]
}

func (r *reader) endService(name string) {
	files, _ := filepath.Glob(r.on(name).Home + "/*.service.pid")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		if p, err := sys.Read(pid); err == nil && p.Env().Get("HOME") == r.on(name).Home {
			_ = p.Kill()
			r.c.Wait("the daemon ends", p.Gone)
		}
	}
}

func (r *reader) start(machine, text string) *testbed.Process {
	for placeholder, value := range r.known {
		text = strings.ReplaceAll(text, placeholder, value)
	}
	env := []string{"PATH=" + r.bin + ":" + programs.Dir + ":/usr/bin:/bin", "TMPDIR=" + r.on(machine).Home}
	return r.on(machine).Spawn(testbed.Command{Program: "visible/sh", Args: []string{"-ec", "cd project; " + text}, Env: env})
}

func (r *reader) want(code int, machine, text string) {
	r.Helper()
	result := r.start(machine, text).Wait()
	if result.Code != code {
		r.Fatalf("want exit %d from %v", code, result)
	}
	for placeholder, pattern := range learnt {
		if found := pattern.FindStringSubmatch(result.Stdout); found != nil {
			r.known[placeholder] = found[1]
		}
	}
}

func (r *reader) must(machine, text string) { r.Helper(); r.want(0, machine, text) }

func (r *reader) follow(s step) {
	if s.elsewhere != "" {
		r.Logf("not run, as %s: %.60s", s.elsewhere, s.text)
		return
	}
	if s.before != nil {
		s.before(r)
	}
	switch {
	case s.serves:
		if r.serving != nil {
			r.serving.Kill()
		}
		r.serving = r.start(s.on, "exec "+s.text)
		r.on(s.on).Send("pause", "here", "--for", "1s") // It is something to follow.
		r.c.Wait(s.text, func() bool { return r.serving.Done() || r.serving.Stdout() != "" })
		if r.serving.Done() {
			r.Fatal(r.serving.Wait())
		}
	case strings.HasPrefix(s.text, "#!"):
		putFile(r.T, r.on(s.on).Home+"/project/script", s.text)
		r.must(s.on, "./script "+s.args)
	default:
		r.want(s.code, s.on, s.text)
	}
	// A person takes longer to type the next command than machines take to meet.
	if strings.HasPrefix(s.text, "meshd setup") && s.on == "ben" {
		r.c.WaitConnected(r.on("ana"), r.on("ben"))
	}
}

func (r *reader) foundTeam() {
	r.must("ana", "meshd init acme --name ana; meshd setup; meshd invite --role steer --uses 2")
	for _, name := range []string{"ben", "cy"} {
		r.must(name, "meshd join TICKET --name "+name+"; meshd setup")
	}
	r.c.WaitConnected(r.on("ana"), r.on("ben"), r.on("cy"))
}

func (r *reader) secondTeam() {
	if r.machines["kim"] == nil {
		r.must("kim", "meshd init zenith --name kim")
	}
	r.must("kim", "meshd invite")
	r.must("ben", "mkdir -p ~/work/zenith")
	// Both machines have this one's host name.
	if peers := r.on("kim").Status().Peers; len(peers) > 0 {
		r.must("kim", "meshd members revoke "+peers[0].Name)
	}
}

func (r *reader) kimIsAnAdmin() {
	r.must("ana", "echo KEY >key.txt; meshd invite --role admin")
	r.must("kim", "meshd join TICKET --name kim")
	r.known["2027-03-03T09:00:00Z"] = "'1h ago'"
}

func (r *reader) benHasASession() {
	r.on("ben").Claude("82671e3d", "")
	r.c.Wait("ana sees ben's session", func() bool { return len(r.on("ana").Sessions()) == 1 })
}

func (r *reader) hasRules() {
	putFile(r.T, r.on("ana").Home+"/project/rules.toml", manual.With(r.T, "docs/rules.md", "[[rule]]"))
}

func (r *reader) cyAsks() {
	session := "asks-" + cmp.Or(r.known["5c0e71aa"], "first")
	r.on("cy").Generic(testbed.Event{Event: "pre-tool", Session: session, Tool: "shell", Command: "helm upgrade shop ./chart"})
	r.c.Wait("the request comes", func() bool {
		for _, request := range testbed.JSON[[]struct{ ID, Session string }](r.on("ana"), "requests") {
			if request.Session == session {
				r.known["5c0e71aa"] = request.ID
				return true
			}
		}
		return false
	})
}

func TestNamespacesATicketFromBeforeTheFirstDaemonWorksOnceThatRuns(t *testing.T) {
	t.Parallel()
	c := testbed.Namespaces(t, programs)
	ana := c.Node("ana")
	ana.Must("init", "acme", "--name", "ana")
	made := ana.Must("invite", "--json")
	wantWords(t, "with no service manager, invite", made.Stderr, "meshd run")
	ana.Start()
	c.Node("ben").Must("join", testbed.Decode[testbed.Invitation](made).Ticket, "--name", "ben")
}
