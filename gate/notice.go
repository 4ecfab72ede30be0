package gate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"meshd/internal/harness"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// A notice is for the person at the session's terminal: the reason first, then who, until when, and how to go on.

const (
	// noticeWait is the longest that a refusal waits to learn whether its notice was given.
	noticeWait = 100 * time.Millisecond
	// maxQuoted is the most characters of a pause's or a resume's text that a notice has.
	maxQuoted = 300

	pauseOverNotice = "meshd: the pause has ended, and this agent may go on."
	approvedNotice  = "meshd: the call that waited for approval goes on."
)

// notice returns the person's notice of any line.
func (c *event) notice(m *steer.Message) string {
	switch {
	case m.Kind.Traits().Holds && m.Park && c.Event.Phase != harness.PreTool:
		return c.pauseNotice(m, "Its next call is held, and runs when that ends.")
	case m.Kind.Traits().Holds && c.wakeable() && session.WakeSetting(c.Dir) != session.Never:
		return c.pauseNotice(m, "This agent goes on by itself when that ends.")
	case m.Kind.Traits().Holds:
		return c.pauseNotice(m, "When that ends, prompt this agent to go on.")
	case m.Kind.Traits().Frees:
		return opening(m, "resumed by") + "."
	case m.Asks():
		return askNotice(m, "")
	case m.Kind == steer.Deny:
		return opening(m, "denied by") + "."
	case m.Rule != "":
		return opening(m, m.RuleTitle()+", applied by") + ". The calls that it names are refused; for an exception, ask " + m.WhomToAsk() + "."
	case m.Standing():
		return fmt.Sprintf("%s until %s. The calls that it names are refused; for an exception, ask %s.", opening(m, "standing veto by"), c.clock(m), m.WhomToAsk())
	}
	return opening(m, string(m.Kind)+" from") + ", passed on to this agent."
}

// heldNotice is for a call or a turn that is parked. It leaves out a reason that the person has had.
func (c *event) heldNotice(pause *steer.Message, known bool) string {
	held := "meshd is holding this call, and runs it when the pause ends; " + c.Event.CancelKey() + " cancels it."
	if c.Event.Phase != harness.PreTool {
		held = "meshd is holding this turn, which goes on when the stop ends; " + c.Event.CancelKey() + " cancels it."
	}
	if known {
		return held
	}
	return c.pauseNotice(pause, held)
}

func (c *event) pauseNotice(m *steer.Message, then string) string {
	verb := "paused by"
	if m.Stops() != steer.Leave {
		verb = "stopped by"
	}
	if m.IsHold() {
		return fmt.Sprintf("%s. %s To let it go on with a fresh allowance, in another terminal: meshd resume %s%s", opening(m, verb), then, m.To.Session, c.storeFlag())
	}
	ask := "ask " + steer.Printable(m.Name) + ", or "
	if m.Role == steer.Local {
		ask = ""
	}
	return fmt.Sprintf("%s until %s. %s To end it sooner, %sin another terminal: meshd resume here%s", opening(m, verb), c.clock(m), then, ask, c.storeFlag())
}

func opening(m *steer.Message, verb string) string {
	text := []rune(steer.Printable(m.Text))
	if len(text) > maxQuoted && !m.Kind.Traits().Shown {
		text = append(text[:maxQuoted], '…')
	}
	who := verb + " " + steer.Printable(m.Name)
	if len(text) == 0 {
		return "meshd: " + who
	}
	return `meshd: "` + string(text) + `" - ` + who
}

// clock returns a line's expiry on the person's own clock.
func (c *event) clock(m *steer.Message) string {
	until := time.UnixMilli(m.Expires())
	if until.Format(time.DateOnly) == c.Now().Local().Format(time.DateOnly) {
		return until.Format("15:04")
	}
	return until.Format("Mon 2 Jan 15:04")
}

// storeFlag names the store, if a command would not find it by itself.
func (c *event) storeFlag() string {
	if usual, _ := store.Locate("", c.Getenv); usual == c.Dir {
		return ""
	}
	return " --store '" + strings.ReplaceAll(steer.Printable(string(c.Dir)), "'", `'\''`) + "'"
}

// refuse returns the answer that refuses a call, with a notice unless the person has had one of that line.
func (c *event) refuse(ctx context.Context, m *steer.Message) harness.Answer {
	holds, known, lasting := m.Kind.Traits().Holds, false, false
	if r := c.found; r != nil {
		known = r.Noticed == m.ID || !holds && !c.parked && r.Refused == m.ID
	}
	if holds && !known {
		// Under the lock, as several calls may be refused at once.
		ctx, cancel := context.WithTimeout(ctx, noticeWait)
		defer cancel()
		_ = c.update(ctx, func(r *session.Record) error {
			// A session that the pause does not cover is not told of its end.
			known, lasting, r.Noticed = r.Noticed == m.ID, m.Covers(&r.Session), m.ID
			return nil
		})
	}
	if known {
		return harness.Answer{Deny: m.RefusalOf(c.matched)}
	}
	return harness.Answer{Deny: m.RefusalOf(c.matched), Notice: c.notice(m), Lasting: lasting}
}

// notices returns what the person is told of a delivery, and the pause that they then know of.
func (c *event) notices(r *session.Record, d delivery) (notices []string, noticed string) {
	noticed = r.Noticed
	for _, m := range d.lines {
		switch traits := m.Kind.Traits(); {
		case traits.Holds && m.ID == noticed:
			continue
		case traits.Holds:
			noticed = m.ID
		case traits.Frees:
			noticed = ""
		}
		notices = append(notices, c.notice(m))
	}
	if d.over {
		return append(notices, pauseOverNotice), ""
	}
	return notices, noticed
}
