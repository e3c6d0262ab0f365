package cli

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// prepareArgs reads the words that --args-stdin adds, and spells each option out in full.
func (a *App) prepareArgs(command *cobra.Command, args []string) ([]string, error) {
	if command.Flags().Lookup("args-stdin") != nil && slices.Contains(args, "--args-stdin") {
		text, err := io.ReadAll(a.Stdin)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			args = append(args, strings.TrimRight(line, "\r\n"))
		}
	}
	if !command.HasParent() {
		return args, nil
	}
	command.InitDefaultHelpFlag()
	prepared := slices.Clone(args)
	for i := 0; i < len(prepared) && prepared[i] != "--"; i++ {
		option, isOption := strings.CutPrefix(prepared[i], "--")
		if !isOption {
			continue
		}
		name, argument, hasArgument := strings.Cut(option, "=")
		flag, err := findFlag(command.Flags(), name)
		if err != nil {
			return nil, err
		}
		prepared[i] = "--" + flag.Name
		if hasArgument {
			prepared[i] += "=" + argument
		} else if flag.NoOptDefVal == "" {
			i++ // The next word is its value.
		}
	}
	return prepared, nil
}

// findFlag takes Salt's other spellings of an option, and any beginning that only one option has.
func findFlag(flags *pflag.FlagSet, written string) (*pflag.Flag, error) {
	name := strings.NewReplacer("_", "-", "colour", "color").Replace(written)
	for _, spelling := range []string{name, strings.Replace(name, "output", "out", 1), strings.TrimSuffix(name, "umentation")} {
		if flag := flags.Lookup(spelling); flag != nil {
			return flag, nil
		}
	}
	var all, matching []string
	flags.VisitAll(func(flag *pflag.Flag) {
		all = append(all, flag.Name)
		if strings.HasPrefix(flag.Name, name) {
			matching = append(matching, flag.Name)
		}
	})
	switch len(matching) {
	case 0:
		return nil, usagef("no such option: --%s%s", written, source.Suggest(name, all))
	case 1:
		return flags.Lookup(matching[0]), nil
	}
	return nil, usagef("the option --%s could be --%s", written, strings.Join(matching, " or --"))
}

// applySaltfile sets the options that a Saltfile gives for this command, unless the command line did.
func applySaltfile(command *cobra.Command, path string) error {
	if path == "" {
		path = "Saltfile"
	} else if _, err := os.Stat(path); err != nil {
		return usageError{err}
	}
	file, sections, err := config.ReadDict(path)
	if err != nil {
		return err
	}
	options, _ := sections.At(saltName(command.Name())).(*value.Dict)
	for _, entry := range options.Entries() {
		flag, err := findFlag(command.Flags(), value.Str(entry.Key))
		if err == nil && !flag.Changed {
			err = command.Flags().Set(flag.Name, value.Str(entry.Value))
		}
		if err != nil {
			return file.Locate(entry.Offset).Wrap(err)
		}
	}
	return nil
}

// argumentFlags are the options of a command that calls a function.
type argumentFlags struct {
	unparsed []string
}

func (f *argumentFlags) add(command *cobra.Command) {
	command.Flags().StringSliceVar(&f.unparsed, "no-parse", nil, "keep the keyword arguments with these `names` as text")
	command.Flags().Bool("args-stdin", false, "read more options and arguments from standard input, one a line")
}

// parse types the words after a function's name, as Salt does.
func (f *argumentFlags) parse(words []string) ([]value.Value, *value.Dict) {
	return call.ParseArguments(words, func(name, text string) value.Value {
		if slices.Contains(f.unparsed, name) {
			return text
		}
		return yaml.ParseArgument(text)
	})
}
