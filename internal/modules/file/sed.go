package file

import (
	"context"
	"errors"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Sed makes one substitution in a file with the `sed` program. It returns sed's pid, retcode, stdout and stderr,
// or False if there is no such file. file.replace does the same with Python's expressions, and shows a diff.
type Sed struct {
	OnePath
	// Before is the expression to find.
	Before string `salt:"before,required"`
	// After replaces it.
	After string `salt:"after,required"`
	// Limit keeps to the lines that this expression matches.
	Limit string `salt:"limit,quoted"`
	// Backup ends the name of a copy of the old file, or is False for none.
	Backup suffix `salt:"backup" default:".bak"`
	// Options are sed's own, and end with -e.
	Options string `salt:"options" default:"-r -e"`
	// Flags are those of sed's `s` command.
	Flags string `salt:"flags" default:"g"`
	// EscapeAll takes the special characters of expressions as plain ones.
	EscapeAll bool `salt:"escape_all"`
	// Negate keeps to the lines that limit does not match.
	Negate bool `salt:"negate_match"`
}

func (a Sed) escape(text string) string {
	special := "/"
	if a.EscapeAll {
		special += "^.[$()|*+?{"
	}
	var escaped strings.Builder
	for _, char := range text {
		if strings.ContainsRune(special, char) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(char)
	}
	return escaped.String()
}

func (a Sed) script() string {
	address := ""
	if a.Limit != "" {
		address = "/" + a.escape(a.Limit) + "/"
	}
	if a.Negate {
		address += "!"
	}
	return address + "s/" + a.escape(a.Before) + "/" + a.escape(a.After) + "/" + a.Flags
}

// Run implements call.Function.
func (a Sed) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	path, pathErr := a.Path.Absolute()
	options, optionsErr := shellquote.Split(a.Options)
	if err := errors.Join(pathErr, optionsErr, safefile.Check(path)); err != nil || !safefile.Stat(path).Exists() {
		return false, err
	}
	args := append([]string{"sed", "-i" + string(a.Backup)}, options...)
	output, err := env.Command(ctx, process.Command{Args: append(args, a.script(), path)})
	return job.Result{Value: output.Describe(), Retcode: output.Code}, err
}
