package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/server/clients"
	"github.com/streamgauge/streamgauge/internal/store"
)

// serveOptions are the settings of a server, for serve and demo alike.
type serveOptions struct {
	upstreamFlags
	listen, admin string
	token         secretFlags
	allowedHosts  []string
	log           format
	quiet         bool
	simulated     bool

	redis          redisFlags
	fingerprintKey secretFlags
	askUsage       bool
	clients        clients.Rules
	retention      store.Retention
	drainTimeout   time.Duration
}

func (o *serveOptions) registerShared(flags *pflag.FlagSet) {
	flags.Var(addressFlag(&o.listen, "127.0.0.1:8400"), "listen", "the proxy's `ADDRESS`, for clients")
	flags.Var(addressFlag(&o.admin, "127.0.0.1:8401"), "admin", "the admin port's `ADDRESS`, for the dashboard, the API and /metrics")
	o.token.register(flags, "admin-token", "the admin port's bearer `TOKEN`; required off loopback")
	flags.StringArrayVar(&o.allowedHosts, "allow-host", nil, "a further host `NAME` under which clients may reach the listeners; repeat it for several")
	addChoiceFlag(flags, &o.log, "log", "log each request as a line or as its whole record, by `FORMAT`", formatText, formatJSON)
	flags.BoolVar(&o.quiet, "quiet", false, "log no line for each request")
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	var clientKeys []string // read here, since the flag library would print one that is wrong
	cmd := &cobra.Command{
		Use:   "serve --upstream [NAME=]URL",
		Short: "Relay requests to an engine and measure each one",
		Example: `  streamgauge serve --upstream http://127.0.0.1:8080
  streamgauge serve --upstream 127.0.0.1:8000 --ask-usage
  streamgauge serve --upstream coder=127.0.0.1:8000 --upstream embed=127.0.0.1:8080
  streamgauge serve --upstream gpu1=127.0.0.1:8000 --redis redis://10.0.0.5:6379`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			const leastRetention = 1 << 20
			if size := o.retention.Bytes; size > 0 && size < leastRetention {
				return badInputf("--retention-size is %d bytes, which would remove every record: give a unit, like 10GiB", size)
			}
			for _, text := range clientKeys {
				if err := o.clients.NameKey(text); err != nil {
					return badInputf("--client-key: %w", err)
				}
			}
			defer a.saveMemory()()
			s, err := a.startServer(cmd.Context(), o, a.dataDir)
			if err != nil {
				return err
			}
			s.announce(cmd.Context())
			return s.serveUntil(cmd.Context(), a.hurry)
		},
	}
	flags := cmd.Flags()
	o.register(flags)
	o.registerShared(flags)
	flags.BoolVar(&o.askUsage, "ask-usage", false, "get token counts for clients that do not ask for them (vLLM, SGLang, Ollama)")
	o.fingerprintKey.register(flags, "fingerprint-key", "the `KEY` for hashing prompts, the same on all replicas (default: one made in the data directory)")
	flags.StringArrayVar(&clientKeys, "client-key", nil,
		"name the client that sends an API key, as `NAME=KEY`; repeat it for several")
	flags.Var(settings.Repeated(o.clients.NameAddress), "client-address",
		"name the client at an address or in a network, as `NAME=ADDRESS`; repeat it for several")
	flags.Var(settings.Choice(&o.clients.By, clients.ByUserAgent, clients.ByKey, clients.ByAddress), "client-by",
		"tell other clients apart by their `MARK`: user-agent, key (as a keyed hash) or address")
	flags.Var(settings.Duration(&o.retention.Age, "30d"), "retention", "remove live records after this `DURATION`; 0 keeps them")
	flags.Var(settings.Size(&o.retention.Bytes, "1GiB"), "retention-size", "remove the oldest live records above this `SIZE`; 0 is no limit")
	flags.Var(settings.Duration(&o.drainTimeout, "0"), "drain-timeout", "on SIGTERM, cut streams after this `DURATION`; 0 waits for them")
	o.redis.register(flags)
	return cmd
}
