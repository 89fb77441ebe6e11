package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// completeChoices has the shell offer the values that a flag's help lists, as in "the format: text, json or sarif".
func completeChoices(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_, list, _ := strings.Cut(flag.Usage, ": ")
		choices := strings.Split(strings.Replace(list, " or ", ", ", 1), ", ")
		if len(choices) > 1 && !strings.Contains(strings.Join(choices, ""), " ") {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
		}
	})
	for _, sub := range cmd.Commands() {
		completeChoices(sub)
	}
}
