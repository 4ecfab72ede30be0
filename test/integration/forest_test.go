package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"meshd/internal/sys"
	"meshd/test/internal/testbed"
)

// A forest is a folder of scripts, which start each other in the ways that commands do. Its workers
// tick until its gate opens. What it writes to out/ is the same in every run that is not disturbed.
type forest struct {
	t      *testing.T
	dir    string
	random *rand.Rand
	// hook is the command that a nested agent runs as its hook.
	hook string
	// untouched is set if its workers are to note any SIGCONT.
	untouched bool

	// detaches is set once a command leaves another behind.
	detaches bool

	names            int
	workers, outputs []string
}

func newForest(t *testing.T, dir string, seed uint64) *forest {
	f := &forest{t: t, dir: dir, random: rand.New(rand.NewPCG(seed, 0)), hook: "cat >/dev/null"}
	for _, folder := range []string{"ticks", "out", "pids"} {
		f.check(os.MkdirAll(f.path(folder), 0o777))
	}
	t.Cleanup(f.fell)
	return f
}

func (f *forest) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *forest) path(name ...string) string { return filepath.Join(f.dir, filepath.Join(name...)) }

func (f *forest) name() string {
	f.names++
	return fmt.Sprint(filepath.Base(f.dir), f.names)
}

// script writes a file, and returns its path.
func (f *forest) script(text string) string {
	path := f.path(f.name() + ".job")
	f.check(os.WriteFile(path, []byte(text+"\n"), 0o644))
	return path
}

// worker returns a command that ticks until the gate opens, for a minute at most, and the file that it writes last.
func (f *forest) worker(kind int) (command, done string) {
	name := f.name()
	f.workers, f.outputs = append(f.workers, name), append(f.outputs, name)
	pid, ticks, gate, done := f.path("pids", name), f.path("ticks", name), f.path("gate"), f.path("out", name)
	if kind == 0 {
		text := fmt.Sprintf(`sub put { open my $f, ">>", shift; print $f @_ } $0 = "worker"; put("%s", $$);
			for (1..3000) { put("%s", "."); last if -e "%s"; select undef, undef, undef, 0.02 } put("%s", "done\n")`, pid, ticks, gate, done)
		if f.untouched {
			text = fmt.Sprintf(`$SIG{CONT} = sub { put("%s", "continued\n") }; `, done) + text
		}
		return "perl " + f.script(text), done
	}
	text := fmt.Sprintf(`echo $$ >%s; i=0; while [ $((i+=1)) -le 1200 ]; do printf . >>%s; [ -e %s ] && break; sleep 0.05; done; echo done >>%s`, pid, ticks, gate, done)
	if f.untouched {
		text = fmt.Sprintf("trap 'echo continued >>%s' CONT; ", done) + text
	}
	return []string{"sh", "bash", programs.Shell()}[kind-1] + " " + f.script(text), done
}

// then returns shell text that runs a command, and notes its status and whether it had really ended.
func (f *forest) then(command, done string) (text, noted string) {
	name := f.name()
	f.outputs = append(f.outputs, name)
	return fmt.Sprintf(`%s; echo "$? $(cat %s)" >%s`, command, done, f.path("out", name)), f.path("out", name)
}

// tree returns a command, and the file that it has written when it returns. That is /dev/null if it leaves its work behind.
func (f *forest) tree(depth int) (command, done string) {
	if depth == 0 {
		return f.worker(f.random.IntN(4))
	}
	command, done = f.tree(depth - 1)
	switch f.random.IntN(6) {
	case 0, 1:
		text, noted := f.then(command, done)
		return f.pick("sh", "bash", "bash", "exec bash") + " " + f.script(f.pick("", "set -m; ")+text), noted
	case 2:
		wrappers := []string{"env -i", "env -i HOME=/ PATH=/usr/bin", "nice", "timeout 600", "setsid -w", "env HOME=/elsewhere", "script -qec"}
		if os.Getuid() == 0 {
			wrappers = append(wrappers, "/usr/sbin/runuser -u root --")
		}
		wrapper, inner := f.pick(wrappers...), "sh "+f.script(f.pick("", "exec ")+strings.TrimPrefix(command, "exec "))
		if wrapper == "script -qec" {
			// Its terminal hangs up on what is left behind.
			if done == os.DevNull || f.detaches {
				return inner, done
			}
			return wrapper + " " + testbed.Quote(inner) + " /dev/null", done
		}
		return wrapper + " " + inner, done
	case 3:
		other, _ := f.tree(depth - 1)
		return "bash " + f.script(f.pick("", "set -m; ")+command+" | "+other), done
	case 4:
		return "sh " + f.script(f.detached(command)), os.DevNull
	}
	return f.agent(command), done
}

func (f *forest) pick(choices ...string) string { return choices[f.random.IntN(len(choices))] }

// detached returns shell text that leaves a command running with no parent.
func (f *forest) detached(command string) string {
	f.detaches = true
	form := f.pick("setsid %s &", "setsid env -i %s &", "nohup %s &", "(%s &)", "(setsid env -i %s &)")
	return fmt.Sprintf(form, strings.TrimPrefix(command, "exec ")+" >/dev/null 2>&1")
}

// agent returns a command that runs another as a nested Claude Code would, in a session of its own.
func (f *forest) agent(command string) string {
	id := f.name()
	fire := func(event string) string {
		return fmt.Sprintf(`echo '{"hook_event_name":%q,"session_id":%q,"cwd":%q}' | sh -c '%s; true'`, event, id, f.dir, f.hook)
	}
	text := strings.Join([]string{fire("SessionStart"), fire("UserPromptSubmit"), "env " + commandOf(id) + " setsid -w sh " + f.script(command), "exit"}, "\n")
	f.check(os.Mkdir(f.path(id), 0o755))
	f.check(os.WriteFile(f.path(id, "claude"), []byte(text), 0o644))
	return programs.Shell() + " " + f.path(id, "claude")
}

// ticks returns how far each worker has got.
func (f *forest) ticks() map[string]int64 {
	sizes := map[string]int64{}
	for _, name := range f.workers {
		if info, err := os.Stat(f.path("ticks", name)); err == nil && info.Size() > 0 {
			sizes[name] = info.Size()
		}
	}
	return sizes
}

func (f *forest) awaitTicks(more int64) {
	f.t.Helper()
	before := f.ticks()
	testbed.Local(f.t, programs).Wait("every worker in "+f.dir+" ticks", func() bool {
		now := f.ticks()
		maps.DeleteFunc(now, func(name string, n int64) bool { return n < before[name]+more })
		return len(now) == len(f.workers)
	})
}

func (f *forest) pid(worker string) (pid int) {
	text, _ := os.ReadFile(f.path("pids", worker))
	_, _ = fmt.Sscan(string(text), &pid)
	return pid
}

// finish opens the gate, and returns all that the forest writes, in order.
func (f *forest) finish() (outputs []string) {
	f.t.Helper()
	f.check(os.WriteFile(f.path("gate"), nil, 0o644))
	for _, name := range f.outputs {
		var text []byte
		testbed.Local(f.t, programs).Wait(f.path("out", name)+" is written", func() bool {
			text, _ = os.ReadFile(f.path("out", name))
			return strings.HasSuffix(string(text), "\n")
		})
		outputs = append(outputs, string(text))
	}
	return outputs
}

// fell ends what a failed test has left: the processes that run a script of this forest's, and its workers.
func (f *forest) fell() {
	for _, p := range sys.List() {
		args := strings.Join(p.Args(), " ")
		works := slices.ContainsFunc(f.workers, func(name string) bool { return f.pid(name) == p.PID })
		if strings.Contains(args, f.dir+"/") || works && p.Name == "worker" {
			_ = p.Signal(syscall.SIGKILL)
		}
	}
}
