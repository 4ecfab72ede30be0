package human

import (
	"strings"
	"testing"
	"time"
)

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "250ms": 250 * time.Millisecond, " 30M ": 30 * time.Minute, "30 min": 30 * time.Minute,
		"1 Hour": time.Hour, "1h 30m": 90 * time.Minute, "2 hrs 5 mins": 125 * time.Minute, "1.5h": 90 * time.Minute,
		"7d": 7 * day, "1 day 2 hours": 26 * time.Hour, "45 seconds": 45 * time.Second,
		"1w": 7 * day, "2 Weeks": 14 * day, "an hour": time.Hour, "half an hour": 30 * time.Minute, "1H5M": 65 * time.Minute, "1h30": 90 * time.Minute,
		"two days, 1 hour and 1 min": 49*time.Hour + time.Minute, "5 MIN": 5 * time.Minute, "2\u00a0h": 2 * time.Hour, "1.1s": 1100 * time.Millisecond,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "30", "soon", "-5m", "d", "1 month", "1:30", "1,5h", "1e3s", "nand", "1d-1h", "99999999d", "1 5m"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v, want an error", text, got)
		}
	}
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	zone := time.FixedZone("", 3600)
	now := time.Date(2026, 3, 1, 17, 30, 0, 0, zone)
	for _, text := range []string{
		"2026-03-01 14:30", "2026-03-01t13:30:00z", "3h", "3 hours ago", "14:30", "Today 2:30pm", "sun 14:30", "14:30:00", "13:30 UTC", "13:30z", "2:30 p.m.",
		"2026-03-01T14:30", "2026-03-01 14:30:00 +01:00", "2026-03-01 15:30:00.000+0200", "19:00 UTC+5:30", "8:30am EST", "-3h", "last 3 hours", "@1772371800",
		"Sun, 01 Mar 2026 13:30:00 GMT", "Sun Mar  1 13:30:00 UTC 2026", "March 1st, 2026 at 2:30 PM", "1.3.2026 14:30", "2026/3/1 14:30", "10:00 -03:30",
	} {
		if got, err := ParseTime(text, now); err != nil || !got.Equal(now.Add(-3*time.Hour)) {
			t.Errorf("ParseTime(%q) = %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"now": "03-01 17:30", "today": "03-01 00:00", " Yesterday": "02-28 00:00", "yesterday 9am": "02-28 09:00", "23:00": "02-28 23:00",
		"Friday": "02-27 00:00", "Sun 18:00": "02-22 18:00", "tomorrow": "", "now 9:00": "", "": "",
	} {
		if got, err := ParseTime(text, now); (err != nil) != (want == "") || err == nil && got.Format("01-02 15:04") != want {
			t.Errorf("ParseTime(%q) = %v, %v", text, got, err)
		}
	}
	if got, err := ParseTime("01/03/2026", now); err == nil {
		t.Errorf("an ambiguous date was read as %v", got)
	}
}

func TestAges(t *testing.T) {
	now := time.Unix(1e9, 0)
	for age, want := range map[time.Duration]string{
		0: "just now", 59 * time.Second: "59s ago", 3 * time.Minute: "3m ago", 150 * time.Minute: "2h ago", 3 * day: "3d ago", -80 * time.Minute: "in 1h20m",
	} {
		if got := Ago(now.Add(-age), now); got != want {
			t.Errorf("Ago(%v) = %q, want %q", age, got, want)
		}
	}
}

func TestParseUntil(t *testing.T) {
	friday := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"Fri 18:00": "01-01 18:00", " friday  9:00": "01-08 09:00", "Mon, 6pm": "01-04 18:00", "11:00": "01-02 11:00",
		"tomorrow 13:00": "01-02 13:00", "2027-01-04 09:00": "01-04 09:00", "2027-01-04T09:00:00Z": "01-04 09:00", "2h": "", "Fry 18:00": "",
		"today 6pm": "01-01 18:00", "yesterday 6pm": "", "Monday": "",
	} {
		got, err := ParseUntil(text, friday)
		if (err != nil) != (want == "") || err == nil && got.Format("01-02 15:04") != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestWhatIsAmbiguousIsRefusedWithAHint(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Skip(err)
	}
	now := time.Date(2026, 11, 2, 12, 0, 0, 0, berlin)
	for _, text := range []string{"5:00 america/new_york", "11:00 EUROPE/BERLIN"} {
		if got, err := ParseTime(text, now); err != nil || !got.Equal(now.Add(-time.Hour)) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	refused := func(text string, err error) {
		if err == nil || !strings.Contains(err.Error(), "\nhint: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	for _, text := range []string{"1M", "6 M", "1M 2d", "1 month", "2y", "30"} {
		_, err := ParseDuration(text)
		refused(text, err)
	}
	for _, text := range []string{"1M", "3M ago", "01/03/2026", "3/4 10:00", "03:00 IST", "9am CST", "2026-10-25 02:30", "2026-03-29 02:30", "10:00 Mars/Base"} {
		_, err := ParseTime(text, now)
		refused(text, err)
	}
	for _, text := range []string{"Friday", "tomorrow", "2027-01-04", "next fri 18:00", "Fri midnight", "2h", "in 1M"} {
		_, err := ParseUntil(text, now)
		refused(text, err)
	}
}

func TestSpans(t *testing.T) {
	now := time.Date(2026, 3, 4, 3, 30, 0, 0, time.FixedZone("", 3600)) // a Wednesday
	for _, c := range [][3]string{
		{"2026-03-01", "2026-03-01", "03-01 00:00:00 03-01 23:59:59.999"},
		{"yesterday", "yesterday", "03-03 00:00:00 03-03 23:59:59.999"},
		{"today", "today", "03-04 00:00:00 03-04 23:59:59.999"},
		{"mon", "Mon", "03-02 00:00:00 03-02 23:59:59.999"},
		{"Monday", "Friday", "03-02 00:00:00 03-06 23:59:59.999"},
		{"1 Mar", "March 2nd", "03-01 00:00:00 03-02 23:59:59.999"},
		{"03:00", "04:00", "03-04 03:00:00 03-04 04:00:00"},
		{"23:00", "1am", "03-03 23:00:00 03-04 01:00:00"},
		{"2026-02-01 09:00", "10:00", "02-01 09:00:00 02-01 10:00:00"},
		{"02:00:07", "02:00:07", "03-04 02:00:07 03-04 02:00:07.999"},
		{"1w", "03:00", "02-25 03:30:00 03-04 03:00:00"},
		{"2 weeks ago", "last week", "02-18 03:30:00 02-25 03:30:00"},
		{"a month ago", "last wed", "02-04 03:30:00 02-25 23:59:59.999"},
		{"01:00 UTC", "2026-03-04T02:00:00Z", "03-04 02:00:00 03-04 03:00:00"},
		{"yesterday", "Midnight", "03-03 00:00:00 03-04 00:00:00"},
		{"2026-03-01", "00:00", "03-01 00:00:00 03-02 00:00:00"},
		{"02:10", "02:10", "03-04 02:10:00 03-04 02:10:59.999"},
		{"01:00 utc", "02:00 UTC", "03-04 02:00:00 03-04 03:00:00"},
		{"01:00 +01:00", "02:00", "03-04 01:00:00 03-04 02:00:00"},
		{"01:00 UTC", "02:00", ""},
		{"01:00", "02:00 UTC", ""},
		{"2 days ago", "2 days ago", ""},
		{"Monday", "yesterday midnight", ""},
		{"today", "yesterday", ""},
		{"Feb 30", "", ""},
		{"Mon 2026-03-04", "", ""},
	} {
		start, end, err := ParseSpan(c[0], c[1], now)
		const layout = "01-02 15:04:05.999"
		if got := start.In(now.Location()).Format(layout) + " " + end.In(now.Location()).Format(layout); (err != nil) != (c[2] == "") || err == nil && got != c[2] {
			t.Errorf("%q: got %s, %v", c, got, err)
		}
	}
}

func TestAMonthAgoIsInTheMonthBefore(t *testing.T) {
	if got, err := ParseTime("1 month ago", time.Date(2026, 3, 31, 9, 0, 0, 0, time.UTC)); err != nil || got.Format(time.DateTime) != "2026-02-28 09:00:00" {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzTimes(f *testing.F) {
	f.Add("Sun, 01 Mar 2026 13:30:00 GMT")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDuration(text); err == nil && (d < 0 || d > longest+time.Second) {
			t.Errorf("got %v", d)
		}
		_, _, _ = ParseSpan(text, text, time.Unix(1e9, 0))
		_, _ = ParseUntil(text, time.Unix(1e9, 0))
	})
}
