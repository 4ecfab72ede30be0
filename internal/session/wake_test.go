package session

import (
	"strings"
	"testing"
)

func FuzzFindWake(f *testing.F) {
	for settings, want := range map[string]Wake{
		`wake = "never"`: Never, "\ufeffWake='Tell' # mine\r\n": OnTell, "share = \"local\"\n\twake = \" resume \"\n": OnResume,
		`# wake = "tell"`: "", `wake = "always"`: "", `awake = "tell"`: "", `notify = ["wake = 'tell'"]`: "",
	} {
		if got := findWake(settings); got != want {
			f.Errorf("%q: got %q, want %q", settings, got, want)
		}
		f.Add(settings)
	}
	f.Fuzz(func(t *testing.T, settings string) {
		if got := findWake(settings); !strings.Contains(strings.ToLower(settings), string(got)) {
			t.Errorf("%q came from nowhere", got)
		}
	})
}
