package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"meshd/internal/client"
	"meshd/internal/line"
	"meshd/internal/status"
	"meshd/steer"
)

// A notification is the body of Alertmanager's webhook, in version 4.
type notification struct {
	Truncated int     `json:"truncatedAlerts"`
	Alerts    []alert `json:"alerts"`
}

type alert struct {
	Status      string            `json:"status"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
	Fingerprint string            `json:"fingerprint"`
}

const firing, resolved = "firing", "resolved"

func parseNotification(data []byte) (notification, error) {
	n, err := decode[notification](data, false)
	if err != nil {
		return n, err
	}
	if n.Alerts == nil {
		return n, errors.New(`the body has no "alerts", so it is not Alertmanager's` + "\nhint: other programs can use POST /api/v1/steers")
	}
	for i := range n.Alerts {
		a := &n.Alerts[i]
		a.Status = strings.ToLower(strings.TrimSpace(a.Status))
		if a.Status != firing && a.Status != resolved {
			return n, fmt.Errorf(`the "status" of alert %d is %.40q, and must be firing or resolved`, i+1, a.Status)
		}
		if a.Fingerprint == "" && len(a.Labels) == 0 {
			return n, fmt.Errorf(`alert %d has neither "labels" nor a "fingerprint"`, i+1)
		}
	}
	return n, nil
}

var plainFingerprint = regexp.MustCompile(`^[\w.-]{1,64}$`)

// key names the alert's pause at an address. One alert may be routed to several.
func (a alert) key(to string) string {
	name := a.Fingerprint
	if name == "" {
		labels, _ := json.Marshal(a.Labels) // It sorts them.
		name = string(labels)
	}
	if !plainFingerprint.MatchString(name) {
		name = fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))
	}
	if strings.EqualFold(to, "all") {
		return alertPrefix + name
	}
	return fmt.Sprintf("%s%s-%.4x", alertPrefix, name, sha256.Sum256([]byte(to)))
}

// text is the reason that the agents and their people are given.
func (a alert) text() string {
	text := "alert " + cmp.Or(a.Labels["alertname"], "with no name")
	if instance := a.Labels["instance"]; instance != "" {
		text += " on " + instance
	}
	if about := cmp.Or(a.Annotations["summary"], a.Annotations["description"]); about != "" {
		text += ": " + about
	}
	runes := []rune(steer.Printable(strings.Join(strings.Fields(text), " ")))
	if len(runes) > maxAlertText {
		return string(runes[:maxAlertText]) + "…"
	}
	return string(runes)
}

// An outcome is the answer to a notification.
type outcome struct {
	// Paused and Lifted have the keys of the pauses that began or were renewed, and of those that ended.
	Paused []string `json:"paused"`
	Lifted []string `json:"lifted"`
	// Report is that of the last line sent, if there was one.
	Report *status.Report `json:"report,omitempty"`

	last *line.Held
	// unmet is why an alert that fires has no pause.
	unmet error
}

func (s *server) alertmanager(w http.ResponseWriter, r request) error {
	to := strings.TrimSpace(r.URL.Query().Get("to"))
	if to == "" {
		return refuse(http.StatusBadRequest, "the URL names no address\nhint: end it with ?to=all, or such as ?to=repo:acme/shop")
	}
	data, err := readBody(w, r, maxAlertBytes)
	if err != nil {
		return err
	}
	n, err := parseNotification(data)
	if err != nil {
		return bad(err)
	}
	if n.Truncated > 0 {
		s.logger.Warn("Alertmanager left alerts out, which get no pause or keep theirs: set max_alerts to 0", "alerts", n.Truncated)
	}
	o, err := s.reconcile(context.WithoutCancel(r.Context()), to, n.Alerts)
	if err != nil {
		return err
	}
	if o.last != nil {
		report, err := s.await(r.Context(), o.last, client.Patience(o.last.Order))
		if err != nil {
			return err
		}
		o.Report = &report
		noteOutcome(w, report)
		if report.Outcome == status.Failed {
			s.logger.Warn("a machine did not take an alert's "+string(report.Kind)+": meshd receipts says why", "id", report.ID[:8])
		}
	}
	if o.unmet != nil {
		return o.unmet
	}
	return reply(w, http.StatusOK, o)
}

// reconcile leaves one pause for each of the alerts that fires, and none for the others.
func (s *server) reconcile(ctx context.Context, to string, alerts []alert) (outcome, error) {
	o := outcome{Paused: []string{}, Lifted: []string{}}
	s.client.Refresh()
	// An address that has ceased to exist must not keep its pauses from being lifted.
	address, unknown := s.client.Resolve(ctx, to)
	snapshot, unlock, err := s.lockAlerts(ctx)
	if err != nil {
		return o, err
	}
	defer unlock()
	known := loadEpisodes(s.client.Dir())
	var keys []string
	latest := map[string]alert{}
	for _, a := range alerts {
		key := a.key(to)
		if !known.note(key, a, snapshot.Now) {
			continue
		}
		if _, seen := latest[key]; !seen {
			keys = append(keys, key)
		}
		latest[key] = a
	}
	if err := known.save(s.client.Dir(), snapshot.Now); err != nil {
		s.logger.Warn("cannot remember the order of alerts", "error", err)
	}

	var lifts, renewals, pauses []steer.Order
	var ending []string
	for _, key := range keys {
		id := s.client.Keyed(key)
		old := snapshot.Line(id)
		pause := steer.Order{Kind: steer.Pause, To: address, Text: latest[key].text(), Key: key}
		client.Park(&pause)
		holds := old != nil && snapshot.Fate(old).State == status.Admitted
		switch fires := latest[key].Status == firing; {
		case old != nil && !isAlerts(snapshot, old):
			// A person has sent a line under this key, and it is theirs to end.
		case !fires && old != nil:
			lift, err := s.client.LiftOrder(id, false)
			if err != nil {
				return o, err
			}
			lifts, ending, o.Lifted = append(lifts, lift), append(ending, id), append(o.Lifted, key)
		case !fires, holds && status.Instant(old.Expires()).Sub(snapshot.Now) > steer.TTL/2:
		case unknown != nil:
			o.unmet = bad(unknown)
		case holds:
			renewals, ending = append(renewals, pause), append(ending, id)
		default:
			pauses = append(pauses, pause)
		}
	}
	pauses = append(renewals, pauses...)
	if room := s.roomForPauses(ending); len(pauses) > room {
		pauses, o.unmet = pauses[:room], noRoom(len(pauses)-room)
	}
	for _, p := range pauses {
		o.Paused = append(o.Paused, p.Key)
	}
	if len(pauses)+len(lifts) == 0 {
		return o, nil
	}
	// The pauses go first, so that no session is free between one alert and the next.
	sent, err := s.client.Send(ctx, slices.Concat(pauses, lifts)...)
	if err == nil {
		o.last = sent[len(sent)-1]
	}
	return o, err
}
