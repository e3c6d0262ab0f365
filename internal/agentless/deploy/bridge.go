package deploy

import (
	"context"
	"errors"
	"fmt"
	"io"

	"brine/internal/agentless/deploy/ops"
	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/python"
)

type turnKey struct{}

// python calls a function of the shim's deploy module. A call that is made while answering Python has its turn already.
func (d *Deploy) python(ctx context.Context, function string, params ...value.Value) (value.Value, error) {
	if ctx.Value(turnKey{}) == nil {
		d.turn.Lock()
		defer d.turn.Unlock()
		ctx = context.WithValue(ctx, turnKey{}, true)
	}
	return d.worker.Call(ctx, python.Request{Function: "deploy." + function, Params: value.DictOf(params...), Handlers: map[string]python.Handler{
		"record": d.record, "result": d.result, "fact": d.fact, "shell": d.shell, "expand": expand, "print": d.print, "input": d.input,
	}})
}

func bindGlobals(given *value.Dict) (ops.Globals, error) {
	globals, err := bind.Into[ops.Globals](given)
	if err != nil {
		return globals, fmt.Errorf("among the global arguments: %w", err)
	}
	return globals, nil
}

// bindCall binds the `function`, `args` and `kwargs` of a request.
func bindCall[T any](catalog call.Catalog, params *value.Dict) (bound T, err error) {
	name := value.Str(params.At("function"))
	if catalog[name] == nil {
		return bound, fmt.Errorf("%s %w%s", name, bind.ErrUnsupported, source.Suggest(name, catalog.Names()))
	}
	kwargs, _ := params.At("kwargs").(*value.Dict)
	pointer, err := catalog[name].Spec().Bind(value.OneOrMany(params.At("args")), kwargs.Entries())
	if err != nil {
		return bound, fmt.Errorf("%s: %w", name, err)
	}
	return pointer.(T), nil
}

// subject returns the host and the global arguments of a request.
func (d *Deploy) subject(params *value.Dict) (*host, ops.Globals, error) {
	given, _ := params.At("globals").(*value.Dict)
	globals, err := bindGlobals(given)
	named := d.byName[value.Str(params.At("host"))]
	if named == nil {
		err = errors.New("there is no current host")
	}
	return named, globals, err
}

// record keeps an operation for its turn, and returns its number. One that a callback makes runs at once.
func (d *Deploy) record(ctx context.Context, params *value.Dict) (value.Value, error) {
	added, err := bind.Known[operation](params)
	if err != nil {
		return nil, err
	}
	if added.host, added.globals, err = d.subject(params); err != nil {
		return nil, err
	}
	if added.Generator == nil {
		if added.bound, err = bindCall[ops.Operation](d.operations, params); err != nil {
			return nil, err
		}
	}
	number := len(d.recorded)
	d.recorded = append(d.recorded, &added)
	switch {
	case ctx.Value(dryKey{}) != nil:
	case d.executing:
		d.perform(ctx, &added)
		return number, added.host.failure
	default:
		added.host.operations = append(added.host.operations, &added)
	}
	return number, nil
}

// result says how an operation went or, with `predict`, whether one that has yet to run is likely to change anything.
func (d *Deploy) result(ctx context.Context, params *value.Dict) (value.Value, error) {
	operation := d.recorded[params.At("number").(int)]
	if run := operation.ran; run != nil {
		return value.DictOf("done", true, "succeeded", operation.failure == nil, "changed", run.Changed && operation.failure == nil,
			"stdout", value.ListOf(run.Stdout), "stderr", value.ListOf(run.Stderr)), nil
	}
	return value.DictOf("done", false, "changed", params.At("predict") == true && d.predict(ctx, operation).Changed), nil
}

// fact reads one of Brine's facts, or the output of the project's own. A failure fails the host, unless errors are ignored.
func (d *Deploy) fact(ctx context.Context, params *value.Dict) (found value.Value, err error) {
	host, globals, err := d.subject(params)
	if err != nil {
		return nil, err
	}
	run := &ops.Run{Globals: globals, Host: host, Name: value.Str(params.At("function"))}
	if command, custom := params.At("command").(string); custom {
		var printed []string
		printed, err = run.Read(ctx, command)
		found = value.ListOf(printed)
	} else {
		fact, bindErr := bindCall[ops.Fact](d.facts, params)
		if bindErr != nil {
			return nil, bindErr
		}
		found, err = fact.Read(ctx, run)
	}
	switch {
	case err == nil:
		return found, nil
	case globals.IgnoreErrors:
		return nil, nil
	case !d.executing && ctx.Value(dryKey{}) == nil && params.At("own") == true:
		host.fail(fmt.Errorf("the fact %s: %w", run.Name, err))
	}
	return nil, fmt.Errorf("the fact %s: %w", run.Name, err)
}

// shell answers host.run_shell_command.
func (d *Deploy) shell(ctx context.Context, params *value.Dict) (value.Value, error) {
	host, globals, err := d.subject(params)
	if err != nil {
		return nil, err
	}
	output, err := (&ops.Run{Globals: globals, Host: host}).Probe(ctx, value.Str(params.At("command")))
	return value.DictOf("succeeded", call.Accepts(globals.SuccessCodes, output.Code), "stdout", output.Stdout, "stderr", output.Stderr), err
}

func (d *Deploy) print(_ context.Context, params *value.Dict) (value.Value, error) {
	d.printing.Lock()
	defer d.printing.Unlock()
	to := d.Stdout
	if params.At("stream") == "stderr" {
		to = d.Stderr
	}
	_, err := io.WriteString(to, value.Str(params.At("text")))
	return nil, err
}

func (d *Deploy) input(ctx context.Context, params *value.Dict) (value.Value, error) {
	return d.Ask(ctx, value.Str(params.At("prompt")), params.At("secret") == true)
}
