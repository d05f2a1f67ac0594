package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

var checkTones = map[replay.CheckStatus]tone{replay.CheckPassed: good, replay.CheckFailed: bad}

func (p Page) checks(checks []*replay.Check) {
	if len(checks) > 0 {
		p.section("Checks")
	}
	for _, c := range checks {
		// "failed: 1 of 4" would read as one failure.
		score := fmt.Sprintf("%d of %d", c.Valid, c.Attempted)
		detail := strings.Replace(c.Detail, score+";", score+" passed;", 1)
		p.wrap(checkTones[c.Status], fmt.Sprintf("  %-23s ", Printable(c.String())), strings.ReplaceAll(string(c.Status), "_", " ")+": "+detail)
	}
}

func gateNames(run *replay.Run) (names []string) {
	for _, c := range run.Checks {
		c := *c
		c.Depth = nil
		names = append(names, c.String())
	}
	return slices.Compact(names)
}

func gateFindings(run *replay.Run) (findings []string) {
	missed := false
	for _, c := range run.Checks {
		if c.Group == "" || c.Attempted == 0 {
			continue
		}
		median := func(name string) string { return unit(millis).of(c.Figures["voice."+name].P50) }
		switch {
		case c.Group == "retrieval":
			missed = missed || c.TargetTokens != nil && c.Failures["deterministic_check_failed"] > 0
		case c.Switch != "" && c.Valid < c.Attempted:
			findings = append(findings, fmt.Sprintf("The thinking switch %s is not verified: it was seen to work in %d of %d tries.", c.Switch, c.Valid, c.Attempted))
		case c.Switch != "":
			findings = append(findings, fmt.Sprintf("The thinking switch %s is verified: reasoning came with it on, and none with it off.", c.Switch))
		case c.Group == "voice" && median("turn_ms") != unknown:
			findings = append(findings, fmt.Sprintf("A voice turn takes %s, with first audio after %s (speech-to-text %s, model %s, text-to-speech %s).",
				median("turn_ms"), median("time_to_first_audio_ms"), median("stt_ms"), median("llm_ms"), median("tts_ms")))
		case c.Group == "quality" && c.Items != nil:
			findings = append(findings, fmt.Sprintf("In %s, %d of %s passed. With 95%% confidence the share on such items is %s to %s.",
				c.Name, c.Items.Passed, plural(c.Items.Distinct, "distinct item"), percent(c.Items.Low), percent(c.Items.High)))
		}
	}
	if run.EffectiveContextTokens != nil {
		return append(findings, fmt.Sprintf("Retrieval holds up to %s tokens, which is the effective context that this run shows.", count(*run.EffectiveContextTokens)))
	} else if missed {
		return append(findings, "Retrieval did not hold up at the smallest size, so this run shows no effective context.")
	}
	return findings
}
