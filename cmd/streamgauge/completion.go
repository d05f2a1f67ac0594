package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/settings"
)

// choicesKey annotates a flag with the words that it takes.
const choicesKey = "streamgauge-choices"

// offer lists the words that a flag takes, in its help and for the shell.
func offer[S ~string](flags *pflag.FlagSet, name string, choices ...S) {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	cobra.CheckErr(flags.SetAnnotation(name, choicesKey, words))
	flags.Lookup(name).Usage += ": " + settings.Join(words)
}

// addChoiceFlag adds a flag that takes one of the choices, and starts as the first.
func addChoiceFlag[S ~string](flags *pflag.FlagSet, target *S, name, usage string, choices ...S) {
	flags.Var(settings.Choice(target, choices...), name, usage)
	offer(flags, name, choices...)
}

// otherChoices are the words of flags that other packages define and check.
var otherChoices = map[string]string{
	"api": "chat completions responses messages llamacpp_completion " +
		"ollama_chat ollama_generate embeddings rerank transcription speech",
	"outcome":      "ok http_error stream_error truncated client_abort upstream_error",
	"source":       "live replay all",
	"arrival":      "constant poisson",
	"cache":        "cold warm shared",
	"gates":        "function session thinking retrieval vision voice quality",
	"thinking":     "on off low medium high",
	"words-policy": "observe strict",
	"fail-on":      "gates worse inconclusive",
}

// addCompletionCommand adds cobra's, which by itself would answer an unknown shell with help and success.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	cmd.Short, cmd.RunE = "Print the completion script for bash, zsh, fish or powershell", showHelp
}

// addCompletions keeps the shell from offering files where no file is wanted.
// A flag's placeholder and a command's usage line say where one is.
func addCompletions(cmd *cobra.Command) {
	if !strings.Contains(cmd.Use, " FILE") && cmd.Name() != "compare" && !cmd.HasSubCommands() {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	complete := func(f *pflag.Flag) {
		switch placeholder, _ := pflag.UnquoteUsage(f); placeholder {
		case "", "FILE": // a switch has no placeholder
		case "DIR":
			directories := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(f.Name, directories))
		default:
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(f.Name, completeWords(f)))
		}
	}
	cmd.Flags().VisitAll(complete)
	cmd.PersistentFlags().VisitAll(complete)
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

// completeWords completes the last word of a list with commas.
func completeWords(f *pflag.Flag) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (all []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, word := range slices.Concat(f.Annotations[choicesKey], strings.Fields(otherChoices[f.Name])) {
			if strings.HasPrefix(earlier+word, typed) {
				all = append(all, earlier+word)
			}
		}
		return all, cobra.ShellCompDirectiveNoFileComp
	}
}
