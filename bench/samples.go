package main

import (
	"fmt"
	"io"
	"math"
	"slices"
)

// samples are the results of one program, one for each round.
type samples []float64

// alternate runs every measurement once in each round. The one that ran first in a round runs last in the next.
func alternate(rounds int, measurements ...func() (float64, error)) ([]samples, error) {
	all := make([]samples, len(measurements))
	for round := range rounds {
		for turn := range measurements {
			i := (round + turn) % len(measurements)
			value, err := measurements[i]()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], value)
		}
	}
	return all, nil
}

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile returns the pth percentile, using the nearest-rank method.
func (s samples) percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

// format returns the median, followed by the minimum and maximum in brackets.
func (s samples) format(unit string) string {
	return fmt.Sprintf("%s%s (%s–%s)", formatNumber(s.median()), unit, formatNumber(slices.Min(s)), formatNumber(slices.Max(s)))
}

// dividedBy returns the ratio for each round, so that changes in the machine's speed between rounds cancel out.
func (s samples) dividedBy(peer samples) samples {
	ratios := make(samples, len(s))
	for i := range s {
		ratios[i] = s[i] / peer[i]
	}
	return ratios
}

func formatNumber(value float64) string {
	switch size := math.Abs(value); {
	case size >= 100:
		return fmt.Sprintf("%.0f", value)
	case size >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// row is a line of the table.
type row struct {
	measure, goal, result string
	met                   bool
	// detail contains the numbers that the result is based on.
	detail string
}

// ratioRow returns the row for a rate that must reach a fraction (share) of another program's rate. pair contains
// upikit's samples, then the other program's.
func ratioRow(measure string, share float64, pair []samples, unit, peer string) row {
	ratio := pair[0].dividedBy(pair[1])
	return row{
		measure: measure, goal: fmt.Sprintf("%.1fx %s", share, peer), result: ratio.format("x"), met: ratio.median() >= share,
		detail: fmt.Sprintf("upikit %s; %s %s", pair[0].format(unit), peer, pair[1].format(unit)),
	}
}

// limitRow returns the row for a value that must stay under a limit.
func limitRow(measure string, limit float64, s samples, unit, detail string) row {
	return row{measure: measure, goal: fmt.Sprintf("under %g%s", limit, unit), result: s.format(unit), met: s.median() < limit, detail: detail}
}

func printTable(out io.Writer, table []row) {
	fmt.Fprint(out, "| Measure | Goal | Result | Met | Details |\n|---|---|---|---|---|\n")
	for _, r := range table {
		met := "**no**"
		if r.met {
			met = "yes"
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %s |\n", r.measure, r.goal, r.result, met, r.detail)
	}
}
