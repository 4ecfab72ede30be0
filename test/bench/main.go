// Bench measures meshd beside its peers, one process per node on loopback, and
// prints the figures and their targets as Markdown. It needs Linux.
//
//	go run -C test/bench . [-quick] [-only hook,latency]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	quick          bool
	soak, window   time.Duration
	lines, daemons int
	dir, profiles  string
}

type section struct {
	name, title string
	run         func(*lab, context.Context) error
}

func sections() []section {
	return []section{
		{"hook", "The hook", (*lab).hook},
		{"latency", "From a pause to its being in force", (*lab).latency},
		{"far", "A stop across the internet", (*lab).far},
		{"command", "Commands", (*lab).command},
		{"busy", "A busy day", (*lab).busy},
		{"sessions", "Listing many sessions", (*lab).listing},
		{"parked", "Parked calls", (*lab).parked},
		{"stop", "From a stop to a command's suspension", (*lab).stop},
		{"burst", "Bursts", (*lab).burst},
		{"catchup", "Catch-up", (*lab).catchUp},
		{"idle", "An idle daemon", (*lab).idle},
		{"laptop", "A laptop with one agent", (*lab).laptop},
		{"crowd", "More machines than are supported", (*lab).crowd},
		{"scale", "A large team", (*lab).scale},
		{"soak", "Sends, joins and restarts", (*lab).soakRun},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed output must not end the tool before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (o options, chosen []section, err error) {
	var names []string
	for _, s := range sections() {
		names = append(names, s.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the `sections` to run")
	flag.BoolVar(&o.quick, "quick", false, "run small and short, to see that it works")
	flag.DurationVar(&o.soak, "soak", 10*time.Minute, "the soak's `length`, 30s with -quick; 0 leaves it out")
	flag.DurationVar(&o.window, "window", 30*time.Second, "how long idle daemons are watched, 6s with -quick; keepalives are 30s apart")
	flag.IntVar(&o.lines, "lines", 50, "pauses per system in the latency section, 10 with -quick")
	flag.IntVar(&o.daemons, "daemons", 100, "daemons in the scale section, 10 with -quick")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flag.StringVar(&o.profiles, "cpuprofile", "", "write a CPU profile of each meshd node into this `folder`")
	flag.Parse()
	if o.quick {
		o.soak, o.window, o.lines, o.daemons = 30*time.Second, 6*time.Second, 10, 10
		flag.Parse() // What was given outranks these.
	}
	switch {
	case flag.NArg() > 0:
		return o, nil, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.lines < 1 || o.lines > 400:
		return o, nil, errors.New("-lines must be from 1 to 400, which one sender has room for")
	case o.window < time.Second:
		return o, nil, errors.New("-window must be at least 1s")
	case o.daemons < 2:
		return o, nil, errors.New("-daemons must be at least 2")
	case o.soak != 0 && o.soak < 10*time.Second:
		return o, nil, errors.New("-soak must be 0 or at least 10s")
	}
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 {
			return o, nil, fmt.Errorf("there is no section %q\nhint: the sections are %s", name, strings.Join(names, ", "))
		}
		if names[i] != "soak" || o.soak > 0 {
			chosen = append(chosen, sections()[i])
		}
	}
	if o.profiles != "" {
		if o.profiles, err = filepath.Abs(o.profiles); err == nil {
			err = os.MkdirAll(o.profiles, 0o755)
		}
	}
	return o, chosen, err
}

func run(ctx context.Context) (err error) {
	o, chosen, err := parseFlags()
	if err != nil {
		return err
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	machine, err := describeMachine(o.dir)
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp(o.dir, "meshd-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	l := &lab{options: o, report: report{os.Stdout}, root: root}
	if err := l.build(ctx); err != nil {
		return err
	}
	l.say("%s Every node is a process of its own on this one machine, over loopback TCP (Serf gossips over UDP), unless a section says otherwise.", machine)
	if o.quick {
		l.say("**This is a quick run: too small and short for its figures or verdicts to count.**")
	}
	if o.profiles != "" {
		l.say("**This run is profiled: that costs time and memory, and the daemons are this tool's workers instead of `meshd run`.**")
	}
	for _, s := range chosen {
		l.say("## %s", s.title)
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, 20*time.Minute+o.soak+o.window)
		failure := s.run(l, limited)
		failure = errors.Join(failure, l.clear())
		if cancel(); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if failure != nil {
			l.say("**This section failed.**")
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", s.name, failure)
			err = errors.Join(err, fmt.Errorf("the section %s failed", s.name))
		}
		fmt.Fprintf(os.Stderr, "bench: %s took %v\n", s.name, time.Since(began).Round(time.Second))
	}
	return err
}
