package agents

import (
	"path/filepath"
	"slices"
	"strings"

	"meshd/internal/harness"
	"meshd/internal/harnesses"
)

// A kind is a row of what is known of programs.
type kind struct {
	// names are the programs, with spaces between them.
	names string
	// A command line is of the kind if it has one of the words of with, when there are any, and none of without.
	with, without string
}

// terminalServers give people terminals. Each continues the first process in a terminal if that is suspended.
var terminalServers = []kind{{names: "tmux screen zellij dtach abduco tmate mosh-server wezterm-mux-server"}}

// typingWords are the commands with which those type into a window.
var typingWords = []string{"send-keys", "send", "paste-buffer", "stuff", "write-chars"}

// sharedServers work for whoever asks, whoever started them.
var sharedServers = []kind{
	{names: "ssh-agent gpg-agent dirmngr keyboxd scdaemon gnome-keyring-daemon dbus-daemon git-credential-cache--daemon watchman pm2"},
	{names: "git", with: "fsmonitor--daemon credential-cache--daemon"},
	{names: "ssh", with: "[mux]"},
	{names: "adb", with: "fork-server"},
	{names: "emacs", with: "--daemon --bg-daemon --fg-daemon"},
	{names: "java", with: "org.gradle.launcher.daemon.bootstrap.GradleDaemon org.jetbrains.kotlin.daemon.KotlinCompileDaemon"},
	// An agent may open these for its person.
	{names: "xterm konsole kitty alacritty foot ghostty wezterm-gui gnome-terminal-server code cursor zed-editor"},
	{names: "firefox firefox-esr chrome chromium", without: "--headless -headless --remote-debugging-port --remote-debugging-pipe --marionette --type -contentproc"},
}

// clients have their work done by a server, in a container or on another host, where it goes on while they are suspended.
var clients = []kind{
	{names: "docker podman nerdctl finch docker-compose podman-compose", with: "run exec up start attach build bake"},
	{names: "kubectl oc", with: "exec run debug attach rsh"},
	{names: "lxc incus limactl multipass devcontainer machinectl adb", with: "exec shell"},
	{names: "heroku modal fly flyctl", with: "run ssh"},
	{names: "srun systemd-run bazel bazelisk mvnd"},
	{names: "java", with: "gradle-wrapper.jar org.gradle.wrapper.GradleWrapperMain org.gradle.launcher.GradleMain"},
}

// debuggers take the suspension of their program for an event, and may end the run at it.
var debuggers = []kind{{names: "gdb gdbserver gdb-multiarch lldb lldb-server debugserver dlv rr"}}

func (k kind) isCalled(name string) bool {
	return strings.Contains(k.names, name) && slices.Contains(strings.Fields(k.names), name)
}

func (k kind) takes(args []string) bool {
	words := strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return r == ' ' || r == '=' || r == '/' })
	hasAny := func(list string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(words, word) })
	}
	return (k.with == "" || hasAny(k.with)) && !hasAny(k.without)
}

// baseName returns the program in a path, or in a title such as "tmux: server".
func baseName(name string) string {
	if !strings.HasPrefix(name, "/") {
		name, _, _ = strings.Cut(name, " ")
	}
	return strings.ToLower(strings.TrimSuffix(filepath.Base(name), ":"))
}

func isOneOf(kinds []kind, p Entry) bool {
	name := baseName(p.Name)
	invoked := name
	if len(p.Args) > 0 {
		invoked = baseName(p.Args[0])
	}
	return slices.ContainsFunc(kinds, func(k kind) bool {
		return (k.isCalled(name) || invoked != name && k.isCalled(invoked)) && k.takes(p.Args)
	})
}

func isClient(p Entry) bool {
	return isOneOf(clients, p) || len(p.Args) > 0 && baseName(p.Args[0]) == "ssh" && runsRemotely(p.Args[1:])
}

func hasTerminals(server *Entry) bool { return isOneOf(terminalServers, *server) }

// isShared reports whether a process is known to be a server that people share. A project's own script may have the name of one.
func isShared(p *Entry) bool {
	script := len(p.Args) > 0 && isInterpreter(baseName(p.Args[0]))
	return !p.Foreign && (!script && (hasTerminals(p) || isOneOf(sharedServers, *p)) || harnesses.IsDaemon(p.Args))
}

// givesShells reports whether a process is a daemon that has opened a shell in a terminal.
// That may be for a person, or for a script that does the typing.
func (w *walk) givesShells(p *Entry, at place) bool {
	opened := func(child *Entry) bool { return child.Session == child.PID && isInteractive(child) }
	daemon := !p.Foreign && isOrphan(at) && p.PID != 1 && p.Name != "systemd" && len(w.hosted[p.ID]) == 0
	return daemon && slices.ContainsFunc(w.children[p.PID], opened)
}

// isInteractive reports whether a process is a shell that reads its commands from a terminal. The name of any login shell begins with a dash.
func isInteractive(p *Entry) bool {
	given := func(arg string) bool { return !strings.HasPrefix(arg, "-") }
	return p.Terminal && len(p.Args) > 0 && (harness.IsShell(p.Name) || !given(p.Args[0])) && !slices.ContainsFunc(p.Args[1:], given)
}

func isInterpreter(name string) bool {
	name = strings.ToLower(strings.TrimRight(name, "0123456789."))
	return harness.IsShell(name) || slices.Contains([]string{"node", "python", "perl", "ruby", "php"}, name)
}

// isSystems reports whether a process is one of those that macOS starts on demand, with no parent and a hidden environment.
func isSystems(p *Entry) bool {
	inFolder := func(folder string) bool { return strings.HasPrefix(p.Args[0], folder) }
	return strings.Contains(p.Args[0], ".app/") || slices.ContainsFunc([]string{"/System/", "/Library/", "/usr/libexec/", "/usr/sbin/"}, inFolder)
}

// programOf returns a process's name for a person.
func programOf(p *Entry) string {
	name := p.Name
	// A program that was run from an open file, as Codex runs its own bubblewrap, is named for the descriptor.
	if name != "" && strings.Trim(name, "0123456789") == "" && len(p.Args) > 0 {
		name = filepath.Base(p.Args[0])
	}
	// Linux keeps 15 bytes of a name and macOS 16, and Node.js puts its thread's in its place.
	cut, thread := len(name) >= 15, name == "MainThread"
	program := name
	for _, arg := range p.Args[:min(len(p.Args), 2)] {
		if base := filepath.Base(arg); cut && strings.HasPrefix(base, name) || thread && program == name {
			program = base
		}
	}
	// A program may have written its arguments into its name.
	program, _, _ = strings.Cut(program, " ")
	return program
}

// passesOn reports whether a process only runs another command.
func passesOn(p Process) bool {
	p.Name = p.Program
	return harness.PassesOn(p.Process, nil) || harnesses.IsWrapper(p.Program)
}
