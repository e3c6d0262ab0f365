// Package system stops and restarts the machine, and reads its clock.
package system

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Register adds the system module.
func Register(r *call.Registry) {
	if runtime.GOOS == "windows" {
		call.AddFunction[WindowsRestart](r, "system.reboot", "system.halt", "system.poweroff")
		call.AddFunction[WindowsShutdown](r, "system.shutdown")
	} else {
		call.AddFunction[Shutdown](r, "system.reboot", "system.shutdown")
		call.AddFunction[Stop](r, "system.halt", "system.poweroff")
	}
	call.AddQuery[PendingReboot](r, "system.get_pending_reboot")
	call.AddQuery[Clock](r, "system.get_system_time", "system.get_system_date", "system.get_system_date_time")
}

// last runs a command that ends the minion, once the job's return is safe.
func last(ctx context.Context, env *call.Env, args ...string) (value.Value, error) {
	if env.Which(args[0]) == "" {
		return nil, fmt.Errorf("%s is not installed", args[0])
	}
	_, err := env.AfterReturn(ctx, func(ctx context.Context) error {
		_, err := env.Tool(ctx, args...)
		return err
	})
	return "", err
}

// Shutdown restarts the machine or, as system.shutdown, turns it off. A minion stores its return first.
type Shutdown struct {
	// AtTime is a number of minutes from now, or a time such as `23:00`.
	AtTime string `salt:"at_time" default:"now"`
}

// Run implements call.Function.
func (a Shutdown) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.AtTime != "now" && (a.AtTime == "" || strings.Trim(a.AtTime, "+:0123456789") != "") {
		return nil, fmt.Errorf("at_time %q must be minutes, or a time such as 23:00", a.AtTime)
	} else if env.Function == "system.reboot" {
		return last(ctx, env, "shutdown", "-r", a.AtTime)
	}
	return last(ctx, env, "shutdown", "-h", a.AtTime)
}

// Stop runs the program of the same name. A minion stores its return first.
type Stop struct{}

// Run implements call.Function.
func (Stop) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return last(ctx, env, strings.TrimPrefix(env.Function, "system."))
}

// Clock returns the time, the date, or both.
type Clock struct {
	// UTCOffset is a zone such as `'+0600'`. The default is the machine's.
	UTCOffset string `salt:"utc_offset"`
}

// Run implements call.Function.
func (a Clock) Run(_ context.Context, env *call.Env) (value.Value, error) {
	now := time.Now()
	if a.UTCOffset != "" {
		digits, sign := strings.TrimLeft(a.UTCOffset, "+-"), "+"
		if a.UTCOffset[0] == '-' {
			sign = "-"
		}
		zone, err := time.Parse("-0700", fmt.Sprintf("%s%04s", sign, digits))
		if err != nil {
			return nil, fmt.Errorf("utc_offset %q must be like +0600", a.UTCOffset)
		}
		_, offset := zone.Zone()
		now = now.In(time.FixedZone("", offset))
	}
	layouts := map[string]string{"time": "03:04:05 PM", "date": "Mon 01/02/2006", "date_time": time.DateTime}
	return now.Format(layouts[strings.TrimPrefix(env.Function, "system.get_system_")]), nil
}
