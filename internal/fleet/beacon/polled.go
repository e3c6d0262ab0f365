package beacon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// Edges are the settings by which a beacon tells only of changes.
type Edges struct {
	OnlyChanges bool `salt:"onchangeonly"`
	AtStart     bool `salt:"emitatstartup" default:"true"`
}

// options binds the dict that a name has under a beacon's setting.
func options[T any](name string, written value.Value) (bound T, err error) {
	dict, ok := written.(*value.Dict)
	if !ok && written != nil {
		return bound, fmt.Errorf("%s %w", name, bind.Mismatch("a dict of options", written))
	}
	if bound, err = bind.Into[T](dict); err != nil {
		return bound, fmt.Errorf("%s: %w", name, err)
	}
	return bound, nil
}

// services tells whether services are running.
type services []*service

type service struct {
	Edges
	// Delay is how long a change must last before it is told.
	Delay time.Duration `salt:"delay"`
	// Leftover is a file that the service removes when it stops in order.
	Leftover string       `salt:"uncleanshutdown"`
	_        bind.Ignored `salt:"oncleanshutdown"`

	name string
	// running is as it was last seen, and has been since the time changed. untold says that no event has said so.
	running, untold bool
	changed         time.Time
}

func newServices(settings *value.Dict) (sensor, error) {
	given, err := bind.Into[struct {
		Services *value.Dict `salt:"services,required"`
	}](settings)
	if err != nil {
		return nil, err
	}
	var made services
	for name, written := range given.Services.All() {
		added, err := options[service](value.Str(name), written)
		if err != nil {
			return nil, err
		}
		added.name = value.Str(name)
		made = append(made, &added)
	}
	return made, nil
}

func (s services) look(ctx context.Context, env *call.Env) (seen []sighting, faults error) {
	for _, each := range s {
		status, err := env.Call(ctx, "service.status", []value.Value{each.name}, nil)
		if err != nil {
			faults = errors.Join(faults, err)
		} else if each.note(value.Truthy(status.Value), time.Now()) {
			seen = append(seen, each.describe())
		}
	}
	return seen, faults
}

// note reports whether what was seen is to be told.
func (s *service) note(running bool, now time.Time) bool {
	if first := s.changed.IsZero(); first || running != s.running {
		s.running, s.changed, s.untold = running, now, !first || s.AtStart
	}
	if s.OnlyChanges && (!s.untold || now.Sub(s.changed) < s.Delay) {
		return false
	}
	s.untold = false
	return true
}

func (s *service) describe() sighting {
	status := value.DictOf("running", s.running)
	if s.Leftover != "" && !s.running {
		_, err := os.Stat(s.Leftover)
		status.Set("uncleanshutdown", err == nil)
	}
	return sighting{s.name, value.DictOf(s.name, status, "service_name", s.name)}
}

// diskUsage tells of file systems that are fuller than a percentage.
type diskUsage []diskLimit

type diskLimit struct {
	mounts  *pyre.Regexp
	percent float64
}

func percentage(written value.Value) (float64, error) {
	return strconv.ParseFloat(strings.TrimSuffix(value.Str(written), "%"), 64)
}

func newDiskUsage(settings *value.Dict) (sensor, error) {
	var limits diskUsage
	for pattern, written := range settings.All() {
		mounts, err := pyre.Compile("^(?:"+value.Str(pattern)+")$", 0)
		if err != nil {
			return nil, err
		}
		percent, err := percentage(written)
		if err != nil {
			return nil, fmt.Errorf("%s %w", value.Str(pattern), bind.Mismatch("a percentage", written))
		}
		limits = append(limits, diskLimit{mounts, percent})
	}
	return limits, nil
}

func (d diskUsage) look(ctx context.Context, env *call.Env) (seen []sighting, err error) {
	usage, err := env.Call(ctx, "disk.percent", nil, nil)
	byMount, _ := usage.Value.(*value.Dict)
	for _, limit := range d {
		for _, mount := range byMount.Names() {
			match, _ := limit.mounts.Search(mount)
			// A file system without a size has no percentage.
			if percent, err := percentage(byMount.At(mount)); match != nil && err == nil && percent >= limit.percent {
				seen = append(seen, sighting{"", value.DictOf("diskusage", percent, "mount", mount)})
			}
		}
	}
	return seen, err
}

// load tells of load averages that are outside their bounds.
type load struct {
	Edges
	Averages *value.Dict `salt:"averages,required"`

	bounds map[string][2]float64
	// sides says where each average last was: -1 below its bounds, 0 within and 1 above.
	sides map[string]int
}

func newLoad(settings *value.Dict) (sensor, error) {
	made, err := bind.Into[load](settings)
	if err != nil {
		return nil, err
	}
	made.bounds = map[string][2]float64{}
	for _, period := range made.Averages.Names() {
		pair := value.OneOrMany(made.Averages.At(period))
		if len(pair) != 2 || period != "1m" && period != "5m" && period != "15m" {
			return nil, fmt.Errorf("averages %w", bind.Mismatch("a dict from 1m, 5m or 15m to two numbers", made.Averages))
		}
		var bounds [2]float64
		for i := range bounds {
			if bounds[i], err = bind.Number(pair[i]); err != nil {
				return nil, fmt.Errorf("%s %w", period, err)
			}
		}
		made.bounds[period] = bounds
	}
	return &made, nil
}

func (l *load) look(ctx context.Context, env *call.Env) ([]sighting, error) {
	result, err := env.Call(ctx, "status.loadavg", nil, nil)
	if err != nil {
		return nil, err
	}
	now, _ := result.Value.(*value.Dict)
	averages := value.DictOf("1m", now.At("1-min"), "5m", now.At("5-min"), "15m", now.At("15-min"))
	first, tell := l.sides == nil, false
	sides := map[string]int{}
	for period, bounds := range l.bounds {
		average, err := bind.Number(averages.At(period))
		if err != nil {
			return nil, err
		}
		sides[period] = cmp.Compare(average, min(max(average, bounds[0]), bounds[1]))
		isNews := sides[period] != l.sides[period] && (!first || l.AtStart)
		tell = tell || sides[period] != 0 && (isNews || !l.OnlyChanges)
	}
	l.sides = sides
	if !tell {
		return nil, nil
	}
	return []sighting{{"", averages}}, nil
}
