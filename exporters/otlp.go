package exporters

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// destination is where one signal goes. The exporters read the rest from the
// environment, which any option given here would override.
type destination struct {
	grpc bool
	// url is set only where the variable lacks a scheme.
	url string
}

func urlOption[O any](url string, option func(string) O, others ...O) []O {
	if url != "" {
		return append(others, option(url))
	}
	return others
}

// reconnect keeps gRPC from waiting two minutes to notice a Collector's return.
func reconnect() grpc.DialOption {
	config := backoff.DefaultConfig
	config.MaxDelay = 5 * time.Second
	return grpc.WithConnectParams(grpc.ConnectParams{Backoff: config, MinConnectTimeout: 20 * time.Second})
}

func (d destination) spanExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	if d.grpc {
		options := urlOption(d.url, otlptracegrpc.WithEndpointURL, otlptracegrpc.WithDialOption(reconnect()))
		return otlptracegrpc.New(ctx, options...)
	}
	return otlptracehttp.New(ctx, urlOption(d.url, otlptracehttp.WithEndpointURL)...)
}

func (d destination) metricExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	if d.grpc {
		options := urlOption(d.url, otlpmetricgrpc.WithEndpointURL, otlpmetricgrpc.WithDialOption(reconnect()))
		return otlpmetricgrpc.New(ctx, options...)
	}
	return otlpmetrichttp.New(ctx, urlOption(d.url, otlpmetrichttp.WithEndpointURL)...)
}
