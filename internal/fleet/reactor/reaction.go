package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wheel"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// reaction is one declaration, such as local.state.apply with its list.
type reaction struct {
	kind, function string
	keywords       *value.Dict
	order          float64
	position       source.Position
}

// Arguments are a reaction's, in Salt's present form (`args`) or, without that, its older one.
type Arguments struct {
	Listed value.Value   `salt:"args"`
	Args   []value.Value `salt:"arg"`
	Kwargs *value.Dict   `salt:"kwarg"`
	// No reaction waits for another, so these have nothing to act on, in Salt either.
	_ bind.Ignored `salt:"require require_in watch watch_in"`
}

func (a Arguments) call(function string) job.Call {
	if a.Listed == nil {
		return call.Written(function, a.Args, a.Kwargs)
	}
	args, kwargs := call.Listed(a.Listed)
	return job.Call{Function: function, Args: args, Kwargs: kwargs}
}

type onMinions struct {
	Arguments
	Target     value.Value      `salt:"tgt,required"`
	TargetType string           `salt:"tgt_type" default:"glob"`
	Delimiter  string           `salt:"delimiter"`
	Metadata   value.Value      `salt:"metadata"`
	Timeout    time.Duration    `salt:"timeout"`
	Batch      string           `salt:"batch"`
	_          bind.Ignored     `salt:"name"`
	_          bind.Unsupported `salt:"ret ret_config ret_kwargs"`
}

type onMaster struct {
	Arguments
	// More are the function's keywords, in the older form.
	More *value.Dict `salt:",extra"`
}

// starter starts reactions.
type starter struct {
	service operator.Service
	runners *pool
	log     *slog.Logger
}

// react renders one file, and starts its reactions. One that fails does not hold back the others.
func (s starter) react(ctx context.Context, env *call.Env, input render.Input) error {
	document, err := env.RenderData(ctx, input)
	if err != nil || document.Data == nil {
		return err
	}
	byID, ok := document.Data.(*value.Dict)
	if !ok {
		return input.File.Locate(0).Errorf("a reactor's file %w", bind.Mismatch("a dict of reactions", document.Data))
	}
	reactions, faults := parse(byID, document.Locator)
	for _, each := range reactions {
		faults = append(faults, each.position.Wrap(s.start(ctx, each)))
	}
	return errors.Join(faults...)
}

// parse returns the reactions by their `order`, and otherwise as written.
func parse(byID *value.Dict, locator source.Locator) (reactions []reaction, faults []error) {
	for _, block := range byID.Entries() {
		declared, ok := block.Value.(*value.Dict)
		if !ok {
			faults = append(faults, locator.Locate(block.Offset).Errorf("a reaction %w", bind.Mismatch("a dict", block.Value)))
		}
		for _, entry := range declared.Entries() {
			parsed := reaction{position: locator.Locate(entry.Offset)}
			if err := parsed.read(value.Str(entry.Key), value.OneOrMany(entry.Value)); err != nil {
				faults = append(faults, parsed.position.Wrap(err))
			} else {
				reactions = append(reactions, parsed)
			}
		}
	}
	slices.SortStableFunc(reactions, func(a, b reaction) int { return cmp.Compare(a.order, b.order) })
	return reactions, faults
}

func (r *reaction) read(declared string, items []value.Value) (err error) {
	r.kind, r.function, _ = strings.Cut(declared, ".")
	// As in a state, the function may be an item of the list.
	named := slices.IndexFunc(items, func(item value.Value) bool { return value.TypeName(item) == "str" })
	if r.function == "" && named >= 0 {
		r.function = value.Str(items[named])
		items = slices.Concat(items[:named], items[named+1:])
	}
	if r.function == "" {
		return fmt.Errorf("%q names no function", declared)
	}
	if r.keywords, err = call.Keywords(value.NewList(items...)); err != nil {
		return err
	}
	positional, _ := call.Listed(r.keywords.At("args"))
	for _, item := range positional {
		// Otherwise `name: value` that was copied from a web page would quietly go by position.
		if name, _, found := strings.Cut(value.Str(item), ":\u00a0"); found && !strings.Contains(name, " ") {
			return fmt.Errorf("%q has a no-break space after its colon, which YAML takes as text", name)
		}
	}
	switch order, _ := r.keywords.Delete("order"); order {
	case "first":
		r.order = math.Inf(-1)
	case nil:
		r.order = math.MaxFloat64
	case "last":
		r.order = math.Inf(1)
	default:
		if r.order, err = bind.Number(order); err != nil {
			return fmt.Errorf("order %w", err)
		}
	}
	return nil
}

func (s starter) start(ctx context.Context, r reaction) error {
	switch r.kind {
	case "local", "cmd":
		request, err := r.request()
		if err == nil {
			_, err = s.service.Start(ctx, request)
		}
		return err
	case "runner":
		wanted, err := r.callOnMaster()
		if err == nil {
			err = s.runners.add(func(ctx context.Context) { s.run(ctx, wanted, r.position) })
		}
		return err
	case "wheel":
		wanted, err := r.callOnMaster()
		if err == nil {
			_, err = wheel.Call(ctx, s.service, wanted)
		}
		return err
	}
	return fmt.Errorf("a reaction of the kind %q %w, which has local, runner and wheel", r.kind, bind.ErrUnsupported)
}

// run waits for a runner, whose result is in the job store.
func (s starter) run(ctx context.Context, wanted job.Call, position source.Position) {
	if _, _, err := s.service.Runner(ctx, wanted, false); err != nil && ctx.Err() == nil {
		s.log.Error("a reaction failed", "error", position.Wrap(err))
	}
}

func (r reaction) request() (job.Request, error) {
	given, err := bind.Into[onMinions](r.keywords)
	return job.Request{
		Calls:      job.Calls{given.call(r.function)},
		Target:     given.Target,
		TargetType: given.TargetType,
		Delimiter:  given.Delimiter,
		Metadata:   given.Metadata,
		Timeout:    given.Timeout,
		Rollout:    job.Rollout{Batch: given.Batch},
	}, err
}

func (r reaction) callOnMaster() (job.Call, error) {
	given, err := bind.Into[onMaster](r.keywords)
	if given.Listed != nil {
		given.More.Delete("name") // Beside `args`, it is only a label.
	}
	wanted := given.call(r.function)
	wanted.Kwargs.Update(given.More)
	return wanted, err
}
