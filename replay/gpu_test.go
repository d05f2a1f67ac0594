//go:build unix

package replay_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

// runWithDriver runs long enough for two samples, with a shell script as nvidia-smi.
func runWithDriver(t *testing.T, script string) *replay.Run {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if script != "" {
		must(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\n"+script), 0o700))
	}
	return runOn(t, sim.Config{}, capacity(func(p *replay.Plan) { p.Rate, p.Requests = []float64{0.5}, 2 }))
}

func TestEveryCardIsReadAndPeaksAreKept(t *testing.T) {
	run := runWithDriver(t, `
[ "$*" = "--query-gpu=index,memory.used,memory.free,utilization.gpu,temperature.gpu,power.draw,clocks.sm,clocks.mem,clocks_throttle_reasons.active,name --format=csv,noheader,nounits" ] || exit 2
if [ -e "$0.seen" ]; then
	echo '0, 21000, 3000, 99, 70, 449.5, 1900, 10501, 0x0000000000000004, NVIDIA GeForce RTX 4090'
else
	: > "$0.seen"
	echo '0, 20000, 4000, 0, 85, 30.25, 210, 405, 0x0000000000000061, NVIDIA GeForce RTX 4090'
fi
printf '1, [N/A], [N/A], 5, 40, [Not Supported], nan, inf, [N/A], Card, with a comma\r\n'
echo '2, 1, 2, 3, 4, 5, 6, 7, 0x0000000000000001, Idle'
echo 'Unable to determine the device handle for GPU3: Unknown Error'
exit 15`)
	expect(t, run, "samples.#.at_ms", "[0,2000]", "gpus_unavailable", "null",
		"samples.0.gpus.0.@values", `[0,"NVIDIA GeForce RTX 4090",20000,4000,0,85,30.25,210,405,["thermal"]]`,
		"samples.0.gpus.1.@values", `[1,"Card, with a comma",null,null,5,40,null,null,null,null]`,
		"gpus.#.[index,peak_memory_used_mib,min_memory_free_mib,peak_temperature_c,peak_power_w,throttled]",
		`[[0,21000,3000,85,449.5,["power_cap","thermal"]],[1,null,null,40,null,null],[2,1,2,4,5,[]]]`,
		"warnings.#.code", `["gpu_throttled"]`)
	says(t, run, "gpu_throttled", "GPU 0")
}

func TestThrottleReasons(t *testing.T) {
	for bits, want := range map[string]string{
		"0x04": `[["power_cap"],[]]`,
		"0x88": `[["hardware_slowdown","power_brake"],["gpu_throttled"]]`,
	} {
		expect(t, runWithDriver(t, "echo '0, 1, 2, 3, 4, 5, 6, 7, "+bits+", Card'"), "[gpus.0.throttled,warnings.#.code]", want)
	}
}

func TestNoGPUReadingHasItsReason(t *testing.T) {
	for script, want := range map[string]string{
		"":                                    "nvidia-smi is not on the PATH",
		"echo 'No driver.' >&2; echo; exit 9": "nvidia-smi gave no reading: No driver.",
		"exit 3":                              "nvidia-smi gave no reading: exit status 3",
		"true":                                "nvidia-smi gave no reading: no output",
		"echo '0, 1, 2'":                      "nvidia-smi gave no reading: 0, 1, 2",
	} {
		expect(t, runWithDriver(t, script), "[gpus,samples]", "[null,[]]", "gpus_unavailable", encode(t, want))
	}
}
