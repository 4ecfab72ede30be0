package session

import "testing"

func TestWakeIsReadAsTheSettingsAre(t *testing.T) {
	for settings, want := range map[string]Wake{
		`wake = "never"`: Never, "\ufeffWake='Tell' # mine\r\n": OnTell, "share = \"local\"\n\twake = \" resume \"\n": OnResume,
		`# wake = "tell"`: "", `wake = "always"`: "", `awake = "tell"`: "", `notify = ["wake = 'tell'"]`: "",
		"wake = \"\"\"\nnever\"\"\"": Never, "web = '''\nwake = 'tell'\n'''": "", "[other]\nwake = 'tell'": "", "wake = 1": "",
	} {
		if got := parseWake([]byte(settings)); got != want {
			t.Errorf("%q: got %q, want %q", settings, got, want)
		}
	}
}
