// Bench compares the upikit binary with the programs that it replaces, and prints the figures for docs/performance.md.
// It runs only inside the rig: see `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"
)

// benchmark produces rows of the table. If one benchmark fails, the others still run.
type benchmark struct {
	name string
	run  func(*bench) ([]row, error)
}

func benchmarks() []benchmark {
	return []benchmark{
		{"cache-pulls", cachePulls},
		{"cache-throughput", cacheThroughput},
		{"cache-rest", cacheIdleMemory},
		{"up", upWithWarmCache},
		{"addons", addonsOverhead},
		{"memory", savedMemory},
		{"reaction", reaction},
		{"destroy", destroy},
		{"image", image},
		{"balancer", loadBalancer},
		{"descriptors", descriptors},
		{"dns", dnsQueries},
		{"rest", idleServices},
		{"scale", scale},
	}
}

func main() {
	pattern := flag.String("run", "", "run only the benchmarks whose names match this `regexp`")
	rounds := flag.Int("rounds", 3, "number of times to repeat each measurement")
	flag.Parse()
	if err := runAll(*pattern, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runAll(pattern string, rounds int) error {
	if os.Getenv("UPIKIT_RIG_DIR") == "" {
		return errors.New("the benchmarks change the network and start VMs, so they run only inside the rig: run `make bench`")
	}
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	if rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var table []row
	var failures []error
	for _, m := range benchmarks() {
		if !wanted.MatchString(m.name) || ctx.Err() != nil {
			continue
		}
		began := time.Now()
		rows, err := runBenchmark(ctx, m, rounds)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
		}
		table = append(table, rows...)
		fmt.Fprintf(os.Stderr, "%s took %s\n", m.name, time.Since(began).Round(time.Second))
	}
	if len(table)+len(failures) == 0 {
		return fmt.Errorf("no benchmark matches %q", pattern)
	}
	printTable(os.Stdout, table)
	return errors.Join(append(failures, ctx.Err())...)
}
