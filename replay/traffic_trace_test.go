package replay_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

// instant is an engine that holds no request back.
var instant = sim.Config{Window: 256 << 10, PrefillRate: 1e12, DecodeRate: 1e9, Slots: 1024, TokensPerChunk: 4096}

func TestSmallTracesKeepTheirSchedule(t *testing.T) {
	const (
		mooncake = `{"timestamp":500,"input_length":1024,"output_length":3,"hash_ids":[0,1]}
{"timestamp":1500,"input_length":1024,"output_length":3,"hash_ids":[0,2]}
{"timestamp":61500,"input_length":100,"output_length":3,"hash_ids":[3]}`
		azure = "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-11-16 23:59:59.2500000,374,4\r\n2023-11-17 00:00:01.0000000,90,1\r\n"
		weka  = `{"block_size":64,"requests":[{"t":0,"in":64,"out":2,"hash_ids":[1]},
{"t":5,"type":"subagent","requests":[{"t":0,"in":64,"out":2,"hash_ids":[2]},{"t":9,"in":128,"out":2,"hash_ids":[2,3]}]},
{"t":7,"in":128,"out":2,"hash_ids":[1,4]}]}`
	)
	for name, c := range map[string]struct {
		text string
		plan replay.Plan
		want []float64
	}{
		"Mooncake": {mooncake, replay.Plan{}, []float64{0, 1, 61}},
		"limit":    {mooncake, replay.Plan{Limit: 2}, []float64{0, 1}},
		"paced":    {mooncake, replay.Plan{MaxIdle: ms(5000), Speed: 2}, []float64{0, 0.5, 3}},
		"Azure":    {azure, replay.Plan{}, []float64{0, 1.75}},
		"WEKA":     {weka, replay.Plan{}, []float64{0, 5, 7, 14}},
	} {
		t.Run(name, func(t *testing.T) {
			c.plan.Suite, c.plan.Trace = replay.SuiteTraffic, []string{filepath.Join(t.TempDir(), "trace")}
			must(t, os.WriteFile(c.plan.Trace[0], []byte(c.text), 0o600))
			simulate(t, instant, func(r *rig) { r.startsAre(r.run(c.plan), c.want...) })
		})
	}
}

func TestPublishedTracesKeepTheirSchedule(t *testing.T) {
	folder := os.Getenv("STREAMGAUGE_TEST_TRACES")
	if folder == "" {
		t.Skip("STREAMGAUGE_TEST_TRACES is not set, so no published trace was replayed; see docs/traces.md")
	}
	for pattern, requests := range map[string]int{
		"mooncake_conversation.jsonl": 300, "mooncake_synthetic.jsonl": 300, "azure_2023_conv.csv": 300, "azure_2023_code.csv": 300, "weka/*.json": 88,
	} {
		t.Run(pattern, func(t *testing.T) {
			files, err := filepath.Glob(filepath.Join(folder, pattern))
			must(t, err)
			var want []float64
			for _, file := range files {
				want = append(want, startsIn(t, file)...)
			}
			if slices.Sort(want); len(want) != requests {
				t.Fatalf("the files have %d requests, want %d", len(want), requests)
			}
			simulate(t, instant, func(r *rig) {
				run := r.run(replay.Plan{Suite: replay.SuiteTraffic, Trace: files})
				r.startsAre(run, want...)
				expect(r.T, run, "cells.0.[eligible,size_verified,output_fixed]", "[true,true,true]", "plan.totals.requests", encode(r.T, requests))
			})
		})
	}
}

// startsIn reads a file's times, in seconds from its first, without the reader under test.
func startsIn(t *testing.T, file string) (starts []float64) {
	data, err := os.ReadFile(file)
	must(t, err)
	var nested func(agent gjson.Result, from float64)
	nested = func(agent gjson.Result, from float64) {
		for _, entry := range agent.Get("requests").Array() {
			if at := from + entry.Get("t").Num; entry.Get("in").Exists() {
				starts = append(starts, at)
			} else {
				nested(entry, at)
			}
		}
	}
	switch filepath.Ext(file) {
	case ".json":
		nested(gjson.ParseBytes(data), 0)
	case ".jsonl":
		for _, at := range gjson.GetBytes(data, "..#.timestamp").Array() {
			starts = append(starts, at.Num/1000)
		}
	default:
		for _, line := range slices.Collect(strings.Lines(string(data)))[1:] {
			at, err := time.Parse(time.DateTime, strings.Split(line, ",")[0])
			must(t, err)
			starts = append(starts, float64(at.UnixMicro())/1e6)
		}
	}
	first := slices.Min(starts)
	for i := range starts {
		starts[i] -= first
	}
	return starts
}
