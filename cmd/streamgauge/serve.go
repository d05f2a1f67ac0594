package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/server"
	"github.com/streamgauge/streamgauge/internal/server/clients"
	"github.com/streamgauge/streamgauge/internal/server/otellog"
	"github.com/streamgauge/streamgauge/internal/transport/listen"
	"github.com/streamgauge/streamgauge/meter"
)

// serveOptions are the flags of serve, some of which demo has too.
type serveOptions struct {
	server.Config
	upstreams             upstreamFlags
	redis                 redisFlags
	token, fingerprintKey secretFlags
	// clientKeys are parsed later, since the flag library would print one that is wrong.
	clientKeys []string
	gpuMetrics []string
	log        format
	quiet      bool
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve --upstream [NAME=]URL",
		Short: "Relay requests to an engine and measure each one",
		Example: `  streamgauge serve --upstream http://127.0.0.1:8080
  streamgauge serve --upstream 127.0.0.1:8000 --ask-usage
  streamgauge serve --upstream coder=127.0.0.1:8000 --upstream embed=127.0.0.1:8080
  streamgauge serve --upstream gpu1=127.0.0.1:8000 --redis redis://10.0.0.5:6379`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.startServer(cmd.Context(), &o)
			if err != nil {
				return err
			}
			s.Announce(cmd.Context())
			return s.ServeUntil(cmd.Context(), a.force)
		},
	}
	flags := cmd.Flags()
	o.upstreams.register(flags)
	o.registerShared(flags)
	o.redis.register(flags)
	flags.BoolVar(&o.AskUsage, "ask-usage", false,
		"get token counts for clients that do not ask for them (vLLM, SGLang, Ollama)")
	o.fingerprintKey.register(flags, "fingerprint-key",
		"the `KEY` for hashing prompts, the same on all replicas (default: one made in the data directory)")
	flags.StringArrayVar(&o.clientKeys, "client-key", nil,
		"name the client that sends an API key, as `NAME=KEY`; repeat it for several")
	flags.Var(settings.Repeated(o.Clients.NameAddress), "client-address",
		"name the client at an address or in a network, as `NAME=ADDRESS`; repeat it for several")
	addChoiceFlag(flags, &o.Clients.By, "client-by", "tell other clients apart by their `MARK`",
		clients.ByUserAgent, clients.ByKey, clients.ByAddress)
	flags.Var(settings.Duration(&o.SampleInterval, "2s"), "sample-interval",
		"read a busy engine's load and GPUs once in this `DURATION`; 0 never does")
	flags.StringArrayVar(&o.gpuMetrics, "gpu-metrics", nil,
		"read an engine's GPUs from a DCGM exporter, as `[NAME=]URL` (default: nvidia-smi, if it is on this host)")
	flags.Var(settings.Duration(&o.Retention.Age, "30d"), "retention",
		"remove live records after this `DURATION`; 0 keeps them")
	flags.Var(settings.Size(&o.Retention.Bytes, "1GiB"), "retention-size",
		"remove the oldest live records above this `SIZE`; 0 is no limit")
	flags.Var(settings.Duration(&o.DrainTimeout, "0"), "drain-timeout",
		"on SIGTERM, cut streams after this `DURATION`; 0 waits for them")
	return cmd
}

func (o *serveOptions) registerShared(flags *pflag.FlagSet) {
	flags.Var(addressFlag(&o.Listen, "127.0.0.1:8400"), "listen", "the proxy's `ADDRESS`, for clients")
	flags.Var(addressFlag(&o.Admin, "127.0.0.1:8401"), "admin",
		"the admin port's `ADDRESS`, for the dashboard, the API and /metrics")
	o.token.register(flags, "admin-token", "the admin port's bearer `TOKEN`; required off loopback")
	flags.StringArrayVar(&o.AllowedHosts, "allow-host", nil,
		"a further host `NAME` under which clients may reach the listeners; repeat it for several")
	addChoiceFlag(flags, &o.log, "log", "log each request as a line or as its whole record, by `FORMAT`",
		formatText, formatJSON)
	flags.BoolVar(&o.quiet, "quiet", false, "log no line for each request")
}

func addressFlag(target *string, initial string) pflag.Value {
	return settings.Parsed(target, initial, listen.ParseAddress)
}

// load completes the server's configuration from the flags that are not part of it.
func (o *serveOptions) load() (err error) {
	const leastRetention = 1 << 20
	if size := o.Retention.Bytes; size > 0 && size < leastRetention {
		return input.Mistakef("--retention-size is %d bytes, which would remove every record: "+
			"give a unit, like 10GiB", size)
	}
	// llama.cpp checks for a client that has left only after a second without an answer to give.
	if o.SampleInterval > 0 && o.SampleInterval < 2*time.Second {
		return input.Mistakef("--sample-interval is under 2s, which would hold an engine up: give 2s or more, or 0")
	}
	for _, text := range o.clientKeys {
		if err := o.Clients.NameKey(text); err != nil {
			return input.Mistakef("--client-key: %w", err)
		}
	}
	if err := errors.Join(o.token.load(), o.fingerprintKey.load()); err != nil {
		return err
	}
	o.AdminToken, o.FingerprintKey = o.token.value, o.fingerprintKey.value
	o.Fleet, err = o.redis.load()
	if err != nil {
		return err
	}
	o.Upstreams, o.RootCAs, err = o.upstreams.load()
	if err != nil {
		return err
	}
	for _, text := range o.gpuMetrics {
		if err := engine.GiveGPUMetrics(o.Upstreams, text); err != nil {
			return input.Mistakef("--gpu-metrics: %w", err)
		}
	}
	return nil
}

func (a *app) startServer(ctx context.Context, o *serveOptions) (*server.Server, error) {
	signal.Ignore(syscall.SIGPIPE) // a closed log pipe must not end the proxy
	if err := o.load(); err != nil {
		return nil, err
	}
	o.DataDir, o.Version, o.Keys, o.Log = a.dataDir, version(), a.private().Keys, a.newLogger(o.log)
	otellog.Route(o.Log)
	page, writeJSON := a.page(a.stdout), report.JSONLines[meter.Record](a.stdout)
	page.SeveralUpstreams = len(o.Upstreams) > 1
	o.Print = func(r *meter.Record) {
		switch {
		case o.quiet:
		case o.log == formatJSON:
			_ = writeJSON(*r) // a log that has gone cannot be told
		default:
			page.Line(r)
		}
	}
	return server.Start(ctx, a.force, o.Config)
}
