package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/server/top"
)

func (a *app) topCommand() *cobra.Command {
	var address string
	var token secretFlags
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Watch a running server: requests in flight, the engines' queues, and the current findings",
		Long: `Watch a running server: requests in flight, the engines' queues, and the current findings.

Without a terminal it prints one view and ends.`,
		Example: "  streamgauge top\n  streamgauge top --server 10.0.0.7:8401 --admin-token-file token",
		Args:    onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := token.load(); err != nil {
				return err
			}
			server, err := runs.NewClient(address, token.value)
			if err != nil {
				return err
			}
			if !isTerminal(a.stdout) || a.getenv("TERM") == "dumb" {
				return top.Print(cmd.Context(), server, a.page(a.stdout))
			}
			return top.Show(cmd.Context(), server, a.page(a.stdout), os.Stdout)
		},
	}
	cmd.Flags().StringVar(&address, "server", "127.0.0.1:8401", "the `ADMIN_URL` of a running server")
	token.register(cmd.Flags(), "admin-token", "that server's `TOKEN`")
	return cmd
}
