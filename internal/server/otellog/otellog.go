// Package otellog takes the OpenTelemetry SDK's own messages.
package otellog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/resource"
)

// Route gives them to log, as OTEL_LOG_LEVEL asks. That holds for the whole process, so it is for main to call.
func Route(log *slog.Logger) {
	// The SDK's warnings have verbosity 1, its information 4 and its debugging 8.
	levels := map[string]slog.Level{"warn": -1, "info": -4, "debug": -8}
	least, ok := levels[strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_LOG_LEVEL")))]
	if !ok {
		least = slog.LevelError
	}
	otel.SetLogger(logr.FromSlogHandler(sdkLog{log.Handler(), least}))
	// Only the first, since one may come again with every scrape.
	var once sync.Once
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if !errors.Is(err, context.Canceled) && !errors.Is(err, resource.ErrPartialResource) {
			once.Do(func() { log.Warn(fmt.Sprintf("OpenTelemetry: %.300s", err)) })
		}
	}))
}

// sdkLog passes on only a message's words: its values may be headers with keys.
type sdkLog struct {
	slog.Handler
	least slog.Level
}

func (l sdkLog) Enabled(_ context.Context, level slog.Level) bool { return level >= l.least }

func (l sdkLog) Handle(ctx context.Context, r slog.Record) error {
	// The exporter has dealt with the endpoint.
	if r.Message == "parse url" {
		return nil
	}
	return l.Handler.Handle(ctx, slog.NewRecord(r.Time, max(r.Level, slog.LevelInfo), "OpenTelemetry: "+r.Message, 0))
}
