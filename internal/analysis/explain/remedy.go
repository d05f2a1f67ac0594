package explain

import (
	"cmp"
	"strings"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// remedies are those that are the same on every engine, by a finding's part or else its cause.
var remedies = map[string]string{
	CacheControls: "The request asked for it, with cache_prompt: false or another cache_salt. " +
		"Leave those out, or keep the salt the same.",
	BillingHeader: "Claude Code begins its system prompt with a billing line that changes. " +
		"Start it with CLAUDE_CODE_ATTRIBUTION_HEADER=0 to leave the line out.",
	Summary: "A summary is a new prompt, so it is processed whole. " +
		"An agent summarises less often if it is given a larger window.",
	Restart: "No flag is at fault, and each conversation pays once. Restart the engine when no long one is under way.",
	BuffersFull: "Other requests held all of streamgauge's buffers; the engine is not at fault. " +
		"A request with /u/NAME before its path needs none.",
	TooLargeToRoute: "streamgauge cannot read the model from a body this large. Put /u/NAME before the path.",

	string(meter.CauseSystemChanged): "Keep the system prompt the same from turn to turn, and move what changes, " +
		"such as a time or a budget, into the last message.",
	string(meter.CauseToolsChanged): "Send the same tools on every turn, in the same order and with their keys " +
		"in the same order.",
	string(meter.CauseHistoryEdited): "Leave earlier messages as they were sent. " +
		"If old results must be cut, cut many at once and seldom.",
	string(meter.CauseHistoryTruncated): "Shorten the history seldom and by a lot. " +
		"A window that slides on every turn is processed again on every turn.",
	string(meter.CauseReasoningDropped): "Have the client send earlier reasoning back on every turn, or never.",
	string(meter.CauseSettingsChanged):  "Keep the model and the thinking settings the same within a conversation.",

	string(SlowReader): "The client, or the network to it, did not take the stream as fast as it came. " +
		"The engine is not at fault.",
	string(Bypass): "Send those requests through streamgauge too, so that their sender is known, or stop them. " +
		"A route that streamgauge relays without measuring it looks the same.",
	string(ToolParser): "The engine's parser probably held the call back until it was whole, " +
		"so the model was not idle.",
	string(Silence): "See the engine's log for that time. If it shows the model at work, a parser was holding a tool " +
		"call back: give the client a longer timeout.",
}

// failureRemedies are those of the error classes that need no figures.
var failureRemedies = map[meter.ErrorClass]string{
	meter.ClassBadRequest:  "The engine refused what was sent. Its answer to the client names the field.",
	meter.ClassAuth:        "Give the client the engine's key. streamgauge passes it on, and adds none.",
	meter.ClassNotFound:    "Check the model's name and the API against `streamgauge doctor`.",
	meter.ClassUnsupported: "Use another API, or start the engine with the option that its answer names.",
	meter.ClassRateLimited: "Send fewer at once, or raise the limit of the engine or of its gateway.",
	meter.ClassUnavailable: "The engine was loading or overloaded. See its log for that time.",
	meter.ClassServerError: "The reason is in the engine's log for that time, and in its answer to the client.",
	meter.ClassRedirect:    "Give --upstream the address that the engine redirects to.",
	meter.ClassWebPage: "Give --upstream the engine's own address, " +
		"not that of a login page or a web interface.",
	meter.ClassUnreachable:     "Start the engine, or correct --upstream. `streamgauge doctor` tries the address.",
	meter.ClassTLS:             "Use http:// if the engine has no TLS, or give its certificate with --upstream-ca.",
	meter.ClassConnectionLost:  "See the engine's log for a crash or a restart, and any hop between for a timeout.",
	meter.ClassNoTerminalEvent: "The stream was closed early. See the engine's log for that time.",
	meter.ClassOverrun:         "Check that the engine obeys max_tokens.",
	meter.ClassMaxSilence:      "See the engine's log for that time, or raise --max-silence.",
	meter.ClassShutdown:        "Give serve a longer --drain-timeout, and send it one signal only.",
}

// remedyOf names the change to make, for the scene's engine if that is known.
func (s *scene) remedyOf(f Finding, identity engine.Identity) string {
	switch f.Cause {
	case string(meter.CauseNotReused):
		const dropped = "The engine dropped the prefix or cannot resume from it. "
		return cmp.Or(remedies[f.Part], dropped+s.keepPrefixes(f.Evidence, identity.KVCache))
	case string(OtherPrefill):
		return "Make that prompt hit the cache, or have the engine prefill in smaller steps. " +
			s.stepSmaller(f.Evidence)
	case string(Queue):
		return "Send fewer at once, or let the engine run more. " + s.runMore(f.Evidence)
	case string(KVFull):
		return s.enlargeKV(identity.KVCache)
	case string(CrowdedBatch):
		return s.runFewer(f.Evidence)
	case string(WastedDrafts):
		return "Turn speculative decoding off for this traffic. " + s.advise(advice{
			engine.LlamaCpp: "set --spec-type none, and leave out --model-draft",
			engine.VLLM:     "leave out --speculative-config",
			engine.SGLang:   "leave out --speculative-algorithm",
		})
	case string(ModelLoad):
		return "Keep the model loaded. " + s.advise(advice{
			engine.LlamaCpp: "raise --models-max, and leave out --sleep-idle-seconds",
			engine.Ollama:   "set OLLAMA_KEEP_ALIVE=-1, and raise OLLAMA_MAX_LOADED_MODELS",
		})
	case string(meter.ClassClientLeft):
		if f.Failures.MostInFlight > 1 {
			return "Give the client a longer timeout, or let the engine run more at once. " + s.runMore(f.Evidence)
		}
		return "Give the client a longer timeout. It was alone, so its own work or the model's loading took that long."
	case string(meter.ClassContextOverflow):
		return s.fitWindow(f.Failures)
	}
	return cmp.Or(remedies[f.Part], remedies[f.Cause], failureRemedies[meter.ErrorClass(f.Cause)])
}

// advice is what to do on each engine, as a sentence without its start.
type advice map[engine.Kind]string

// advise words the advice for the scene's engine, or for the two most used if that is unknown.
func (s *scene) advise(all advice) string {
	names := map[engine.Kind]string{
		engine.LlamaCpp: "llama.cpp", engine.VLLM: "vLLM", engine.SGLang: "SGLang", engine.Ollama: "Ollama",
	}
	kinds := []engine.Kind{s.kind}
	if s.kind == "" {
		kinds = []engine.Kind{engine.LlamaCpp, engine.VLLM}
	}
	var sentences []string
	for _, kind := range kinds {
		if all[kind] != "" {
			sentences = append(sentences, "On "+names[kind]+", "+all[kind]+".")
		}
	}
	return strings.Join(sentences, " ")
}
