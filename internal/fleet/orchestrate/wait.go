package orchestrate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// WaitForEvent waits until an event has come from each of some minions. Only events after the step's start count.
type WaitForEvent struct {
	// Tag is a glob for the events' tags.
	Tag string `salt:"name,required"`
	// IDs lists whom to wait for.
	IDs []string `salt:"id_list,required"`
	// Key is where in an event's data the id is.
	Key string `salt:"event_id" default:"id"`
	// Timeout is the seconds after which the step fails.
	Timeout time.Duration `salt:"timeout" default:"300"`
	// Node can only be master.
	Node string `salt:"node" default:"master"`
}

// Plan implements call.State.
func (a WaitForEvent) Plan(context.Context, *call.Env) (call.Plan, error) {
	if a.Node != "master" {
		return call.Plan{}, fmt.Errorf("the node %q is not supported: only a master has events", a.Node)
	}
	return call.Plan{Comment: "Orchestration would wait for event '" + a.Tag + "'", Apply: a.wait}, nil
}

func (a WaitForEvent) wait(ctx context.Context) (call.Report, error) {
	master, err := masterOf(ctx)
	if err != nil {
		return call.Report{}, err
	}
	listener := master.Hub().Listen(a.Tag)
	defer listener.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, a.Timeout, saltError("Timeout value reached."))
	defer cancel()
	report, began := call.Report{Changes: &value.Dict{}}, time.Now()
	seen := value.NewList()
	for awaited := slices.Compact(slices.Sorted(slices.Values(a.IDs))); len(awaited) > 0; {
		event, err := listener.Next(ctx)
		if err != nil {
			report.Warnings = []string{"No event came from " + strings.Join(awaited, ", ")}
			return report, err
		}
		named := event.Data.At(a.Key)
		if inner, ok := event.Data.At("data").(*value.Dict); ok && named == nil {
			named = inner.At(a.Key)
		}
		for _, id := range value.OneOrMany(named) {
			if place, found := slices.BinarySearch(awaited, value.Str(id)); found {
				awaited = slices.Delete(awaited, place, place+1)
				seen.Append(value.Str(id))
				report.Changes.Set("minions_seen", seen)
			}
		}
	}
	report.Comment = fmt.Sprintf("All events seen in %.3f seconds.", time.Since(began).Seconds())
	return report, nil
}
