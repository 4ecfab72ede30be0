package match

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withMakefile returns the start of a call that writes a makefile, in which | ends a line and > begins a recipe's.
func withMakefile(text string) string {
	return "cat >Makefile <<'E'⏎" + strings.NewReplacer("|", "⏎", ">", "\t").Replace(text) + "⏎E⏎"
}

func TestAVariableThatMakesConditionalSetsMayHaveEachValue(t *testing.T) {
	const recipe = "|all:|>git push $(V) $(F)"
	tryTable(t, `
	command git push
	+ `+withMakefile("ifdef DRY|F += --dry-run|endif"+recipe)+`make
	+ `+withMakefile("ifdef REAL|F = -v|else|F = -n|endif"+recipe)+`make
	+ `+withMakefile("F = -n|ifdef A|F = -v|else ifdef B|F = --dry-run|endif"+recipe)+`make
	+ `+withMakefile("F = -n|ifdef A|ifdef B|F =|else|F = -n|endif|endif"+recipe)+`make
	+ `+withMakefile("F = -n|ifdef A|F = -v"+recipe)+`make
	- `+withMakefile("ifdef A|F = -n|else|F = --dry-run|endif"+recipe)+`make
	- `+withMakefile("ifdef A|F = -n|else|V = -n|endif"+recipe)+`make
	- `+withMakefile("ifdef LOUD|V = -v|endif|F = --dry-run"+recipe)+`make
	- `+withMakefile("ifdef A|F = -v|endif|F = -n"+recipe)+`make
	command git push --force
	+ `+withMakefile("ifdef A|F += --force|endif|ifdef B|F += -n|endif"+recipe)+`make
	+ `+withMakefile("ifdef A|F += --force|endif|"+strings.Repeat("ifdef B|F += -n|endif|", 20)+recipe)+`make
	+ `+withMakefile("F = --force|F := $(F) -v"+recipe)+`make
	+ `+withMakefile("ifdef A|F = -v|endif|F ?= --force"+recipe)+`make
	+ `+withMakefile("ifdef A|ifdef B|F = -v|endif|else|F = -v|endif|F ?= --force"+recipe)+`make
	+ `+withMakefile("ifdef A|>F = --force|endif"+recipe)+`make
	+ `+withMakefile("ifdef A|T = push|else|T = none|endif|all: $(T)|push:|>git push -f")+`make`)
}

func TestMakeGetsTheVariablesThatTheCallGives(t *testing.T) {
	var (
		optional = withMakefile("ifdef DRY|F += --dry-run|endif|all:|>git push $(F)")
		byValue  = withMakefile("DRY ?= 0|all:|ifeq ($(DRY),1)|>echo would push|else|>git push|endif")
		branch   = withMakefile("B ?= dev|all:|>git push origin $(B)")
		derived  = withMakefile("ENV ?= dev|ifeq ($(ENV),prod)|B = live|else|B = dev|endif|all:|>git push origin $(B)")
		own      = withMakefile("B = dev|all:|>git push origin $(B)")
	)
	tryTable(t, `
	command git push
	+ `+optional+`make DRY=
	+ `+optional+`make DRY=$X
	+ `+optional+`DRY=1; make
	+ `+optional+`export DRY=1; env --unset DRY make
	+ `+optional+`test -f a && export DRY=1; make
	- `+optional+`make F=-n
	- `+optional+`make DRY=1
	- `+optional+`DRY=1 make
	+ `+byValue+`make
	+ `+byValue+`make DRY=0
	- `+byValue+`make DRY=1
	- `+byValue+`export DRY=1; make
	+ `+withMakefile("DRY = 0|all:|ifeq ($(DRY),0)|>git push|endif")+`DRY=1 make
	+ `+withMakefile("DRY = 1|-include local.mk|all:|ifeq ($(DRY),0)|>git push|endif")+`make
	+ `+withMakefile("DRY = 1 # or 0|all:|ifneq ($(DRY),1)|>git push|endif")+`make
	+ `+withMakefile("override F = -v|all:|>git push $(F)")+`make F=-n
	command git push origin live
	+ `+branch+`B=live make
	+ `+branch+`X=live; make B=$X
	+ `+branch+`B=live; make
	- `+branch+`make
	+ `+derived+`make ENV=prod
	+ `+derived+`ENV=$(cat a) make
	- `+derived+`make
	+ `+own+`make B=live
	- `+own+`B=live make`)
}

func TestMakeTakesTheEnvironmentFirstIfItIsToldTo(t *testing.T) {
	own := withMakefile("B = dev|again:|>$(MAKE) push|push:|>git push origin $(B)")
	tryTable(t, `
	command git push origin live
	+ `+own+`B=live make -e push
	+ `+own+`export B=live; make --environment-overrides
	+ `+own+`test -f a && export B=live; make -e push
	- `+own+`B=live make -e B=dev
	- `+own+`make -e`)
}

func TestAnAssignmentWithAColonKeepsTheValuesOfItsMoment(t *testing.T) {
	const recipe = "|all:|>git push origin $(TO)"
	tryTable(t, `
	command git push origin live
	+ `+withMakefile("B = live|TO := $(B)|B = dev"+recipe)+`make
	+ `+withMakefile("A = live|B = ${A}|TO ::= $(B)|A = dev"+recipe)+`make
	+ `+withMakefile("B = dev|ifdef A|B = live|endif|TO := $(B)|B = dev"+recipe)+`make
	+ `+withMakefile("E = a|ifdef A|E = b|endif|B_a = dev|B_b = live|TO := $(B_$(E))"+recipe)+`make
	+ `+withMakefile("TO := live $(F)|F = -n"+recipe)+`make
	+ `+withMakefile(strings.Repeat("O := $(O) object.o|", 500)+"TO = live|TO := $(TO) -v"+recipe)+`make
	+ `+withMakefile(strings.Repeat("O := $(O) object.o|", 500)+"TO = live|TO := ${TO} -v"+recipe)+`make
	+ `+withMakefile("TO := $$B"+recipe)+`B=live make
	+ `+withMakefile("TO := $(MAKECMDGOALS)|live:|>git push origin $(TO)")+`make live
	+ `+withMakefile("B = dev|TO = $(B)|B = live"+recipe)+`make
	- `+withMakefile("B = dev|TO := $(B)|B = live"+recipe)+`make`)
}

func TestMakeHandsItsVariablesDown(t *testing.T) {
	var (
		again  = withMakefile("B = dev|ifdef DRY|F = -n|endif|release:|>$(MAKE) push|push:|>git push $(F) origin $(B)")
		script = "cat >s <<'E'⏎git push origin ${B:-dev}⏎E⏎"
	)
	tryTable(t, `
	command git push origin live
	+ `+again+`make B=live
	- `+again+`make B=live DRY=1
	- `+again+`make
	+ `+script+withMakefile("all:|>sh s")+`make B=live
	+ `+script+withMakefile("export B := live|all:|>sh s")+`make
	+ `+script+withMakefile("B = dev|ifdef A|B = live|endif|export B|all:|>sh s")+`make
	+ `+script+withMakefile("all: export B = live|all:|>sh s")+`make
	+ `+script+withMakefile("B = live|all:|>sh s")+`B=dev make
	- `+script+withMakefile("B = live|all:|>sh s")+`make`)
}

func TestARecipeMayBePutTogetherInOtherWays(t *testing.T) {
	flags := strings.Repeat("ifdef A|T += -tags on|endif|", 6)
	tryTable(t, `
	command git push origin live
	+ `+withMakefile("define PUSH|>@echo a|>@git push origin live|endef|all:|>$(PUSH)")+`make
	- `+withMakefile("define PUSH|git push origin live|endef|all:|>ls")+`make
	+ `+withMakefile("B_prod = live|all:|>git push origin $(B_$(ENV))")+`make ENV:=prod
	+ `+withMakefile(".ONESHELL:|all:|>B=live|>git push origin $$B")+`make
	+ `+withMakefile("all:|>git $(ARGS)")+`make ARGS="push -o $HOME origin live"
	+ `+withMakefile("all:|>git $(OPTIONS) push origin live")+`make
	+ `+withMakefile(flags+"B = dev|ifdef A|B = live|endif|all:|"+strings.Repeat(">go build $(T)|", 30)+">git push origin $(B)")+`make
	- `+withMakefile(`all:|ifneq "$(DRY)" "1"|>git push origin live|endif`)+`make DRY=1
	- `+withMakefile("all:|ifneq ($(strip $(DRY)),1)|>git push origin live|endif")+`make DRY=1`)
}

func TestATargetsOwnVariablesHoldForWhatItNeeds(t *testing.T) {
	file := withMakefile("B = dev|push:|>git push origin $(B)|release: B = live|release: push|note: B = live|note:|>echo $(B)")
	tryTable(t, `
	command git push origin live
	+ `+file+`make release
	- `+file+`make
	- `+file+`make note push`)
}

func TestAMakefileIsParsedOnlySoOftenForOneCall(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "Makefile"), []byte("all:\n\tls\n"+strings.Repeat("#", maxFileSize/2)), 0o600); err != nil {
		t.Fatal(err)
	}
	if made := NewChecker(Call{Command: strings.Repeat("make;", 100), Cwd: dir}).walked().made; made < maxMade || made > maxMade+maxFileSize {
		t.Errorf("%d bytes are parsed", made)
	}
}

func TestTheWaysToReadALineOfAMakefileAreBounded(t *testing.T) {
	m := &makefile{rules: map[string]*rule{}}
	m.start(nil, nil)
	m.parse(strings.Repeat("ifdef A\nF += -a $(F)\nelse\nF += -b\nendif\n", 2000) + strings.Repeat("ifdef A\n", 2000))
	var size int
	for range 100 {
		texts := m.expansions("git push $(F)")
		if size += len(strings.Join(texts, "")); len(texts) == 0 || len(texts) > maxChoices {
			t.Fatalf("a line is read in %d ways", len(texts))
		}
	}
	if size > 4*maxFileSize {
		t.Errorf("%d bytes are read", size)
	}
}
