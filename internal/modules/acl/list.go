package acl

import (
	"context"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Several is the arguments of the states for several users or groups.
type Several struct {
	// Name is the file or folder.
	Name string `salt:"name,required"`
	// Type is as for acl.present.
	Type string `salt:"acl_type,required"`
	// Names are the users or the groups.
	Names []string `salt:"acl_names"`
	// Recurse includes everything below a folder.
	Recurse bool `salt:"recurse"`
}

// plan does the work of one state for each name. If any has work to do, all are planned again after prepare.
func (s Several) plan(
	ctx context.Context,
	env *call.Env,
	key, perms string,
	prepare func(context.Context) error,
	state func(Subject) call.State,
) (call.Plan, error) {
	var states []call.State
	pending := false
	for _, who := range s.Names {
		each := state(Subject{s.Name, Entry{s.Type, who}, perms, s.Recurse})
		plan, err := each.Plan(ctx, env)
		if err != nil {
			return call.Plan{}, err
		}
		states = append(states, each)
		pending = pending || plan.Apply != nil
	}
	if !pending {
		return call.Unchanged("Permissions are in the desired state")
	}
	return call.Action{
		Would: "Permissions will be changed", Did: "Changed permissions", Predicted: true,
		Changes: value.DictOf(key, value.DictOf("acl_name", value.ListOf(s.Names), "acl_type", s.Type, "perms", perms)),
		Do: func(ctx context.Context) error {
			err := prepare(ctx)
			for i := 0; i < len(states) && err == nil; i++ {
				_, err = call.Ensure(ctx, env, states[i])
			}
			return err
		},
	}.Plan()
}

// ListPresent is acl.present for several users or groups.
type ListPresent struct {
	Several
	// Perms are letters such as `rwx`.
	Perms string `salt:"perms,literal"`
	// Force first removes every other entry, when one of these has to change.
	Force bool `salt:"force"`
}

// Plan implements call.State.
func (a ListPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	wipe := func(ctx context.Context) (err error) {
		if a.Force {
			_, err = Wipe{Paths{[]value.Value{a.Name}, a.Recurse}}.Run(ctx, env)
		}
		return err
	}
	return a.plan(ctx, env, "new", a.Perms, wipe, func(subject Subject) call.State { return Present{Subject: subject} })
}

// ListAbsent is acl.absent for several users or groups.
type ListAbsent struct{ Several }

// Plan implements call.State.
func (a ListAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, "old", "", func(context.Context) error { return nil }, func(subject Subject) call.State { return Absent{subject} })
}
