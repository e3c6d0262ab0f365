package engine

import (
	"context"
	"fmt"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// announce sends a state's result as an event, if the state or the run asks for that.
func (r *run) announce(ctx context.Context, env *call.Env, outcome *result, number int) {
	if env.Master == nil {
		return
	}
	asked := outcome.step.Args.At("fire_event")
	if !r.Events && !value.Truthy(asked) {
		return
	}
	data := value.DictOf("ret", outcome.value(number))
	if mask := env.Masker(); mask != nil {
		data.Set("ret", call.MaskValue(data.At("ret"), mask))
	}
	tag := "salt/state_result/" + env.JID + "/" + env.ID + "/"
	if name, named := asked.(string); named && name != "" {
		tag += name
	} else if value.Truthy(asked) {
		tag += env.Mask(value.Str(outcome.name))
	} else {
		tag = fmt.Sprintf("salt/job/%s/prog/%s/%d", env.JID, env.ID, number)
		data.Set("len", len(r.steps))
	}
	if err := env.Master.SendEvent(ctx, tag, data); err != nil {
		outcome.warnings = append(outcome.warnings, "The state's event was not sent: "+err.Error())
	}
}
