package main

import (
	"slices"
	"testing"
	"time"
)

func TestAlternateRotatesTheOrder(t *testing.T) {
	turn := 0.0
	next := func() (float64, error) {
		turn++
		return turn, nil
	}
	pair, err := alternate(3, next, next)
	if err != nil || !slices.Equal(pair[0], samples{1, 4, 5}) || !slices.Equal(pair[1], samples{2, 3, 6}) {
		t.Errorf("got %v, %v", pair, err)
	}
}

func TestRowsCompareTheMedianWithTheGoal(t *testing.T) {
	r := ratioRow("rate", 0.9, []samples{{8, 30, 5}, {10, 10, 10}}, "/s", "peer")
	if r.met || r.result != "0.80x (0.50–3.00)" {
		t.Errorf("got %+v", r)
	}
	if r := limitRow("time", 3, samples{9, 1, 2, 3}, " s", ""); !r.met || r.result != "2.50 s (1.00–9.00)" {
		t.Errorf("got %+v", r)
	}
}

func TestOverlappingSpansCountOnce(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	spans := []span{{at(18), at(25)}, {at(5), at(11)}, {at(13), at(14)}, {at(12), at(15)}, {at(30), at(31)}}
	if got := covered(spans, span{at(10), at(20)}); got != 6*time.Second {
		t.Errorf("got %s, want 6s", got)
	}
}
