package top

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"meshd/internal/human"
	"meshd/internal/words"
	"meshd/membership"
	"meshd/steer"
)

func (m *model) View() tea.View {
	head, foot := m.frame()
	panels := m.panels()
	body := m.height - len(head) - len(foot)
	var drawn [][]string
	spare := body
	for i, n := range share(panels, body) {
		drawn = append(drawn, m.draw(panels[i], n))
		spare -= len(drawn[i])
	}
	lines := head
	for i, part := range drawn {
		// The receipts stay next to the keys, where the eye is after sending.
		if i == len(drawn)-1 && m.page == overview && m.sent != nil {
			lines, spare = append(lines, make([]string, spare)...), 0
		}
		lines = append(lines, part...)
	}
	lines = append(append(lines, make([]string, spare)...), foot...)

	v := tea.NewView(strings.Join(lines, "\n"))
	v.AltScreen = true
	if m.prompt != nil && m.prompt.focus == 0 && len(foot) > 1 {
		_, column := m.prompt.input(m.canvas)
		v.Cursor = tea.NewCursor(column, m.height-len(foot)+1)
	}
	return v
}

// frame returns the header and the footer. In a low window the footer, which
// says what a key will do, is the last to go.
func (m *model) frame() (head, foot []string) {
	head, foot = m.header(), m.footer()
	foot = foot[:min(len(foot), m.height)]
	return head[max(0, len(head)+len(foot)-m.height):], foot
}

func (m *model) panels() []panel {
	switch m.page {
	case receiptsPage:
		return []panel{m.receipts()}
	case inForcePage:
		return []panel{m.inForce()}
	case requestsPage:
		return []panel{m.requestList()}
	case helpPage:
		return []panel{m.help()}
	case recentPage:
		return []panel{m.recent()}
	}
	panels := []panel{m.machines(), m.inForce(), m.recent()}
	if m.sent != nil {
		panels = append(panels, m.receipts())
	}
	return panels
}

// share says how many lines each panel gets besides its title. The machines get
// the most and the newest lines the least.
func share(panels []panel, height int) []int {
	const machines, inForce, recent, receipts = 0, 1, 2, 3
	counts := make([]int, len(panels))
	for before := -1; before != height; {
		before = height
		for _, i := range []int{machines, receipts, inForce, machines, machines, recent, receipts, machines, inForce, machines} {
			if i >= len(panels) || counts[i] == panels[i].count {
				continue
			}
			if cost := 2 - min(counts[i], 1); cost <= height {
				counts[i], height = counts[i]+1, height-cost
			}
		}
	}
	return counts
}

// inSight is how many lines of the list that the arrow keys move are shown.
func (m *model) inSight() int {
	head, foot := m.frame()
	return share(m.panels(), m.height-len(head)-len(foot))[0]
}

func (m *model) draw(p panel, n int) []string {
	if n == 0 {
		return nil
	}
	if p.title == "" {
		return p.lines(m.first, n)
	}
	from, title := 0, p.title
	switch {
	case n == p.count:
	case m.page == overview:
		title += fmt.Sprintf(" (+%d more: tab)", p.count-n)
	default:
		from = m.scroll
		title += fmt.Sprintf(" (%d-%d of %d)", from+1, from+n, p.count)
	}
	rule := strings.Repeat("─", max(0, m.width-ansi.StringWidth(clean(title))-3))
	return append([]string{m.line(cell{"─ ", faint}, cell{title, strong}, cell{" " + rule, faint})}, p.lines(from, n)...)
}

func (m *model) header() []string {
	if len(m.members) == 0 {
		return []string{m.line(cell{"meshd top", strong}, cell{"  asking the daemon…", faint})}
	}
	self, connected := m.members[0], 0
	for _, machine := range m.members {
		if machine.Connected {
			connected++
		}
	}
	about := fmt.Sprintf("  %s, this machine alone", self.Name)
	if m.sharing {
		about = fmt.Sprintf("  %s (%s) in %s, %d of %s connected", self.Name, self.Role, m.collective, connected, human.Count(len(m.members), "machine"))
	}
	lines := []string{m.line(cell{"meshd top", strong}, cell{about, normal}, cell{"  " + m.now.Local().Format("15:04:05"), faint})}
	if r := m.leading; r != nil {
		lines = append(lines, m.line(stated(string(r.Outcome)), cell{": " + words.Effect(*r, m.now), normal}, cell{fmt.Sprintf("  (%s %s)", r.Kind, r.To), faint}))
	}
	alarm := func(when bool, text string) {
		if when {
			lines = append(lines, m.line(cell{text, bad}))
		}
	}
	down := !m.network.Running && !m.network.Stuck
	alarm(down && m.sharing, "DAEMON DOWN: only this machine is live, and can be steered. Start it: meshd run")
	if down && !m.sharing {
		lines = append(lines, m.line(cell{"the daemon is not running, and not needed to steer this machine", faint}))
	}
	alarm(m.network.Stuck, "DAEMON NOT ANSWERING: only this machine is live, and can be steered. Restart it.")
	alarm(m.network.Running && m.network.Trouble != "", "OFF THE NETWORK: "+m.network.Trouble)
	alarm(self.Role == string(membership.Revoked), "REVOKED: this machine steers only itself")
	alarm(m.evicted > 0, fmt.Sprintf("%s NO LONGER in force, pushed out by newer ones: meshd status", human.Count(m.evicted, "steer")))
	for _, machine := range m.members {
		alarm(machine.Unguarded > 0 && (machine.Self || machine.Connected),
			fmt.Sprintf("%s on %s, which no pause holds: meshd doctor there", human.Count(machine.Unguarded, "UNGUARDED agent"), machine.Name))
	}
	alarm(m.unwrittenStop, words.UnwrittenStop)
	alarm(m.behind, words.Behind)
	if m.err != nil {
		alarm(true, "CANNOT READ THE STORE: "+m.err.Error())
	}
	return append(lines, m.requestLines()...)
}

func (m *model) footer() []string {
	var notice []string
	if m.notice != "" {
		notice = m.wrapped(m.notice, bad)
	}
	if m.prompt != nil {
		return m.promptLines(notice)
	}
	target, where := m.rows[m.selected], ""
	if m.page == overview && len(m.rows) > 1 {
		where = fmt.Sprintf("  (row %d of %d)", m.selected+1, len(m.rows))
	}
	keys := append(hints("s", "stop", "p", "pause", "r", "resume", "v", "veto", "t", "tell"), cell{"→ ", normal}, cell{target.name, strong}, cell{where, faint})
	general := hints("S", "stop ALL", "P", "pause ALL", "l", "lift", "/", "filter", "tab", "more", "?", "help", "q", "quit")
	switch {
	case m.width < 72:
		keys = []cell{{"s p r v t", strong}, {" → ", normal}, {target.name, strong}}
		general = hints("P", "pause ALL", "q", "quit", "?", "help")
	case m.page == inForcePage:
		general = hints("l", "lift", "↑↓", "select", "P", "pause ALL", "tab", "next", "esc", "back", "q", "quit")
	case m.page == requestsPage:
		general = hints("a", "allow", "d", "deny", "↑↓", "select", "esc", "back", "q", "quit")
	case m.page != overview:
		general = hints("P", "pause ALL", "↑↓", "scroll", "tab", "next", "esc", "back", "q", "quit")
	}
	if m.filtering {
		general = hints("enter", "keep the filter", "esc", "drop it")
	}
	if m.filtering || m.filter != "" {
		notice = append(notice, m.line(cell{"/" + m.filter, strong}, cell{"  (all still means every session)", faint}))
	}
	return append(notice, m.line(keys...), m.line(general...))
}

func (m *model) promptLines(notice []string) []string {
	p := m.prompt
	input, _ := p.input(m.canvas)
	lines := []string{m.bar(strings.ToUpper(string(p.kind)) + " " + p.target.whom), input}
	keys := hints("enter", string(p.kind), "esc", "cancel")
	if p.answers != nil {
		lines = append(lines, m.wrapped(p.answers.Call(), strong)...)
	}
	if len(p.fields()) > 1 {
		lines = append(lines, p.options(m.canvas))
		keys = append(keys, hints("tab", "next option", "space", "change it")...)
	}
	if m.sharing && p.kind != steer.Tell && p.answers == nil && p.target.to.Node != steer.Here && !steer.Role(m.members[0].Role).Steers() {
		lines = append(lines, m.line(cell{fmt.Sprintf("your role is %s, so other machines will refuse this", m.members[0].Role), bad}))
	}
	return append(append(lines, notice...), m.line(keys...))
}

// hints takes keys and their meanings in turn.
func hints(pairs ...string) (cells []cell) {
	for i := 0; i < len(pairs); i += 2 {
		cells = append(cells, cell{pairs[i], strong}, cell{" " + pairs[i+1] + "  ", normal})
	}
	return cells
}
