package compat

import "testing"

func TestATimeIsOnTargetWithin2MillisecondsOr2Percent(t *testing.T) {
	got := CompareTimes([]Pair{{8, 10}, {13, 10}, {980, 1000}, {979, 1000}, {50, 50}})
	if want := (Differences{N: 5, OnTarget: 3, Median: -2, Worst: -21}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARateIsOnTargetWithinHalfAPercent(t *testing.T) {
	got := CompareRates([]Pair{{401, 400}, {396, 400}, {408, 400}})
	if want := (Differences{N: 3, OnTarget: 1, Median: 0.25, Worst: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
