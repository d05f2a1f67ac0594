package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// A pair is one figure as a record has it and as the engine has it.
type pair struct {
	ours   string
	record func(*meter.Record) *float64
	// llama.cpp puts its figures into the response. vLLM's are the first of these histograms that it has.
	timing     string
	server     func(*meter.ServerFigures) *float64
	histograms []string
}

var pairs = []pair{
	{
		ours:       "first output, ms",
		record:     func(r *meter.Record) *float64 { return r.TimeToFirstOutputMS },
		timing:     "prompt_ms",
		server:     func(s *meter.ServerFigures) *float64 { return s.PrefillMS },
		histograms: []string{"vllm:time_to_first_token_seconds"},
	},
	{
		ours:       "generation, ms",
		record:     func(r *meter.Record) *float64 { return r.GenerationMS },
		timing:     "predicted_ms",
		server:     func(s *meter.ServerFigures) *float64 { return s.DecodeMS },
		histograms: []string{"vllm:request_decode_time_seconds"},
	},
	{
		ours:   "decode, tok/s",
		record: func(r *meter.Record) *float64 { return r.DecodeTokS },
		timing: "predicted_per_second",
		server: func(s *meter.ServerFigures) *float64 { return s.DecodeTokS },
	},
	{
		ours:       "inter-token, ms",
		record:     func(r *meter.Record) *float64 { return r.MeanInterTokenLatencyMS },
		histograms: []string{"vllm:inter_token_latency_seconds", "vllm:time_per_output_token_seconds"},
	},
	{
		ours:       "end to end, ms",
		record:     func(r *meter.Record) *float64 { return &r.E2EMS },
		histograms: []string{"vllm:e2e_request_latency_seconds"},
	},
}

// agreement sends one request at a time to a real engine that is otherwise idle, so that
// what its histograms grow by is that request's.
func (b *bench) agreement(ctx context.Context, args []string) error {
	const requests = 20
	base, err := engine.ParseURL(args[0])
	if err != nil {
		return err
	}
	proxy, model, stop, err := b.startProxyToReal(ctx, base.String())
	if err != nil {
		return err
	}
	defer stop()
	var ids []string
	var totals []metrics     // after each request
	for range requests + 1 { // the first warms up
		id, err := generateText(ctx, proxy.address, model, 100, 200)
		if err != nil {
			return err
		}
		wait(ctx, 200*time.Millisecond)              // vLLM counts a request after its last byte
		now, _ := scrape(base.String() + "/metrics") // llama.cpp need not have any
		ids = append(ids, id)
		totals = append(totals, now)
	}
	records, err := proxy.records(len(ids))
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Medians of %d requests\tstreamgauge\tthe engine\tits name\tdifference\tlargest\n", requests)
	for _, p := range pairs {
		var name string
		var ours, theirs, differences, sizes []float64
		for i := 1; i < len(ids); i++ {
			record := records[ids[i]]
			var reported *float64
			name, reported = p.reported(record, totals[i-1], totals[i])
			if reported != nil && p.record(record) != nil {
				own := *p.record(record)
				ours = append(ours, own)
				theirs = append(theirs, *reported)
				differences = append(differences, own-*reported)
				sizes = append(sizes, math.Abs(own-*reported))
			}
		}
		if len(ours) == requests {
			fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%s\t%+.2f\t%.2f\n", p.ours,
				percentile(ours, 50), percentile(theirs, 50), name, percentile(differences, 50), percentile(sizes, 100))
		} else if len(ours) > 0 {
			fmt.Fprintf(table, "%s\tonly %d requests have both figures\n", p.ours, len(ours))
		}
	}
	return table.Flush()
}

// reported gives the engine's figure for a request, or nil.
func (p pair) reported(r *meter.Record, before, after metrics) (name string, value *float64) {
	for _, name := range p.histograms {
		if before[name] != nil && after[name] != nil {
			was := before[name].GetMetric()[0].GetHistogram()
			is := after[name].GetMetric()[0].GetHistogram()
			if samples := is.GetSampleCount() - was.GetSampleCount(); samples > 0 {
				return name, new((is.GetSampleSum() - was.GetSampleSum()) * 1000 / float64(samples))
			}
		}
	}
	if p.server == nil || r.Server == nil {
		return "", nil
	}
	return p.timing, p.server(r.Server)
}

// startProxyToReal also gives the engine's first model.
func (b *bench) startProxyToReal(ctx context.Context, url string) (p *process, model string, stop func(), err error) {
	collector, err := b.startEngine(ctx, "")
	if err != nil {
		return nil, "", nil, err
	}
	p, err = b.startProxyTo(ctx, url, collector.address)
	if err != nil {
		collector.stop()
		return nil, "", nil, err
	}
	stop = func() {
		p.stop()
		collector.stop()
	}
	var models struct{ Data []struct{ ID string } }
	if err := getJSON("http://"+p.address+"/v1/models", &models); err != nil || len(models.Data) == 0 {
		stop()
		return nil, "", nil, errors.Join(fmt.Errorf("%s lists no model", url), err)
	}
	return p, models.Data[0].ID, stop, nil
}

// generateText asks for so many tokens after a new prompt of so many short sentences, and gives the record's id.
func generateText(ctx context.Context, address, model string, sentences, tokens int) (string, error) {
	return chat(ctx, address, model, tokens, newQuestion(sentences))
}

func newQuestion(sentences int) engine.Message {
	text := fmt.Sprint(time.Now().Nanosecond(), strings.Repeat(" Describe the harbour.", sentences))
	return engine.Message{Role: "user", Content: text}
}

func chat(ctx context.Context, address, model string, tokens int, messages ...engine.Message) (string, error) {
	return chatIn(ctx, "", address, model, tokens, messages)
}

// chatIn names the conversation, unless that is empty.
func chatIn(
	ctx context.Context, conversation, address, model string, tokens int, messages []engine.Message,
) (string, error) {
	body, _ := json.Marshal(engine.ChatRequest{ // it has only plain fields
		Model: model, MaxTokens: tokens, IgnoreEOS: true, Stream: true, Messages: messages,
	})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+engine.ChatPath,
		bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	if conversation != "" {
		req.Header.Set("X-Streamgauge-Conversation", conversation)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if res.StatusCode != http.StatusOK {
		err = fmt.Errorf("the engine answered %s: %.200s", res.Status, answer)
	}
	return res.Header.Get("X-Streamgauge-Id"), err
}
