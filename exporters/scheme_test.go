package exporters

import "testing"

func TestAnEndpointWithoutASchemeIsPlainOnlyOnAPortOfItsOwn(t *testing.T) {
	for _, name := range []string{"INSECURE", "CERTIFICATE", "CLIENT_CERTIFICATE"} {
		t.Setenv("OTEL_EXPORTER_OTLP_"+name, "")
	}
	for endpoint, want := range map[string]string{
		"collector.test:4318": "http://", "[::1]:4317": "http://",
		"vendor.test:443": "https://", "vendor.test:443/otel": "https://", "vendor.test/otel": "https://",
	} {
		if got := signalTraces.schemeFor(endpoint); got != want {
			t.Errorf("%s gets %s", endpoint, got)
		}
	}
}
