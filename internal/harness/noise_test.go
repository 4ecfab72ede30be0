package harness_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"meshd/internal/harness"
)

// same reports whether two outputs are one result. Each # in the form stands for a digit that differs.
func same(form string, r harness.Result) bool {
	digest := func(digit string) harness.Digest {
		r.Text = strconv.Quote("make:\n" + strings.ReplaceAll(form, "#", digit) + "\n")
		return harness.DigestOf().WithResult(&harness.Event{Command: "make", Result: r})
	}
	return digest("1") == digest("2")
}

func TestAFailureIsTheSameWheneverItHappens(t *testing.T) {
	for _, form := range []string{
		"log in /root/.npm/_logs/2026-12-31T01_0#_0#_45#Z-debug-0.log", "2026/12/31 01:02:0# dial", "[1:02:0# PM]", "Start at  12:03:4#",
		`{"ts":179867892#.12#}`, "at 179867892#123", "BUILD in #s", "took #m #s", "#m2s", "after # seconds.", "(0:00:0#)",
		"worker (pid 12#) died", `{"pid":12#}`, "PID=12#", "(node:412#) Warning", "app[412#]: no", "goroutine 3# [running]", "thread 'main' (12#) stopped",
		"line 1: 412# Segmentation fault", "/tmp/tmp.x#Yz: gone", "/tmp/pytest-of-ana/pytest-#/test_a0/db", "/var/folders/ab/cd/T/tmp#x",
		"<object at 0x7f3a2b#c>", "id 1234567#-1234-4123-8123-12345678901#", "container 3fa9c0d#e2b1", "req_011CPx#",
	} {
		if !same(form, harness.Result{Failed: true}) || !same(form+" error", harness.Result{}) {
			t.Errorf("%q differs each time", form)
		}
		if same(form, harness.Result{}) || same(form, harness.Result{Failed: true, Unsure: true}) {
			t.Errorf("%q is the same, although nothing has failed", form)
		}
	}
}

func TestAFailureThatMovesOnIsAnother(t *testing.T) {
	for _, form := range []string{
		"# tests fail", "1234# rows left", "main.go:1#:1#: undefined", "/tmp/shop/a#.go", "/tmp/shop/a.go:#", "TestStep# FAIL", "[#/9]", "items[#]", "HTTP 50#",
		"12:00:01 # left", "want 0x1#", "v1.#.0", "# seconds-old files", "migration 20261231010#0#",
	} {
		if same(form, harness.Result{Failed: true}) {
			t.Errorf("%q is the same each time", form)
		}
	}
}

func TestAToolThatIsToldToWaitDoes(t *testing.T) {
	for args, want := range map[string]bool{`"block":true`: true, `"block":false`: false, `"delay":10`: true, `"delay":0`: false, `"yield_time_ms":5000`: true} {
		e := harness.Event{Tool: "read_output", Args: gjson.Parse(fmt.Sprintf("{%s}", args)).Map()}
		if e.Waits() != want {
			t.Errorf("with %s, it waits: %t", args, !want)
		}
	}
}
