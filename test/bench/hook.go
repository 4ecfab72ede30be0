package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"time"

	"meshd/admission"
	"meshd/internal/index"
	"meshd/internal/store"
	"meshd/steer"
)

const (
	// recordedSession and recordedCall are the ids in the recorded payloads.
	recordedSession = "82671e6d-fb1a-4c98-8572-586ab670f04e"
	recordedCall    = "toolu_0001"
	// tellQuota is the most tells of one member that a log holds.
	tellQuota = 2000
	tellText  = "check the retry logic first"
	denial    = `"permissionDecision":"deny"`
)

func payload(event string) ([]byte, error) {
	return os.ReadFile("../../testdata/payloads/claude/" + event + ".json")
}

// hookArgs are those that "meshd install" gives the hook.
func hookArgs(dir store.Dir, preTool bool) []string {
	if preTool {
		return []string{"--store", string(dir), "--timeout", "25h", "claude"}
	}
	return []string{"--store", string(dir), "claude"}
}

func (l *lab) startSessions(ctx context.Context, dir store.Dir, ids ...string) error {
	start, err := payload("SessionStart")
	for i := 0; i < len(ids) && err == nil; i++ {
		_, _, err = l.timed(ctx, bytes.ReplaceAll(start, []byte(recordedSession), []byte(ids[i])), "meshd-hook", hookArgs(dir, false)...)
	}
	return err
}

// fullLog returns as many tells and steers as one member's log holds. The
// first steers are standing vetoes, and the last is a pause or a resume.
func fullLog(standing int, last steer.Kind) (orders []steer.Order) {
	for range tellQuota {
		orders = append(orders, steer.Order{Kind: steer.Tell, Text: tellText})
	}
	for i := range admission.Keep - 1 {
		o := steer.Order{Kind: []steer.Kind{steer.Pause, steer.Resume, steer.Veto}[i%3], Text: "migration running"}
		if i < standing {
			o.Kind, o.Commands = steer.Veto, []string{fmt.Sprintf("git push remote%d*", i)}
		}
		orders = append(orders, o)
	}
	return append(orders, steer.Order{Kind: last, Text: "migration running"})
}

// A scene is the state of a store that the hook is timed in.
type scene struct {
	name string
	// last is the kind of the last of 500 steers, or empty if nobody steers.
	last                    steer.Kind
	standing, others, rules int
	// pre and post are the targets. Zero means none.
	pre, post float64
}

// A trial is one program with one input.
type trial struct {
	scene, event string
	program      string
	args         []string
	input        []byte
	// want is what the answer must hold. If it is empty, so must the answer be.
	want   string
	target float64
	// before, if set, is done ahead of each run and is not timed.
	before func() error
	took   []time.Duration
}

func (t *trial) row(empty *trial) []string {
	r := ratio(t.took, empty.took)
	row := []string{t.scene, t.event, ms(median(t.took)), ms(percentile(t.took, 99)), times(r)}
	if t.target > 0 {
		row = append(row, fmt.Sprintf("at most %gx", t.target), verdict(r <= t.target))
	}
	return row
}

func (l *lab) try(ctx context.Context, t *trial) error {
	if t.before != nil {
		if err := t.before(); err != nil {
			return err
		}
	}
	out, took, err := l.timed(ctx, t.input, t.program, t.args...)
	if err == nil && (!bytes.Contains(out, []byte(t.want)) || t.want == "" && len(out) > 0) {
		err = fmt.Errorf("%s, %s: the answer is %.300q, want %q", t.scene, t.event, out, t.want)
	}
	t.took = append(t.took, took)
	return err
}

func (l *lab) hook(ctx context.Context) error {
	preTool, err1 := payload("PreToolUse")
	postTool, err2 := payload("PostToolUse")
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	others, runs := pick(l, 200, 20), pick(l, 300, 10)
	empty := &trial{scene: "An empty Go program", program: "empty", input: preTool}
	trials := []*trial{empty}
	var controls []func() error
	for _, s := range []scene{
		{name: "Nobody steers", pre: 1.5, post: 2.25},
		{name: "Nobody steers, 200 rules, 2 of them limits", rules: 200, pre: 2.25, post: 2.25},
		{name: "Full, not paused", last: steer.Resume, standing: 5, pre: 2.25, post: 2.25},
		{name: "Full, paused", last: steer.Pause, standing: 5, pre: 2.25, post: 2.25},
		{name: fmt.Sprintf("Full, not paused, %d other sessions", others), last: steer.Resume, standing: 5, others: others, pre: 2.25, post: 2.25},
		{name: fmt.Sprintf("Full, paused, %d other sessions", others), last: steer.Pause, standing: 5, others: others, pre: 2.25, post: 2.25},
		{name: "Full, not paused, 499 standing vetoes", last: steer.Resume, standing: admission.Keep - 1, pre: 2.25, post: 2.25},
	} {
		dir, err := l.stage(ctx, s, postTool)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		pre := &trial{scene: s.name, event: "before a tool call", program: "meshd-hook", args: hookArgs(dir, true), input: preTool, target: s.pre}
		post := &trial{scene: s.name, event: "after one", program: "meshd-hook", args: hookArgs(dir, false), input: postTool, target: s.post}
		if s.last == steer.Pause {
			pre.want = denial
		}
		pre.before = func() error { // Each call has an id of its own.
			pre.input = bytes.Replace(preTool, []byte(recordedCall), fmt.Append(nil, recordedCall, len(pre.took)), 1)
			return nil
		}
		if s.rules > 0 {
			trials = append(trials, l.heavier(*post)...)
		}
		trials, controls = append(trials, pre, post), append(controls, func() error { return l.control(ctx, dir, *pre, *post) })
	}
	for range runs {
		for _, i := range rand.Perm(len(trials)) {
			if err := l.try(ctx, trials[i]); err != nil {
				return err
			}
		}
	}
	for _, control := range controls {
		if err := control(); err != nil {
			return err
		}
	}

	l.say("The whole process, from its start to its exit, on recorded Claude Code input: %d runs of each row, shuffled together, with every answer checked. "+
		"Both programs are built without cgo. A full store has %d admissions (5 standing vetoes that do not match, unless the row says more; the rest pauses, resumes and vetoes) "+
		"and %d tells, and the session has been shown all that was due.", runs, admission.Keep, tellQuota)
	t := table{{"Store", "Event", "Median", "p99", "Against the empty program", "Target", "Met"}}
	for _, trial := range trials {
		t.add(trial.row(empty)...)
	}
	l.print(t)
	return nil
}

// heavier returns two forms of a trial after a call: one whose tokens the hook has to count, and one with a long result.
func (l *lab) heavier(post trial) []*trial {
	const response = `{"type":"assistant","message":{"id":"m%d","content":[{"type":"text","text":"%1500s"}],"usage":{"input_tokens":10,"output_tokens":5}}}` + "\n"
	transcript := l.root + "/run/" + recordedSession + ".jsonl"
	counting, long := post, post
	counting.event, long.event = "after one, with a response to count", "after one, with a result of 30 kB"
	counting.input = regexp.MustCompile(`/home/dev/.claude/[^"]*`).ReplaceAll(bytes.ReplaceAll(post.input, []byte(recordedSession), []byte(sessionID(0))), []byte(transcript))
	counting.before = func() error { return store.AppendRaw(transcript, fmt.Appendf(nil, response, len(counting.took), "")) }
	long.input = bytes.Replace(post.input, []byte(`"stdout": "`), []byte(`"stdout": "`+strings.Repeat(`ok    example.com/shop/internal/orders     0.31s\n`, 600)), 1)
	return []*trial{&counting, &long}
}

// stage makes a scene's store, and runs the hook there until nothing is due.
func (l *lab) stage(ctx context.Context, s scene, postTool []byte) (store.Dir, error) {
	dir, err := l.newStore(ctx, "init", "bench")
	if err == nil && s.rules > 0 {
		err = l.applyRules(ctx, dir, s.rules)
	}
	if err != nil || s.last == "" {
		return dir, err
	}
	var ids []string
	for i := range s.others {
		ids = append(ids, fmt.Sprintf("%08x%s", i, recordedSession[8:]))
	}
	if err := l.startSessions(ctx, dir, ids...); err != nil {
		return "", err
	}
	if _, err := commit(ctx, dir, fullLog(s.standing, s.last)...); err != nil {
		return "", err
	}
	steers, err := index.OpenSteers(dir, time.Now())
	if err != nil {
		return "", err
	}
	seen := len(steers.All())
	if steers.Close(); seen != admission.Keep {
		return "", fmt.Errorf("the hook sees %d admissions, want %d", seen, admission.Keep)
	}
	for range tellQuota {
		out, _, err := l.timed(ctx, postTool, "meshd-hook", hookArgs(dir, false)...)
		if err != nil || len(out) == 0 {
			return dir, err
		}
	}
	return "", errors.New("the hook does not run out of lines to show")
}

// applyRules gives a store so many rules, none of which matches the recorded call. Every tenth is for a path.
func (l *lab) applyRules(ctx context.Context, dir store.Dir, n int) error {
	var file []byte
	for i := range n {
		patterns := fmt.Sprintf(`commands = ["git push --force remote%d", "deploy%[1]d production"]`, i)
		if i%10 == 0 {
			patterns = fmt.Sprintf(`paths = ["migrations%d/**"]`, i)
		}
		if i < 2 { // The calls of a trial are all the same, and must not reach these.
			patterns = "repeats = 100_000\ncalls_per_minute = 100_000\ntokens = 5_000_000\nworking_for = '3h'"
		}
		file = fmt.Appendf(file, "[[rule]]\nname = \"rule%d\"\nreason = \"it needs a review\"\n%s\n", i, patterns)
	}
	_, _, err := l.timed(ctx, file, "meshd", "--store", string(dir), "rules", "apply", "-")
	if seen := len(index.EnforcedRules(dir, time.Now())); seen != n {
		return errors.Join(fmt.Errorf("the hook sees %d rules, want %d", seen, n), err)
	}
	return nil
}

// control shows that a silent hook was at work, since one that fails is silent
// too: with the same input it must hand over a new veto, and refuse under it.
func (l *lab) control(ctx context.Context, dir store.Dir, pre, post trial) error {
	const text = "the control veto"
	if _, err := commit(ctx, dir, steer.Order{Kind: steer.Veto, Text: text, Commands: []string{"touch*"}}); err != nil {
		return err
	}
	pre.want, post.want = denial, text
	return errors.Join(l.try(ctx, &post), l.try(ctx, &pre))
}
