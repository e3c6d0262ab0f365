// Package supervisord manages Supervisor's programs through supervisorctl.
package supervisord

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Register adds the supervisord module.
func Register(r *call.Registry) {
	call.AddState[Running](r, "supervisord.running")
	call.AddState[Dead](r, "supervisord.dead")
	call.AddQuery[Status](r, "supervisord.status")
	call.AddQuery[Command](r, "supervisord.status_raw")
	call.AddFunction[Command](r, "supervisord.start", "supervisord.stop", "supervisord.restart", "supervisord.add", "supervisord.remove")
	call.AddFunction[Reload](r, "supervisord.reread", "supervisord.update")
}

// Control is how supervisorctl is run.
type Control struct {
	// User runs it.
	User string `salt:"user"`
	// ConfFile is Supervisor's configuration file.
	ConfFile string `salt:"conf_file"`
	// BinEnv is its path, or a virtualenv that has it.
	BinEnv string `salt:"bin_env"`
}

// run runs one of supervisorctl's actions. A group may be written `GROUP:` or `GROUP:*`.
func (c Control) run(ctx context.Context, env *call.Env, action, name string) (process.Output, error) {
	args := []string{cmp.Or(c.BinEnv, "supervisorctl")}
	if c.BinEnv != "" && safefile.Stat(filepath.Join(c.BinEnv, "bin")).Exists() {
		args[0] = filepath.Join(c.BinEnv, "bin", "supervisorctl")
	}
	if c.ConfFile != "" {
		args = append(args, "-c", c.ConfFile)
	}
	if action == "add" || action == "remove" || action == "update" {
		name, _, _ = strings.Cut(name, ":")
	}
	args = append(args, action)
	if name != "" {
		args = append(args, name)
	}
	command, err := env.ForUser(ctx, c.User, process.Command{Args: args})
	if err = cmp.Or(err, call.Operands(name)); err != nil {
		return process.Output{}, err
	}
	output, err := env.Command(ctx, command)
	output.Stdout = strings.TrimSpace(output.Stdout)
	// status exits with 3 if a program is stopped.
	if action == "status" && output.Code == 3 {
		output.Code = 0
	}
	return output, err
}

// do is run for an action that must succeed. Before version 4, supervisorctl exits with 0 after an error.
func (c Control) do(ctx context.Context, env *call.Env, action, name string) (string, error) {
	output, err := c.run(ctx, env, action, name)
	said := strings.NewReplacer("ERROR (already started)", "", "ERROR (not running)", "", "ERROR: process group already active", "").
		Replace(output.Stdout)
	if err == nil && (output.Code != 0 || action != "status" && strings.Contains(said, "ERROR")) {
		err = fmt.Errorf("supervisorctl %s: %s", action, cmp.Or(output.Stdout, strings.TrimSpace(output.Stderr)))
	}
	return output.Stdout, err
}

// Command acts on a program or a group, and returns what supervisorctl said.
type Command struct {
	// Name is the program, or `GROUP:`. To start, stop or restart, the default is all of them.
	Name string `salt:"name,literal"`
	Control
}

// Run implements call.Function.
func (a Command) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	action := strings.TrimSuffix(strings.TrimPrefix(env.Function, "supervisord."), "_raw")
	if action == "start" || action == "stop" || action == "restart" {
		a.Name = cmp.Or(a.Name, "all")
	}
	output, err := a.run(ctx, env, action, a.Name)
	if output.Code == 0 {
		return output.Stdout, err
	}
	if !strings.Contains(output.Stdout, "ERROR") {
		output.Stdout = "ERROR: " + cmp.Or(output.Stdout, output.Stderr)
	}
	return job.Result{Value: output.Stdout, Retcode: 1}, err
}

// Reload reads the configuration again. `update` also applies it.
type Reload struct {
	Control
	// Name is the only group to update.
	Name string `salt:"name"`
}

// Run implements call.Function.
func (a Reload) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Command{a.Name, a.Control}.Run(ctx, env)
}

// Status returns each program's `state` and `reason`.
type Status struct {
	// Name is a program, or `GROUP:`. The default is all of them.
	Name string `salt:"name"`
	Control
}

func (a Status) read(ctx context.Context, env *call.Env) (*value.Dict, error) {
	text, err := a.do(ctx, env, "status", a.Name)
	programs := &value.Dict{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			programs.Set(fields[0], value.DictOf("state", fields[1], "reason", strings.Join(fields[2:], " ")))
		}
	}
	return programs, err
}

// Run implements call.Function.
func (a Status) Run(ctx context.Context, env *call.Env) (value.Value, error) { return a.read(ctx, env) }
