// Package cmd runs users' commands and scripts.
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/charset"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Options say how a command runs.
type Options struct {
	// Cwd is the folder to run in. The default is the user's home.
	Cwd string `salt:"cwd"`
	// Stdin is the command's input, in which \n stands for a newline.
	Stdin string `salt:"stdin,literal"`
	// RunAs is the user to run as, with the environment of their login.
	RunAs string `salt:"runas"`
	// Group is the group to run as.
	Group string `salt:"group"`
	// Shell is the shell to use. The default is the `shell` grain. It may be `powershell` or `pwsh`, and on Windows `cmd`.
	Shell string `salt:"shell"`
	// PythonShell passes the command to the shell, instead of splitting it into words.
	// It is on for a command line, and off in a template.
	PythonShell *bool `salt:"python_shell"`
	// Env holds variables to set, as a dict or a list of dicts.
	Env Variables `salt:"env"`
	// CleanEnv leaves out every variable but those.
	CleanEnv bool `salt:"clean_env,keyword"`
	// Template is an engine to render the command and cwd with or, for a script, its source.
	Template string `salt:"template,keyword"`
	// Rstrip removes white space from the end of the output.
	Rstrip bool `salt:"rstrip,keyword" default:"true"`
	// Umask is the command's umask, in octal.
	Umask *safefile.Mode `salt:"umask,keyword"`
	// OutputEncoding is the encoding of the output, if not UTF-8.
	OutputEncoding string `salt:"output_encoding,keyword"`
	// HideOutput returns no output.
	HideOutput bool `salt:"hide_output,keyword"`
	// Timeout ends the command, and all that it started, after this many seconds.
	Timeout time.Duration `salt:"timeout,keyword"`
	// ResetLocale sets the LC_ variables to C.
	ResetLocale bool `salt:"reset_system_locale,keyword" default:"true"`
	// IgnoreRetcode keeps the exit code from failing the job. It does not keep it from failing a state.
	IgnoreRetcode bool `salt:"ignore_retcode,keyword"`
	// Saltenv is the environment of a script's source and a template's imports.
	Saltenv string `salt:"saltenv,keyword"`
	// RedirectStderr sends standard error to standard output. It is on for cmd.run and cmd.shell.
	RedirectStderr *bool `salt:"redirect_stderr,keyword"`
	// Background starts the command and does not wait for it.
	Background bool `salt:"bg,keyword"`
	// PrependPath is put before PATH.
	PrependPath string `salt:"prepend_path,keyword"`
	// SuccessRetcodes are exit codes that count as 0.
	SuccessRetcodes bind.CommaList `salt:"success_retcodes,keyword"`
	// SuccessStdout are texts that make the exit code 0 when standard output holds one.
	SuccessStdout bind.CommaList `salt:"success_stdout,keyword"`
	// SuccessStderr is the same for standard error.
	SuccessStderr bind.CommaList `salt:"success_stderr,keyword"`
	// RawStdin leaves \n in stdin as it is.
	RawStdin bool `salt:"stdin_raw_newlines,keyword"`
	// Extra are variables for a script's template, and are otherwise ignored.
	Extra *value.Dict `salt:",extra"`

	_ bind.Ignored     `salt:"output_loglevel log_callback use_vt password,keyword"`
	_ bind.Unsupported `salt:"root encoded_cmd pillarenv pillar windows_codepage,keyword"`

	// jsonDepth, if set, has PowerShell print its objects as JSON.
	jsonDepth *int
}

// outcome is what a command did.
type outcome struct {
	process.Output
	timedOut, background bool
}

// retcode is null for a command that is still running.
func (o outcome) retcode() value.Value {
	if o.background {
		return nil
	}
	return o.Code
}

func (o outcome) all() *value.Dict {
	return value.DictOf("pid", o.PID, "retcode", o.retcode(), "stdout", o.Stdout, "stderr", o.Stderr)
}

// result returns a part of the outcome, with the command's exit code as the retcode.
func (o Options) result(done outcome, part value.Value) job.Result {
	if o.IgnoreRetcode {
		return job.Result{Value: part}
	}
	return job.Result{Value: part, Retcode: done.Code}
}

// run runs a command that was given as a line or as a list of words.
func (o Options) run(ctx context.Context, env *call.Env, line value.Value) (outcome, error) {
	if text, ok := line.(string); ok && o.Template != "" {
		var lineErr, cwdErr error
		line, lineErr = fetch.RenderInline(ctx, env, o.Template, "cmd", text, nil)
		o.Cwd, cwdErr = fetch.RenderInline(ctx, env, o.Template, "cwd", o.Cwd, nil)
		if err := errors.Join(lineErr, cwdErr); err != nil {
			return outcome{}, err
		}
	}
	command, err := o.command(ctx, env, line)
	if err != nil {
		return outcome{}, err
	}
	output, err := env.Exec(ctx, command)
	done := outcome{Output: output, background: o.Background}
	switch {
	case errors.Is(err, process.ErrTimedOut):
		done.timedOut, done.Code, done.Stderr, err = true, 1, "", nil
		done.Stdout = fmt.Sprintf("%s : Timed out after %v seconds", value.Str(line), o.Timeout.Seconds())
	case err != nil:
		return done, err
	default:
		err = o.interpret(&done)
	}
	return done, err
}

func (o Options) interpret(done *outcome) (err error) {
	for _, stream := range []*string{&done.Stdout, &done.Stderr} {
		if *stream, err = charset.Decode(*stream, o.OutputEncoding); err != nil {
			return err
		}
		if o.Rstrip {
			*stream = strings.TrimRightFunc(*stream, unicode.IsSpace)
		}
	}
	holds := func(output string, texts []string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(output, text) })
	}
	if slices.Contains(o.SuccessRetcodes, value.Str(done.Code)) || holds(done.Stdout, o.SuccessStdout) || holds(done.Stderr, o.SuccessStderr) {
		done.Code = 0
	}
	if o.HideOutput {
		done.Stdout, done.Stderr = "", ""
	}
	return nil
}

func (o Options) command(ctx context.Context, env *call.Env, line value.Value) (process.Command, error) {
	command := process.Command{Dir: o.Cwd, Timeout: o.Timeout, Background: o.Background, MergeStderr: o.RedirectStderr != nil && *o.RedirectStderr}
	if o.Umask != nil {
		command.Umask = new(int(*o.Umask))
	}
	if o.Stdin != "" {
		if !o.RawStdin {
			o.Stdin = strings.ReplaceAll(o.Stdin, `\n`, "\n")
		}
		command.Stdin = strings.NewReader(o.Stdin)
	}
	var err error
	if o.Shell, err = o.findShell(env); err != nil {
		return command, err
	}
	if err := o.setProgram(env, &command, line); err != nil {
		return command, err
	}
	if err := o.identify(ctx, env, &command); err != nil {
		return command, err
	}
	if command.Dir == "" {
		command.Dir = home(env, command)
	} else if !filepath.IsAbs(o.Cwd) || !safefile.Stat(o.Cwd).IsDir() {
		return command, fmt.Errorf("cwd %q is not the absolute path of a folder", o.Cwd)
	}
	command.Env = append(o.environment(ctx, env, command.User), command.Env...)
	command.KeepBytes = o.OutputEncoding != ""
	return command, nil
}

// identify sets the command's user and group.
func (o Options) identify(ctx context.Context, env *call.Env, command *process.Command) error {
	if onWindows && cmp.Or(o.RunAs, env.RunAs, o.Group) != "" {
		return fmt.Errorf("runas or group %w on Windows: commands run as the minion's own account", bind.ErrUnsupported)
	}
	if name := cmp.Or(o.RunAs, env.RunAs); name != "" {
		user, err := env.Accounts().User(ctx, name)
		if err != nil {
			return err
		}
		command.User = &user
	}
	if o.Group != "" {
		group, err := env.Accounts().Group(ctx, o.Group)
		if err != nil {
			return err
		}
		command.Group = &group
	}
	return nil
}

func home(env *call.Env, command process.Command) string {
	folder, isSet := env.Environ.Lookup("HOME")
	if onWindows {
		folder, isSet = env.Environ.Lookup("USERPROFILE")
	}
	if command.User != nil {
		folder = command.User.Home
	} else if !isSet {
		user, _ := env.Accounts().User(context.Background(), value.Str(os.Geteuid()))
		folder = user.Home
	}
	if !safefile.Stat(folder).IsDir() {
		return "/"
	}
	return folder
}
