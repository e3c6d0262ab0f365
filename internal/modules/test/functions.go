// Package test has the functions and states that do nothing, for trying out a fleet or a tree.
package test

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddQuery[True](r, "test.ping", "test.true")
	call.AddQuery[False](r, "test.false")
	call.AddQuery[Echo](r, "test.echo", "test.outputter")
	call.AddQuery[Arg](r, "test.arg", "test.arg_clean")
	call.AddQuery[ArgType](r, "test.arg_type")
	call.AddQuery[ArgRepr](r, "test.arg_repr")
	call.AddQuery[Kwarg](r, "test.kwarg")
	call.AddQuery[Retcode](r, "test.retcode")
	call.AddQuery[Exception](r, "test.exception")
	call.AddQuery[Assertion](r, "test.assertion")
	call.AddQuery[Version](r, "test.version")
	call.AddQuery[VersionsInformation](r, "test.versions_information")
	call.AddQuery[VersionsReport](r, "test.versions_report", "test.versions")
	call.AddQuery[Provider](r, "test.provider")
	call.AddQuery[Fibonacci](r, "test.fib")
	call.AddQuery[RandomHash](r, "test.random_hash", "test.rand_str")
	// These take time, so they are claimed and watched like any long job.
	call.AddFunction[Sleep](r, "test.sleep")
	call.AddFunction[RandomSleep](r, "test.rand_sleep")
	call.AddState[SucceedWithoutChanges](r, "test.nop", "test.succeed_without_changes")
	call.AddState[SucceedWithChanges](r, "test.succeed_with_changes")
	call.AddState[FailWithoutChanges](r, "test.fail_without_changes")
	call.AddState[FailWithChanges](r, "test.fail_with_changes")
	call.AddState[Configurable](r, "test.configurable_test_state")
	call.AddState[Notification](r, "test.show_notification")
	call.AddState[CheckPillar](r, "test.check_pillar")
}

// True returns true, which shows that the machine answers.
type True struct{}

// Run implements call.Function.
func (True) Run(context.Context, *call.Env) (value.Value, error) { return true, nil }

// False returns false. The job still succeeds.
type False struct{}

// Run implements call.Function.
func (False) Run(context.Context, *call.Env) (value.Value, error) { return false, nil }

// Echo returns its argument.
type Echo struct {
	// Text is what to return.
	Text value.Value `salt:"text,required,alias=data"`
}

// Run implements call.Function.
func (a Echo) Run(context.Context, *call.Env) (value.Value, error) { return a.Text, nil }

// Arg returns its arguments as they were typed, under "args" and "kwargs".
type Arg struct {
	// Args are any positional arguments.
	Args []value.Value `salt:",rest"`
	Kwarg
}

// Run implements call.Function.
func (a Arg) Run(context.Context, *call.Env) (value.Value, error) {
	return value.DictOf("args", value.Tuple(a.Args), "kwargs", a.Keywords), nil
}

// ArgType returns the type of each of its arguments.
type ArgType struct{ Arg }

// Run implements call.Function.
func (a ArgType) Run(context.Context, *call.Env) (value.Value, error) {
	class := func(arg value.Value) string { return "<class '" + value.TypeName(arg) + "'>" }
	args := value.NewList()
	kwargs := &value.Dict{}
	for _, arg := range a.Args {
		args.Append(class(arg))
	}
	for name, arg := range a.Keywords.All() {
		kwargs.Set(name, class(arg))
	}
	return value.DictOf("args", args, "kwargs", kwargs), nil
}

// ArgRepr returns its arguments as Python would write them.
type ArgRepr struct{ Arg }

// Run implements call.Function.
func (a ArgRepr) Run(context.Context, *call.Env) (value.Value, error) {
	return value.DictOf("args", value.Repr(value.Tuple(a.Args)), "kwargs", value.Repr(a.Keywords)), nil
}

// Kwarg returns its keyword arguments.
type Kwarg struct {
	// Keywords are any keyword arguments.
	Keywords *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a Kwarg) Run(context.Context, *call.Env) (value.Value, error) { return a.Keywords, nil }

// Retcode returns true with a given retcode.
type Retcode struct {
	// Code is the retcode.
	Code int `salt:"code" default:"42"`
}

// Run implements call.Function.
func (a Retcode) Run(context.Context, *call.Env) (value.Value, error) {
	return job.Result{Value: true, Retcode: a.Code}, nil
}

// Exception raises an error.
type Exception struct {
	// Message is the error's text.
	Message string `salt:"message" default:"Test Exception"`
}

// Run implements call.Function.
func (a Exception) Run(context.Context, *call.Env) (value.Value, error) {
	return nil, errors.New(a.Message)
}

// Assertion raises an error unless its argument is true.
type Assertion struct {
	// Holds is the value to test.
	Holds bool `salt:"assertion,required"`
}

// Run implements call.Function.
func (a Assertion) Run(context.Context, *call.Env) (value.Value, error) {
	if !a.Holds {
		return nil, errors.New("the assertion is false")
	}
	return nil, nil
}

// Sleep waits, and then returns true.
type Sleep struct {
	// Length is the number of seconds.
	Length time.Duration `salt:"length,required"`
}

// Run implements call.Function.
func (a Sleep) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	select {
	case <-time.After(a.Length):
		return true, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// RandomSleep waits for a random time, and then returns true.
type RandomSleep struct {
	// Longest is the most seconds to wait.
	Longest time.Duration `salt:"max" default:"60"`
}

// Run implements call.Function.
func (a RandomSleep) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return Sleep{rand.N(max(a.Longest, 0) + 1)}.Run(ctx, env)
}
