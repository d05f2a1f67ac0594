package tune

import (
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

func TestAKnobReplacesEverySpellingOfItsFlag(t *testing.T) {
	llama, vllm := knobsOf(engine.LlamaCpp), knobsOf(engine.VLLM)
	for _, c := range []struct {
		knob                      knob
		command, was, value, want string
	}{
		{llama[1], "s -np 1 -c 9 --parallel=2", "2", "8", "s -c 9 --parallel 8 --kv-unified"},
		{llama[1], "s --kv-unified", "4", "8", "s --kv-unified --parallel 8"},
		{llama[0], "s --no-cache-prompt -m x", off, on, "s -m x --cache-prompt"},
		{vllm[0], "s --no_enable_prefix_caching", off, on, "s --enable-prefix-caching"},
		{vllm[1], "s --max_num_seqs 3 max-num-seqs", "3", "8", "s max-num-seqs --max-num-seqs 8"},
		{knob{flag: dashed("-ngl"), values: []string{"9"}}, "s -ngl 3", "3", "9", "s -ngl 9"},
		{knob{flag: "--mlock", values: []string{on, off}}, "s --mlock x", on, off, "s x"},
	} {
		command := strings.Fields(c.command)
		if was, got := c.knob.valueIn(command), strings.Join(c.knob.set(command, c.value), " "); was != c.was || got != c.want {
			t.Errorf("%s: it was %s and became %s", c.command, was, got)
		}
	}
}

func TestTheEngineIsKnownByItsProgramAndNotByItsModel(t *testing.T) {
	for command, want := range map[string]engine.Kind{
		"vllm serve meta-llama/llama.cpp-x": engine.VLLM, "/opt/llama-server -m vllm.gguf": engine.LlamaCpp, "./run -m llama3": "",
		"/opt/vllm-box/llama-server": engine.LlamaCpp,
	} {
		if got := kindOf(strings.Fields(command)); got != want {
			t.Errorf("%s is %q", command, got)
		}
	}
}

func TestTheBusiestStretchIsChosen(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	var records []meter.Record
	for i := range 200 {
		r := meter.Record{StartedAt: noon.Add(time.Duration(i) * time.Hour), E2EMS: 1000}
		if i >= 100 && i < 130 { // thirty overlap, a second apart
			r.StartedAt, r.E2EMS = noon.Add(100*time.Hour+time.Duration(i-100)*time.Second), 4000
		}
		records = append(records, r)
	}
	since, until := busiest(records, 20*time.Second, 2*time.Second)
	if since != noon.Add(100*time.Hour) || until.Sub(since).Round(time.Second) != 20*time.Second {
		t.Errorf("it is from %s to %s", since, until)
	}
}
