package supervisord

import (
	"context"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Program is a program or a group.
type Program struct {
	// Name is the program, or `GROUP:`.
	Name string `salt:"name,required"`
	Control
}

func (p Program) name() string { return strings.TrimSuffix(p.Name, "*") }

// states returns those of its processes. It has none if Supervisor does not know it.
func (p Program) states(ctx context.Context, env *call.Env) (states []string, err error) {
	programs, err := call.Observed(env, p.Control, func() (*value.Dict, error) { return Status{Control: p.Control}.read(ctx, env) })
	for _, name := range programs.Names() {
		if name == p.name() || strings.HasSuffix(p.name(), ":") && (strings.HasPrefix(name, p.name()) || name+":" == p.name()) {
			states = append(states, value.Str(programs.At(name).(*value.Dict).At("state")))
		}
	}
	return states, err
}

func isDown(state string) bool { return state != "RUNNING" && state != "STARTING" }

// Running ensures that a program runs, and adds it from the configuration if need be.
type Running struct {
	Program
	// Restart restarts it on every run.
	Restart *bool `salt:"restart"`
	// Update first applies every change in Supervisor's configuration.
	Update bool `salt:"update"`
}

// Plan implements call.State.
func (a Running) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	states, err := a.states(ctx, env)
	if err != nil {
		return call.Blocked(err)
	}
	name, kind := a.name(), " service: "
	if strings.HasSuffix(name, ":") {
		kind = " group: "
	}
	var stale string
	if a.Update {
		// reread only reports: the running programs keep their settings.
		if stale, err = a.do(ctx, env, "reread", ""); err != nil {
			return call.Blocked(err)
		} else if strings.HasPrefix(stale, "No config updates") {
			stale = ""
		}
	}
	group, _, _ := strings.Cut(name, ":")
	renewed := slices.Contains(strings.Split(stale, "\n"), group+": changed")
	var actions []string
	if stale != "" {
		actions = []string{"update"}
	}
	var did string
	switch {
	case states == nil && a.Update:
		actions = append(actions, "start")
		did = "Starting: " + name
	case states == nil:
		actions, did = []string{"reread", "add", "start"}, "Adding service: "+name+" Starting: "+name
	case slices.ContainsFunc(states, isDown):
		actions = append(actions, "start")
		did = "Starting" + kind + name
	case a.Restart != nil && *a.Restart && !renewed:
		actions = append(actions, "restart")
		did = "Restarting" + kind + name
	case stale != "":
		actions = append(actions, "start")
		did = "Updating supervisor"
	default:
		return call.Unchanged("Service " + name + " is already running")
	}
	return call.Pending("Service "+name+" is set to change. "+did, did, value.DictOf(name, did), func(ctx context.Context) error {
		for _, action := range actions {
			subject := name
			if action == "update" || action == "reread" {
				subject = ""
			}
			if _, err := a.do(ctx, env, action, subject); err != nil {
				return err
			}
		}
		return nil
	})
}

// Watch implements call.Watcher. It restarts the program, unless `restart` is False.
func (a Running) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	if a.Restart == nil {
		a.Restart = new(true)
	}
	return a.Plan(ctx, env)
}

// Dead ensures that a program does not run.
type Dead struct{ Program }

// Plan implements call.State.
func (a Dead) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	states, err := a.states(ctx, env)
	switch name := a.name(); {
	case err != nil:
		return call.Blocked(err)
	case states == nil:
		return call.Unchanged("Service " + name + " doesn't exist")
	case !slices.ContainsFunc(states, func(state string) bool { return !isDown(state) || state == "BACKOFF" }):
		return call.Unchanged("Service " + name + " is not running")
	}
	did := "Stopping service: " + a.name()
	return call.Pending("Service "+a.name()+" is set to be stopped", did, value.DictOf(a.name(), did), func(ctx context.Context) error {
		_, err := a.do(ctx, env, "stop", a.name())
		return err
	})
}
