package main

import (
	"errors"

	"github.com/spf13/cobra"
)

// groupCommand only holds others. Without Args, cobra takes a misspelt one for a call for help.
func groupCommand(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: showHelp}
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// needs says what a command's arguments are, where cobra would only count them.
func needs(what string, check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return errors.New("give " + what)
		}
		return nil
	}
}

var needsRunIDs = needs("one or more ids from `streamgauge runs list`", cobra.MinimumNArgs(1))

var optionalRequestID = needs("at most one request's id", cobra.MaximumNArgs(1))

var noArgs = needs("only flags, and no argument", cobra.NoArgs)

// onlyFlags is for commands whose one likely argument is an engine's address.
func onlyFlags(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return errors.New("this command takes only flags: give the engine's address as --upstream URL")
	}
	return nil
}
