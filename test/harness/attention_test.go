package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"meshd/internal/status"
	"meshd/internal/sys"
	"meshd/test/internal/model"
	"meshd/test/internal/testbed"
)

// lastSession stands for the id of the session that is to be forked.
const lastSession = "LAST-SESSION"

func questionTool(name string, more ...string) model.Call {
	members := append(more, `"question":"Which colour?","header":"Colour"`,
		`"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]`)
	return model.Call{Tool: name, Input: `{"questions":[{` + strings.Join(members, ",") + `}]}`}
}

// seen returns Ben's sessions as a member sees them.
func seen(by *testbed.Node, flags ...string) []status.Session {
	return testbed.Decode[[]status.Session](by.Run(append([]string{"sessions", "--json"}, flags...)...))
}

// waitNeeds waits until Ben and Ana both see that one session needs something, or with "" that none does.
func (d *desk) waitNeeds(what, when string) {
	d.Helper()
	start := time.Now()
	for _, member := range []*testbed.Node{d.ben, d.ana} {
		d.cluster.Wait(fmt.Sprintf("the session needs %q %s", what, when), func() bool {
			needing := seen(member, "--attention")
			return what == "" && len(needing) == 0 || len(needing) == 1 && needing[0].Needs == what
		})
	}
	d.Logf("needs %q %s: seen by both after %v", what, when, time.Since(start).Round(100*time.Millisecond))
}

// settle answers or cancels the dialog that shows a text, and waits until the sign is gone.
func (a *agent) settle(key, text, when string) {
	a.Helper()
	a.screen.waitForWords(text)
	time.Sleep(time.Second) // Some take no key at first, so that what was being typed answers nothing.
	a.screen.press(key)
	if why := a.harness.asksWhyNot; why != "" && when == "after Escape" {
		a.screen.waitForWords(why)
		a.screen.press("Enter")
	}
	a.waitNeeds("", when)
}

func (a *agent) asksFor(command string) {
	a.Helper()
	call := a.harness.shell
	if a.harness.escalated != nil {
		call = a.harness.escalated
	}
	a.request.Answer(call(command))
	a.request = nil
	a.waitNeeds("approval", "at the dialog")
}

// goOn gets the next request after a dialog was cancelled, which in some harnesses ends the turn.
func (a *agent) goOn() {
	a.Helper()
	time.Sleep(2 * time.Second) // That no request comes cannot be waited for.
	if !a.asks() {
		a.prompt()
	}
}

func TestTheTeamSeesWhenASessionNeedsItsPerson(t *testing.T) {
	inEach(t, having(func(h harness) bool { return hasTerminal(h) && !h.hidesErrors }), func(d *desk) {
		command, plays := d.harness.terminal, []func(*agent){requestFails}
		if d.harness.asking != nil {
			command, plays = d.harness.asking(d), []func(*agent){approvesALongCommand, cancelsAnApproval, answersAQuestion, cancelsAQuestion, requestFails}
		}
		a := d.interactive(command)
		for _, play := range plays {
			play(a)
		}
	})
}

func approvesALongCommand(a *agent) {
	began, gate := a.newFile("began"), a.newFile("gate")
	a.put("project/build", "touch "+began+"; for i in `seq 900`; do [ -e "+gate+" ] && break; sleep 0.1; done")
	a.asksFor("sh build")
	if line := a.ben.Must("status", "--line").Stdout; !strings.Contains(line, "1 needs a person") || exists(began) {
		a.Fatalf("the status line is %v, and the command has run: %v", line, exists(began))
	}
	a.settle("Enter", "sh build", "while the approved command runs")
	a.cluster.Wait("the command runs", func() bool { return exists(began) })
	a.put(gate, "")
	a.await()
}

func cancelsAnApproval(a *agent) {
	file := a.unique("cancelled")
	a.asksFor("touch " + file)
	a.settle("Escape", file, "after Escape")
	a.goOn()
}

func answersAQuestion(a *agent) {
	a.request.Answer(a.harness.question)
	a.waitNeeds("question", "at the question")
	a.screen.answer([]dialog{{"Red", "Enter"}}, a.asks)
	a.waitNeeds("", "after the answer")
}

func cancelsAQuestion(a *agent) {
	question := a.harness.question
	question.Input = strings.ReplaceAll(question.Input, "Which colour?", "Which shade?")
	a.request.Answer(question)
	a.waitNeeds("question", "at the question")
	a.settle("Escape", "Which shade?", "after Escape at the question")
	a.goOn()
}

func requestFails(a *agent) {
	a.cluster.Wait("the harness gives up", func() bool {
		if a.request != nil || a.asks() { // Some try again in another way.
			a.request.Answer(model.Call{Refused: true})
			a.request = nil
		}
		return len(seen(a.ben, "--attention")) > 0
	})
	a.waitNeeds("error", "after the failure")
	a.prompt()
	a.waitNeeds("", "after the next prompt")
}

func TestASubagentsDialogIsItsSessions(t *testing.T) {
	inEach(t, having(func(h harness) bool { return h.asking != nil && !h.isFork }), func(d *desk) {
		a := d.interactive(d.harness.asking(d))
		task := d.unique(subTask)
		a.request.Answer(d.harness.delegate(task))
		sub := &agent{desk: d, screen: a.screen, isMine: func(r *model.Request) bool { return strings.Contains(r.History, task) && !a.isMine(r) }}
		a.screen.answer([]dialog{{"llow once", "Enter"}, {"Approve once", "Enter"}}, sub.asks)
		approvesALongCommand(sub)
		if sessions := seen(d.ana); len(sessions) != 1 {
			d.Errorf("the sessions are %+v", sessions)
		}
	})
}

// waitTokens waits until Ana sees that Ben's sessions together have used what so many answers of the model's do.
func (d *desk) waitTokens(answers int64) {
	d.Helper()
	var got []int64
	defer func() { d.Logf("tokens: %v, for %d answers and %d in all", got, answers, d.model.Answered()) }()
	d.cluster.Wait("ana sees the tokens", func() bool {
		got = nil
		var sum int64
		for _, s := range seen(d.ana, "--all") {
			if s.Tokens != nil {
				got, sum = append(got, *s.Tokens), sum+*s.Tokens
			}
		}
		// Only some harnesses count their requests for a title and the like.
		return sum >= answers*model.Tokens && sum <= (answers+d.model.Aside())*model.Tokens && sum%model.Tokens == 0
	})
}

func TestTokensAreCountedOnceAndAlike(t *testing.T) {
	inEach(t, having(func(h harness) bool { return !h.hidesTokens }), func(d *desk) {
		answers := func() int64 { return d.model.Answered() - d.model.Aside() }
		a := d.headless()
		a.wantRuns(d.touch, "first")
		a.wantRuns(d.touch, "second")
		d.waitTokens(2)
		if d.harness.delegate != nil {
			sub := a.delegate()
			sub.wantRuns(d.touch, "delegated")
			sub.request.Answer(d.harness.report)
			a.await()
		}
		a.finishWhateverFollows()
		d.waitTokens(answers())

		headless := d.harness.headless
		for _, flags := range [][]string{d.harness.resume, d.harness.fork} {
			if flags = slices.Clone(flags); flags == nil {
				continue
			}
			if i := slices.Index(flags, lastSession); i >= 0 {
				flags[i] = seen(d.ben, "--all")[0].ID
			}
			// The prompt is the value of -p.
			at := len(headless)
			if headless[at-1] == "-p" {
				at--
			}
			d.harness.headless = slices.Insert(slices.Clone(headless), at, flags...)
			again := d.headless()
			if again.heard(a.task) == 0 {
				d.Fatalf("%q began a new conversation", flags)
			}
			again.wantRuns(d.touch, "again")
			again.finishWhateverFollows()
			d.waitTokens(answers())
		}
	})
}

// finishWhateverFollows is finish for a run that may take another turn, as when a subagent has reported.
func (a *agent) finishWhateverFollows() {
	a.Helper()
	a.cluster.Wait("the run ends", func() bool {
		if a.request != nil || a.asks() {
			a.request.Answer(model.Call{})
			a.request = nil
		}
		_, err := sys.Read(a.pid)
		return err != nil
	})
}
