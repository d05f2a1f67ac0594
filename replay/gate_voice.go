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
	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

var capitals = [][2]string{
	{"France", "Paris"}, {"Japan", "Tokyo"}, {"Italy", "Rome"},
	{"Egypt", "Cairo"}, {"Spain", "Madrid"}, {"Germany", "Berlin"},
}

// identifyVoice finds the models of the voice gate's own upstreams.
func (r *runner) identifyVoice(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	for _, stage := range []struct {
		field           string
		upstream, model *string
	}{
		{"stt_upstream", &r.plan.STTUpstream, &r.plan.STTModel},
		{"tts_upstream", &r.plan.TTSUpstream, &r.plan.TTSModel},
	} {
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
		}
		if len(info.Models) > 0 {
			*stage.model = cmp.Or(*stage.model, info.Models[0].ID)
		}
	}
	return nil
}

// tryVoice has the question spoken first, so that speech-to-text gets real speech.
// Then it takes one turn, stage after stage.
func tryVoice(t *gateRun) {
	pair := capitals[(t.repeat-1)%len(capitals)]
	country := pair[0]
	capital := pair[1]
	asked, audio := t.speak("What is the capital of " + country + "?")
	if a := gradeSpeech(asked, country, audio); a.Failure != "" || asked.abandoned {
		t.conclude(asked, a)
		return
	}
	heard, transcript := t.transcribe(audio)
	misheard := grade.Unless(grade.HasWord(transcript, "capital") && grade.HasWord(transcript, country), "misheard")
	if a := gradeStage(heard, country, "speech-to-text", misheard); a.Failure != "" || heard.abandoned {
		t.conclude(heard, a)
		return
	}
	answer := t.send(t.request(user(transcript + " Answer in one short sentence.")))
	attempt := gradeAnswer(answer, country, grade.Unless(grade.HasWord(answer.reply.Visible, capital),
		"the model's answer"))
	if attempt.Failure != "" || answer.abandoned {
		t.conclude(answer, attempt, heard)
		return
	}
	spoken, audio := t.speak(answer.reply.Visible)
	if a := gradeSpeech(spoken, country, audio); a.Failure != "" || spoken.abandoned {
		t.conclude(spoken, a)
		return
	}
	attempt.After = []string{spoken.record.ID}
	t.conclude(answer, attempt, heard)
}

// gradeStage takes what is wrong with a stage's output, or "" if nothing is.
func gradeStage(res result, item, stage, wrong string) Attempt {
	a := Attempt{Item: item, Failure: res.failure, Note: stage}
	if a.Failure == grade.FailNotOffered {
		a.Note = "the engine has no " + stage
	} else if a.Failure == "" && wrong != "" {
		a.Failure = grade.FailWrongAnswer
		a.Note = stage + " " + wrong
	}
	return a
}

func gradeSpeech(res result, item string, audio []byte) Attempt {
	return gradeStage(res, item, "text-to-speech", grade.Unless(isAudio(audio), "gave no audio"))
}

// isAudio takes any format, since some servers ignore the one asked for.
func isAudio(body []byte) bool {
	const headerBytes = 44
	return len(body) > headerBytes && !strings.HasPrefix(http.DetectContentType(body), "text/")
}

func (t *gateRun) speak(text string) (result, []byte) {
	body, _ := json.Marshal(struct { // it holds only strings
		Model  string `json:"model"`
		Input  string `json:"input"`
		Voice  string `json:"voice"`
		Format string `json:"response_format"`
	}{cmp.Or(t.plan.TTSModel, t.plan.Model), text, cmp.Or(t.plan.Voice, "alloy"), "wav"})
	return t.callAudio(t.plan.TTSUpstream, proxy.Call{Path: "/v1/audio/speech", Body: body})
}

func (t *gateRun) transcribe(audio []byte) (result, string) {
	// A buffer takes every write.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("model", cmp.Or(t.plan.STTModel, t.plan.Model))
	file, _ := form.CreateFormFile("file", "question.wav")
	_, _ = file.Write(audio)
	_ = form.Close()
	res, answer := t.callAudio(t.plan.STTUpstream, proxy.Call{
		Path:        "/v1/audio/transcriptions",
		Body:        body.Bytes(),
		ContentType: form.FormDataContentType(),
	})
	return res, gjson.GetBytes(answer, "text").Str
}

func (t *gateRun) callAudio(upstream string, call proxy.Call) (result, []byte) {
	var response bytes.Buffer
	call.Upstream = cmp.Or(upstream, t.plan.Upstream)
	call.Response = &response
	res := t.call(t.ctx, call)
	if upstream == "" {
		return t.keepOptional(res, aboutAudio), response.Bytes()
	}
	// An upstream that was named for this must do it, and its failure is not the engine's.
	t.tracker.requestEnded()
	if res.failure != "" {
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
		stt := all[a.Before[0]].E2EMS
		llm := all[a.ID].E2EMS
		tts := all[a.After[0]]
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
