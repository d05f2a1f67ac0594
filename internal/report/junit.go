package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Time       string          `xml:"time,attr,omitempty"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each run and a case for each check. A run that did
// not complete has one more case, which is an error.
func JUnit(w io.Writer, runs []*replay.Run) error {
	var all junitSuites
	for _, run := range runs {
		suite := junitSuiteOf(run, slices.ContainsFunc(runs, func(other *replay.Run) bool {
			return other.Identity.Upstream != run.Identity.Upstream
		}))
		for _, c := range suite.Cases {
			suite.count(c)
			all.count(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	}
	return err
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

// junitSuiteOf keeps the run's id out of the names, since CI follows a case by name.
func junitSuiteOf(run *replay.Run, nameUpstream bool) junitSuite {
	suite := junitSuite{
		Name: string(run.Suite), Timestamp: run.StartedAt.UTC().Format("2006-01-02T15:04:05"),
		Properties: []junitProperty{{"run_id", run.ID}},
	}
	if configuration := run.Identity.Labels["configuration"]; configuration != "" {
		suite.Name = configuration + "." + suite.Name
	} else if nameUpstream {
		suite.Name = run.Identity.Upstream + "." + suite.Name
	}
	if run.EndedAt != nil {
		suite.Time = fmt.Sprintf("%.3f", run.EndedAt.Sub(run.StartedAt).Seconds())
	}
	if run.Identity.Model != nil {
		suite.Properties = append(suite.Properties, junitProperty{"model", *run.Identity.Model})
	}
	for _, key := range slices.Sorted(maps.Keys(run.Identity.Labels)) {
		suite.Properties = append(suite.Properties, junitProperty{"label." + key, run.Identity.Labels[key]})
	}
	for _, c := range run.Checks {
		suite.Cases = append(suite.Cases, junitCaseOf(suite.Name, c))
	}
	if run.Status != replay.StatusCompleted && run.Status != replay.StatusPlanned {
		why := *cmp.Or(run.Error, new("the run did not complete"))
		problem := &junitProblem{Message: why, Type: string(run.Status)}
		suite.Cases = append(suite.Cases, junitCase{Name: "run", Class: suite.Name, Error: problem})
	}
	return suite
}

func junitCaseOf(suite string, c *replay.Check) junitCase {
	one := junitCase{Name: c.String(), Class: strings.TrimSuffix(suite+"."+c.Group, ".")}
	switch c.Status {
	case replay.CheckPassed:
	case replay.CheckFailed:
		one.Failure = &junitProblem{Message: c.Detail, Type: strings.Join(slices.Sorted(maps.Keys(c.Failures)), " ")}
		for _, a := range c.Attempts {
			if a.Failure != "" {
				line := strings.TrimSpace(a.Item+" request "+a.ID) + ": " + a.Failure
				one.Failure.Text += strings.TrimSuffix(line+": "+a.Note, ": ") + "\n"
			}
		}
	default:
		one.Skipped = &junitProblem{Message: strings.TrimSuffix(string(c.Status)+": "+c.Detail, ": ")}
	}
	return one
}
