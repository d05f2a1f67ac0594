package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

func loadOf(c *replay.Cell) float64 { return *cmp.Or(c.Rate, new(float64(c.Concurrency))) }

// loadText gives a rate's limit on requests in flight only where cells differ by it.
func loadText(plan replay.Plan, c *replay.Cell) string {
	clients := fmt.Sprintf("x%d", c.Concurrency)
	if c.Rate == nil {
		return clients
	}
	rate := fmt.Sprintf("%.3g/s", *c.Rate)
	if *c.Rate >= 100 {
		rate = fmt.Sprintf("%.0f/s", *c.Rate)
	}
	if len(plan.Concurrency) > 1 {
		return rate + " " + clients
	}
	return rate
}

func nameOf(run *replay.Run, c *replay.Cell) string {
	if c.Cache == replay.CacheTraffic {
		return clientsOf(run.Plan, c.Concurrency)
	}
	load := loadText(run.Plan, c)
	if c.Rate != nil {
		load = "at " + load
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s %s", c.Configuration, units.FormatSize(c.TargetTokens), c.Cache, load))
}

// armOf splits the configuration of an imported cell from its workload.
func armOf(c *replay.Cell) (arm, workload string) {
	arm, workload, _ = strings.Cut(c.Configuration, "/")
	return arm, workload
}

// cellTables writes a table for each configuration, with the workloads that it has.
func (p Page) cellTables(run *replay.Run, t table, rows []*replay.Cell) {
	t = sparse(run, t)
	for from, to := 0, 0; from < len(rows); from = to {
		arm, _ := armOf(rows[from])
		part := table{keys: t.keys, columns: slices.Concat(t.columns, []column{{"WORKLOAD", word}})}
		workloads := false
		for ; to < len(rows); to++ {
			next, workload := armOf(rows[to])
			if next != arm {
				break
			}
			part.add(slices.Concat(t.rows[to], cells(workload))...)
			workloads = workloads || workload != ""
		}
		if !workloads {
			part = part.without(len(t.columns), len(part.columns))
		}
		if p.blank(); arm != "" {
			p.heading("Configuration %s", arm)
		}
		p.table(part)
	}
}

func requestRate(perSecond float64) string {
	if perSecond < 9.995 {
		return fmt.Sprintf("%.2f", perSecond)
	}
	return decimal(perSecond)
}

func (p Page) cells(run *replay.Run) {
	last, hasSLO := column{"IN\nFLIGHT", number}, run.Plan.SLO != replay.SLO{}
	if hasSLO {
		last = column{"SLO\nMET", number}
	}
	t := table{keys: 4, columns: []column{
		{"SIZE", word}, {"ACTUAL", number}, {"LOAD", number}, {"CACHE", word}, {"HIT", number}, {"VALID", number},
		{"FIRST\nOUTPUT", number}, {"ITS\nP95", number}, {"FIRST\nVISIBLE", number}, {"DECODE\nTOK/S", number}, {"WORST\nGAP", number},
		{"TOTAL\nTOK/S", number}, {"REQ/S", number}, last,
	}}
	ordered := slices.Clone(run.Cells)
	slices.SortStableFunc(ordered, func(a, b *replay.Cell) int {
		armA, workloadA := armOf(a)
		armB, workloadB := armOf(b)
		return cmp.Or(cmp.Compare(armA, armB), cmp.Compare(workloadA, workloadB), a.TargetTokens-b.TargetTokens, cmp.Compare(a.Cache, b.Cache), cmp.Compare(loadOf(a), loadOf(b)))
	})
	var intervals []namedIntervals
	for _, c := range ordered {
		cache, lastValue := flagged(string(c.Cache), c.CacheVerified), unit(decimal).of(c.MeanInFlight)
		if c.Valid == 0 {
			cache = cell{text: string(c.Cache)}
		}
		if hasSLO {
			lastValue = unit(percent).of(c.SLOMet)
		}
		t.add(append([]cell{{text: units.FormatSize(c.TargetTokens)}, actualSize(c.Size), {text: loadText(run.Plan, c)}, cache},
			cells(cacheHit.unit.of(c.PrefixCacheHitMean), fmt.Sprintf("%d/%d", c.Valid, c.Attempted),
				firstOutput.p50(c.Figures), firstOutput.p95(c.Figures), firstVisible.p50(c.Figures), decodeRate.p50(c.Figures),
				chunkGap.unit.of(c.Figures[chunkGap.field].Max), unit(decimal).of(c.ThroughputTokS), unit(requestRate).of(c.RequestsS), lastValue)...)...)
		intervals = append(intervals, namedIntervals{nameOf(run, c), c.Intervals})
	}
	p.cellTables(run, t, ordered)
	load := "Load is the number of clients."
	if len(run.Plan.Rate) > 0 {
		load = "Load is the rate sent, and req/s the rate answered."
	}
	p.legend(t, load+" Times and decode are medians of valid requests, and a p95 needs 20 of them. "+
		"Decode is of one request, and total of all together.")
	p.flaws(run, ordered)
	p.splits(run, ordered)
	p.intervals(intervals, []figure{
		{firstOutput.field, "FIRST OUTPUT", millis}, {decodeRate.field, "DECODE TOK/S", decimal}, {"throughput_tok_s", "TOTAL TOK/S", decimal},
	})
}

// flaws says why cells are not eligible.
func (p Page) flaws(run *replay.Run, all []*replay.Cell) {
	all = slices.DeleteFunc(slices.Clone(all), func(c *replay.Cell) bool { return c.Eligible })
	if len(all) > 0 {
		p.section("Cells without a total, which needs a whole cell and every request valid")
	}
	for _, c := range all {
		var reasons []string
		if c.Partial {
			reasons = append(reasons, "stopped midway")
		}
		for _, class := range slices.Sorted(maps.Keys(c.Failures)) {
			reasons = append(reasons, count(c.Failures[class])+" "+class)
		}
		p.bullet(plain, "%s: %s", nameOf(run, c), strings.Join(reasons, ", "))
	}
}

func (p Page) splits(run *replay.Run, all []*replay.Cell) {
	t := table{keys: 2, columns: []column{
		{"CELL", word}, {"OBSERVED", word}, {"REQUESTS", number}, {"HIT", number}, {"FIRST OUTPUT", number}, {"END TO END", number},
	}}
	for _, c := range all {
		for _, observed := range slices.Sorted(maps.Keys(c.FiguresByHit)) {
			f := c.FiguresByHit[observed]
			t.add(cells(nameOf(run, c), observed, count(f[endToEnd.field].N), cacheHit.p50(f), firstOutput.p50(f), endToEnd.p50(f))...)
		}
	}
	if len(t.rows) > 0 {
		p.section("Cells whose hits were not as meant, split by observed hit")
		p.table(t)
	}
}

type namedIntervals struct {
	name string
	all  map[string]replay.Interval
}

func (p Page) intervals(rows []namedIntervals, figures []figure) {
	t := table{keys: 1, columns: []column{{"", word}}}
	for _, f := range figures {
		t.columns = append(t.columns, column{f.label, number})
	}
	for _, r := range rows {
		row := cells(r.name)
		for _, f := range figures {
			text := unknown
			if i, ok := r.all[f.field]; ok {
				text = fmt.Sprintf("%s (%s to %s)", f.unit(i.Mean), f.unit(i.Low), f.unit(i.High))
			}
			row = append(row, cell{text: text})
		}
		if len(r.all) > 0 {
			t.add(row...)
		}
	}
	if len(t.rows) > 0 {
		p.section("Means over the repeats, with 95% intervals")
		p.table(t)
	}
}
