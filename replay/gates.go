package replay

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/streamgauge/streamgauge/replay/internal/grade"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

const (
	groupFunction = "function"
	groupQuality  = "quality"
	gateRetrieval = "retrieval"
	gateVoice     = "voice"
	gateSuiteFile = "suite_file"
	gateToolLong  = "tool_long"
	shortPrompt   = 200 // a rough size, for totals
)

// A gate checks that one thing works.
type gate struct {
	group, name string
	// requests is how many one repeat sends if all goes well.
	requests int
	try      func(*gateRun)
}

var gates = []gate{
	{groupFunction, "code", 1, tryCode},
	{groupFunction, "json", 1, tryJSON},
	{groupFunction, "json_schema", 1, tryJSONSchema},
	{groupFunction, "tool", 1, tryTool},
	{groupFunction, "tool_stream", 1, tryToolStream},
	{groupFunction, "tool_parallel", parallelCalls, tryToolParallel},
	{groupFunction, gateToolLong, 1, tryToolLong},
	{groupFunction, "tool_result", 2, tryToolResult},
	{"session", "session", sessionTurns, trySession},
	{checkThinking, checkThinking, 2, tryThinking},
	{gateRetrieval, gateRetrieval, text.HaystackQuestions, tryRetrieval},
	{"vision", "vision", 4, tryVision},
	{gateVoice, gateVoice, 4, tryVoice},
	{groupQuality, groupQuality, diagnosticItems, tryDiagnostic},
	{groupQuality, gateSuiteFile, 0, trySuiteFile},
}

func (p Plan) selects(name, group string) bool {
	return len(p.Gates) == 0 || slices.Contains(p.Gates, name) || slices.Contains(p.Gates, group)
}

// longSizes are a baseline, and then the window.
func longSizes(window int) []int {
	const baseline = 8 << 10
	switch {
	case window == 0:
		return []int{baseline}
	case window < baseline*3/2:
		return []int{max(window, 1024)}
	}
	return []int{baseline, window}
}

func (r *runner) layOutGates() (steps []step) {
	r.plan.Contexts = orElse(r.plan.Contexts, longSizes(r.window)...)
	add := func(g gate, target *int, depth *float64, repeats int) {
		c := r.addCheck(g.name, target)
		c.Group = g.group
		c.Depth = depth
		for repeat := 1; repeat <= repeats; repeat++ {
			steps = append(steps, r.gateStep(g, c, repeat))
		}
	}
	for _, g := range gates {
		switch {
		case !r.plan.selects(g.name, g.group):
		case g.name == gateSuiteFile && r.plan.SuiteFile == nil:
		case g.name == gateSuiteFile:
			g.requests = len(r.plan.SuiteFile.Evals)
			add(g, nil, nil, r.plan.Repeat)
		case g.name == gateToolLong:
			add(g, new(slices.Max(r.plan.Contexts)), nil, r.plan.Repeat)
		case g.name == gateRetrieval:
			// Each try is a long prefill, so the depths stand in for repeats.
			for _, target := range slices.Sorted(slices.Values(r.plan.Contexts)) {
				for _, depth := range retrievalDepths {
					add(g, &target, &depth, (r.plan.Repeat+len(retrievalDepths)-1)/len(retrievalDepths))
				}
			}
		default:
			add(g, nil, nil, r.plan.Repeat)
		}
	}
	return steps
}

func (r *runner) gateStep(g gate, c *Check, repeat int) step {
	tokens := shortPrompt
	if c.TargetTokens != nil {
		tokens = r.sizeOf(*c.TargetTokens).aim()
	}
	s := step{
		name:    "the gate " + c.String(),
		part:    c,
		seconds: r.speed.seconds(float64(tokens), float64(g.requests*r.plan.AnswerTokens)),
	}
	s.totals.add(g.requests, tokens, r.answerBudget(tokens))
	s.run = func(ctx context.Context) []result {
		// A refusal would be the same again, but a thinking switch may work only at times.
		if c.Status == CheckUnsupported && g.name != checkThinking {
			return nil
		}
		t := &gateRun{
			runner: r,
			ctx:    ctx,
			check:  c,
			repeat: repeat,
			tokens: tokens,
			random: r.randomFor(c.String(), repeat),
		}
		g.try(t)
		return t.results
	}
	return s
}

// randomFor gives each gate and repeat its own questions, whichever others are run.
func (r *runner) randomFor(gate string, repeat int) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprint(hash, gate, repeat)
	return rand.New(rand.NewPCG(uint64(r.plan.Seed), hash.Sum64()))
}

func (c *Check) summarizeGate(plan Plan, all records) {
	c.Items = nil
	if c.Attempted == 0 {
		c.Status = CheckUnsupported
		c.Detail = notesOf(c.Attempts, grade.FailNotOffered)
		return
	}
	if *c.PassRate >= plan.MinPassRate {
		c.Status = CheckPassed
	}
	if lacking := notesOf(c.Attempts, grade.FailNotOffered); lacking != "" {
		c.Detail += "; left out: " + lacking
	}
	passed := map[string]bool{}
	for _, a := range c.Attempts {
		if earlier, seen := passed[a.Item]; a.Failure != grade.FailNotOffered {
			passed[a.Item] = a.Failure == "" && (earlier || !seen)
		}
	}
	c.Items = &Items{Distinct: len(passed), High: 1}
	for _, ok := range passed {
		if ok {
			c.Items.Passed++
		}
	}
	// Clopper and Pearson's interval, which holds for small counts too.
	yes := float64(c.Items.Passed)
	no := float64(c.Items.Distinct - c.Items.Passed)
	if yes > 0 {
		c.Items.Low = distuv.Beta{Alpha: yes, Beta: no + 1}.Quantile(0.025)
	}
	if no > 0 {
		c.Items.High = distuv.Beta{Alpha: yes + 1, Beta: no}.Quantile(0.975)
	}
	if c.Name == gateVoice {
		c.addVoiceFigures(all)
	}
}
