package rules

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"meshd/internal/human"
	"meshd/steer"
)

// maxFigure bounds a limit, so that JSON holds it exactly.
const maxFigure = 1 << 50

// IsLimit reports whether the rule sets limits, in place of naming calls.
func (r *Rule) IsLimit() bool { return r.Limit != (steer.Figures{}) }

// setFigure reads a whole number that is at least so large.
func setFigure(figure *int64, key string, v value, least, example int64) error {
	if v.kind == number || v.kind == text {
		if n, ok := parseFigure(v.texts[0]); ok && float64(least) <= n && n <= maxFigure {
			*figure = int64(n)
			return nil
		}
	}
	return fmt.Errorf("%s must be a whole number of at least %d, as in %[1]s = %[3]d", key, least, example)
}

// parseFigure reads a whole number as TOML has it, with commas between its thousands, or as meshd shows tokens: 1.25M.
func parseFigure(text string) (n float64, ok bool) {
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil && !strings.HasPrefix(text, "0") {
		return float64(whole), true
	}
	groups := strings.Split(strings.ToLower(text), ",")
	if slices.ContainsFunc(groups[1:], func(g string) bool { return len(g) != 3 }) {
		return 0, false // The comma may be a decimal one.
	}
	plain := strings.NewReplacer("_", "", " ", "", "k", "e3", "million", "e6", "m", "e6", "billion", "e9", "b", "e9", "g", "e9")
	n, err := strconv.ParseFloat(plain.Replace(strings.Join(groups, "")), 64)
	// In much of the world 5.000 is five thousand.
	_, fraction, _ := strings.Cut(text, ".")
	return n, err == nil && n == math.Trunc(n) && fraction != "000"
}

func (r *Rule) setWorkingFor(text string) error {
	d, err := human.ParseDuration(text)
	if err != nil || d < time.Second {
		return fmt.Errorf(`working_for is %.40q, and must be a duration of a second or more, as in "3h"`, text)
	}
	r.Limit.WorkingMS = d.Milliseconds()
	return nil
}

// settle checks that the rule's keys go together, and gives a limit its defaults. It returns the key that is wrong.
func (r *Rule) settle() (key string, err error) {
	_, hasAction := r.lines["action"]
	ofLimits := r.Veto.Action == steer.Park || r.Veto.Action == steer.Halt
	if !r.IsLimit() {
		if ofLimits {
			return "action", errors.New("pause and stop are for a limit, and a rule for calls has the action block, ask or watch")
		}
		return "", nil
	}
	for key := range strings.FieldsSeq("commands paths tools second_person matches passes") {
		if _, has := r.lines[key]; has {
			return key, fmt.Errorf("a limit is for all of a session's calls, and cannot have %s\nhint: make two rules of it", key)
		}
	}
	switch {
	case !hasAction:
		r.Veto.Action = steer.Park
	case !ofLimits && r.Veto.Action != steer.Watch:
		return "action", errors.New("the action of a limit is pause, stop or watch")
	}
	r.Veto.Kind = steer.Limit
	return "", nil
}
