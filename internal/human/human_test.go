package human

import (
	"testing"
	"time"
)

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "250ms": 250 * time.Millisecond, " 30M ": 30 * time.Minute, "30 min": 30 * time.Minute,
		"1 Hour": time.Hour, "1h 30m": 90 * time.Minute, "2 hrs 5 mins": 125 * time.Minute, "1.5h": 90 * time.Minute,
		"7d": 7 * day, "1 day 2 hours": 26 * time.Hour, "45 seconds": 45 * time.Second,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "30", "soon", "-5m", "d", "1 month", "2w", "nand", "1d-1h", "99999999d", "1 5m"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v, want an error", text, got)
		}
	}
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	zone := time.FixedZone("", 3600)
	now := time.Date(2026, 3, 1, 17, 30, 0, 0, zone)
	for _, text := range []string{"2026-03-01 14:30", "2026-03-01t13:30:00z", "3h", "3 hours ago", "14:30", "Today 2:30pm", "sun 14:30"} {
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
