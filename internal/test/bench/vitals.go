package main

import (
	"context"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"
)

// A vital is what a leak would make grow, in the order of vitalNames.
type vital [3]float64

var vitalNames = [...]string{"Resident MiB", "Goroutines", "Descriptors"}

func (p *process) vital() (vital, error) {
	f, err := p.footprint()
	if err != nil {
		return vital{}, err
	}
	metrics, err := scrape(p.admin + "/metrics")
	if err != nil {
		return vital{}, err
	}
	goroutines := metrics["go_goroutines"].GetMetric()[0].GetGauge().GetValue()
	return vital{f.residentKiB / 1024, goroutines, float64(f.descriptors)}, nil
}

const fifths, vitalsInAFifth = 5, 40

func (p *process) watch(ctx context.Context, duration time.Duration) (vitals []vital, err error) {
	tick := time.NewTicker(duration / (fifths * vitalsInAFifth))
	defer tick.Stop()
	for len(vitals) < fifths*vitalsInAFifth && err == nil {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick.C:
		}
		var v vital
		v, err = p.vital()
		vitals = append(vitals, v)
	}
	return vitals, err
}

// judgeVitals compares the last fifth with the second, since caches fill in the first.
func (b *bench) judgeVitals(ctx context.Context, proxy *process, vitals []vital) error {
	const mostGrowth, idleConnectionsLast = 1.25, 3 * time.Second
	wait(ctx, idleConnectionsLast)
	idle, err := proxy.vital()
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Median in each fifth\t1\t2\t3\t4\t5\tidle after")
	for i, name := range vitalNames {
		fmt.Fprint(table, name)
		var medians [fifths]float64
		for fifth := range medians {
			var values []float64
			for _, v := range vitals[fifth*vitalsInAFifth:][:vitalsInAFifth] {
				values = append(values, v[i])
			}
			medians[fifth] = percentile(values, 50)
			fmt.Fprintf(table, "\t%.0f", medians[fifth])
		}
		fmt.Fprintf(table, "\t%.0f\n", idle[i])
		// a shorter soak is still warming up
		if b.duration >= 5*time.Minute && medians[fifths-1] > mostGrowth*medians[1] {
			err = errors.Join(err, fmt.Errorf("%s grew from %.0f to %.0f", name, medians[1], medians[fifths-1]))
		}
	}
	return errors.Join(err, table.Flush())
}
