package match

import (
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"meshd/internal/match/programs"
	"meshd/steer"
)

// rowNames returns the name of every row of the table, from its source.
func rowNames(t *testing.T) (names []string) {
	files, _ := filepath.Glob("programs/*.go")
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if clause, ok := node.(*ast.CaseClause); ok {
				for _, label := range clause.List {
					if text, ok := label.(*ast.BasicLit); ok {
						name, _ := strconv.Unquote(text.Value)
						names = append(names, name)
					}
				}
			}
			return true
		})
	}
	return append(names, "")
}

// synonymsOf returns the sets of commands that one row says are the same.
func synonymsOf(name string) (sets [][]string) {
	row, _ := programs.Lookup(name)
	for entry := range strings.FieldsSeq(row.Aliases + " " + row.Same + " " + row.Means) {
		var set []string
		for synonym := range strings.SplitSeq(entry, "=") {
			set = append(set, strings.TrimSpace(name+" "+strings.ReplaceAll(synonym, "+", " ")))
		}
		sets = append(sets, set)
	}
	if row.Default != "" {
		sets = append(sets, []string{name + " " + row.Default + " web", name + " web"})
	}
	return sets
}

func TestEveryRowCanBeReached(t *testing.T) {
	for _, name := range rowNames(t) {
		if words := strings.Fields(name); len(words) > 0 {
			in := invocation{ofPattern: true}
			if in.read(words[0], words[1:]); in.key != name {
				t.Errorf("%q is read as %q", name, in.key)
			}
		}
	}
}

func TestRewritingACallByASynonymNeverChangesTheAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	var sets [][]string
	for _, name := range rowNames(t) {
		sets = append(sets, synonymsOf(name)...)
	}
	answers := map[bool]int{}
	for n, set := range sets {
		for range 12 {
			before, rest := pick("", "sudo ", "cd a && ", "npx "), pick(" one", " one two", " one --flag", " one --help", " prod -- b")
			// The pattern is one of these commands, or of a neighbour in the table, with or without stars.
			from := sets[min(len(sets)-1, n+random.IntN(2)*random.IntN(3))]
			words := strings.Fields(pick(from...) + pick("", rest))
			pattern := pick("", "", "*") + strings.Join(words[:1+random.IntN(len(words))], pick(" ", " ", " *", "*")) + pick("", "*")
			want := blocks(pattern, before+set[0]+rest)
			answers[want]++
			k := NewChecker(Call{Command: before + set[0] + rest})
			if k.Blocks(&steer.Order{Commands: []string{pattern}}) != want {
				t.Errorf("%q is passed over for %q, which it matches", pattern, k.call.Command)
			}
			for _, synonym := range set[1:] {
				if blocks(pattern, before+synonym+rest) != want {
					t.Errorf("%q blocks %q: %v, but not so %q", pattern, before+set[0]+rest, want, synonym)
				}
			}
		}
		for _, pattern := range set {
			if !blocks(pattern+" one", set[0]+" one") {
				t.Errorf("%q lets %q through", pattern, set[0])
			}
		}
	}
	if answers[true] < len(sets) || answers[false] < len(sets) {
		t.Errorf("the answers are one-sided: %v", answers)
	}
}

// A panic would let the call through, since the hook fails open.
func TestNoOddArgumentsHideAnEarlierCommand(t *testing.T) {
	random, root, names := rand.New(rand.NewPCG(3, 4)), fork(t), rowNames(t)
	odd := strings.Fields(`'' - -- -x -i -c -f -e -C --x= = : :/ + * -* *-* a*-b {} {a,} . .. @a/cli $1 "$@" $(ls) ${a:-b} a:b HEAD migrations a=b -exec \; | < > scripts/dev.sh release DROP`)
	for _, name := range slices.Repeat(names, 8) {
		text := name
		for range random.IntN(5) {
			text += " " + odd[random.IntN(len(odd))]
		}
		p := Patterns{Paths: []string{"*.none"}, Commands: []string{text, "*a*b*", "git tag"}}
		p.Explain()
		found := false
		for part := range NewChecker(Call{Command: "git tag\n" + text, Cwd: root}).Parts(p, "acme/shop") {
			found = found || part.Pattern == "git tag"
		}
		if !found {
			t.Errorf("%q hides the line before it", text)
		}
	}
}
