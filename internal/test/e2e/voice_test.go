package e2e

import (
	"fmt"
	"testing"

	"github.com/streamgauge/streamgauge/replay"
)

// The simulated engine answers only a question that reaches it word for word, so a pass shows that Whisper
// understood Piper.
func TestVoiceGateWithARealRecogniserAndVoice(t *testing.T) {
	const turns = 3
	audio := fromEnvironment(t, "AUDIO_URL")
	run := result[replay.Run](t, t.TempDir(), "replay", "gates", "--gates", "voice", "--repeat", fmt.Sprint(turns),
		"--upstream", simulated(t), "--stt-upstream", audio, "--tts-upstream", audio,
		"--tts-model", "rhasspy/piper-voices")
	is(t, "the recogniser", &run.Plan.STTModel, "openai/whisper-tiny")
	check := run.Checks[0]
	is(t, "the status", &check.Status, replay.CheckPassed)
	is(t, "turns that passed", &check.Valid, turns)
	for _, stage := range []string{"stt", "llm", "tts", "turn", "time_to_first_audio"} {
		is(t, "timings of "+stage, new(check.Figures["voice."+stage+"_ms"].N), turns)
	}
}
