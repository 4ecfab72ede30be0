package web

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"meshd/internal/client"
	"meshd/internal/history"
	"meshd/internal/status"
	"meshd/steer"
)

// countSpan is about the longest window of history that a scrape asks the team for.
const countSpan = time.Hour

type metrics struct {
	client  *client.Client
	confirm prometheus.Histogram

	// The blocked calls of each machine are those before from, and those since.
	mu            sync.Mutex
	from          time.Time
	before, since map[string]int
}

func newMetrics(c *client.Client) *metrics {
	return &metrics{
		client: c, from: time.Now().Truncate(time.Millisecond), before: map[string]int{}, since: map[string]int{},
		confirm: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "meshd_confirm_duration_seconds", Help: "Time from sending a steer on this machine to each other machine's confirmation, if within a minute.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2, 5, 15, 60},
		}),
	}
}

func (m *metrics) confirmed(after time.Duration) { m.confirm.Observe(after.Seconds()) }

// blocked counts each machine's refused calls since the server started. A count
// never falls, as it would in the history when its machine goes out of reach.
func (m *metrics) blocked(ctx context.Context) map[string]int {
	m.mu.Lock()
	from, now := m.from, time.Now().Truncate(time.Millisecond)
	m.mu.Unlock()
	events, _, _ := m.client.History(ctx, history.Window{Since: from, Until: now}) // What could be read is counted.
	found := map[string]int{}
	for _, e := range events {
		if e.Event == history.Blocked {
			found[e.Machine] += e.Count
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	current := m.from.Equal(from) && ctx.Err() == nil
	for machine, n := range found {
		if current {
			m.since[machine] = max(m.since[machine], n)
		}
	}
	total := maps.Clone(m.before)
	for machine, n := range m.since {
		total[machine] += n
	}
	if current && now.Sub(from) > countSpan {
		m.from, m.before, m.since = now.Add(time.Millisecond), maps.Clone(total), map[string]int{}
	}
	return total
}

func (m *metrics) serve(w http.ResponseWriter, r request) error {
	blocked := m.blocked(r.Context())
	s, err := m.client.Look(r.Context())
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		g := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
		registry.MustRegister(g)
		return g
	}
	up := gauge("meshd_daemon_up", "1 if this machine's daemon answers.").WithLabelValues()
	members := gauge("meshd_members", "Members of the team, this machine among them.").WithLabelValues()
	connected := gauge("meshd_members_connected", "Members that are connected, this machine among them while its daemon answers.").WithLabelValues()
	unguarded := gauge("meshd_unguarded_agents", "Running agents that no hook covers, as last heard.").WithLabelValues()
	paused := gauge("meshd_sessions_paused", "Sessions that a pause or stop covers, on the machines that are connected.").WithLabelValues()
	sessions := gauge("meshd_sessions", "Sessions by state, which is unknown if their machine is not connected.", "state")
	steers := gauge("meshd_steers_in_force", "Steers in force, by kind.", "kind")
	calls := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "meshd_blocked_calls_total", Help: "Tool calls that a steer has blocked, by machine."}, []string{"machine"})
	registry.MustRegister(calls, m.confirm)

	for _, state := range []string{status.Working, status.Idle, status.Blocked, "unknown"} {
		sessions.WithLabelValues(state)
	}
	for _, kind := range []steer.Kind{status.Stop, steer.Pause, steer.Veto, steer.Tell} {
		steers.WithLabelValues(string(kind))
	}
	if s.Network.Running {
		up.Set(1)
	}
	m.client.CountTokens(s, false)
	machines := s.Machines()
	measureSignals(status.Sessions(machines, false), s.Now, gauge)
	for _, machine := range machines {
		members.Inc()
		if machine.Connected {
			connected.Inc()
		}
		unguarded.Add(float64(machine.Unguarded))
		calls.WithLabelValues(machine.Name).Add(float64(max(0, blocked[machine.Name])))
	}
	for _, session := range status.Sessions(machines, false) {
		if session.Stale {
			session.State = "unknown"
		}
		sessions.WithLabelValues(session.State).Inc()
		if session.Held() {
			paused.Inc()
		}
	}
	inForce, _ := s.InForce()
	for _, l := range inForce {
		steers.WithLabelValues(l.Verb()).Inc()
	}

	outcomes := gauge("meshd_outcome", "1 for the outcome of the widest stop or pause in force. All are 0 if there is none.", "outcome")
	doubts := gauge("meshd_doubts", "Doubts about that stop or pause.", "machine", "why")
	for _, outcome := range status.Outcomes() {
		outcomes.WithLabelValues(string(outcome))
	}
	if lead := s.Leading(); lead != nil {
		report, err := m.client.Fetch(r.Context(), lead)
		if err != nil {
			return err
		}
		outcomes.WithLabelValues(string(report.Outcome)).Set(1)
		for _, machine := range report.Machines {
			for _, d := range machine.Doubts {
				doubts.WithLabelValues(machine.Name, d.Why).Inc()
			}
		}
	}

	families, err := registry.Gather()
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(w, family) // The scraper may have gone.
	}
	return nil
}

// measureSignals adds what the sessions need and use, but for those on machines that are not connected.
func measureSignals(sessions []status.Session, now time.Time, gauge func(name, help string, labels ...string) *prometheus.GaugeVec) {
	needing := gauge("meshd_sessions_needing", "Sessions that need a person, by what for.", "needs")
	limited := gauge("meshd_sessions_limited", "Sessions that a limit holds.").WithLabelValues()
	waited := gauge("meshd_session_needs_seconds", "How long a session has needed a person.", "machine", "session", "needs")
	repeats := gauge("meshd_session_repeats", "How often a session's latest cycle of calls has come round with the same results.", "machine", "session")
	tokens := gauge("meshd_session_tokens", "A session's tokens with its subagents', if they are known.", "machine", "session")
	for _, need := range status.Needs() {
		needing.WithLabelValues(need)
	}
	for _, s := range sessions {
		if s.Stale {
			continue
		}
		if s.NeedsSince != nil {
			needing.WithLabelValues(s.Needs).Inc()
		}
		if s.Limit != "" {
			limited.Inc()
		}
		// Metrics are kept elsewhere, so they name no private session.
		if s.Private {
			continue
		}
		if s.NeedsSince != nil {
			waited.WithLabelValues(s.Machine, s.ID, s.Needs).Set(max(0, now.Sub(*s.NeedsSince).Seconds()))
		}
		repeats.WithLabelValues(s.Machine, s.ID).Set(float64(s.Repeats))
		if s.Tokens != nil {
			tokens.WithLabelValues(s.Machine, s.ID).Set(float64(*s.Tokens))
		}
	}
}
