// Package limit holds a session's figures against the rules that set limits.
//
// A session that reaches one gets a [steer.Trip] in its record, and from then on [steer.HoldOf] gives a pause
// that the hook, the brake and the reports treat as any other. It needs no daemon, and the hook links it.
package limit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"meshd/internal/history"
	"meshd/internal/human"
	"meshd/internal/index"
	"meshd/internal/session"
	"meshd/internal/store"
	"meshd/steer"
)

// Unknown stands for a figure that was not measured.
const Unknown = -1

// A Review brings the allowances of sessions up to date. It changes their records, but saves none.
type Review struct {
	Dir    store.Dir
	Steers *index.Steers
	Now    time.Time
	// Events are for the history, once the records are saved.
	Events []history.Event
}

// Renew starts a fresh allowance if the session has been resumed, and drops a trip that no longer holds it.
// Latest is what [index.Steers.Latest] returns for it.
func (v *Review) Renew(r *session.Record, latest *steer.Message) {
	a, now := &r.Allowance, v.Now.UnixMilli()
	// The clock may have been set back.
	a.Since, a.Prompted = min(cmp.Or(a.Since, r.Started), now), min(a.Prompted, now)
	fresh := session.Allowance{Since: now, Scripted: a.Scripted}
	switch hold := steer.HoldOf(&r.Session, v.Steers.Limits(), v.Now); {
	case hold != nil:
		resumes := slices.DeleteFunc(v.Steers.All(), func(m *steer.Message) bool { return !m.EndsFor(hold, &r.Session) })
		if len(resumes) == 0 {
			if hold.Expired(v.Now) {
				r.Trip = steer.Trip{}
			}
			return
		}
		fresh.FreedBy, fresh.FreedFrom = resumes[0].ID, hold.Rule
	case latest == nil || !latest.Kind.Traits().Frees || !latest.CameAfter(a.Since) || latest.CameAfter(now):
		r.Trip = steer.Trip{}
		return
	}
	tokens, _ := r.Tokens(v.Dir)
	fresh.Tokens = -tokens
	r.Trip, r.Allowance = steer.Trip{}, fresh
}

// A measure is one of the figures, with the words for it.
type measure struct {
	key        string
	used, most int64
}

func measures(used, most steer.Figures) [4]measure {
	return [...]measure{
		{"repeats", used.Repeats, most.Repeats}, {"calls_per_minute", used.CallsPerMinute, most.CallsPerMinute},
		{"tokens", used.Tokens, most.Tokens}, {"working_for", used.WorkingMS, most.WorkingMS},
	}
}

func (m measure) String() string {
	used, most := strconv.FormatInt(m.used, 10), strconv.FormatInt(m.most, 10)
	switch m.key {
	case "repeats":
		used += " repeats of the same calls with the same results"
	case "calls_per_minute":
		used += " calls in a minute"
	case "tokens":
		used += " tokens"
	default:
		used = human.Span(time.Duration(m.used)*time.Millisecond) + " of work since the last prompt"
		most = human.Span(time.Duration(m.most) * time.Millisecond)
	}
	return used + ", and the limit is " + most
}

// near returns the figure at which the agent is warned.
func (m measure) near() int64 { return max(m.most*4/5, 1) }

// Judge holds a session against each limit. It may give it a warning or a trip. Its tokens are
// counted only if that is asked for, and a rule needs them.
func (v *Review) Judge(r *session.Record, callsPerMinute int64, countTokens bool) {
	a := &r.Allowance
	used := steer.Figures{Repeats: int64(a.Repeats), CallsPerMinute: callsPerMinute, Tokens: Unknown, WorkingMS: v.Now.UnixMilli() - a.Unprompted()}
	held := r.Trip.Rule != ""
	for _, rule := range v.Steers.Limits() {
		if held || !rule.Live(v.Now) || !rule.Covers(&r.Session) {
			continue
		}
		if countTokens && rule.Limit.Tokens > 0 {
			if tokens, known := r.Tokens(v.Dir); known || a.Tokens > 0 {
				used.Tokens = max(tokens+a.Tokens, 0)
			}
			countTokens = false
		}
		for _, m := range measures(used, rule.Limit) {
			if m.most > 0 && m.used != Unknown {
				v.judge(r, rule, m)
			}
		}
	}
	if r.Trip.Rule != "" {
		a.Warning = ""
	}
}

func (v *Review) judge(r *session.Record, rule *steer.Message, m measure) {
	a, reached := &r.Allowance, m.used >= m.most
	if m.used < m.near() && a.Noted == "" {
		return
	}
	key := " " + rule.ID[:min(len(rule.ID), 8)] + string(rule.Action) + m.key
	noted := strings.Contains(a.Noted, key)
	switch {
	case m.used <= m.near()/2: // It has changed course, so another time is news again.
		a.Noted = strings.Replace(a.Noted, key, "", 1)
	case rule.Action == steer.Watch:
		if reached && !noted {
			a.Noted += key
			v.note(r, rule, m)
		}
	case reached && (r.Trip.Rule == "" || rule.Action == steer.Halt && r.Trip.Rule != rule.ID):
		r.Trip = v.note(r, rule, m)
	case m.used >= m.near() && !noted:
		a.Noted += key
		a.Warning = strings.TrimSpace(a.Warning + "\n" + v.Steers.Fetch(rule).Warning(m.String()))
	}
}

// note adds the event of a limit that is reached, and returns the trip.
func (v *Review) note(r *session.Record, rule *steer.Message, m measure) steer.Trip {
	trip := steer.Trip{Rule: rule.ID, Reason: v.Steers.Fetch(rule).Text, Figure: m.String(), MS: v.Now.UnixMilli(), Session: r.ID}
	if r.Allowance.Unhooked {
		trip.Figure += "; these calls run no hook and are NOT held, so end the loop at the harness"
	}
	v.Events = append(v.Events, r.Place(history.Event{
		Time: v.Now, Event: history.Limit, Line: rule.ID, Kind: rule.Action.Name(), Rule: rule.Rule, Text: trip.Text(), Count: 1,
	}))
	return trip
}

// Record enters the events in the history, and reports whether a session is held by one of them.
func (v *Review) Record() (tripped bool) {
	if len(v.Events) > 0 {
		_ = history.Note(v.Dir, v.Now, v.Events...) // The hold does not depend on it.
	}
	return slices.ContainsFunc(v.Events, func(e history.Event) bool { return e.Kind != steer.Watch.Name() })
}
