package web

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// aliveStep is the least time between two signs of life.
const aliveStep = 500 * time.Millisecond

// stream sends the named events at the start and whenever they change. Between them
// it sends a comment for each look that found no change, so silence means trouble.
func (s *server) stream(names ...string) handler {
	return func(w http.ResponseWriter, r request) error {
		frames, leave := s.feed.join()
		if frames == nil {
			w.Header().Set("Retry-After", "5")
			return refuse(http.StatusTooManyRequests, "%d streams are open, which is the limit\nhint: close a page", maxStreams)
		}
		defer leave()
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no") // for nginx
		if r.Method == http.MethodHead {
			return nil
		}
		control := http.NewResponseController(w)
		sent := map[string]string{}
		var written time.Time
		for {
			var latest frame
			select {
			case <-r.Context().Done():
				return nil
			case latest = <-frames:
			}
			if rightOf(s.client.Dir(), r.Header.Get("Authorization")) != r.right {
				return nil
			}
			var text strings.Builder
			for _, name := range names {
				e, present := latest[name]
				if present && e.data == "" {
					return nil // Carrying on would vouch for what was sent before.
				}
				if e.gist != sent[name] {
					sent[name] = e.gist
					fmt.Fprintf(&text, "event: %s\ndata: %s\n\n", name, e.data)
				}
			}
			if text.Len() == 0 {
				if time.Since(written) < aliveStep {
					continue
				}
				text.WriteString(": alive\n\n")
			}
			written = time.Now()
			_ = control.SetWriteDeadline(written.Add(writeWait)) // A failure shows in the write.
			if _, err := io.WriteString(w, text.String()); err != nil || control.Flush() != nil {
				return nil
			}
		}
	}
}
