package main

import (
	"fmt"
	"io"
	"math"
	"slices"
)

// samples are the figures of one contender, one a round.
type samples []float64

// alternate takes each contender's figure in every round. Whoever went first goes last in the next.
func alternate(rounds int, contenders ...func() (float64, error)) ([]samples, error) {
	all := make([]samples, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			figure, err := contenders[i]()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], figure)
		}
	}
	return all, nil
}

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile is by nearest rank.
func (s samples) percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

// show gives the median, and in brackets the least and the greatest.
func (s samples) show(unit string) string {
	return fmt.Sprintf("%s%s (%s–%s)", number(s.median()), unit, number(slices.Min(s)), number(slices.Max(s)))
}

// over divides round by round, so that a change in the machine's speed between rounds cancels out.
func (s samples) over(peer samples) samples {
	ratios := make(samples, len(s))
	for i := range s {
		ratios[i] = s[i] / peer[i]
	}
	return ratios
}

func number(value float64) string {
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
	// detail holds the figures behind the result.
	detail string
}

// atLeast is the row of a rate that must come to a share of a peer's. pair is upikit's samples, then the peer's.
func atLeast(measure string, share float64, pair []samples, unit, peer string) row {
	ratio := pair[0].over(pair[1])
	return row{
		measure: measure, goal: fmt.Sprintf("%.1fx %s", share, peer), result: ratio.show("x"), met: ratio.median() >= share,
		detail: fmt.Sprintf("upikit %s; %s %s", pair[0].show(unit), peer, pair[1].show(unit)),
	}
}

// under is the row of a figure with an upper limit.
func under(measure string, limit float64, s samples, unit, detail string) row {
	return row{measure: measure, goal: fmt.Sprintf("under %g%s", limit, unit), result: s.show(unit), met: s.median() < limit, detail: detail}
}

func printTable(out io.Writer, table []row) {
	fmt.Fprint(out, "| Measure | Goal | Result | Met | Behind it |\n|---|---|---|---|---|\n")
	for _, r := range table {
		met := "**no**"
		if r.met {
			met = "yes"
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %s |\n", r.measure, r.goal, r.result, met, r.detail)
	}
}
