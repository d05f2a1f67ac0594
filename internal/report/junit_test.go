package report_test

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/replay"
)

func TestJUnitHasACaseForEachCheckAndAnErrorForAnUnfinishedRun(t *testing.T) {
	gates := &replay.Run{
		ID: "a", Suite: replay.SuiteGates, Status: replay.StatusCompleted,
		Identity: replay.Identity{Labels: map[string]string{"configuration": "fp8"}},
		Checks: []*replay.Check{
			{Name: "retrieval", Group: "retrieval", Status: replay.CheckPassed, TargetTokens: new(2048), Depth: new(0.5)},
			{
				Name: "tool", Group: "function", Status: replay.CheckFailed, Detail: "</failure> & \x1b",
				Counts:   replay.Counts{Failures: map[string]int{"tool_call_failed": 1}},
				Attempts: []replay.Attempt{{ID: "good"}, {ID: "r2", Failure: "tool_call_failed", Note: "no call"}},
			},
			{Name: "vision", Status: replay.CheckUnsupported}, {Name: "voice", Status: replay.CheckNotRun},
		},
	}
	var out bytes.Buffer
	err := report.JUnit(&out, []*replay.Run{
		gates, {Suite: replay.SuiteContext, Status: replay.StatusFailed, Error: new("wrong key")}, {Status: replay.StatusInterrupted},
	})
	if err != nil {
		t.Fatal(err)
	}
	var read struct {
		Messages []struct {
			Text string `xml:"message,attr"`
		} `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal(out.Bytes(), &read); err != nil || len(read.Messages) != 1 || read.Messages[0].Text != "</failure> & \uFFFD" {
		t.Errorf("read %+v, %v", read, err)
	}
	for _, want := range []string{
		`<testsuites tests="6" failures="1" errors="2" skipped="2">`,
		`<testsuite name="fp8.gates" tests="4" failures="1" errors="0" skipped="2"`,
		`<testcase name="retrieval at 2k, 50%" classname="fp8.gates.retrieval"></testcase>`,
		`type="tool_call_failed">request r2: tool_call_failed: no call`,
		`<skipped message="unsupported">`, `<error message="wrong key" type="failed">`, `type="interrupted"`,
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %s in:\n%s", want, &out)
		}
	}
}

func TestJUnitTellsInterleavedRunsApart(t *testing.T) {
	on := func(upstream string) *replay.Run {
		return &replay.Run{Suite: replay.SuiteGates, Identity: replay.Identity{Upstream: upstream}}
	}
	for want, other := range map[string]string{`name="a.gates"`: "b", `name="gates"`: "a"} {
		var out bytes.Buffer
		if err := report.JUnit(&out, []*replay.Run{on("a"), on(other)}); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("no %s in (%v):\n%s", want, err, &out)
		}
	}
}
