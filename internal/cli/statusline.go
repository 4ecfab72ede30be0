package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"meshd/internal/agents/brake"
	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/internal/sys"
	"meshd/internal/words"
	"meshd/steer"
)

// withLine gives status its --line.
func (a *app) withLine(cmd *cobra.Command) *cobra.Command {
	line := cmd.Flags().Bool("line", false, "print one short line for a prompt or a status bar, and nothing if no pause or veto is in force here and no session needs you")
	cmd.Example += "\n  meshd status --line"
	whole := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*line {
			return whole(cmd, args)
		}
		a.ran = true
		dir, err := a.dir()
		if err != nil {
			return err
		}
		text, err := statusLine(dir, a.Getenv("HOME"), time.Now())
		if err != nil {
			return err
		}
		return emit(a, struct {
			Line string `json:"line"`
		}{text}, func() {
			if text != "" {
				a.say(text)
			}
		})
	}
	return cmd
}

// statusLine says what is in force, and how many sessions want attention. It runs at every shell prompt, so it reads only the hook's files.
func statusLine(dir store.Dir, home string, now time.Time) (string, error) {
	steers, err := index.OpenSteers(dir, now)
	if err != nil {
		return "", err
	}
	defer steers.Close()
	lines := steers.All()
	var pauses []*steer.Message
	vetoes := 0
	for _, m := range lines {
		m.To.Node = "" // All are for this machine, however they name it.
		if m.Standing() && m.Live(now) {
			vetoes++
		}
	}
	undecided := steer.Undecided(lines, now)
	for _, m := range undecided {
		if m.Kind.Traits().Holds && holdsHere(dir, m, undecided, now) {
			pauses = append(pauses, m)
		}
	}
	var parts []string
	// Such a stop has first spent the reserve, so most prompts need no look at the processes.
	if !brake.HasReserve(dir) && brake.HasUnrecorded(dir, sys.All) {
		parts = append(parts, "commands stopped, disk full")
	}
	if len(pauses) > 0 {
		// The one that matters most: a stop, then one of the whole machine, then the latest.
		weight := func(m *steer.Message) int { return 2*btoi(m.Stops() != steer.Leave) + btoi(m.To.Whole()) }
		first := slices.MaxFunc(pauses, func(a, b *steer.Message) int { return cmp.Or(weight(a)-weight(b), steer.Compare(a, b)) })
		parts = append(parts, pauseInBrief(steers.Fetch(first), now))
	}
	if len(pauses) > 1 {
		parts = append(parts, human.Count(len(pauses)-1, "more pause"))
	}
	if vetoes == 1 {
		parts = append(parts, "1 veto")
	} else if vetoes > 1 {
		parts = append(parts, fmt.Sprint(vetoes, " vetoes"))
	}
	sessions, err := client.OwnSessions(dir, home, now)
	if err != nil {
		return "", err
	}
	if wanting := words.Attention(sessions); wanting != "" {
		parts = append(parts, wanting)
	}
	if len(parts) == 0 {
		return "", nil
	}
	return "meshd: " + strings.Join(parts, "; "), nil
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func holdsHere(dir store.Dir, pause *steer.Message, lines []*steer.Message, now time.Time) bool {
	if !steer.Force(pause, lines, nil, now).InForce() {
		return false
	}
	if pause.To.Session == "" {
		return true
	}
	// A resume of its lane may have ended it.
	r, _ := session.Read(dir, pause.To.Session)
	return r == nil || steer.Force(pause, lines, []*steer.Session{&r.Session}, now).InForce()
}

func pauseInBrief(m *steer.Message, now time.Time) string {
	verb := "paused"
	if m.Stops() != steer.Leave {
		verb = "stopped"
	}
	if place := cmp.Or(m.To.Repo, m.To.Lane, fmt.Sprintf("%.8s", m.To.Session)); place != "" {
		verb = inert(place, 20) + " " + verb
	}
	text := fmt.Sprintf("%s by %s until %s", verb, inert(m.Name, 16), human.Clock(time.UnixMilli(m.Expires()), now))
	if reason := inert(m.Text, 30); reason != "" {
		text += ": " + reason
	}
	return text
}

// inert returns the start of a teammate's text, without what a shell's prompt or tmux would act on.
func inert(text string, most int) string {
	plain := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || strings.ContainsRune("$`\\%#!", r) {
			return ' '
		}
		return r
	}, text)
	runes := []rune(strings.Join(strings.Fields(plain), " "))
	if len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return string(runes)
}
