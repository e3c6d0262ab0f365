package reactor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wheel"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/value"
)

// Arguments are a reaction's, in Salt's present form (`args`) or its older one.
type Arguments struct {
	Listed value.Value   `salt:"args"`
	Args   []value.Value `salt:"arg"`
	Kwargs *value.Dict   `salt:"kwarg"`
}

func (a Arguments) call(function string) job.Call {
	wanted := call.Written(function, a.Args, a.Kwargs)
	args, kwargs := call.Listed(a.Listed)
	wanted.Args = append(wanted.Args, args...)
	wanted.Kwargs.Update(kwargs)
	return wanted
}

type onMinions struct {
	Arguments
	Target     value.Value      `salt:"tgt,required"`
	TargetType string           `salt:"tgt_type" default:"glob"`
	Timeout    time.Duration    `salt:"timeout"`
	Batch      string           `salt:"batch"`
	_          bind.Unsupported `salt:"ret"`
}

type onMaster struct {
	Arguments
	More *value.Dict `salt:",extra"`
}

// react renders one file, and starts its reactions in the order written. One that fails does not hold back the others.
func react(ctx context.Context, env *call.Env, service operator.Service, input render.Input) error {
	document, err := env.RenderData(ctx, input)
	if err != nil || document.Data == nil {
		return err
	}
	reactions, ok := document.Data.(*value.Dict)
	if !ok {
		return input.File.Locate(0).Errorf("a reactor's file %w", bind.Mismatch("a dict of reactions", document.Data))
	}
	var faults []error
	for _, reaction := range reactions.Entries() {
		declared, ok := reaction.Value.(*value.Dict)
		if !ok {
			faults = append(faults, document.Locator.Locate(reaction.Offset).Errorf("a reaction %w", bind.Mismatch("a dict", reaction.Value)))
		}
		for _, entry := range declared.Entries() {
			if err := start(ctx, service, value.Str(entry.Key), entry.Value); err != nil {
				faults = append(faults, document.Locator.Locate(entry.Offset).Wrap(err))
			}
		}
	}
	return errors.Join(faults...)
}

// start acts on one declaration, such as local.state.apply.
func start(ctx context.Context, service operator.Service, declared string, listed value.Value) error {
	kind, function, _ := strings.Cut(declared, ".")
	_, keywords := call.Listed(listed)
	if kind == "local" || kind == "cmd" {
		given, err := bind.Into[onMinions](keywords)
		if err == nil {
			_, err = service.Start(ctx, job.Request{Calls: job.Calls{given.call(function)}, Target: given.Target, TargetType: given.TargetType,
				Timeout: given.Timeout, Rollout: job.Rollout{Batch: given.Batch}})
		}
		return err
	}
	given, err := bind.Into[onMaster](keywords)
	if err != nil {
		return err
	}
	wanted := given.call(function)
	switch wanted.Kwargs.Update(given.More); kind {
	case "runner":
		_, _, err = service.Runner(ctx, wanted, true)
	case "wheel":
		_, err = wheel.Call(ctx, service, wanted)
	default:
		err = fmt.Errorf("a reaction of the kind %q %w, which has local, runner and wheel", kind, bind.ErrUnsupported)
	}
	return err
}
