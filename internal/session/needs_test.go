package session

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"meshd/internal/store"
)

func TestAResultThatIsWrittenLateEndsNoLaterDialog(t *testing.T) {
	transcript, opened := filepath.Join(t.TempDir(), "chat.jsonl"), time.Now()
	for _, step := range []struct {
		made time.Duration
		want string
	}{{-time.Second, "approval"}, {time.Second, ""}} {
		result := fmt.Appendf(nil, `{"type":"tool_result","timestamp":%q}`+"\n", opened.Add(step.made).Format(time.RFC3339Nano))
		must(t, store.AppendRaw(transcript, result))
		r := &Record{Progress: Progress{Harness: "qwen"}, Dialogs: []Dialog{{Needs: "approval", Since: opened.UnixMilli(), Transcript: transcript}}}
		if r.checkDialogs(tails{}); r.Need(0).What != step.want {
			t.Errorf("after a result of %v from the dialog, it needs %+v", step.made, r.Need(0))
		}
	}
}
