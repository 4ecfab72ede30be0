package match

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A conditional of a makefile may depend on an environment that meshd cannot see. So every arm counts,
// unless the call or the file rules it out, and a variable that an arm sets becomes a choice among its values.

// A choice has a variable's value for each arm of a conditional. Those of one conditional are picked together.
type choice struct {
	conditional int
	arms        []string
}

// choose returns the text that refers to a new choice. Its name is one that no makefile can spell.
func (m *makeVariables) choose(conditional int, arms []string) string {
	name := "#" + strconv.Itoa(len(m.choices))
	m.choices[name] = choice{conditional, arms}
	return "$(" + name + ")"
}

// withDefault returns a value with a default in the place of those of its arms that leave it unset.
func (m *makeVariables) withDefault(value, fallback string) string {
	if value == makeUnset {
		return fallback
	}
	c, isChoice := m.choices[strings.TrimSuffix(strings.TrimPrefix(value, "$("), ")")]
	if !isChoice || len(m.choices) >= maxVariables {
		return value
	}
	arms := slices.Clone(c.arms)
	for i := range arms {
		arms[i] = m.withDefault(arms[i], fallback)
	}
	return m.choose(c.conditional, arms)
}

// A conditional is one that has not ended yet.
type conditional struct {
	// arms has the assignments of each arm so far that may be taken.
	arms []values
	// entered is set if the present arm has a layer, and skipped if it cannot be taken.
	entered, skipped bool
	// settled is set once no later arm can be taken.
	settled bool
}

// conditionals are those around a line, the outermost first.
type conditionals []conditional

func (open conditionals) skips() bool { return len(open) > 0 && open[len(open)-1].skipped }

// follow takes a line that begins a conditional, begins its next arm or ends it.
func (open *conditionals) follow(m *makeVariables, line string) {
	word, rest := firstWord(line)
	if word != "else" && word != "endif" {
		*open = append(*open, conditional{settled: open.skips()})
		rest = line
	} else if len(*open) == 0 {
		return
	}
	c := &(*open)[len(*open)-1]
	if c.entered {
		c.arms = append(c.arms, m.leave())
	}
	if word == "endif" {
		if !c.settled {
			c.arms = append(c.arms, values{})
		}
		m.merge(c.arms)
		*open = (*open)[:len(*open)-1]
		return
	}
	holds, sure := m.decides(rest)
	c.skipped = c.settled || sure && !holds
	c.settled = c.settled || sure && holds
	c.entered = !c.skipped && len(c.arms) < maxChoices && m.enter()
}

// merge gives each variable the values that some arms leave in it. The last arm comes first, as it is the usual one.
func (m *makeVariables) merge(arms []values) {
	merged, conditional := values{}, len(m.choices)
	for _, arm := range arms {
		for name := range arm {
			if _, done := merged[name]; done {
				continue
			}
			if len(m.choices) >= maxVariables {
				merged[name] = arm[name]
				continue
			}
			before, isSet := m.lookUp(name)
			if !isSet {
				before = makeUnset
			}
			var each []string
			for _, other := range slices.Backward(arms) {
				value, sets := other[name]
				if !sets {
					value = before
				}
				each = append(each, value)
			}
			merged[name] = m.choose(conditional, each)
		}
	}
	maps.Copy(m.layers[len(m.layers)-1], merged)
}

// plainValue returns a variable's value, if it has one that depends on nothing else.
func (m *makeVariables) plainValue(name string) (value string, plain bool) {
	value, isSet := m.lookUp(name)
	if _, isFixed := m.fixed[name]; m.includes && !isFixed {
		return value, false
	}
	return value, isSet && !strings.ContainsAny(value, "$`")
}

// decides says whether a test holds, if its variables have plain values. A bare else has no test.
func (m *makeVariables) decides(test string) (holds, sure bool) {
	if len(test) > maxExpansion {
		return false, false
	}
	word, rest := firstWord(test)
	switch word {
	case "":
		return true, true
	case "ifdef", "ifndef":
		value, sure := m.plainValue(rest)
		return value != "" == (word == "ifdef"), sure
	}
	left, right, sure := strings.Cut(strings.Trim(rest, `"`), `" "`)
	if strings.HasPrefix(rest, "(") {
		left, right, sure = strings.Cut(strings.TrimSuffix(rest[1:], ")"), ",")
	}
	left, sureLeft := m.side(left)
	right, sureRight := m.side(right)
	return left == right == (word == "ifeq"), sure && sureLeft && sureRight
}

// side returns the text on one side of a test, and whether its variables have plain values.
func (m *makeVariables) side(text string) (filled string, sure bool) {
	text = strings.TrimSpace(text)
	if inner, strips := strings.CutPrefix(text, "$(strip "); strips {
		filled, sure = m.side(strings.TrimSuffix(inner, ")"))
		return strings.TrimSpace(filled), sure
	}
	sure = true
	filled = os.Expand(strings.NewReplacer("(", "{", ")", "}").Replace(text), func(name string) string {
		value, plain := m.plainValue(name)
		sure = sure && plain
		return value
	})
	return filled, sure
}
