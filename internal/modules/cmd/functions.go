package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddFunction[Run](r, "cmd.run")
	call.AddFunction[Shell](r, "cmd.shell")
	call.AddFunction[RunAll](r, "cmd.run_all")
	call.AddFunction[RunStdout](r, "cmd.run_stdout")
	call.AddFunction[RunStderr](r, "cmd.run_stderr")
	call.AddFunction[Retcode](r, "cmd.retcode")
	call.AddFunction[RunBackground](r, "cmd.run_bg")
	call.AddFunction[Script](r, "cmd.script")
	call.AddFunction[ScriptRetcode](r, "cmd.script_retcode")
	call.AddFunction[ExecCode](r, "cmd.exec_code")
	call.AddFunction[ExecCodeAll](r, "cmd.exec_code_all")
	call.AddFunction[PowerShell](r, "cmd.powershell")
	call.AddFunction[PowerShellAll](r, "cmd.powershell_all")
	call.AddQuery[Which](r, "cmd.which")
	call.AddQuery[WhichBin](r, "cmd.which_bin")
	call.AddQuery[HasExec](r, "cmd.has_exec")

	call.AddState[RunState](r, "cmd.run")
	call.AddState[WaitState](r, "cmd.wait", "cmd.watch")
	call.AddState[ScriptState](r, "cmd.script")
	call.AddState[WaitScriptState](r, "cmd.wait_script")
}

// Line is a command and how to run it.
type Line struct {
	// Command is a command line, or a list of a program and its arguments.
	Command value.Value `salt:"cmd,required"`
	Options
}

// Run runs a command and returns what it printed, standard error included.
type Run struct {
	Line
	// RaiseErr makes an exit code other than 0 an error, which stops a template.
	RaiseErr bool `salt:"raise_err,keyword"`
}

// Run implements call.Function.
func (a Run) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	a.RedirectStderr = cmp.Or(a.RedirectStderr, new(true))
	done, err := a.run(ctx, env, a.Command)
	if err == nil && a.RaiseErr && !a.IgnoreRetcode && done.Code != 0 {
		err = fmt.Errorf("the command exited with %d: %s", done.Code, done.Stdout)
	}
	return a.result(done, done.Stdout), err
}

// Shell is cmd.run that always passes the command to a shell, in a template too.
type Shell Run

// Run implements call.Function.
func (a Shell) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	a.PythonShell = cmp.Or(a.PythonShell, new(true))
	return Run(a).Run(ctx, env)
}

// RunAll runs a command and returns its pid, retcode, stdout and stderr.
type RunAll struct{ Line }

// Run implements call.Function.
func (a RunAll) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, err := a.run(ctx, env, a.Command)
	return a.result(done, done.all()), err
}

// RunStdout runs a command and returns its standard output.
type RunStdout struct{ Line }

// Run implements call.Function.
func (a RunStdout) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, err := a.run(ctx, env, a.Command)
	return a.result(done, done.Stdout), err
}

// RunStderr runs a command and returns its standard error.
type RunStderr struct{ Line }

// Run implements call.Function.
func (a RunStderr) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, err := a.run(ctx, env, a.Command)
	return a.result(done, done.Stderr), err
}

// Retcode runs a command and returns its exit code.
type Retcode struct{ Line }

// Run implements call.Function.
func (a Retcode) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	a.RedirectStderr = new(true)
	done, err := a.run(ctx, env, a.Command)
	return a.result(done, done.retcode()), err
}

// RunBackground starts a command and returns its pid at once. The command outlives the job.
type RunBackground struct {
	// Command is a command line, or a list of a program and its arguments.
	Command value.Value `salt:"cmd,required"`
	// Rest may give cwd, runas, group and shell, in that order.
	Rest []value.Value `salt:",rest"`
	Options
}

// Run implements call.Function.
func (a RunBackground) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	byPosition := []*string{&a.Cwd, &a.RunAs, &a.Group, &a.Shell}
	if len(a.Rest) > len(byPosition) {
		return nil, errors.New("give the arguments after shell by name")
	}
	for i, arg := range a.Rest {
		if arg != nil {
			*byPosition[i] = value.Str(arg)
		}
	}
	a.Background = true
	done, err := a.run(ctx, env, a.Command)
	return value.DictOf("pid", done.PID), err
}

// Which returns the path of a program on PATH, or null.
type Which struct {
	// Program is the program's name.
	Program string `salt:"cmd,required"`
}

// Run implements call.Function.
func (a Which) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return which(env, a.Program), nil
}

// WhichBin returns the path of the first of some programs that is on PATH, or null.
type WhichBin struct {
	// Programs are the names to try.
	Programs []string `salt:"cmds,required"`
}

// Run implements call.Function.
func (a WhichBin) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return which(env, a.Programs...), nil
}

// HasExec reports whether a program is on PATH.
type HasExec Which

// Run implements call.Function.
func (a HasExec) Run(_ context.Context, env *call.Env) (value.Value, error) {
	return which(env, a.Program) != nil, nil
}

func which(env *call.Env, programs ...string) value.Value {
	for _, program := range programs {
		path := env.Which(program)
		if info := safefile.Stat(path); info.IsRegular() && info.Mode&0o111 != 0 {
			return path
		}
	}
	return nil
}
