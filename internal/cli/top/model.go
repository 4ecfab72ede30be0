package top

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"meshd/internal/status"
	"meshd/internal/words"
	"meshd/steer"
)

// page is the overview, or one of its panels on the whole window.
type page int

const (
	overview page = iota
	receiptsPage
	inForcePage
	recentPage
	pages
	// These are not among those that Tab goes through.
	requestsPage
	helpPage
)

// model is the view's state. It reads nothing: snapshots and outcomes come as messages.
type model struct {
	canvas
	height int
	agent  string

	snapshot
	rows []row
	// selected indexes rows, and first is the topmost row in sight.
	selected, first int

	page   page
	scroll int
	// picked is the id of the line in force, or of the request, that is selected.
	picked string
	// filter narrows the rows, and filtering is set while it is being typed.
	filter    string
	filtering bool

	prompt *prompt
	// notice says why the last key did nothing.
	notice string

	requests chan<- request
	// sent is the prompt that was last confirmed, and outcome what came of it.
	sent    *prompt
	outcome outcome
}

func newModel(o Options, requests chan<- request) *model {
	return &model{
		canvas: canvas{width: 80, colour: o.Colour}, height: 24, agent: o.Agent, requests: requests,
		// Pausing everything works before the first snapshot, which a stuck daemon delays.
		rows: []row{{name: "all", whom: "ALL sessions"}},
	}
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = max(msg.Width, 1), max(msg.Height, 1)
	case snapshot:
		m.take(msg)
	case outcome:
		if msg.serial == m.outcome.serial {
			m.outcome = msg
		} else if msg.unsent != nil {
			m.notice = msg.unsent.Error()
		}
	case tea.PasteMsg:
		if m.prompt != nil {
			m.prompt.insert(msg.Content)
		} else if m.filtering {
			m.setFilter(m.filter + msg.Content)
		}
	case tea.KeyPressMsg:
		m.notice = ""
		switch key := msg.String(); {
		case key == "ctrl+c", key == "q" && m.prompt == nil && !m.filtering:
			return m, tea.Quit
		case key == "ctrl+z":
			return m, tea.Suspend
		case key == "esc":
			if m.prompt == nil && m.page == overview {
				m.setFilter("")
			}
			m.prompt, m.page, m.filtering = nil, overview, false
		case m.filtering:
			m.typeFilter(msg)
		case m.prompt == nil:
			m.browse(key)
		case key == "enter":
			m.confirm()
		default:
			m.prompt.press(msg)
		}
	}
	m.keepInSight()
	return m, nil
}

// take keeps the selection on its row. A row that has left stays, marked, until
// the selection moves: a key must never land on a neighbour instead.
func (m *model) take(s snapshot) {
	was := m.rows[m.selected]
	find := func(to steer.Address) int { return slices.IndexFunc(m.rows, func(r row) bool { return r.to == to }) }
	m.snapshot, m.rows = s, rowsOf(s.members, m.filter)
	m.selected = find(was.to)
	if m.selected >= 0 {
		return
	}
	m.selected = find(steer.Address{Node: was.to.Node}) + 1
	if m.selected == 0 {
		m.selected = len(m.rows)
	}
	was.gone = true
	m.rows = slices.Insert(m.rows, m.selected, was)
}

func (m *model) typeFilter(key tea.KeyPressMsg) {
	switch key.String() {
	case "enter", "up", "down":
		m.filtering = false
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(m.filter)
		m.setFilter(m.filter[:len(m.filter)-size])
	default:
		m.setFilter(m.filter + key.Text)
	}
}

// setFilter selects the first session that is left, since the row for all still means every one.
func (m *model) setFilter(filter string) {
	if filter == m.filter {
		return
	}
	was := m.rows[m.selected].to
	m.filter, m.rows = filter, rowsOf(m.members, filter)
	m.selected = max(0, slices.IndexFunc(m.rows, func(r row) bool { return filter == "" && r.to == was || filter != "" && r.session != nil }))
}

// lift first shows the lines in force, and then asks about the one that is selected.
func (m *model) lift() {
	i := slices.IndexFunc(m.lasting, func(l status.Line) bool { return l.ID == m.picked })
	switch {
	case len(m.lasting) == 0:
		m.notice = "there is no pause or veto to lift"
	case m.page != inForcePage || i < 0:
		m.page, m.scroll, m.picked = inForcePage, 0, m.lasting[0].ID
	default:
		l := m.lasting[i]
		m.ask(steer.Lift, row{name: fmt.Sprintf("%.8s", l.ID), whom: fmt.Sprintf("%s by %s (%.8s)%s", action(l), l.From, l.ID, words.Quote(l.Text))})
		if m.prompt != nil {
			m.prompt.lifts = l.ID
		}
	}
}

func (m *model) browse(key string) {
	const end = 1 << 30
	kinds := map[string]steer.Kind{"s": status.Stop, "p": steer.Pause, "r": steer.Resume, "v": steer.Veto, "t": steer.Tell}
	switch key {
	case "s", "p", "r", "v", "t":
		m.ask(kinds[key], m.rows[m.selected])
	case "S", "P", "R", "V", "T":
		m.ask(kinds[strings.ToLower(key)], m.rows[0])
	case "l":
		m.lift()
	case "a":
		m.answer(steer.Allow)
	case "d":
		m.answer(steer.Deny)
	case "/":
		m.page, m.filtering = overview, true
	case "?":
		m.scroll = 0
		if m.page == helpPage {
			m.page = overview
		} else {
			m.page = helpPage
		}
	case "tab":
		m.page, m.scroll = (min(m.page, pages-1)+1)%pages, 0
		if m.page == receiptsPage && m.sent == nil {
			m.page++
		}
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "pgup":
		m.move(-max(1, m.inSight()-1))
	case "pgdown":
		m.move(max(1, m.inSight()-1))
	case "home", "g":
		m.move(-end)
	case "end", "G":
		m.move(end)
	}
}

func (m *model) move(by int) {
	if m.page != overview {
		m.scroll += by
		if i := slices.IndexFunc(m.lasting, func(l status.Line) bool { return l.ID == m.picked }); m.page == inForcePage && i >= 0 {
			i = max(0, min(i+by, len(m.lasting)-1))
			m.picked, m.scroll = m.lasting[i].ID, i
		}
		if i := m.pickedRequest(); m.page == requestsPage && i >= 0 {
			i = max(0, min(i+by, len(m.open)-1))
			m.picked, m.scroll = m.open[i].ID, i
		}
		return
	}
	m.selected = max(0, min(m.selected+by, len(m.rows)-1))
}

func (m *model) keepInSight() {
	n := max(1, m.inSight())
	if m.page != overview {
		m.scroll = max(0, min(m.scroll, m.panels()[0].count-n))
		return
	}
	m.first = max(0, m.selected-n+1, min(m.first, m.selected, len(m.rows)-n))
}

func (m *model) ask(kind steer.Kind, target row) {
	switch {
	case (kind.Traits().Ends || kind.Traits().Answers) && m.agent != "":
		m.notice = string(kind) + " is for a person, and this shell belongs to a " + m.agent + " session; if you are an agent, stop and ask your user first"
	case target.gone:
		m.notice = target.name + " is gone: select another row"
	default:
		m.prompt = &prompt{kind: kind, target: target}
		if m.outcome.unsent != nil && m.sent.kind == kind {
			m.prompt.insert(string(m.sent.text))
		}
	}
}

// confirm leaves the prompt open if its order cannot be sent, so that no text is lost.
func (m *model) confirm() {
	order, err := m.prompt.order()
	if err != nil {
		m.notice = err.Error()
		return
	}
	select {
	case m.requests <- request{m.outcome.serial + 1, order}:
		m.sent, m.outcome = m.prompt, outcome{serial: m.outcome.serial + 1}
		m.prompt, m.page = nil, overview
	default:
		m.notice = "earlier lines are still waiting for the store: try again"
	}
}
