package cli_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"meshd/internal/cli"
	"meshd/internal/control"
	"meshd/internal/hook"
	meshstatus "meshd/internal/status"
	"meshd/internal/store"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"meshd": func() {
			os.Exit(cli.Run(context.Background(), cli.Process{Args: os.Args[1:], Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
		},
		"old-daemon": oldDaemon,
		"meshd-hook": func() {
			os.Exit(hook.Run(context.Background(), hook.Process{Args: os.Args[1:], Getenv: os.Getenv, Now: time.Now, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
		},
	})
}

// oldDaemon answers on the store's socket as version 0.0.1, until it is interrupted.
func oldDaemon() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	server, err := control.Listen(store.Dir(os.Getenv("MESHD_HOME")))
	if err == nil {
		mux := http.NewServeMux()
		control.View.Handle(mux, func(_ context.Context, _ control.Request, send func(control.Answer) error) {
			_ = send(control.Answer{Network: meshstatus.Network{Version: "0.0.1"}})
		})
		err = server.Serve(ctx, mux)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// TestScripts runs testdata/script. Each script has a home of its own, and these commands:
//
//	status N ARGS...         runs meshd, which must exit with N
//	event EVENT ID [FIELD]   runs the generic hook; FIELD is more JSON
//	capture VAR REGEXP       sets VAR to the first group's match in stdout
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/home")
			env.Setenv("MESHD_HOME", env.WorkDir+"/store")
			// The race detector otherwise makes every command linger for a second.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return os.MkdirAll(env.WorkDir+"/home", 0o700)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "event": event, "capture": capture},
	})
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec("meshd", args[1:]...); err != nil {
		var convErr error
		got, convErr = strconv.Atoi(strings.TrimPrefix(err.Error(), "exit status "))
		ts.Check(convErr)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func event(ts *testscript.TestScript, _ bool, args []string) {
	fields := slices.Concat([]string{`"event":` + strconv.Quote(args[0]), `"session":` + strconv.Quote(args[1])}, args[2:])
	ts.Check(os.WriteFile(ts.MkAbs("event.json"), []byte("{"+strings.Join(fields, ",")+"}"), 0o600))
	ts.Check(ts.Exec("sh", "-c", "meshd-hook generic < event.json"))
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("no match for %s in stdout", args[1])
		return
	}
	ts.Setenv(args[0], found[1])
}
