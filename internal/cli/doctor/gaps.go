package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"meshd/internal/client"
	"meshd/internal/human"
	"meshd/internal/session"
	"meshd/internal/status"
	"meshd/internal/store"
)

// remembered is how long doctor mentions a call that passed when it should not have.
const remembered = 24 * time.Hour

// gaps names what has got past the brake, or would.
func (f *Findings) gaps(c *client.Client, s *status.Snapshot) {
	if s.UnwrittenStop {
		f.add("store", Broken, "a stop could not be written, so it holds commands but no tool call", "make room on the disk, or end it with meshd resume here")
	}
	for _, a := range s.Unguarded {
		f.add("agents", Broken, fmt.Sprintf("%s, process %d in %s, is unguarded, so no pause holds it: %s", a.Harness, a.PID, a.Cwd, a.Why),
			"fix any finding about "+a.Harness+", and then start that agent again")
	}
	for _, r := range s.Sessions {
		if ran := status.Instant(r.RanAnyway); s.Now.Sub(ran) < remembered {
			f.add("agents", Warning, fmt.Sprintf("%s reported a refused call of session %.13s as done, %s", r.Harness, r.ID, human.Ago(ran, s.Now)),
				"check that it obeys the hook's answer, and is a version that docs/harnesses.md lists")
		}
	}
	if failure := session.LastFailure(c.Dir()); s.Now.Sub(failure.At) < remembered {
		f.add("hooks", Warning, fmt.Sprintf("the hook failed open %s, and let a call pass unchecked: %s", human.Ago(failure.At, s.Now), strings.ReplaceAll(failure.Why, "\n", "; ")),
			"remove that cause; deleting "+c.Dir().Path(store.Failed)+" ends this warning")
	}
	for _, caution := range c.Cautions() {
		f.add("store", Warning, caution.Text, caution.Mend)
	}
	for _, path := range c.Config().OnlyPaths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			f.add("store", Warning, "only_paths has "+path+", which does not exist, and the team cannot pause a session outside its folders", "correct it in "+c.Dir().Path(store.Config))
		}
	}
	for _, path := range c.Config().PrivatePaths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			f.add("store", Warning, "private_paths has "+path+", which does not exist, and so hides nothing", "correct it in "+c.Dir().Path(store.Config))
		}
	}
}
