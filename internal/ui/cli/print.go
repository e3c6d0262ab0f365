package cli

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"brine/internal/config"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
	"brine/internal/ui/output"
)

const junitOutputter = "junit"

// outputFlags are the options that shape what a command prints.
type outputFlags struct {
	outputter, indent, file   string
	stateOutput, stateVerbose string
	appendToFile, onlyChanges bool
	// ofJob is set for a command that shows a job's targets, which junit needs.
	ofJob               bool
	noColor, forceColor bool
}

func (f *outputFlags) add(command *cobra.Command) {
	f.ofJob = slices.Contains([]string{"call", "exec", "ssh", "why", "plan", "dev"}, command.Name())
	flags := command.Flags()
	flags.StringVar(&f.outputter, "out", "", "the `outputter`: nested, highstate, json, yaml, junit, txt, raw, quiet and others")
	flags.StringVar(&f.indent, "out-indent", "", "indent json and yaml by this many `spaces`; a negative number gives one line")
	flags.StringVar(&f.file, "out-file", "", "write the output to this `file`")
	flags.BoolVar(&f.appendToFile, "out-file-append", false, "add to that file rather than replace it")
	flags.StringVar(&f.stateOutput, "state-output", "", "the `mode` to show states in: full, terse, mixed, changes or filter")
	flags.StringVar(&f.stateVerbose, "state-verbose", "", "False hides the states that succeeded without changes")
	flags.BoolVar(&f.onlyChanges, "output-diff", false, "show only the states that changed or failed")
	flags.BoolVar(&f.noColor, "no-color", false, "never use colour")
	flags.BoolVar(&f.forceColor, "force-color", false, "use colour although the output is not a terminal")
}

// printer prints results as the options and the settings ask.
type printer struct {
	to io.Writer
	// outputter is the one that the user chose, if any.
	outputter string
	options   output.Options
}

// printer checks the options and opens the output, so that a fault shows before a job starts.
// A file stays open until the process ends.
func (f *outputFlags) printer(stdout io.Writer, settings *config.Config) (*printer, error) {
	options, err := config.Section[output.Options](settings)
	if err != nil {
		return nil, err
	}
	printer := &printer{to: stdout, outputter: cmp.Or(f.outputter, settings.Text("output")), options: options}
	if err := output.Check(cmp.Or(printer.outputter, "nested")); err != nil && (printer.outputter != junitOutputter || !f.ofJob) {
		return nil, usageError{err}
	}
	if path := cmp.Or(f.file, settings.Text("output_file")); path != "" {
		mode := os.O_TRUNC
		if f.appendToFile || value.Truthy(settings.Values.At("output_file_append")) {
			mode = os.O_APPEND
		}
		if printer.to, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o644); err != nil {
			return nil, err
		}
	}
	if f.indent != "" {
		printer.options.Indent = yaml.ParseArgument(f.indent)
	}
	if f.stateVerbose != "" {
		printer.options.StateVerbose = value.Truthy(yaml.ParseArgument(f.stateVerbose))
	}
	printer.options.StateOutput = cmp.Or(f.stateOutput, options.StateOutput)
	printer.options.StateOutputDiff = f.onlyChanges || options.StateOutputDiff
	wanted := settings.Values.At("color") != false && os.Getenv("NO_COLOR") == ""
	printer.options.Color = !f.noColor && (f.forceColor || wanted && isTerminal(printer.to))
	return printer, nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// print shows a result, whose value is usually a dict from machines to their returns.
func (p *printer) print(result job.Result) error {
	if p.outputter == junitOutputter {
		return usagef("--out=junit shows a job that is waited for")
	}
	options := p.options
	options.Retcode = result.Retcode
	return output.Write(p.to, cmp.Or(p.outputter, result.Outputter, "nested"), result.Value, options)
}
