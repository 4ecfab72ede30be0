package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"meshd/internal/store"
	"meshd/steer"
)

// transcribed is a session at work, and its transcript.
type transcribed struct {
	testing.TB
	*Record
	dir store.Dir
}

func transcribe(t testing.TB, harness string) *transcribed {
	s := &transcribed{t, &Record{Session: steer.Session{ID: "s"}}, store.Dir(t.TempDir())}
	s.Progress = Progress{Harness: harness, Working: true, Transcript: filepath.Join(t.TempDir(), "agents", "main", "s.jsonl")}
	s.must(os.MkdirAll(strings.TrimSuffix(s.Transcript, ".jsonl")+"/subagents", 0o700))
	return s
}

func (s *transcribed) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *transcribed) write(text string) { s.must(store.AppendRaw(s.Transcript, []byte(text))) }

// want checks the hook's count, and then that of a process that has only what was saved. A negative one is unknown.
func (s *transcribed) want(tokens int64) {
	s.Helper()
	if n, known := s.Tokens(s.dir); known != (tokens >= 0) || known && n != tokens {
		s.Fatalf("the hook counts %d (known: %v), want %d", n, known, tokens)
	}
	if n, known := NewCounter(s.dir).Count([]*Record{s.Record}, time.Now())["s"]; known != (tokens >= 0) || known && n != tokens {
		s.Fatalf("a command counts %d (known: %v), want %d", n, known, tokens)
	}
}

var firstResponse = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// responses returns Claude Code's lines for the responses of some numbers, a second apart. Each has used 100 tokens.
func responses(from, to int) string {
	var b strings.Builder
	for i := from; i < to; i++ {
		at := firstResponse.Add(time.Duration(i) * time.Second).Format(time.RFC3339)
		fmt.Fprintf(&b, `{"type":"assistant","timestamp":%q,"message":{"id":"m%d","usage":{"input_tokens":60,"cache_read_input_tokens":30,"output_tokens":10}}}`+"\n", at, i)
	}
	return b.String()
}

func TestEachHarnessesRecordedResponseCountsOnceWithItsCache(t *testing.T) {
	// Codex's line is its session's second, and has the total of both.
	for harness, tokens := range map[string]int64{"claude": 1313, "codex": 3023, "gemini": 1011, "copilot": 1011, "qwen": 15, "kimi": 15} {
		t.Run(harness, func(t *testing.T) {
			recorded, err := os.ReadFile("../../testdata/payloads/files/" + harness + ".usage.json")
			var line bytes.Buffer
			must(t, err)
			must(t, json.Compact(&line, recorded))
			s := transcribe(t, harness)
			s.want(-1)
			s.write("not JSON\n{}\n[]\n\n")
			s.want(-1)
			s.write(strings.Repeat(line.String()+"\r\n", 3))
			s.want(tokens)
			s.write(strings.NewReplacer("utput", "nknown", "total_token", "other").Replace(line.String()) + "\n")
			s.want(-1)
		})
	}
}

func TestACountThatMakesNoSenseIsUnknown(t *testing.T) {
	for _, count := range []string{`"60"`, "-60", "0.5", "1e30", "null", "{}"} {
		s := transcribe(t, "claude")
		s.write(responses(0, 1) + strings.Replace(responses(1, 2), ":60", ":"+count, 1))
		s.want(-1)
	}
}

func TestTheCountIsTheSameHoweverTheTranscriptComes(t *testing.T) {
	for seed := range uint64(20) {
		random, s := rand.New(rand.NewPCG(seed, 0)), transcribe(t, "claude")
		var text string
		for i := range 50 {
			old := random.IntN(i + 1)
			text += strings.Repeat(responses(i, i+1), 1+random.IntN(3)) + `{"type":"user","text":"assistant"}` + "\n" + responses(old, old+1)
		}
		for text != "" {
			n := min(len(text), 1+random.IntN(2000))
			s.write(text[:n])
			text = text[n:]
			s.Tokens(s.dir)
		}
		s.want(5000)
	}
}

func TestATranscriptThatIsCutOrWrittenAnewLosesAndDoublesNothing(t *testing.T) {
	for name, anew := range map[string]string{
		"emptied":             responses(40, 42),
		"cut, and now longer": responses(30, 42) + strings.Repeat("{}\n", 5000),
		"written in full":     "{}\n" + responses(0, 42),
	} {
		t.Run(name, func(t *testing.T) {
			s := transcribe(t, "claude")
			s.write(responses(0, 40))
			s.want(4000)
			must(t, os.WriteFile(s.Transcript, []byte(anew), 0o600))
			s.want(4200)
			must(t, os.Rename(s.Transcript, s.Transcript+".moved"))
			s.want(4200)
			s.Transcript += ".moved"
			s.write(responses(42, 43))
			s.want(4300)
		})
	}
}

func TestAForkCountsItsOwnResponsesAndItsSubagents(t *testing.T) {
	s := transcribe(t, "claude")
	s.Forked = firstResponse.Add(30 * time.Second).UnixMilli()
	s.write(responses(0, 32))
	s.must(store.AppendRaw(strings.TrimSuffix(s.Transcript, ".jsonl")+"/subagents/agent-a.jsonl", []byte(responses(50, 53))))
	s.want(500)
}

func TestWhatWasReadIsNotReadAgainAfterARestart(t *testing.T) {
	s := transcribe(t, "claude")
	s.write(responses(0, 100))
	_, err := NewCounter(s.dir).Keep(t.Context(), []*Record{s.Record}, time.Now())
	s.must(err)
	spoilt := strings.Replace(responses(0, 101), "input_tokens", "other_tokens", 1)
	s.must(os.WriteFile(s.Transcript, []byte(spoilt), 0o600))
	s.want(10100)
}

func TestAHookThatHasNotReadItAllGivesNoFigure(t *testing.T) {
	s := transcribe(t, "claude")
	s.write(responses(0, 1) + `{"type":"user","text":"` + strings.Repeat("x", hookBudget+maxLine/2) + `"}` + "\n" + responses(1, 2))
	if n, known := s.Tokens(s.dir); known {
		t.Errorf("it counts %d", n)
	}
	s.want(200)
}

func TestReportedTotalsAddUpBySubagentInAnyOrder(t *testing.T) {
	s := transcribe(t, "generic")
	for _, r := range []struct {
		subagent string
		total    int64
	}{{"", 100}, {"a", 20}, {"", 300}, {"", 200}, {"b", 1}, {"a", 40}} {
		s.must(ReportTokens(t.Context(), s.dir, "s", r.subagent, r.total))
	}
	s.want(341)
}

// BenchmarkRound is the daemon's look at a session that has had one more response, or none.
func BenchmarkRound(b *testing.B) {
	result := `{"type":"user","text":"` + strings.Repeat("x", 10_000) + `"}` + "\n"
	for _, size := range []int{200_000, 100_000_000} {
		s, n := transcribe(b, "copilot"), size/len(result)
		response := func(i int) string {
			return fmt.Sprintf(`{"type":"session.usage_record","id":"%d","data":{"usage":{"inputTokens":90,"outputTokens":10}}}`+"\n", i) + result
		}
		for i := range n {
			s.write(response(i))
		}
		s.must(s.Save(s.dir))
		table, counter := NewTable(s.dir), NewCounter(s.dir)
		round := func() {
			records, err := table.Read(nil)
			s.must(err)
			_, err = counter.Keep(b.Context(), records, time.Now())
			if s.must(err); counter.Totals()["s"] != int64(100*n) {
				b.Fatalf("it counts %v after %d responses", counter.Totals(), n)
			}
		}
		round()
		for _, gained := range []int{0, 1} {
			b.Run(fmt.Sprintf("%dkB/gained=%d", size/1000, gained), func(b *testing.B) {
				for b.Loop() {
					if gained > 0 {
						s.write(response(n))
						n++
					}
					round()
				}
			})
		}
	}
}
