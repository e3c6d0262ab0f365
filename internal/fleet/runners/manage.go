package runners

import (
	"context"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/keys"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// pinged are the arguments of a runner that asks each minion's daemon whether it is there. No job is made.
type pinged struct {
	Target     value.Value `salt:"tgt" default:"*"`
	TargetType string      `salt:"tgt_type" default:"glob"`
	// Timeout is how many seconds a connected minion has to answer.
	Timeout time.Duration `salt:"timeout" default:"5"`
	_       bind.Ignored  `salt:"gather_job_timeout"`
}

func (a pinged) ask(ctx context.Context) (up, down *value.List, err error) {
	found, err := masterOf(ctx).Presence(ctx, a.TargetType, a.Target, max(a.Timeout, time.Millisecond))
	return names(found, true), names(found, false), err
}

func names(found []Presence, up bool) *value.List {
	list := value.NewList()
	for _, minion := range found {
		if minion.Up == up {
			list.Append(minion.ID)
		}
	}
	return list
}

// Status lists the minions that answer and those that do not.
type Status struct {
	_ bind.Ignored `salt:"output"`
	pinged
}

// Run implements call.Function.
func (a Status) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	up, down, err := a.ask(ctx)
	return value.DictOf("up", up, "down", down), err
}

// Up lists the minions that answer.
type Up struct{ pinged }

// Run implements call.Function.
func (a Up) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	up, _, err := a.ask(ctx)
	return up, err
}

// Down lists the minions that do not answer.
type Down struct {
	// RemoveKeys deletes their keys.
	RemoveKeys bool `salt:"removekeys"`
	pinged
}

// Run implements call.Function.
func (a Down) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	_, down, err := a.ask(ctx)
	if err != nil || !a.RemoveKeys || len(down.Items) == 0 {
		return down, err
	}
	// To a master that has just started, every minion is down.
	if err := masterOf(ctx).AwaitReconnections(ctx); err != nil {
		return nil, err
	}
	_, down, err = a.ask(ctx)
	if err != nil {
		return nil, err
	}
	gone := make(map[value.Value]bool, len(down.Items))
	for _, id := range down.Items {
		gone[id] = true
	}
	all, err := masterOf(ctx).Keys(ctx)
	if err == nil {
		_, err = masterOf(ctx).MoveKeys(ctx, slices.DeleteFunc(all, func(key keys.Key) bool { return !gone[key.ID] }), "")
	}
	return down, err
}

// Present lists the minions that are connected, without asking them.
type Present struct {
	// Subset limits the answer to these ids.
	Subset bind.CommaList `salt:"subset"`
	// ShowIP maps each id to the address that it connects from.
	ShowIP bool `salt:"show_ip"`
}

func (a Present) ask(ctx context.Context) ([]Presence, error) {
	found, err := masterOf(ctx).Presence(ctx, "glob", "*", 0)
	return slices.DeleteFunc(found, func(minion Presence) bool { return a.Subset != nil && !slices.Contains(a.Subset, minion.ID) }), err
}

// Run implements call.Function.
func (a Present) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	found, err := a.ask(ctx)
	if !a.ShowIP {
		return names(found, true), err
	}
	addresses := &value.Dict{}
	for _, minion := range found {
		if minion.Up {
			addresses.Set(minion.ID, minion.Address)
		}
	}
	return addresses, err
}

// NotPresent lists the accepted minions that are not connected.
type NotPresent Present

// Run implements call.Function.
func (a NotPresent) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	found, err := Present(a).ask(ctx)
	return names(found, false), err
}

// Versions sorts the minions by whether they run the master's release of Brine.
type Versions struct{}

// Run implements call.Function.
func (Versions) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	found, err := masterOf(ctx).Presence(ctx, "glob", "*", 0)
	groups := &value.Dict{}
	for _, minion := range found {
		label, version := "Minion requires update", value.Value(minion.Version)
		if !minion.Up {
			label, version = "Minion offline", false
		} else if minion.Version == config.Version {
			label = "Up to date"
		}
		value.MergeInto(groups, value.DictOf(label, value.DictOf(minion.ID, version)), false)
	}
	groups.Set("Master", config.Version)
	return groups, err
}

// Masters shows the masters of a cluster that are in touch with its lead: which one leads, their releases, and how many minions each holds.
type Masters struct{}

// Run implements call.Function.
func (Masters) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	members := masterOf(ctx).Masters()
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	shown := value.NewList()
	for _, member := range members {
		shown.Append(value.DictOf("id", member.ID, "lead", member.Leads, "minions", member.Minions, "version", member.Version))
	}
	return shown, nil
}
