package exporters_test

import (
	"context"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/exporters"
)

func TestTrafficOutlastsAnOutageAndExportResumes(t *testing.T) {
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		for _, outage := range []string{"down", "hung", "refusing"} {
			t.Run(protocol+" "+outage, func(t *testing.T) {
				r := start(t, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_BSP_SCHEDULE_DELAY=5", "OTEL_BSP_EXPORT_TIMEOUT=100",
					"OTEL_METRIC_EXPORT_INTERVAL=20", "OTEL_METRIC_EXPORT_TIMEOUT=100")
				chat, address := r.relay(), r.server.Listener.Addr().String()
				switch outage {
				case "down":
					r.server.CloseClientConnections()
					r.server.Close()
				case "hung":
					r.misbehave(false, make(chan struct{}))
				default:
					r.misbehave(true, nil)
				}
				several := regexp.MustCompile(`export_failures_total\S+ ([3-9]|\d\d)`)
				await(t, "several failures of each signal", func() bool {
					if body := chat("Hello"); !strings.HasSuffix(body, "[DONE]\n\n") {
						t.Fatalf("the stream was harmed: %s", body)
					}
					return len(several.FindAllString(r.scrape(), -1)) == 2
				})
				if lines := r.log.all(); len(lines) != 1 || !strings.Contains(lines[0], "traffic is unaffected") {
					t.Errorf("want one line in the log:\n%s", &r.log)
				}

				if r.misbehave(false, nil); outage == "down" {
					r.listen(t, address, false)
				}
				before := len(r.exports.all())
				await(t, "export to resume", func() bool {
					chat("Hello")
					return len(r.spans.all()) > 0 && len(r.exports.all()) > before && strings.Contains(r.log.String(), "OpenTelemetry again")
				})
			})
		}
	}
}

func TestASlowCollectorFillsABoundedQueue(t *testing.T) {
	for variable, limit := range map[string]int{"": 2048, "OTEL_BSP_MAX_QUEUE_SIZE=10": 10} {
		r, held := start(t, variable, "OTEL_EXPORTER_OTLP_TIMEOUT=600000", "OTEL_BSP_EXPORT_TIMEOUT=600000", "OTEL_BSP_SCHEDULE_DELAY=5"), make(chan struct{})
		r.misbehave(false, held)
		for range limit + 50 {
			r.send(served())
		}
		close(held)
		await(t, "the log", func() bool { return len(r.log.all()) > 0 })
		r.send(served())
		equal(t, "dropped", r.values("streamgauge.spans.dropped")[""], 50)
		equal(t, "failed exports", r.values("streamgauge.export.failures")[""], 0)
		equal(t, "spans", len(r.spans.all()), limit+1)
		if lines := r.log.all(); len(lines) != 2 || !strings.Contains(lines[0], "some were dropped") || !strings.Contains(lines[1], "again") {
			t.Errorf("the log is:\n%s", &r.log)
		}
	}
}

func TestAShutdownThatCutsAnExportShortIsNoFailure(t *testing.T) {
	r := start(t, "OTEL_METRIC_EXPORT_INTERVAL=5")
	r.misbehave(false, make(chan struct{}))
	await(t, "an export to hang", r.hasHeld.Load)
	r.misbehave(false, nil)
	r.stop()
	equal(t, "log", r.log.String(), "")
}

type unreadLog struct{ until context.Context }

func (l unreadLog) Write(p []byte) (int, error) {
	<-l.until.Done()
	return len(p), nil
}

func TestALogThatNobodyReadsDoesNotHoldUpAShutdown(t *testing.T) {
	r := start(t)
	r.misbehave(true, nil)
	e, stopped := must(exporters.New(t.Context(), exporters.Config{Logger: slog.New(slog.NewTextHandler(unreadLog{t.Context()}, nil))})), make(chan bool, 1)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { e.Shutdown(ctx); stopped <- true }()
	await(t, "the last export", func() bool { return len(r.calls.all()) > 0 })
	cancel()
	await(t, "the shutdown", func() bool { return len(stopped) > 0 })
}
