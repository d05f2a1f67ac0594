package main

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

func collectorPercent() int {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func TestGarbageGetsSixteenMiBOrATenth(t *testing.T) {
	for inUse, want := range map[uint64]int{0: 400, 8 << 20: 200, 64 << 20: 25, 1 << 30: 10} {
		if got := garbagePercent(inUse); got != want {
			t.Errorf("with %d bytes in use: %d%%, want %d%%", inUse, got, want)
		}
	}
}

func TestTheCollectorFollowsWhatIsInUse(t *testing.T) {
	before, held := collectorPercent(), make([]byte, 256<<20)
	done := (&app{getenv: func(string) string { return "" }}).saveMemory()
	for collections := 0; collectorPercent() != 10; collections++ {
		if runtime.GC(); collections == 10_000 {
			t.Fatalf("it stays at %d%%", collectorPercent())
		}
	}
	runtime.KeepAlive(held)
	if done(); collectorPercent() != before {
		t.Errorf("it is left at %d%%, not %d%%", collectorPercent(), before)
	}
}
