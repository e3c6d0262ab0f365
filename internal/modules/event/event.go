// Package event has the functions and states that send events to the master.
package event

import (
	"context"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddFunction[Send](r, "event.send")
	call.AddFunction[FireMaster](r, "event.fire_master")
	call.AddState[Sent](r, "event.send", "event.fire_master")
	call.AddState[Wait](r, "event.wait")
}

// Content is what an event holds.
type Content struct {
	// Data is the event's data.
	Data *value.Dict      `salt:"data"`
	_    bind.Unsupported `salt:"preload"`
	// WithEnv adds the environment variables: all, or those in a list.
	WithEnv value.Value `salt:"with_env"`
	// WithGrains adds the grains, in the same way.
	WithGrains value.Value `salt:"with_grains"`
	// WithPillar adds the pillar, in the same way.
	WithPillar value.Value `salt:"with_pillar"`
	// WithEnvOptions adds saltenv and pillarenv.
	WithEnvOptions bool `salt:"with_env_opts"`
	// More are added to the data.
	More *value.Dict `salt:",extra"`
}

// send does nothing without a master, as there is nobody to hear it.
func (c Content) send(ctx context.Context, env *call.Env, tag string) error {
	data := &value.Dict{}
	if value.Truthy(c.WithEnv) {
		variables := &value.Dict{}
		for _, variable := range env.Environ.List() {
			name, text, _ := strings.Cut(variable, "=")
			variables.Set(name, text)
		}
		data.Set("environ", subset(variables, c.WithEnv))
	}
	if value.Truthy(c.WithGrains) {
		data.Set("grains", subset(env.Grains(), c.WithGrains))
	}
	if value.Truthy(c.WithPillar) {
		pillar, err := env.Pillar(ctx)
		if err != nil {
			return err
		}
		data.Set("pillar", subset(pillar, c.WithPillar))
	}
	if c.WithEnvOptions {
		data.Update(value.DictOf("saltenv", env.Opts().At("saltenv"), "pillarenv", env.Opts().At("pillarenv")))
	}
	data.Update(c.More)
	data.Update(c.Data)
	if env.Master == nil {
		return nil
	}
	return env.Master.SendEvent(ctx, tag, data)
}

func subset(all *value.Dict, chosen value.Value) *value.Dict {
	names, listed := chosen.(*value.List)
	if !listed {
		return all
	}
	some := &value.Dict{}
	for _, name := range names.Items {
		if item, found := all.Lookup(name); found {
			some.Set(name, item)
		}
	}
	return some
}

// Send sends an event to the master, and returns once the master has it.
type Send struct {
	// Tag names the event.
	Tag string `salt:"tag,required"`
	Content
}

// Run implements call.Function.
func (a Send) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return true, a.send(ctx, env, a.Tag)
}

// FireMaster is event.send with the data first. Without a master it returns False.
type FireMaster struct {
	// Data is the event's data.
	Data *value.Dict `salt:"data,required"`
	// Tag names the event.
	Tag string           `salt:"tag,required"`
	_   bind.Unsupported `salt:"preload"`
}

// Run implements call.Function.
func (a FireMaster) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return env.Master != nil, Content{Data: a.Data}.send(ctx, env, a.Tag)
}

// SendFromMaster fires an event on the master.
type SendFromMaster struct {
	Tag  string      `salt:"tag,required"`
	Data *value.Dict `salt:"data"`
}

// Run implements call.Function.
func (a SendFromMaster) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return true, Content{Data: a.Data}.send(ctx, env, a.Tag)
}

// Sent sends an event on every run.
type Sent struct {
	// Tag names the event.
	Tag string `salt:"name,required"`
	Content
	// ShowChanged reports the event as a change.
	ShowChanged bool `salt:"show_changed" default:"true"`
}

// Plan implements call.State.
func (a Sent) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	changes := &value.Dict{}
	if a.ShowChanged {
		changes = value.DictOf("tag", a.Tag, "data", nil)
		if a.Data != nil {
			changes.Set("data", a.Data)
		}
	}
	return call.Plan{Comment: "Event would have been fired", Changes: changes, Apply: func(ctx context.Context) (call.Report, error) {
		return call.Report{Comment: "Event fired"}, a.send(ctx, env, a.Tag)
	}}, nil
}

// Wait sends an event only when a state that it watches has changed.
type Wait struct {
	Sent
}

// Plan implements call.State.
func (Wait) Plan(context.Context, *call.Env) (call.Plan, error) {
	return call.Plan{}, nil
}

// Watch implements call.Watcher.
func (a Sent) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	return a.Plan(ctx, env)
}
