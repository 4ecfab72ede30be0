// Package rules reads a rules file, checks its examples, and turns the rules that
// are in force into the standing vetoes that the hook enforces.
//
// It is pure, but that package match looks for the made-up folder in which examples are tried.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"meshd/internal/human"
	"meshd/membership"
	"meshd/steer"
)

const (
	// MaxRules is the most rules in a file, and MaxSize its most bytes.
	MaxRules = 1000
	MaxSize  = 256 << 10

	maxName = 64
)

// A Rule is one [[rule]] of the file.
type Rule struct {
	Name string
	// Veto has its reason, patterns and action. Its address has no machine.
	Veto steer.Order
	// Machine is the member or pass that it is for, by name or id, or empty for all.
	Machine string
	Hours   steer.Hours
	// Limit is set if the rule is one, and Veto then has no patterns.
	Limit steer.Figures
	// Matches and Passes are its examples.
	Matches, Passes []string

	// lines says where in the file each key's values are.
	lines map[string][]int
}

// A Problem is something that is wrong with a file. Line is 0 if it is the whole file.
type Problem struct {
	Rule string `json:"rule"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// Problem returns a problem with a value of one of the rule's keys.
func (r *Rule) Problem(key string, index int, text string) Problem {
	return Problem{r.Name, r.lines[key][index], text}
}

// set gives a key its value.
func (r *Rule) set(key string, v value) (err error) {
	lists := map[string]*[]string{"commands": &r.Veto.Commands, "paths": &r.Veto.Paths, "tools": &r.Veto.Tools, "matches": &r.Matches, "passes": &r.Passes}
	texts := map[string]func(string) error{"name": r.setName, "reason": r.setReason, "where": r.setWhere, "action": r.setAction, "between": r.setHours, "working_for": r.setWorkingFor}
	switch {
	case lists[key] != nil && (v.kind == text || v.kind == list):
		*lists[key] = v.texts
	case lists[key] != nil:
		return fmt.Errorf(`%s must be a list of texts in quotes, as in %[1]s = ["one", "two"]`, key)
	case texts[key] != nil && v.kind == text:
		return texts[key](v.texts[0])
	case key == "working_for":
		return errors.New(`working_for must be a duration in quotes, with its unit, as in "3h"`)
	case texts[key] != nil:
		return fmt.Errorf("%s must be one text in quotes", key)
	case key == "second_person" && v.kind == flag:
		r.Veto.SecondPerson = v.texts[0] == "true"
	case key == "second_person":
		return errors.New("second_person must be true or false, without quotes")
	case key == "repeats":
		return setFigure(&r.Limit.Repeats, key, v, 2, 10)
	case key == "calls_per_minute":
		return setFigure(&r.Limit.CallsPerMinute, key, v, 1, 120)
	case key == "tokens":
		return setFigure(&r.Limit.Tokens, key, v, 1, 5_000_000)
	default:
		return fmt.Errorf("unknown key %.40q\nhint: the keys are name, reason, where, commands, paths, tools, action, second_person, between, matches and passes, and for a limit repeats, calls_per_minute, tokens and working_for", key)
	}
	return nil
}

func (r *Rule) setName(name string) error {
	odd := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-", c)
	}
	if name == "" || len(name) > maxName || name[0] == '-' || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("bad name %.80q: a name has up to %d letters, digits and . _ -, as in no-force-push", name, maxName)
	}
	r.Name = name
	return nil
}

func (r *Rule) setReason(reason string) error {
	r.Veto.Text = strings.ReplaceAll(reason, "\r\n", "\n")
	return (&steer.Order{Text: r.Veto.Text}).Check()
}

func (r *Rule) setAction(word string) error {
	for _, action := range []steer.Action{steer.Block, steer.Ask, steer.Watch, steer.Park, steer.Halt} {
		if strings.EqualFold(word, action.Name()) {
			r.Veto.Action = action
			return nil
		}
	}
	return fmt.Errorf("action is %.40q, and must be block, ask or watch, or for a limit pause, stop or watch", word)
}

func (r *Rule) setWhere(where string) (err error) {
	r.Veto.To, r.Machine, err = parseWhere(where)
	if err != nil {
		return fmt.Errorf("bad address %.200q: %w\nhint: where is all, a member, a pass, lane:PATH or repo:OWNER/NAME, and never a session", where, err)
	}
	return nil
}

func parseWhere(where string) (to steer.Address, machine string, err error) {
	lane, laneOn, isLane := steer.CutLane(where)
	repo, repoOn, isRepo := steer.CutRepo(where)
	switch {
	case strings.ContainsAny(where, "*?"):
		err = errors.New("it has a wildcard")
	case isLane:
		to.Lane, err = steer.CleanLane(lane)
		if machine = laneOn; !strings.Contains(where, "@") {
			machine = "all"
		}
	case isRepo && (steer.IsFolder(repo) || strings.HasPrefix(repo+"/", "~/")):
		err = errors.New("a folder is not the same on every machine")
	case isRepo:
		to.Repo, err = steer.CleanRepo(repo)
		machine = cmp.Or(repoOn, "all")
	case strings.Contains(where, ":"):
		err = errors.New("it is of no known form")
	default:
		machine = where
	}
	switch machine = strings.ToLower(strings.TrimSpace(machine)); {
	case err != nil || machine == "all":
		return to, "", err
	case machine == steer.Here:
		return to, machine, nil
	}
	if _, notKey := membership.ParseKey(machine); notKey != nil {
		_, err = membership.CleanName(machine)
	}
	return to, machine, err
}

func (r *Rule) setHours(between string) error {
	bad := fmt.Errorf(`between is %.40q, and must be two different times of day, as in "20:00-08:00" or "8pm to 8am"`, between)
	first, second, _ := strings.Cut(strings.NewReplacer("–", "-", "—", "-", " to ", "-", " and ", "-").Replace(strings.ToLower(between)), "-")
	from, fromOK := human.ParseClock(first)
	to, toOK := human.ParseClock(second)
	if !fromOK || !toOK || from >= 24*time.Hour || from == to || from%time.Minute+to%time.Minute != 0 {
		return bad
	}
	r.Hours = steer.Hours{From: int(from / time.Minute), To: int(to / time.Minute)}
	return nil
}

// A Diff names the rules in which two files differ.
type Diff struct {
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	Removed []string `json:"removed"`
}

// Empty reports whether the files have the same rules.
func (d Diff) Empty() bool { return len(d.Added)+len(d.Changed)+len(d.Removed) == 0 }

// compare returns what next changes. Comments, layout and order do not count.
func compare(old, next []Rule) Diff {
	d := Diff{[]string{}, []string{}, []string{}}
	left := map[string]Rule{}
	for _, r := range old {
		left[r.Name] = r
	}
	for _, r := range next {
		if before, ok := left[r.Name]; !ok {
			d.Added = append(d.Added, r.Name)
		} else if !reflect.DeepEqual(before.plain(), r.plain()) {
			d.Changed = append(d.Changed, r.Name)
		}
		delete(left, r.Name)
	}
	for _, r := range old {
		if _, ok := left[r.Name]; ok {
			d.Removed = append(d.Removed, r.Name)
		}
	}
	return d
}

// plain returns the rule without what only its spelling decides.
func (r Rule) plain() Rule {
	r.lines = nil
	for _, list := range []*[]string{&r.Veto.Commands, &r.Veto.Paths, &r.Veto.Tools, &r.Matches, &r.Passes} {
		*list = slices.Sorted(slices.Values(*list))
	}
	return r
}
