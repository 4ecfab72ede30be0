package web

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/steer"
)

const webhook = "/api/v1/alertmanager?to=all"

func minute(n int) string { return time.Date(2027, 1, 4, 2, n, 0, 0, time.UTC).Format(time.RFC3339) }

func fires(name string, start int) string {
	return fmt.Sprintf(`{"status":"firing","labels":{"alertname":%q},"startsAt":%q,"endsAt":"0001-01-01T00:00:00Z"}`, name, minute(start))
}

func ends(name string, start, end int) string {
	return fmt.Sprintf(`{"status":"resolved","labels":{"alertname":%q},"startsAt":%q,"endsAt":%q}`, name, minute(start), minute(end))
}

func group(alerts ...string) string {
	return `{"version":"4","groupKey":"{}:{}","status":"firing","alerts":[` + strings.Join(alerts, ",") + `]}`
}

func (d *desk) notify(alerts ...string) {
	d.T.Helper()
	d.want(http.StatusOK, Alerts, webhook, group(alerts...))
}

func TestAlertsInAnyOrderLeaveOnePauseForEachThatFires(t *testing.T) {
	for seed := range uint64(20) {
		d, random := newDesk(t), rand.New(rand.NewPCG(seed, 0))
		var said, want []string
		for _, name := range []string{"A", "B", "C"} {
			steps := []string{fires(name, 0), ends(name, 0, 5), fires(name, 10), ends(name, 10, 15), fires(name, 20)}[:1+random.IntN(5)]
			if len(steps)%2 == 1 {
				want = append(want, "alert "+name)
			}
			said = slices.Concat(said, steps, steps)
		}
		random.Shuffle(len(said), func(i, j int) { said[i], said[j] = said[j], said[i] })
		t.Log("seed", seed)
		for alerts := range slices.Chunk(said, 1+random.IntN(4)) {
			d.notify(alerts...)
			d.restart()
		}
		d.wantInForce(want...)
	}
}

func TestAnAlertsLife(t *testing.T) {
	d := newDesk(t)
	d.notify(fires("A", 5))
	d.notify(fires("A", 5))
	if l := d.inForce()[0]; len(d.Lines()) != 1 || !l.Park || !l.AlsoNew || l.Stop != steer.Leave {
		t.Fatalf("%d lines, with %+v", len(d.Lines()), l)
	}
	t.Log("it outlasts the longest pause")
	for range 3 {
		d.ahead += 13 * time.Hour
		d.wantInForce("alert A")
		d.notify(fires("A", 5))
	}
	t.Log("a resume holds until it is repeated")
	d.steer(Full, `{"kind":"resume","to":"all"}`)
	d.wantInForce()
	d.notify(fires("A", 5))
	d.wantInForce("alert A")
	t.Log("a second Prometheus knows an earlier start")
	d.notify(ends("A", 4, 9))
	d.wantInForce()
	t.Log("it had only seemed to end, and comes back with its old start")
	d.notify(fires("A", 5))
	d.wantInForce()
	d.ahead += lateness
	d.notify(fires("A", 5))
	d.wantInForce("alert A")
}

func TestOneAlertAtTwoAddresses(t *testing.T) {
	d := newDesk(t)
	const lane = "/api/v1/alertmanager?to=lane:ci"
	d.notify(fires("A", 0))
	d.want(http.StatusOK, Alerts, lane, group(fires("A", 0)))
	d.wantInForce("alert A", "alert A")
	d.notify(ends("A", 0, 1))
	if got := d.inForce(); len(got) != 1 || got[0].To != "lane:ci" {
		t.Errorf("in force: %+v", got)
	}
}

func TestTheAlertTokenEndsOnlyItsOwnPauses(t *testing.T) {
	d := newDesk(t)
	own := d.steer(Full, `{"kind":"pause","to":"all","text":"mine","key":"db"}`)
	d.steer(Full, `{"kind":"stop","to":"all","text":"my stop","key":"alert:stop"}`)
	for _, body := range []string{
		`{"kind":"resume","to":"all"}`, `{"kind":"stop","to":"all"}`, `{"kind":"tell","to":"all","text":"x"}`, `{"kind":"veto","to":"all","text":"x"}`,
		`{"kind":"lift","id":"` + own.ID + `"}`, `{"kind":"lift","key":"stop"}`, `{"kind":"pause","to":"all","key":"stop","for":"1s"}`,
	} {
		d.want(http.StatusForbidden, Alerts, steers, body, "only pause")
	}
	d.notify(`{"status":"resolved","fingerprint":"stop"}`, `{"status":"resolved","fingerprint":"db"}`)
	d.want(http.StatusNotFound, Alerts, steers, `{"kind":"lift","key":"db"}`)
	d.steer(Alerts, `{"kind":"pause","to":"all","text":"keyed","key":"db"}`)
	unkeyed := d.steer(Alerts, `{"kind":"pause","to":"all","text":"unkeyed"}`)
	d.wantInForce("keyed", "mine", "my stop", "unkeyed")
	d.steer(Alerts, `{"kind":"lift","key":"db"}`)
	d.steer(Alerts, `{"kind":"lift","id":"`+unkeyed.ID+`"}`)
	d.want(http.StatusNotFound, Alerts, steers, `{"kind":"lift","id":"`+unkeyed.ID+`"}`, "already")
	d.wantInForce("mine", "my stop")
}

func TestAStormOfAlertsDoesNotPushOutAPersonsStop(t *testing.T) {
	d := newDesk(t)
	d.steer(Full, `{"kind":"stop","to":"all","text":"mine"}`)
	storm := func(start int) (begin, end []string) {
		for i := range 600 {
			begin, end = append(begin, fires(fmt.Sprint(i), start)), append(end, ends(fmt.Sprint(i), start, start+1))
		}
		return begin, end
	}
	for start := range 3 {
		begin, end := storm(2 * start)
		d.want(http.StatusServiceUnavailable, Alerts, webhook, group(begin...), "made no pause")
		if got := len(d.inForce()); got != alertRoom {
			t.Errorf("%d are in force", got)
		}
		d.want(http.StatusServiceUnavailable, Alerts, steers, `{"kind":"pause","to":"all"}`)
		d.notify(end...)
		d.wantInForce("mine")
	}
	d.notify(fires("A", 0))
	d.wantInForce("alert A", "mine")
}

func TestAFullMachineRefusesAPauseWithWhatToLiftAndTakesAStop(t *testing.T) {
	d := newDesk(t)
	d.Steer(slices.Repeat([]steer.Order{{Kind: steer.Pause}}, 500)...)
	d.want(http.StatusServiceUnavailable, Full, steers, `{"kind":"pause","to":"all"}`, "meshd lift")
	d.steer(Full, `{"kind":"stop","to":"all"}`)
}

func TestABadNotificationNamesItsFault(t *testing.T) {
	d := newDesk(t)
	for body, words := range map[string]string{
		`{}`: `no "alerts"`, `{"alerts":{}}`: "must be a list", group(`{"status":"pending","fingerprint":"a"}`): "firing or resolved",
		group(fires("A", 0), `{"status":"firing"}`): "alert 2 has neither", group(`{"startsAt":"noon"}`): "noon",
	} {
		d.want(http.StatusBadRequest, Alerts, webhook, body, words)
	}
	d.want(http.StatusBadRequest, Alerts, "/api/v1/alertmanager", group(fires("A", 0)), "?to=all")
	d.want(http.StatusBadRequest, Alerts, "/api/v1/alertmanager?to=bob", group(fires("A", 0)), `"bob"`)
	d.want(http.StatusRequestEntityTooLarge, Alerts, webhook, strings.Repeat(" ", maxAlertBytes+1))
	d.wantInForce()
}

// FuzzNotification holds that whatever an alert says, it can be made a pause.
func FuzzNotification(f *testing.F) {
	f.Add([]byte(group(fires("A", 0), ends("B", 0, 1))), "all")
	for _, text := range []string{`\u0000\u202e\n`, `<`, `[meshd]`, `\udb40\udc41`, `😀`} {
		long := strings.Repeat(text, 2000)
		f.Add([]byte(group(`{"status":"Firing","fingerprint":"`+long+`","annotations":{"summary":"`+long+`"}}`)), long)
	}
	f.Fuzz(func(t *testing.T, data []byte, to string) {
		n, err := parseNotification(data)
		if err != nil {
			return
		}
		for _, a := range n.Alerts {
			pause := steer.Order{Kind: steer.Pause, Text: a.text(), Key: a.key(to)}
			if err := pause.Check(); err != nil || !strings.HasPrefix(pause.Key, alertPrefix) {
				t.Errorf("%+v: %v", pause, err)
			}
		}
	})
}
