package e2e

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/replay"
)

func TestGatesOnRealEngines(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, _, url string) {
		junit := filepath.Join(t.TempDir(), "gates.xml")
		run := resultWithCode[replay.Run](t, 1, t.TempDir(), "replay", "gates", "--contexts", "2k", "--junit", junit, "--upstream", url)
		var file struct {
			Cases []struct {
				Failure *struct{} `xml:"failure"`
				Skipped *struct{} `xml:"skipped"`
			} `xml:"testsuite>testcase"`
		}
		if err := xml.Unmarshal(must(os.ReadFile(junit)), &file); err != nil || len(file.Cases) != 16 || len(run.Checks) != 16 {
			t.Fatalf("%d checks and %d cases: %v", len(run.Checks), len(file.Cases), err)
		}
		for i, c := range run.Checks {
			// The model recites a script, so a gate that checks what it says fails.
			want := replay.CheckFailed
			switch c.Name {
			case "json_schema", "thinking":
				want = replay.CheckPassed
			case "vision", "voice":
				want = replay.CheckUnsupported
			}
			if one := file.Cases[i]; c.Status != want || (one.Failure != nil) != (want == replay.CheckFailed) || (one.Skipped != nil) != (want == replay.CheckUnsupported) {
				t.Errorf("%s is %s (%s), and %+v in JUnit; want %s", c, c.Status, c.Detail, one, want)
			}
			if c.Name == "thinking" && c.Switch != "chat_template_kwargs.enable_thinking" {
				t.Errorf("the switch is %q", c.Switch)
			}
			if strings.HasPrefix(c.Name, "tool") {
				checkCalls(t, run.Identity, c)
			}
		}
	})
}

// dropsClosingBrace says whether the engine is one that usually cuts a streamed call's arguments short.
func dropsClosingBrace(id replay.Identity) bool {
	return id.Engine != nil && *id.Engine == "vllm" && id.Version != nil && *id.Version == "0.10.2"
}

// checkCalls knows that the model always asks for Paris.
func checkCalls(t *testing.T, engine replay.Identity, c *replay.Check) {
	t.Helper()
	for _, a := range c.Attempts {
		want := "tool_call_failed a well-formed call with wrong arguments"
		if a.Item == "Paris" && c.Name == "tool_result" {
			want = "deterministic_check_failed the tool's result was not used"
		} else if a.Item == "Paris" {
			want = " "
		}
		dropped := dropsClosingBrace(engine) && c.Name == "tool_stream" &&
			a.Note == "arguments that are not a JSON object"
		if got := a.Failure + " " + a.Note; got != want && !dropped {
			t.Errorf("%s, %s: got %q, want %q", c, a.Item, got, want)
		}
	}
}
