// Bench measures the upikit binary beside the programs that it stands in for, and prints
// the table of docs/performance.md. It runs only inside the rig: see `make bench`.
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

// measure gives rows of the table. A failure ends it, and the others still run.
type measure struct {
	name string
	run  func(*bench) ([]row, error)
}

func measures() []measure {
	return []measure{
		{"cache-pulls", cachePulls},
		{"cache-throughput", cacheThroughput},
		{"cache-rest", cacheAtRest},
		{"up", warmUp},
		{"reaction", reaction},
		{"destroy", destroy},
		{"image", image},
		{"balancer", balancer},
		{"descriptors", descriptors},
		{"dns", queries},
		{"rest", rest},
		{"scale", scale},
	}
}

func main() {
	pattern := flag.String("run", "", "run only the measures whose names match this `regexp`")
	rounds := flag.Int("rounds", 3, "how often each figure is taken")
	flag.Parse()
	if err := runAll(*pattern, *rounds); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runAll(pattern string, rounds int) error {
	if os.Getenv("UPIKIT_RIG_DIR") == "" {
		return errors.New("this changes the network and starts machines, so it runs only in the rig: use `make bench`")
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
	for _, m := range measures() {
		if !wanted.MatchString(m.name) || ctx.Err() != nil {
			continue
		}
		began := time.Now()
		rows, err := take(ctx, m, rounds)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
		}
		table = append(table, rows...)
		fmt.Fprintf(os.Stderr, "%s took %s\n", m.name, time.Since(began).Round(time.Second))
	}
	if len(table)+len(failures) == 0 {
		return fmt.Errorf("no measure matches %q", pattern)
	}
	printTable(os.Stdout, table)
	return errors.Join(append(failures, ctx.Err())...)
}
