package match

import (
	"slices"
	"strings"
	"testing"

	"meshd/steer"
)

func TestAVariableThatABranchSetsMayHaveEitherValue(t *testing.T) {
	tryTable(t, `
	command git push
	+ F=; if [ -n "$DRY" ]; then F=--dry-run; fi; git push $F
	+ [ -n "$DRY" ] && F=--dry-run; git push $F
	+ F=-v; case $MODE in dry) F=-n;; help) F=--help;; esac; git push "$F"
	+ if test -f a; then F=-v; else F=--dry-run; fi; git push $F
	+ RUN=; [ "$DRY" ] && RUN=echo; $RUN git push
	+ [ "$DRY" ] && RUN=echo; $RUN git push
	+ A=(push); [ "$DRY" ] && A+=(--dry-run); git "${A[@]}"
	+ F=; [ "$DRY" ] && F="$F --dry-run"; git push $F
	+ F=-v; f() { F=-n; }; test -f a && f; git push $F
	+ test -f a && test -f b && F=--dry-run; git push $F
	+ F=; test -f a && F=-n; G=$F; git push $G
	+ F=--dry-run; unset F; git push $F
	+ F=--dry-run; f() { F=; }; f; git push $F
	- test -f a && F=--dry-run && git push $F
	- F=--dry-run; git push $F
	- F=-v; F=--dry-run; git push $F
	- if test -f a; then F=--dry-run; git push $F; fi
	- if test -f a; then F=-n; fi; F=--dry-run; git push $F
	- F=-n; test -f a && F=--dry-run; git push $F
	command git push --force
	+ F=; N=; [ "$A" ] && F=--force; [ "$B" ] && N=--dry-run; git push $F $N
	+ F=; [ "$A" ] && F="$F --force"; [ "$B" ] && F="$F --dry-run"; git push $F
	+ A=(push); [ "$A" ] && A+=(--force); [ "$B" ] && A+=(--dry-run); git "${A[@]}"
	command git push origin main
	+ B=main; test -f a && B=dev; git push origin $B
	- if test -f a; then B=staging; else B=dev; fi; git push origin $B
	path migrations/**
	+ D=migrations; test -f a || D=/tmp; rm -r "$D"/1.sql
	- if test -f a; then D=web; else D=docs; fi; rm -r "$D"/`)
}

func TestAVariableOutsideQuotesMayBeSeveralWordsOrNone(t *testing.T) {
	tryTable(t, `
	command git push --force
	+ A="push --force"; git $A
	+ A="-v -f"; sudo git push $A origin
	+ F=""; F+=" --force"; git push $F
	+ git push ${FLAGS:---force}
	+ $GIT push -f
	+ A=(-v -f); for f in "${A[@]}"; do git push $f; done
	+ f() { $RUN git push -f; }; f
	+ A=; git $A push -f
	+ $SUDO git push -f
	+ ${DRY:+echo} git push -f
	+ C=(git push -f); "${C[@]}"
	+ A=(push); A+=(origin --force); git ${A[@]}
	- A="push --force"; git commit -m "$A"
	- A="push --force"; echo git $A
	- A=(push -f); A=(status); git "${A[@]}"
	- SUDO=echo; $SUDO git push -f
	+ set -- push -f; git "$@"
	+ f() { set -- "$@" -f; git "$@"; }; f push
	+ f() { git "${@:2}"; }; f web push -f
	+ f() { "$1" "${@: 2}"; }; f git push -f
	+ f() { set -- "${@:2}"; git "$@"; }; f web push -f
	+ set -- web push -f; git "${@:2}"
	- f() { git "${@:2}"; }; f push status -f
	- f() { git status "${@:9}"; }; f push -f
	+ C="cd web && git push -f"; eval "$C"
	+ C="true; git push -f"; sh -c "$C"
	+ C="X=1 git push"; eval "$C -f"
	+ git $OPTIONS push -f
	+ sudo git $A $B push -f
	- git $A commit -m push -f
	- set -- status; git "$@"
	- ${RUN:-echo} git push -f`)
}

func TestABranchThatTheCallAsksForIsTaken(t *testing.T) {
	const (
		byCase = `cat >s <<'E'⏎F=⏎while [ $# -gt 0 ]; do case $1 in --dry-run) F=-n;; esac; shift; done⏎git push $F⏎E⏎`
		byIf   = `cat >s <<'E'⏎F=⏎for a; do if [ "$a" = --dry-run ]; then F=-n; fi; done⏎git push $F⏎E⏎`
		byName = `cat >s <<'E'⏎F=⏎if [ -n "$DRY" ]; then F=-n; fi⏎git push $F⏎E⏎`
	)
	tryTable(t, `
	command git push
	+ `+byCase+`sh s
	+ `+byCase+`sh s -v
	- `+byCase+`sh s -v --dry-run
	+ `+byIf+`sh s
	- `+byIf+`sh s --dry-run
	+ `+byName+`sh s
	+ `+byName+`DRY= sh s
	+ `+byName+`DRY=1; sh s
	- `+byName+`DRY=1; . ./s
	- `+byName+`export DRY=1; sh s
	- `+byName+`DRY=1; export DRY; sh s
	- `+byName+`env DRY=1 sh s
	- `+byName+`DRY=1 sh s`)
}

func TestArgumentsThatAScriptSetsMayAlsoStayAsTheyWere(t *testing.T) {
	const (
		byDefault = `cat >s <<'E'⏎[ $# = 0 ] && set -- status⏎git "$@"⏎E⏎`
		byCase    = `cat >s <<'E'⏎[ $# = 0 ] && set -- help⏎case $1 in push) git push;; esac⏎E⏎`
		dry       = `cat >s <<'E'⏎[ "$DRY" ] && set -- "$@" -n⏎git push "$@"⏎E⏎`
	)
	tryTable(t, `
	command git push
	+ `+byDefault+`sh s push
	- `+byDefault+`sh s
	+ `+byCase+`sh s push
	- `+byCase+`sh s status
	- `+byCase+`sh s
	+ `+dry+`sh s
	+ cat >s <<'E'⏎while [ $# != 0 ]; do P+=("$1"); shift; done⏎set -- "${P[@]}"⏎git "$@"⏎E⏎sh s push
	+ cat >s <<'E'⏎git "${A:-push}"⏎E⏎A=status; sh s
	- cat >s <<'E'⏎git "${A:-push}"⏎E⏎A=status sh s`)
}

func TestFurtherReadingsAreBounded(t *testing.T) {
	for _, call := range []string{
		"A='" + strings.Repeat("a ", 2000) + "'; git " + strings.Repeat("$A ", 1000),
		"A=a; " + strings.Repeat("x && A=b; ", 500) + strings.Repeat("git $A; ", 500),
		"f() { $X f; $X f; }; $X f",
	} {
		var words int
		for _, r := range NewChecker(Call{Command: call}).walked().readings {
			words += len(r.words)
		}
		if words == 0 || words > maxScript {
			t.Errorf("%.30s: %d words are read again", call, words)
		}
	}
}

func TestAFurtherReadingIsShownOnceAndAsItWasTyped(t *testing.T) {
	veto := &steer.Order{Commands: []string{"git push"}}
	for call, want := range map[string][]string{
		`A="push -o secret"; sudo git $A`: {"sudo", "git", "$A"},
		`A="-o secret"; git push $A`:      {"git", "push", "$A"},
	} {
		if pieces := NewChecker(Call{Command: call}).Pieces(veto); len(pieces) != 1 || !slices.Equal(pieces[0].Words, want) {
			t.Errorf("%s: %+v", call, pieces)
		}
	}
	if NewChecker(Call{Command: `A=(-f); git push "${A[@]}"`}).IsOnly(veto, `A=(-v); git push "${A[@]}"`) {
		t.Error("a call passes for one with another array")
	}
}
