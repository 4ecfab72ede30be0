package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// metrics has what Go benchmarks have reported, by "benchmark unit", such as "Far/5 median-trips".
type metrics map[string]float64

// onTheInternet runs a benchmark of test/integration, which has the network namespaces and their NATs.
func onTheInternet(ctx context.Context, benchmark string) (metrics, error) {
	cmd := exec.CommandContext(ctx, "go", "test", "./test/integration", "-run", "^$", "-bench", "^Benchmark"+benchmark+"$", "-benchtime", "1x", "-timeout", "20m")
	cmd.Dir, cmd.Env = "../..", append(os.Environ(), "CGO_ENABLED=0", "MESHD_REQUIRE_NAMESPACES=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return parseMetrics(string(out)), nil
}

func parseMetrics(out string) metrics {
	m := metrics{}
	for row := range strings.Lines(out) {
		fields := strings.Fields(strings.TrimPrefix(row, "Benchmark"))
		for i := 2; strings.HasPrefix(row, "Benchmark") && i+1 < len(fields); i += 2 {
			name, _, _ := strings.Cut(fields[0], "-") // What follows is the number of cores.
			if value, err := strconv.ParseFloat(fields[i], 64); err == nil {
				m[name+" "+fields[i+1]] = value
			}
		}
	}
	return m
}

// A figure is one metric, and the most that it should be.
type figure struct {
	what, metric string
	target       float64
}

func (m metrics) table(unit string, figures ...figure) (table, error) {
	t := table{{"What", unit, "Target", "Met"}}
	for _, f := range figures {
		value, ok := m[f.metric]
		if !ok {
			return nil, fmt.Errorf("the benchmark did not report %q", f.metric)
		}
		t.add(f.what, fmt.Sprintf("%.2f", value), fmt.Sprint("at most ", f.target), verdict(value <= f.target))
	}
	return t, nil
}

func (l *lab) far(ctx context.Context) error {
	return l.internetSection(ctx, "Far", "Round trips",
		"`meshd stop all` until every machine has confirmed, less the time of `meshd version`. The machines are network namespaces that are 80 ms apart: "+
			"a relay, and laptops that are each behind a NAT and have punched holes to each other. It needs root, nftables, vde_switch and wirefilter.",
		figure{"3 machines, so that two cores are enough, median", "Far/3 median-trips", 1.2},
		figure{"5 machines, median", "Far/5 median-trips", 1.2},
		figure{"25 machines, median", "Far/25 median-trips", 1.5},
		figure{"5 machines that lose 2% of all packets, 95th percentile", "Far/lossy p95-trips", 2})
}

func (l *lab) laptop(ctx context.Context) error {
	return l.internetSection(ctx, "Laptop", "Wake-ups a second",
		"The daemon of a laptop behind a NAT, in a team of five. A wake-up is a thread's going to sleep and running again. It needs root and nftables.",
		figure{"Its agent makes a tool call every 5 s", "Laptop working-wakeups/s", 20},
		figure{"Its agent waits for a prompt", "Laptop idle-wakeups/s", 10})
}

func (l *lab) internetSection(ctx context.Context, benchmark, unit, method string, figures ...figure) error {
	if l.quick {
		l.say("This section has no quick form.")
		return nil
	}
	m, err := onTheInternet(ctx, benchmark)
	if err != nil {
		return err
	}
	t, err := m.table(unit, figures...)
	if err == nil {
		l.say("%s", method)
		l.print(t)
	}
	return err
}
