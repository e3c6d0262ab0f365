package cron

import (
	"context"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Owner is the first argument of every function here.
type Owner struct {
	// User is whose crontab is meant.
	User string `salt:"user,required"`
}

// Command is a job's command.
type Command struct {
	// Cmd is the command line.
	Cmd string `salt:"cmd,required"`
}

// SetJob adds or updates a job, and returns "new", "updated" or "present".
type SetJob struct {
	Owner
	Schedule
	Command
	Notes
}

// Run implements call.Function.
func (a SetJob) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Present{Entry{a.Cmd, a.User}, a.Schedule, a.Notes, ""}.edit(a.or("")).run(ctx, env)
}

// SetSpecial is set_job for a time such as `@reboot`.
type SetSpecial struct {
	Owner
	// Special is the time.
	Special string `salt:"special,required"`
	Command
	Notes
}

// Run implements call.Function.
func (a SetSpecial) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Present{Entry{a.Cmd, a.User}, Schedule{}, a.Notes, a.Special}.edit(a.or("")).run(ctx, env)
}

// RemoveJob removes a job that has each field that is given, and returns "removed" or "absent".
type RemoveJob struct {
	Owner
	Command
	Schedule
	Identity
}

// Run implements call.Function.
func (a RemoveJob) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return removal(a.User, a.Cmd, a.or(""), func(each job) bool {
		for i, field := range a.fields() {
			if each.isSpecial() || field != "" && field != each.when[i] && (field != "random" || each.when[i] == "*") {
				return false
			}
		}
		return true
	}).run(ctx, env)
}

// RemoveSpecial is rm_job for a time such as `@reboot`.
type RemoveSpecial struct {
	Owner
	Command
	// Special is the time. The default is any.
	Special string `salt:"special,literal"`
	Identity
}

// Run implements call.Function.
func (a RemoveSpecial) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return removal(a.User, a.Cmd, a.or(""), func(each job) bool {
		return each.isSpecial() && (a.Special == "" || a.Special == each.when[0])
	}).run(ctx, env)
}

// Variable is a variable of a user's crontab.
type Variable struct {
	Owner
	// Name is the variable's name.
	Name string `salt:"name,required"`
}

// SetEnv sets a variable, and returns "new", "updated" or "present".
type SetEnv struct {
	Variable
	// Value is its value.
	Value string `salt:"value,literal"`
}

// Run implements call.Function.
func (a SetEnv) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return EnvPresent{Entry{a.Name, a.User}, a.Value}.edit().run(ctx, env)
}

// RemoveEnv removes a variable, and returns "removed" or "absent".
type RemoveEnv struct{ Variable }

// Run implements call.Function.
func (a RemoveEnv) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return EnvAbsent{Entry{a.Name, a.User}}.edit().run(ctx, env)
}

// WriteFile makes a file a user's crontab.
type WriteFile struct {
	Owner
	// Path is the file.
	Path string `salt:"path,required"`
}

// Run implements call.Function.
func (a WriteFile) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	text, err := safefile.ReadText(a.Path)
	if err != nil {
		return nil, err
	}
	return true, write(ctx, env, a.User, linefile.Join(linefile.Split(text)))
}

// Raw returns the text of a crontab.
type Raw struct{ Owner }

// Run implements call.Function.
func (a Raw) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return readText(ctx, env, a.User)
}

// List returns a crontab's managed jobs and variables, and the lines above them.
type List struct{ Owner }

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	table, err := read(ctx, env, a.User)
	timed, special, variables := value.NewList(), value.NewList(), value.NewList()
	for _, each := range table.jobs {
		if each.isSpecial() {
			special.Append(each.describe())
		} else {
			timed.Append(each.describe())
		}
	}
	for _, each := range table.variables {
		variables.Append(value.DictOf("name", each.name, "value", each.value))
	}
	return value.DictOf("pre", value.ListOf(table.own), "crons", timed, "special", special, "env", variables), err
}

// GetEntry returns one managed job, or false.
type GetEntry struct {
	Owner
	// Identifier is the job's identifier.
	Identifier string `salt:"identifier"`
	// Cmd is its command, for when there is no identifier.
	Cmd string `salt:"cmd"`
}

// Run implements call.Function.
func (a GetEntry) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	table, err := read(ctx, env, a.User)
	for _, each := range table.jobs {
		if a.Identifier != "" && each.identifier == a.Identifier || a.Identifier == "" && each.command == a.Cmd {
			return each.describe(), nil
		}
	}
	return false, err
}
