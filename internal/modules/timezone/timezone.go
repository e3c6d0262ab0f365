// Package timezone sets the machine's time zone.
package timezone

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the timezone module.
func Register(r *call.Registry) {
	call.AddState[System](r, "timezone.system")
	call.AddFunction[SetZone](r, "timezone.set_zone")
	call.AddQuery[Compare](r, "timezone.zone_compare")
	call.AddQuery[GetZone](r, "timezone.get_zone")
	call.AddQuery[GetCode](r, "timezone.get_zonecode", "timezone.get_offset")
	call.AddQuery[GetClock](r, "timezone.get_hwclock")
}

const (
	zones     = "/usr/share/zoneinfo/"
	localtime = "/etc/localtime"
	// nameFile is Debian's second record of the zone.
	nameFile = "/etc/timezone"
)

// Zone is a time zone.
type Zone struct {
	// Name is the zone, such as `Europe/Oslo`.
	Name string `salt:"name,required,alias=timezone"`
}

func (z Zone) isSet() bool {
	wanted, err := os.ReadFile(zones + z.Name)
	have, _ := os.ReadFile(localtime)
	return err == nil && string(have) == string(wanted)
}

func (z Zone) set() error {
	if data, _ := os.ReadFile(zones + z.Name); !filepath.IsLocal(z.Name) || !strings.HasPrefix(string(data), "TZif") {
		return fmt.Errorf("%s has no time zone %q", zones, z.Name)
	}
	err := safefile.At(localtime, false, func(place *safefile.Place) error { return place.Symlink(zones+z.Name, safefile.Meta{}) })
	if err != nil || !safefile.Stat(nameFile).Exists() {
		return err
	}
	return safefile.ReplaceText(nameFile, z.Name+"\n")
}

// clock returns /etc/adjtime, and whether it says that the hardware clock keeps local time.
func clock() (file *linefile.File, isLocal bool, err error) {
	file, err = linefile.Read("/etc/adjtime")
	return file, len(file.Lines) > 2 && file.Lines[2] == "LOCAL", err
}

// System ensures that the machine is in a time zone.
type System struct {
	Zone
	// UTC ensures that the hardware clock keeps UTC. If false, the clock is left alone.
	UTC bool `salt:"utc" default:"true"`
}

// Plan implements call.State.
func (a System) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	adjtime, isLocal, err := clock()
	changes := &value.Dict{}
	if !a.isSet() {
		changes.Set("timezone", a.Name)
	}
	if a.UTC && isLocal {
		changes.Set("utc", true)
	}
	if err != nil || changes.Len() == 0 {
		return call.Plan{Comment: "Timezone " + a.Name + " already set"}, err
	}
	return call.Action{
		Would: "Timezone " + a.Name + " needs to be set", Did: "Set timezone " + a.Name, Changes: changes,
		Do: func(ctx context.Context) error {
			if err := a.set(); err != nil || !changes.Has("utc") {
				return err
			} else if safefile.Stat("/run/systemd/system").IsDir() {
				_, err := env.Tool(ctx, "timedatectl", "set-local-rtc", "0")
				return err
			}
			adjtime.Lines[2] = "UTC"
			return adjtime.Save()
		},
	}.Plan()
}

// SetZone sets the time zone.
type SetZone struct{ Zone }

// Run implements call.Function.
func (a SetZone) Run(context.Context, *call.Env) (value.Value, error) { return true, a.set() }

// Compare reports whether the machine keeps a zone's time.
type Compare struct{ Zone }

// Run implements call.Function.
func (a Compare) Run(context.Context, *call.Env) (value.Value, error) { return a.isSet(), nil }

// GetZone returns the name of the time zone.
type GetZone struct{}

// Run implements call.Function.
func (GetZone) Run(context.Context, *call.Env) (value.Value, error) {
	link, _ := os.Readlink(localtime)
	if _, name, found := strings.Cut(link, "zoneinfo/"); found {
		return name, nil
	} else if name, err := safefile.ReadText(nameFile); err == nil {
		return strings.TrimSpace(name), nil
	} else if !safefile.Stat(localtime).Exists() {
		return "UTC", nil
	}
	return nil, errors.New(localtime + " is not a link, so the zone's name is unknown")
}

// GetCode returns the zone's present abbreviation or, as get_offset, its offset such as "+0100".
type GetCode struct{}

// Run implements call.Function.
func (GetCode) Run(_ context.Context, env *call.Env) (value.Value, error) {
	layout := map[string]string{"timezone.get_zonecode": "MST", "timezone.get_offset": "-0700"}[env.Function]
	// time.Local is read once for a process, and the zone may have changed since.
	data, err := os.ReadFile(localtime)
	if safefile.IsMissing(err) {
		return time.Now().UTC().Format(layout), nil
	} else if err != nil {
		return nil, err
	}
	location, err := time.LoadLocationFromTZData("", data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", localtime, err)
	}
	return time.Now().In(location).Format(layout), nil
}

// GetClock returns what the hardware clock keeps: "UTC" or "localtime".
type GetClock struct{}

// Run implements call.Function.
func (GetClock) Run(context.Context, *call.Env) (value.Value, error) {
	if _, isLocal, err := clock(); !isLocal {
		return "UTC", err
	}
	return "localtime", nil
}
