package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/config"
	"brine/internal/host/logfile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/test"
	"brine/internal/ui/output"
)

// commonFlags are the options that each of Salt's commands takes.
type commonFlags struct {
	configDir, saltfile          string
	logLevel, logFile, fileLevel string
	version, versionsReport      bool
}

// add declares the options, and handles those that act before the command runs.
func (f *commonFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVarP(&f.configDir, "config-dir", "c", "", "the `folder` of the settings (default /etc/brine, else /etc/salt)")
	flags.StringVar(&f.saltfile, "saltfile", os.Getenv("SALT_SALTFILE"), "a `file` of options (default ./Saltfile)")
	flags.StringVarP(&f.logLevel, "log-level", "l", "", "the `level` to log at: quiet, error, warning, info or debug")
	flags.StringVar(&f.logFile, "log-file", "", "also log to this `file`")
	flags.StringVar(&f.fileLevel, "log-file-level", "", "the `level` to log at in that file")
	flags.BoolVar(&f.version, "version", false, "show the version")
	flags.BoolVarP(&f.versionsReport, "versions-report", "V", false, "show the versions of Brine, its libraries and the system")
	addIgnored(command, "hard-crash")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		switch {
		case f.version:
			command.Printf("%s %s (Brine %s)\n", saltName(command.Name()), config.SaltVersion, config.Version)
		case f.versionsReport:
			command.Println(test.VersionsText())
		default:
			return applySaltfile(command, f.saltfile)
		}
		return exitStatus(0)
	}
}

// addIgnored accepts switches of Salt's that have nothing to act on in Brine.
func addIgnored(command *cobra.Command, names ...string) {
	for _, name := range names {
		command.Flags().Bool(name, false, "")
		command.Flags().Lookup(name).Hidden = true
	}
}

// addUnsupported declares options of Salt's that Brine refuses by name.
func addUnsupported(command *cobra.Command, names ...string) {
	for _, name := range names {
		name, short, _ := strings.Cut(name, ",")
		command.Flags().FuncP(name, short, "", func(string) error { return fmt.Errorf("the option %w", bind.ErrUnsupported) })
		command.Flags().Lookup(name).Hidden = true
	}
}

// load reads a role's settings. overrides, which may be nil, win over the files.
func (f *commonFlags) load(role config.Role, overrides *value.Dict) (*config.Config, error) {
	return config.Load(f.configDir, role, overrides)
}

// logger logs to stderr, and to the file of --log-file. The file stays open until the process ends.
func (f *commonFlags) logger(stderr io.Writer, settings *config.Config) (*slog.Logger, error) {
	levelName := cmp.Or(f.logLevel, settings.Text("log_level"))
	level, err := logLevel(levelName)
	if err != nil {
		return nil, err
	}
	handler := slog.Handler(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: level}))
	if f.logFile == "" {
		return slog.New(handler), nil
	}
	if level, err = logLevel(cmp.Or(f.fileLevel, settings.Text("log_level_logfile"), levelName)); err != nil {
		return nil, err
	}
	file, err := logfile.Open(f.logFile)
	if err != nil {
		return nil, err
	}
	return slog.New(slog.NewMultiHandler(handler, slog.NewTextHandler(file, &slog.HandlerOptions{Level: level}))), nil
}

func logLevel(name string) (slog.Level, error) {
	switch strings.ToLower(name) {
	case "all", "garbage", "trace", "debug":
		return slog.LevelDebug, nil
	case "profile", "info":
		return slog.LevelInfo, nil
	case "warning", "warn", "":
		return slog.LevelWarn, nil
	case "error":
		return slog.LevelError, nil
	case "critical":
		return slog.LevelError + 4, nil
	case "quiet":
		return slog.LevelError + 8, nil
	}
	return 0, usagef("%q is not a log level: use quiet, critical, error, warning, info or debug", output.Printable(name))
}
