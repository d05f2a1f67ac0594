package sim_test

import (
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestAudioIsRefusedAsTheRealEnginesDo(t *testing.T) {
	withEachEngine(t, sim.Config{}, func(t *testing.T, r *rig, engine string) {
		equal(t, "speech", r.post("/v1/audio/speech", "{}").status, 404)
		got := r.post("/v1/audio/transcriptions", "{}")
		equal(t, "transcription", got.status, pick(engine, 200, 501))
		contains(t, got.field("error.message").Str, "does not support")
	})
}

func TestSpeechIsAWAVThatCarriesItsWords(t *testing.T) {
	withRig(t, sim.Config{Audio: true}, func(t *testing.T, r *rig) {
		spoken := r.post("/v1/audio/speech", `{"input":"Hi you"}`)
		equal(t, "file", spoken.body, "RIFF*\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00@\x1f\x00\x00@\x1f\x00\x00\x01\x00\x08\x00data\x06\x00\x00\x00Hi you")
		equal(t, "end", spoken.endAt, 120*time.Millisecond)
		hear := func(file string) reply {
			return r.post("/v1/audio/transcriptions", "--b\r\nContent-Disposition: form-data; name=file\r\n\r\n"+file+"\r\n--b--\r\n",
				"Content-Type", "multipart/form-data; boundary=b")
		}
		equal(t, "words", hear(spoken.body).field("text").Str, "Hi you")
		equal(t, "other audio", hear("RIFF").status, 400)
	})
}
