package integration

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"meshd/membership"
	"meshd/test/internal/testbed"
)

// A pty is a terminal in its usual mode, in which Linux cuts a line at 4,096 bytes.
type pty struct {
	t *testing.T
	// person is the end that is typed on, and program the end that a program has.
	person, program *os.File
	screen          chan string
}

func newPTY(t *testing.T) pty {
	t.Helper()
	p := pty{t: t, screen: make(chan string, 1)}
	var err error
	p.person, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	p.check(err)
	p.check(unix.IoctlSetPointerInt(int(p.person.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(p.person.Fd()), unix.TIOCGPTN)
	p.check(err)
	p.program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	p.check(err)
	go func() {
		shown, _ := io.ReadAll(p.person) // It fails once the other end is closed.
		p.screen <- string(shown)
	}()
	t.Cleanup(func() { p.program.Close(); p.person.Close() })
	return p
}

func (p pty) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p pty) press(keys string) {
	p.t.Helper()
	_, err := p.person.WriteString(keys)
	p.check(err)
}

func (p pty) mode() unix.Termios {
	p.t.Helper()
	mode, err := unix.IoctlGetTermios(int(p.program.Fd()), unix.TCGETS)
	p.check(err)
	return *mode
}

// close returns all that was shown. It wants no input to be left for the shell.
func (p pty) close() string {
	p.t.Helper()
	if unread, err := unix.IoctlGetInt(int(p.program.Fd()), unix.TIOCINQ); err != nil || unread > 0 {
		p.t.Errorf("%d bytes are left for the shell: %v", unread, err)
	}
	p.program.Close()
	return <-p.screen
}

// ask starts a command on the terminal, and waits for its prompt.
func (p pty) ask(c *testbed.Cluster, n *testbed.Node, args ...string) *testbed.Process {
	p.t.Helper()
	process := n.Spawn(testbed.Command{Args: args, Terminal: p.program})
	c.Wait("the prompt", func() bool { return strings.Contains(process.Stderr(), "Paste the ") })
	return process
}

// lengthen adds some 40,000 characters to a ticket, as addresses of a kind that nobody dials.
func lengthen(t *testing.T, text string) string {
	ticket, err := membership.ParseTicket(text)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 250 {
		ticket.Addrs = append(ticket.Addrs, fmt.Sprintf("/later/%093d", i))
	}
	return ticket.String()
}

func wrap(text string) []string { return regexp.MustCompile(".{1,72}").FindAllString(text, -1) }

func TestLongTicketWorksAsAnArgumentAndOnStandardInput(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ticket := lengthen(t, c.Found("ana").Invite("member", "--uses", "4"))
	for name, paste := range map[string]testbed.Command{
		"whole":  {Args: []string{ticket}},
		"spaced": {Args: wrap(ticket)},
		"piped":  {Args: []string{"-"}, Stdin: ticket},
		"mailed": {Args: []string{"-"}, Stdin: strings.Join(wrap(ticket), "\r\n"+strings.Repeat("> ", 40))},
	} {
		paste.Args = append([]string{"join", "--name", name}, paste.Args...)
		r := c.Node(name).Spawn(paste).Wait()
		wantWords(t, r.String(), r.Stdout, "joined acme as "+name)
	}
	wantFailure(t, c.Node("cut").Run("join", ticket[:1012]), "cut short", "give - in place of the ticket")
}

func TestLongTicketWorksPastedAtATerminal(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ticket := lengthen(t, c.Found("ana").Invite("member", "--uses", "9"))
	for name, keys := range map[string]string{
		"entered":   ticket + "\r",
		"ended":     ticket + "\x04",
		"both":      ticket + "\n\x04",
		"mailed":    "> Run this:\r>\r> meshd join " + strings.Join(wrap(ticket), "\r> ") + "\r> Thanks, Ana\r",
		"bracketed": "\x1b[200~" + ticket[:99] + "\x1b[201~\x1b[200~" + ticket[99:] + "\x1b[201~\r",
		"corrected": ticket[:50] + "\x15" + ticket[:99] + "x\x7f" + ticket[99:] + "\r",
	} {
		p := newPTY(t)
		before := p.mode()
		join := p.ask(c, c.Node(name), "join", "-", "--name", name)
		p.press(keys)
		if r := join.Wait(); r.Code != 0 || p.mode() != before {
			t.Errorf("%v\nthe terminal was %+v, and is %+v", r, before, p.mode())
		}
		screen := p.close()
		if wantWords(t, name, screen, "joined acme as "+name); strings.Contains(screen, ticket[100:120]) {
			t.Errorf("%s: the ticket was shown", name)
		}
	}

	p := newPTY(t)
	join := p.ask(c, c.Node("halves"), "join", "-", "--name", "halves")
	p.press(ticket[:5000] + "\r")
	c.Wait("it asks for the rest", func() bool { return strings.Contains(join.Stderr(), "Paste the rest") })
	p.press(ticket[5000:] + "\r")
	if r := join.Wait(); r.Code != 0 {
		t.Error(r)
	}
}

func TestPasteThatIsGivenUpSaysWhyAndRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ticket, ben := c.Found("ana").Invite("member"), c.Node("ben")
	for _, way := range []struct {
		giveUp func(pty, *testbed.Process)
		why    string
	}{
		{func(p pty, _ *testbed.Process) { p.press("\r") }, "cut short"},
		{func(p pty, _ *testbed.Process) { p.press("\x04") }, "cut short"},
		{func(p pty, _ *testbed.Process) { p.press("\x03") }, "interrupted"},
		{func(_ pty, join *testbed.Process) { join.Signal(syscall.SIGTERM) }, "interrupted"},
	} {
		p := newPTY(t)
		before := p.mode()
		join := p.ask(c, ben, "join", "-")
		p.press(ticket[:100] + "\r")
		c.Wait("it asks for the rest", func() bool { return strings.Contains(join.Stderr(), "not a whole ticket") })
		way.giveUp(p, join)
		if wantFailure(t, join.Wait(), way.why); p.mode() != before {
			t.Errorf("the terminal was %+v, and is %+v", before, p.mode())
		}
	}
}

func TestNamespacesLongCommandIsShownInLinesThatATerminalHolds(t *testing.T) {
	t.Parallel()
	w := testbed.NewInternet(t, programs)
	ana := w.Found("ana")
	addAddresses(w.Cluster, ana, 31)
	if piped := ana.Must("invite").Stdout; len(regexp.MustCompile(`(?m)meshd1\w+$`).FindString(piped)) <= 1024 {
		t.Errorf("in a pipe, want a long ticket as one word: %s", piped)
	}
	shown := newPTY(t)
	ana.Spawn(testbed.Command{Args: []string{"invite"}, Terminal: shown.program}).Wait()
	_, command, _ := strings.Cut(strings.ReplaceAll(shown.close(), "\r", ""), "\n\n")
	for line := range strings.Lines(command) {
		if len(line) >= 1024 {
			t.Errorf("macOS would cut a line of %d bytes", len(line))
		}
	}

	typed := newPTY(t)
	typed.press("meshd() { echo \"$2\"; }\n" + command + "exit\n")
	shell := exec.CommandContext(t.Context(), "/bin/sh")
	shell.Stdin, shell.Env = typed.program, []string{}
	ticket, err := shell.Output()
	typed.check(err)
	w.Node("ben").Must("join", string(ticket), "--name", "ben")
}
