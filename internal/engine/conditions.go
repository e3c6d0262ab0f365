package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// conditions returns why onlyif, unless or creates holds the state back, or "".
func (e *execution) conditions(ctx context.Context) (string, error) {
	if met, err := e.allHold(ctx, e.Onlyif); err != nil || !met {
		return "onlyif condition is false", e.placeAt("onlyif", err)
	}
	if len(e.Unless) > 0 {
		if met, err := e.allHold(ctx, e.Unless); err != nil || met {
			return "unless condition is true", e.placeAt("unless", err)
		}
	}
	isMissing := func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	}
	switch {
	case len(e.Creates) == 0 || slices.ContainsFunc(e.Creates, isMissing):
		return "", nil
	case len(e.Creates) == 1:
		return e.Creates[0] + " exists", nil
	}
	return "All files in creates exist", nil
}

func (e *execution) placeAt(argument string, err error) error {
	if err == nil {
		return nil
	}
	entry, _ := e.step.Args.Entry(argument)
	return e.step.Locator.Locate(entry.Offset).Errorf("%s: %w", argument, err)
}

func (e *execution) allHold(ctx context.Context, conditions []value.Value) (bool, error) {
	for _, condition := range conditions {
		var holds bool
		var err error
		switch condition := condition.(type) {
		case string:
			holds, err = e.commandHolds(ctx, condition, e.commandOptions())
		case *value.Dict:
			holds, err = e.functionHolds(ctx, condition)
		case bool:
			// YAML reads the commands true and false as booleans.
			holds = condition
		default:
			err = fmt.Errorf("each condition %w", bind.Mismatch("a command, or a dict with `fun`", condition))
		}
		if err != nil || !holds {
			return false, err
		}
	}
	return true, nil
}

// commandOptions are the state's own arguments that its conditions run with.
func (e *execution) commandOptions() *value.Dict {
	options := &value.Dict{}
	for _, name := range []string{"cwd", "root", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"} {
		if option := e.step.Args.At(name); option != nil && !slices.Contains(e.NotForChecks, name) {
			options.Set(name, option)
		}
	}
	return options
}

// commandHolds takes a command that cannot start, as in a folder that the state has yet to make, as one that failed.
func (e *execution) commandHolds(ctx context.Context, command string, options *value.Dict) (bool, error) {
	options.Set("python_shell", true)
	env := *e.env
	env.RunAs, env.Umask = "", nil
	result, err := env.Call(ctx, "cmd.retcode", []value.Value{command}, options)
	_, badOption := errors.AsType[*bind.Error](err)
	if badOption || errors.Is(err, bind.ErrUnsupported) || errors.Is(err, call.ErrUnknown) || ctx.Err() != nil {
		return false, errors.Join(err, context.Cause(ctx))
	}
	return err == nil && result.Value == 0, nil
}

func (e *execution) functionHolds(ctx context.Context, condition *value.Dict) (bool, error) {
	type functionCall struct {
		Function string        `salt:"fun,required"`
		Args     []value.Value `salt:"args"`
		Pick     string        `salt:"get_return"`
		Keywords *value.Dict   `salt:",extra"`
	}
	condition, err := resolveSlots(ctx, e.env, condition)
	if err != nil {
		return false, err
	}
	parsed, err := bind.Into[functionCall](condition)
	if err != nil {
		return false, err
	}
	result, err := e.env.Call(ctx, parsed.Function, parsed.Args, parsed.Keywords)
	if parsed.Pick != "" {
		result.Value, _ = value.Traverse(result.Value, parsed.Pick, value.Delimiter)
	}
	return result.Succeeded() && value.Truthy(result.Value), err
}

// check lets check_cmd decide the result, either way.
func (e *execution) check(ctx context.Context) {
	for _, command := range e.CheckCmd {
		holds, err := e.commandHolds(ctx, command, &value.Dict{})
		if err != nil {
			e.fail(e.placeAt("check_cmd", err))
			return
		}
		if !holds {
			e.fail(errors.New("check_cmd determined the state failed"))
			return
		}
	}
	e.status, e.comment = succeeded, "check_cmd determined the state succeeded"
}
