package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync"
	"time"

	"brine/internal/call"
	"brine/internal/compile/sls"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// globals are the arguments that every state takes and the engine acts on.
type globals struct {
	Onlyif       []value.Value `salt:"onlyif"`
	Unless       []value.Value `salt:"unless"`
	Creates      []string      `salt:"creates"`
	CheckCmd     []string      `salt:"check_cmd"`
	NotForChecks []string      `salt:"cmd_opts_exclude"`
	Retry        *retry        `salt:"retry"`
	RunAs        string        `salt:"runas"`
	Umask        *umask        `salt:"umask"`
	Saltenv      string        `salt:"saltenv"`
	ReloadGrains bool          `salt:"reload_grains"`
	ReloadPillar bool          `salt:"reload_pillar"`
	FireEvent    value.Value   `salt:"fire_event"`
	Provider     string        `salt:"provider"`
}

var globalsSpec = sync.OnceValue(func() *bind.Spec { return bind.NewSpec(reflect.TypeFor[globals]()) })

type retry struct {
	Attempts int           `salt:"attempts" default:"2"`
	Until    bool          `salt:"until" default:"true"`
	Interval time.Duration `salt:"interval" default:"30"`
	Splay    time.Duration `salt:"splay"`
}

// Bind implements bind.Binder. `retry: true` takes every default.
func (r *retry) Bind(arg value.Value) (err error) {
	options, _ := arg.(*value.Dict)
	if *r, err = bind.Known[retry](options); err != nil {
		return fmt.Errorf("has a bad option: %w", err)
	}
	if arg == false {
		r.Attempts = 1
	}
	return nil
}

type umask int

// Bind implements bind.Binder. YAML reads 022 as the number 22, whose digits are the octal ones meant.
func (u *umask) Bind(arg value.Value) error {
	mask, err := strconv.ParseUint(value.Str(arg), 8, 9)
	if err != nil {
		return errors.New("must be an octal mask such as 022")
	}
	*u = umask(mask)
	return nil
}

// prepare finds a step's function and reads its global arguments.
func prepare(ctx context.Context, env *call.Env, step *sls.Step) (*call.Declaration, globals, error) {
	declaration, err := env.FindState(ctx, step.Module+"."+step.Function)
	if err != nil {
		return nil, globals{}, step.Position().Errorf("the state function %w", err)
	}
	spec := globalsSpec()
	var given []value.Entry
	for _, entry := range step.Args.Entries() {
		// A state that declares one of these may take forms that the engine would refuse.
		name, _ := entry.Key.(string)
		if spec.Takes(name) && (name != "provider" && name != "check_cmd" || !declaration.Spec().Takes(name)) {
			given = append(given, entry)
		}
	}
	if given == nil {
		return declaration, globals{}, nil
	}
	bound, err := spec.Bind(nil, given)
	chosen := *bound.(*globals)
	switch {
	case err != nil:
		err = placeFaults(step, declaration, err)
	case chosen.Provider != "":
		err = unsupported(step, "provider")
	}
	return declaration, chosen, err
}

func unsupported(step *sls.Step, name string) error {
	entry, _ := step.Args.Entry(name)
	return step.Locator.Locate(entry.Offset).Errorf("the argument %q %w", name, bind.ErrUnsupported)
}

// ownArguments returns the arguments that go to the state's own function.
func ownArguments(declaration *call.Declaration, args *value.Dict) []value.Entry {
	spec := declaration.Spec()
	own := make([]value.Entry, 0, args.Len())
	for _, entry := range args.Entries() {
		if name, _ := entry.Key.(string); spec.Takes(name) || !sls.IsGlobal(name) {
			own = append(own, entry)
		}
	}
	return own
}

func bindState(declaration *call.Declaration, step *sls.Step, args *value.Dict) (call.State, error) {
	bound, err := declaration.Spec().Bind(nil, ownArguments(declaration, args))
	if err != nil {
		return nil, placeFaults(step, declaration, err)
	}
	return bound.(call.State), nil
}

func placeFaults(step *sls.Step, declaration *call.Declaration, err error) error {
	var placed []error
	for _, fault := range bind.Faults(err) {
		position := step.Position()
		if fault.Offset >= 0 {
			position = step.Locator.Locate(fault.Offset)
		}
		placed = append(placed, position.Errorf("%s: %w", declaration.Name, fault))
	}
	return errors.Join(placed...)
}

// Bind checks a step's function and arguments without running anything. Slots are left as they are.
func Bind(ctx context.Context, env *call.Env, step *sls.Step) (call.State, error) {
	declaration, _, err := prepare(ctx, env, step)
	if declaration == nil {
		return nil, err
	}
	state, bindErr := bindState(declaration, step, step.Args)
	return state, errors.Join(err, bindErr)
}

// Declared checks that a step's function exists and is given every argument that it requires.
func Declared(ctx context.Context, env *call.Env, step *sls.Step) error {
	declaration, err := env.FindState(ctx, step.Module+"."+step.Function)
	if err != nil {
		return fmt.Errorf("the state function %w", err)
	}
	_, err = declaration.Spec().Bind(nil, ownArguments(declaration, step.Args))
	for _, fault := range bind.Faults(err) {
		if fault.Offset < 0 {
			return fmt.Errorf("%s: %w", declaration.Name, fault)
		}
	}
	return nil
}
