package sim

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"
)

// Speech is a WAV file whose samples are the bytes of its words.
const (
	firstAudio    = 100 * time.Millisecond
	speechPerWord = 10 * time.Millisecond // after the first audio
	transcription = 200 * time.Millisecond
	wavHeaderSize = 44
)

func wav(samples string) []byte {
	const rate = 8000
	size := uint32(len(samples))
	file := binary.LittleEndian.AppendUint32([]byte("RIFF"), wavHeaderSize-8+size)
	file = append(file, "WAVEfmt "...)
	// PCM in one channel, with one byte of eight bits to a sample.
	for _, field := range []uint32{16, 1 | 1<<16, rate, rate, 1 | 8<<16} {
		file = binary.LittleEndian.AppendUint32(file, field)
	}
	return append(binary.LittleEndian.AppendUint32(append(file, "data"...), size), samples...)
}

func (x exchange) wait(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-x.r.Context().Done():
		return false
	}
}

func (e *Engine) serveSpeech(x exchange) *refusal {
	var req struct {
		Input string `json:"input"`
	}
	if err := json.Unmarshal(x.body, &req); err != nil {
		return e.dialect.badJSON(err)
	}
	if x.fault == faultMute {
		req.Input = ""
	}
	if !x.wait(firstAudio) {
		return nil
	}
	file := wav(req.Input)
	first := wavHeaderSize + len(req.Input)/2
	x.w.Header().Set("Content-Type", "audio/wav")
	_, _ = x.w.Write(file[:first]) // wait notices a departed client
	_ = http.NewResponseController(x.w).Flush()
	if x.wait(time.Duration(len(strings.Fields(req.Input))) * speechPerWord) {
		_, _ = x.w.Write(file[first:]) // nobody is left to tell
	}
	return nil
}

func (e *Engine) serveTranscription(x exchange) *refusal {
	if !e.config.Audio {
		return e.dialect.noTranscription()
	}
	form := x.r.Clone(x.r.Context())
	form.Body = io.NopCloser(bytes.NewReader(x.body))
	var file []byte
	if parts, err := form.MultipartReader(); err == nil {
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			if part.FormName() == "file" {
				file, _ = io.ReadAll(part) // a part of one is refused below
			}
		}
	}
	words := string(file[min(wavHeaderSize, len(file)):])
	if !bytes.Equal(file, wav(words)) {
		return e.dialect.refuse(http.StatusBadRequest, "'file' must be the simulated engine's own speech")
	}
	if x.fault == faultDeaf {
		words = "Thank you."
	}
	if x.wait(transcription) {
		x.writeJSON(struct {
			Text string `json:"text"`
		}{words})
	}
	return nil
}
