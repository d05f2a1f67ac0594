package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

var capitals = [][2]string{{"France", "Paris"}, {"Japan", "Tokyo"}, {"Italy", "Rome"}, {"Egypt", "Cairo"}, {"Spain", "Madrid"}, {"Germany", "Berlin"}}

// identifyVoice finds the models of the voice gate's own upstreams.
func (r *runner) identifyVoice(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	for _, stage := range []struct {
		field           string
		upstream, model *string
	}{{"stt_upstream", &r.plan.STTUpstream, &r.plan.STTModel}, {"tts_upstream", &r.plan.TTSUpstream, &r.plan.TTSModel}} {
		if *stage.upstream == "" {
			continue
		}
		link, err := r.config.Proxy.Link(*stage.upstream)
		if err != nil {
			return &PlanError{stage.field, err.Error()}
		}
		info, err := engine.Client{Transport: link}.Describe(ctx)
		if !answered(err) {
			return fmt.Errorf("upstream %s (%s): %s", link.Name(), link.URL(), engine.Advise(err))
		} else if len(info.Models) > 0 {
			*stage.model = cmp.Or(*stage.model, info.Models[0].ID)
		}
	}
	return nil
}

// tryVoice has the question spoken first, so that speech-to-text gets real speech.
// Then it takes one turn, stage after stage.
func tryVoice(t *trial) {
	pair := capitals[(t.repeat-1)%len(capitals)]
	country, capital := pair[0], pair[1]
	// broke concludes the attempt if a stage did not do its part.
	broke := func(res result, stage, wrong string) bool {
		a := Attempt{Item: country, Failure: res.failure, Note: stage}
		if a.Failure == failNotOffered {
			a.Note = "the engine has no " + stage
		} else if a.Failure == "" && wrong != "" {
			a.Failure, a.Note = failWrongAnswer, stage+" "+wrong
		}
		if a.Failure != "" {
			t.conclude(res, a)
		}
		return a.Failure != "" || res.abandoned
	}
	asked, audio := t.speak("What is the capital of " + country + "?")
	if broke(asked, "text-to-speech", unless(isAudio(audio), "gave no audio")) {
		return
	}
	heard, transcript := t.transcribe(audio)
	if broke(heard, "speech-to-text", unless(hasWord(transcript, "capital") && hasWord(transcript, country), "misheard")) {
		return
	}
	answer := t.send(t.request(user(transcript + " Answer in one short sentence.")))
	a := gradeAnswer(answer, country, unless(hasWord(answer.reply.Visible, capital), "the model's answer"))
	if a.Failure != "" || answer.abandoned {
		t.conclude(answer, a, heard)
		return
	}
	if spoken, audio := t.speak(answer.reply.Visible); !broke(spoken, "text-to-speech", unless(isAudio(audio), "gave no audio")) {
		a.After = []string{spoken.record.ID}
		t.conclude(answer, a, heard)
	}
}

// isAudio takes any format, since some servers ignore the one asked for.
func isAudio(body []byte) bool {
	const headerBytes = 44
	return len(body) > headerBytes && !strings.HasPrefix(http.DetectContentType(body), "text/")
}

func (t *trial) speak(text string) (result, []byte) {
	body, _ := json.Marshal(struct { // it holds only strings
		Model  string `json:"model"`
		Input  string `json:"input"`
		Voice  string `json:"voice"`
		Format string `json:"response_format"`
	}{cmp.Or(t.plan.TTSModel, t.plan.Model), text, cmp.Or(t.plan.Voice, "alloy"), "wav"})
	return t.callAudio(t.plan.TTSUpstream, proxy.Call{Path: "/v1/audio/speech", Body: body})
}

func (t *trial) transcribe(audio []byte) (result, string) {
	// A buffer takes every write.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("model", cmp.Or(t.plan.STTModel, t.plan.Model))
	file, _ := form.CreateFormFile("file", "question.wav")
	_, _ = file.Write(audio)
	_ = form.Close()
	res, answer := t.callAudio(t.plan.STTUpstream, proxy.Call{Path: "/v1/audio/transcriptions", Body: body.Bytes(), ContentType: form.FormDataContentType()})
	return res, gjson.GetBytes(answer, "text").Str
}

func (t *trial) callAudio(upstream string, call proxy.Call) (result, []byte) {
	var response bytes.Buffer
	call.Upstream, call.Response = cmp.Or(upstream, t.plan.Upstream), &response
	res := t.call(t.ctx, call)
	if upstream == "" {
		return t.keepOptional(res, aboutAudio), response.Bytes()
	}
	// An upstream that was named for this must do it, and its failure is not the engine's.
	if t.tracker.requestEnded(); res.failure != "" {
		t.note("voice_failed", "A request to %s failed: %s.", upstream, res.advice)
	}
	return res, response.Bytes()
}

// addVoiceFigures adds up the stages of whole turns. First audio counts from the
// end of the question.
func (c *Check) addVoiceFigures(all records) {
	tallies := map[string]*meter.Tally{}
	for _, a := range c.Attempts {
		if len(a.Before) != 1 || len(a.After) != 1 {
			continue
		}
		stt, llm, tts := all[a.Before[0]].E2EMS, all[a.ID].E2EMS, all[a.After[0]]
		for name, ms := range map[string]float64{
			"stt_ms": stt, "llm_ms": llm, "tts_ms": tts.E2EMS, "turn_ms": stt + llm + tts.E2EMS,
			"time_to_first_audio_ms": stt + llm + *cmp.Or(tts.TimeToFirstByteMS, &tts.E2EMS),
		} {
			tallies[name] = cmp.Or(tallies[name], &meter.Tally{})
			tallies[name].Add(&meter.Record{Outcome: meter.OutcomeOK, E2EMS: ms})
		}
	}
	for name, tally := range tallies {
		c.Figures["voice."+name] = tally.Summary().Figures["e2e_ms"]
	}
}
