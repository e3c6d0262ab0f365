// Package mine has the functions through which machines share data.
package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

var errNoMaster = errors.New("there is no master to keep the mine")

// Register adds this package's functions.
func Register(r *call.Registry) {
	call.AddQuery[Get](r, "mine.get")
	call.AddFunction[Update](r, "mine.update")
	call.AddFunction[Send](r, "mine.send")
	call.AddFunction[Delete](r, "mine.delete")
	call.AddFunction[Flush](r, "mine.flush")
	call.AddQuery[Valid](r, "mine.valid")
}

// Get returns what the machines that match a target have shared. Without a master there are none.
type Get struct {
	// Target chooses the machines.
	Target value.Value `salt:"tgt,required"`
	// Functions names what they shared. With several, the result has a dict for each.
	Functions bind.CommaList `salt:"fun,required"`
	// TargetType is the type of the target.
	TargetType string `salt:"tgt_type" default:"glob"`
	// ExcludeSelf leaves this machine out.
	ExcludeSelf bool `salt:"exclude_minion"`
}

// Run implements call.Function.
func (a Get) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if env.Master == nil {
		return &value.Dict{}, nil
	}
	found, err := env.Master.Mine(ctx, call.MineQuery{Target: a.Target, TargetType: a.TargetType, Names: a.Functions})
	if err != nil {
		return nil, err
	}
	for _, name := range found.Names() {
		byMinion, _ := found.At(name).(*value.Dict)
		if a.ExcludeSelf {
			byMinion.Delete(env.ID)
		}
		if len(a.Functions) == 1 {
			return byMinion, nil
		}
		if byMinion.Len() == 0 {
			found.Delete(name)
		}
	}
	return found, nil
}

// configured returns mine_functions from the settings, the grains and the pillar. Earlier ones win.
func configured(ctx context.Context, env *call.Env) (*value.Dict, error) {
	pillar, err := env.Pillar(ctx)
	if err != nil {
		return nil, err
	}
	functions := &value.Dict{}
	for _, source := range []*value.Dict{pillar, env.Grains(), env.Config.Values} {
		more, ok := source.At("mine_functions").(*value.Dict)
		if !ok && value.Truthy(source.At("mine_functions")) {
			return nil, fmt.Errorf("mine_functions %w", bind.Mismatch("a dict", source.At("mine_functions")))
		}
		functions.Update(more)
	}
	return functions, nil
}

// recipe says how one entry is made. Its keywords may name the function, and who may read the result.
func recipe(name string, args []value.Value, kwargs *value.Dict) (job.Call, call.MineEntry) {
	kwargs = kwargs.Copy()
	take := func(key string) string {
		defer kwargs.Delete(key)
		text, _ := kwargs.At(key).(string)
		return text
	}
	entry := call.MineEntry{Name: name, Readers: kwargs.At("allow_tgt"), ReadersType: take("allow_tgt_type")}
	kwargs.Delete("allow_tgt")
	return job.Call{Function: cmp.Or(take("mine_function"), name), Args: args, Kwargs: kwargs}, entry
}

func gather(ctx context.Context, env *call.Env, name string, args []value.Value, kwargs *value.Dict) (call.MineEntry, error) {
	wanted, entry := recipe(name, args, kwargs)
	result, err := env.Call(ctx, wanted.Function, wanted.Args, wanted.Kwargs)
	if err == nil {
		entry.Data, err = job.Pack(value.Plain(result.Value))
	}
	if err != nil {
		return entry, fmt.Errorf("the mine function %s: %w", name, err)
	}
	return entry, nil
}

func share(ctx context.Context, env *call.Env, change call.MineChange) (value.Value, error) {
	if env.Master == nil {
		return nil, errNoMaster
	}
	return true, env.Master.Share(ctx, change)
}

// Update runs the mine_functions, and shares their results. If one fails, the others are still shared.
type Update struct {
	// Clear first removes all that this machine has shared.
	Clear bool `salt:"clear"`
	// Functions stands in for mine_functions.
	Functions *value.Dict `salt:"mine_functions"`
}

// Run implements call.Function.
func (a Update) Run(ctx context.Context, env *call.Env) (_ value.Value, err error) {
	if a.Functions.Len() == 0 {
		a.Functions, err = configured(ctx, env)
		if err != nil || a.Functions.Len() == 0 && !a.Clear {
			return nil, err
		}
	}
	change := call.MineChange{Clear: a.Clear}
	var faults []error
	for name, listed := range a.Functions.All() {
		args, kwargs := call.Listed(listed)
		if entry, err := gather(ctx, env, value.Str(name), args, kwargs); err != nil {
			faults = append(faults, err)
		} else {
			change.Set = append(change.Set, entry)
		}
	}
	shared, err := share(ctx, env, change)
	return shared, errors.Join(append(faults, err)...)
}

// Send runs one function, and shares its result.
type Send struct {
	// Name is the entry's, and by default the function's.
	Name string `salt:"name,required"`
	// Args are the function's arguments.
	Args []value.Value `salt:"args,rest"`
	// Kwargs are its keywords, and mine_function, allow_tgt and allow_tgt_type.
	Kwargs *value.Dict `salt:"kwargs,extra"`
}

// Run implements call.Function.
func (a Send) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	entry, err := gather(ctx, env, a.Name, a.Args, a.Kwargs)
	if err != nil {
		return nil, err
	}
	return share(ctx, env, call.MineChange{Set: []call.MineEntry{entry}})
}

// Delete removes one of this machine's entries.
type Delete struct {
	// Name is the entry's.
	Name string `salt:"fun,required"`
}

// Run implements call.Function.
func (a Delete) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return share(ctx, env, call.MineChange{Remove: []string{a.Name}})
}

// Flush removes all of this machine's entries.
type Flush struct{}

// Run implements call.Function.
func (Flush) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return share(ctx, env, call.MineChange{Clear: true})
}

// Valid lists the mine_functions whose function exists.
type Valid struct{}

// Run implements call.Function.
func (Valid) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	functions, err := configured(ctx, env)
	valid := &value.Dict{}
	for name, listed := range functions.All() {
		args, kwargs := call.Listed(listed)
		wanted, entry := recipe(value.Str(name), args, kwargs)
		if _, err := env.FindFunction(ctx, wanted.Function); err != nil {
			continue
		}
		valid.Set(name, listed)
		if wanted.Function != entry.Name {
			arguments := value.ListOf(wanted.Args)
			for keyword, arg := range wanted.Kwargs.All() {
				arguments.Append(value.DictOf(keyword, arg))
			}
			valid.Set(name, value.DictOf(wanted.Function, arguments))
		}
	}
	return valid, err
}
