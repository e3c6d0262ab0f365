package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// completeFunction lets a shell complete the name of a function, which follows that many other words.
func (a *App) completeFunction(after int) cobra.CompletionFunc {
	return func(_ *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(words) != after {
			return nil, cobra.ShellCompDirectiveDefault
		}
		names := slices.DeleteFunc(a.Registry.Functions.Names(), func(name string) bool { return !strings.HasPrefix(name, typed) })
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
