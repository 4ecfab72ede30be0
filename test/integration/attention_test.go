package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
	"meshd/test/internal/testbed"
)

func TestTheTeamSeesWhoWaitsAndTheOwnerIsTold(t *testing.T) {
	t.Parallel()
	c := testbed.Local(t, programs)
	ana := c.Found("ana")
	ben := c.Join(ana, "ben", "member")
	ben.WriteFile("config.toml", fmt.Sprintf("private_paths = [\"/personal\"]\nnotify = [\"/bin/sh\", \"-c\", \"/bin/cat >> %s/told\"]\n", ben.Store))
	c.WaitConnected()
	event := func(id, cwd, members string) {
		ben.Hook(fmt.Sprintf(`{"session":%q,"cwd":%q,%s}`, id, cwd, members), "generic").Answer()
	}
	waitSeen := func(by *testbed.Node, want ...string) {
		t.Helper()
		c.Wait(fmt.Sprint(by.Name, " sees ", want), func() bool {
			var got []string
			for _, s := range testbed.JSON[[]status.Session](by, "sessions", "--attention") {
				if s.Tokens != nil {
					got = append(got, fmt.Sprint(s.ID, " ", s.Needs, " ", *s.Tokens))
				}
			}
			return slices.Equal(got, want)
		})
	}
	event("calm", "/work", `"event":"start","tokens":5`)
	event("asks", "/work", `"event":"dialog","needs":"question","tokens":1200`)
	ben.Must("status") // The settings are in force from here on.
	event("hush-hush", "/personal", `"event":"dialog","needs":"approval","tokens":424242`)
	waitSeen(ben, "asks question 1200", "hush-hush approval 424242")
	waitSeen(ana, "asks question 1200")
	wantResult(t, ana.Run("sessions"), 0, "needs question")
	wantResult(t, ana.Run("sessions"), 0, "1.2k")
	wantResult(t, ana.Run("sessions", "--json"), 0, `"needs":"question","needs_since":"`)
	wantResult(t, ben.Run("status", "--line"), 0, "meshd: 2 need a person")
	wantNoTrace(t, ana, "hush-hush")

	// One has now waited for nearly a minute.
	r, err := session.Read(store.Dir(ben.Store), "asks")
	if err == nil {
		r.Dialogs[0].Since = time.Now().Add(-59 * time.Second).UnixMilli()
		err = r.Save(store.Dir(ben.Store))
	}
	if err != nil {
		t.Fatal(err)
	}
	c.Wait("notify is told", func() bool { return strings.Contains(ben.ReadFile("told"), `"session":"asks"`) })
	if told := ben.ReadFile("told"); !strings.Contains(told, `"event":"needs","machine":"ben"`) || !strings.Contains(told, `"kind":"question"`) {
		t.Errorf("notify was told %s", told)
	}

	event("asks", "/work", `"event":"pre-tool","tokens":1300`)
	waitSeen(ana)
	ana.Steer("veto", "all", "production", "--command", "helm upgrade", "--ask")
	call := tryAndWait(ben, "asks", "/work", "helm upgrade shop")
	waitSeen(ana, "asks request 1300")
	ana.Steer("allow", ana.WaitRequests(1)[0].ID)
	call.Wait()
	waitSeen(ana)

	// A machine that is gone may have had its answer, and with no daemon its owner still sees all.
	event("asks", "/work", `"event":"interrupt","needs":"error"`)
	waitSeen(ana, "asks error 1300")
	ben.Kill()
	waitSeen(ana)
	event("hush-hush", "/personal", `"event":"stop"`)
	waitSeen(ben, "asks error 1300")
}
