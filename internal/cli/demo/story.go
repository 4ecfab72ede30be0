package demo

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

const tests = "npm test"

type scene struct {
	title string
	play  func()
}

func (s *stage) story() []scene {
	return []scene{
		{"Three machines form a team. Each has a Claude Code session at work.", s.form},
		{"Ben pauses every agent on every machine.", s.pause},
		{"Ana resumes them, and tells Ben's agent to drop something.", s.resume},
		{"Cy is only a member, so Cy's pause holds on that machine alone.", s.overreach},
		{"Demoting Ben ends his pause on the other machines, for good.", s.demote},
		{"A standing veto blocks one kind of action, and other work goes on.", s.freeze},
		{"A parked agent waits in its tool call, and goes on by itself.", s.park},
		{"With no init, daemon or network, a machine (named after its host) can pause.", s.alone},
	}
}

func (s *stage) team() []*machine { return []*machine{s.ana, s.ben, s.cy} }

// form shows only the first line of each output: the rest has the recovery key and the tickets.
func (s *stage) form() {
	found := []string{"init", "acme", "--name", "ana"}
	s.ana.show(firstLine(s.ana.exec(0, found...)), found...)
	s.ana.startDaemon()
	s.until("ana listens", func() bool { return len(s.ana.status().Addrs) > 0 })
	s.admit(s.ben, "steer")
	s.admit(s.cy, "member")
	for _, m := range s.team() {
		m.startSession()
	}
	for _, m := range s.team() {
		s.until(m.name+" is connected to the other two", func() bool {
			peers := m.status().Peers
			return len(peers) == 2 && peers[0].Connected && peers[1].Connected
		})
	}
	s.until("ana sees three sessions", func() bool { return len(query[[]struct{}](s.ana, "sessions")) == 3 })
	s.ana.types("sessions")
	for _, m := range s.team() {
		m.tries(tests, ran)
	}
}

func (s *stage) admit(m *machine, role string) {
	invite := []string{"invite", "--role", role}
	ticket := query[struct{ Ticket string }](s.ana, invite...).Ticket
	s.ana.show("", invite...)
	m.show(firstLine(m.exec(0, "join", ticket, "--name", m.name)), "join", "TICKET", "--name", m.name)
	m.startDaemon()
	s.check(m.status().Role == role, m.name+" did not join as "+role)
}

func (s *stage) pause() {
	const why = "prod migration is running"
	s.ben.sends(0, "pause", "all", why, "--for", "30m")
	s.ana.tries(tests, refused, "ben (steer)", why)
	s.cy.tries(tests, refused, "ben (steer)", why)
	s.ben.tries(tests, refused, "ben (local)", why)
}

func (s *stage) resume() {
	const hooks, what = 16, "leave the billing schema alone"
	s.ana.sends(0, "resume", "all")
	for _, m := range []*machine{s.ben, s.cy, s.ana} {
		m.tries(tests, ran, "resume from ana")
	}
	s.ana.sends(0, "veto", "ben", what)
	told := make([]string, hooks)
	var all sync.WaitGroup
	for i := range told {
		all.Go(func() { told[i] = s.ben.fire("PostToolUse", tests).Context })
	}
	all.Wait()
	seen := strings.Join(slices.DeleteFunc(told, func(text string) bool { return text == "" }), "\n")
	times := strings.Count(seen, what)
	s.check(times == 1, fmt.Sprintf("the veto was shown %d times", times))
	s.record(Event{Machine: "ben", Actor: agent, Command: fmt.Sprintf("%d tool calls at once", hooks), Outcome: "told once", Output: seen})
}

func (s *stage) overreach() {
	id, report := s.cy.sends(1, "pause", "all", "lunch")
	s.check(strings.Contains(report, "role is member"), "cy was not told why the pause was refused")
	for _, m := range []*machine{s.ana, s.ben} {
		m.tries(tests, ran)
		logged := slices.ContainsFunc(query[[]struct{ ID string }](m, "log", "--refused"), func(l struct{ ID string }) bool { return strings.HasPrefix(l.ID, id) })
		s.check(logged, m.name+" did not log the refusal")
	}
	s.cy.tries(tests, refused, "cy (local)")
	s.cy.release()
}

// release ends, out of sight, a pause that holds on this machine alone.
func (m *machine) release() {
	m.exec(0, "resume", "here")
	m.check(m.call(tests).Outcome == ran, "the agent on "+m.name+" is still paused after meshd resume here")
}

func (s *stage) demote() {
	s.ben.sends(0, "pause", "all", "one more thing")
	s.check(s.cy.call(tests).Outcome == refused, "ben's pause did not hold on cy")
	for _, role := range []string{"member", "steer"} {
		s.ana.types("members", "set", "ben", role)
		s.until("ben and cy know that ben is "+role, func() bool {
			known := false
			for _, p := range s.cy.status().Peers {
				known = known || p.Name == "ben" && p.Role == role
			}
			return known && s.ben.status().Role == role
		})
		s.cy.tries(tests, ran)
		s.ana.tries(tests, ran)
	}
	s.ben.tries(tests, refused, "ben (local)")
	s.ben.release()
}

func (s *stage) freeze() {
	const push = "npm test && git push"
	id, _ := s.ana.sends(0, "veto", "all", "release freeze", "--command", "git push*", "--for", "2h")
	s.cy.tries(push, refused, "standing veto "+id, "release freeze")
	s.cy.tries("git commit -am wip", ran)
	s.ana.sends(0, "lift", id)
	s.cy.tries(push, ran)
}

func (s *stage) park() {
	const build = "make release"
	id, _ := s.ana.sends(0, "pause", "cy", "CI is down", "--park")
	result := make(chan Event, 1)
	s.background.Go(func() { result <- s.cy.call(build) })
	s.until("ana sees cy's agent blocked", func() bool {
		sessions := query[struct{ Sessions []struct{ State string } }](s.ana, "receipts", id).Sessions
		return len(result) > 0 || len(sessions) == 1 && sessions[0].State == "blocked"
	})
	s.check(len(result) == 0, "the tool call on cy did not wait")
	s.record(Event{Machine: "cy", Actor: agent, Command: build, Outcome: waits})
	s.ana.sends(0, "resume", "cy")
	s.until("the parked call goes on", func() bool { return len(result) > 0 })
	s.expect(<-result, ran)
}

func (s *stage) alone() {
	s.dee.startSession()
	s.dee.sends(0, "pause", "here", "back in five")
	s.dee.tries(tests, refused, "(local)", "back in five")
	s.dee.startDaemon()
	s.check(len(s.dee.status().Addrs) == 0, "a daemon that shares nothing listens on the network")
}
