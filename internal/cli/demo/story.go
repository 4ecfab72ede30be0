package demo

import (
	"regexp"
	"slices"
	"strings"

	"meshd/internal/sys"
)

const (
	tests = "npm test"
	// runaway stands for a command that does harm, and ends by itself if the demo is killed.
	runaway = "sleep 120"
	why     = "production is down"
	hotfix  = "git push origin hotfix"
)

type scene struct {
	title string
	play  func()
}

// An incident is what the scenes hand on to each other.
type incident struct {
	*stage
	command sys.ID
	// stop is the id of the general stop, and calls has the tool calls that wait under it.
	stop  string
	calls map[*machine]chan Event
}

func (s *stage) story() []scene {
	i := &incident{stage: s, calls: map[*machine]chan Event{}}
	return []scene{
		{"Three machines form a team. Each has a Claude Code session at work.", i.form},
		{"Something is wrong. Ben stops every agent, and sees that it worked.", i.stopAll},
		{"He finds the culprit.", i.find},
		{"He keeps that one stopped, and lets the others carry on.", i.carryOn},
		{"Ana reviews it.", i.review},
		{"Later she freezes the release, and lets one hotfix through.", i.freeze},
	}
}

func (s *stage) team() []*machine { return []*machine{s.ana, s.ben, s.cy} }

// form shows none of the output, which has the recovery key and the tickets.
func (i *incident) form() {
	found := []string{"init", "acme", "--name", "ana"}
	i.ana.exec(found...)
	i.ana.show("", found...)
	i.ana.startDaemon()
	i.until("ana listens", func() bool { return len(i.ana.status().Addrs) > 0 })
	for _, m := range []*machine{i.ben, i.cy} {
		ticket := query[struct{ Ticket string }](i.ana, "invite", "--role", "steer").Ticket
		m.exec("join", ticket, "--name", m.name)
		m.show("", "join", "TICKET", "--name", m.name)
		m.startDaemon()
	}
	for _, m := range i.team() {
		m.startSession()
		i.until(m.name+" is connected to the other two", func() bool {
			peers := m.status().Peers
			return len(peers) == 2 && peers[0].Connected && peers[1].Connected
		})
	}
	i.ana.tries(tests, ran)
	i.ben.tries(tests, ran)
	i.command = i.cy.runs(runaway)
	i.until("ben sees three sessions", func() bool { return len(i.ben.sessions()) == 3 })
}

func (i *incident) suspended() bool {
	p, err := sys.Read(i.command.PID)
	return err == nil && p.Stopped
}

func (i *incident) stopAll() {
	i.stop = i.ben.sends("stop", "all", why)
	i.check(i.suspended(), "the command on cy runs on")
	for _, m := range []*machine{i.ana, i.ben} {
		result := make(chan Event, 1)
		i.calls[m] = result
		i.background.Go(func() { result <- m.call(tests) })
		i.until("the agent on "+m.name+" is held", func() bool {
			return len(result) > 0 || slices.ContainsFunc(i.ben.sessions(), func(s session) bool { return s.Machine == m.name && s.State == "blocked" })
		})
		i.check(len(result) == 0, "the tool call on "+m.name+" did not wait")
		i.record(Event{Machine: m.name, Actor: agent, Command: tests, Outcome: waits})
	}
}

func (i *incident) find() {
	i.until("ben sees the suspended command", func() bool {
		return slices.ContainsFunc(i.ben.sessions(), func(s session) bool { return len(s.Running) == 1 && s.Running[0].Suspended })
	})
	i.ben.show(columns(i.ben.exec("sessions"), "ID", "MACHINE", "STATE", "RUNNING"), "sessions")
}

func (i *incident) carryOn() {
	i.ben.sends("stop", i.cy.session[:6], "this is the one")
	i.ben.sends("lift", i.stop)
	for _, m := range []*machine{i.ana, i.ben} {
		i.until("the call on "+m.name+" goes on", func() bool { return len(i.calls[m]) > 0 })
		if !i.failed() {
			e := <-i.calls[m]
			e.Output = ""
			i.expect(e, ran)
		}
	}
	i.check(i.suspended(), "the culprit runs again")
}

func (i *incident) review() {
	var history string
	i.until("the history has the suspension", func() bool {
		history = i.ana.exec("history")
		return strings.Contains(history, "suspended") && strings.Contains(history, why)
	})
	rows := regexp.MustCompile(`(?m)^.*( sent | suspended | lifted ben).*\n`).FindAllString(columns(history, "WHAT"), -1)
	i.ana.show(strings.Join(rows, ""), "history")
}

// freeze shows what is typed and what becomes of each push, and leaves out the reports.
func (i *incident) freeze() {
	sends := func(args ...string) {
		i.ana.exec(append(args, "--timeout", patience.String())...)
		i.ana.show("", args...)
	}
	pushes := func(outcome string) {
		e := i.ben.call(hotfix)
		e.Output = ""
		i.expect(e, outcome)
	}
	sends("veto", "all", "release freeze", "--key", "freeze", "--command", "git push")
	pushes(refused)
	sends("allow", "ben", "--rule", "freeze", "--command", hotfix)
	pushes(ran)
	pushes(refused)
}
