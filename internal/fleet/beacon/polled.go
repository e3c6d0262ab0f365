package beacon

import (
	"context"
	"fmt"
	"strconv"
	"strings"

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

// services tells whether services are running.
type services struct {
	edges map[string]Edges
	names []string
	last  map[string]bool
}

func newServices(settings *value.Dict) (sensor, error) {
	given, err := bind.Into[struct {
		Services *value.Dict `salt:"services,required"`
	}](settings)
	made := &services{edges: map[string]Edges{}, names: given.Services.Names(), last: map[string]bool{}}
	for _, name := range made.names {
		own, _ := given.Services.At(name).(*value.Dict)
		if made.edges[name], err = bind.Into[Edges](own); err != nil {
			break
		}
	}
	return made, err
}

func (s *services) look(ctx context.Context, env *call.Env) (seen []sighting, err error) {
	for _, name := range s.names {
		status, err := env.Call(ctx, "service.status", []value.Value{name}, nil)
		if err != nil {
			return seen, err
		}
		running, edges := value.Truthy(status.Value), s.edges[name]
		before, known := s.last[name]
		if s.last[name] = running; !edges.OnlyChanges || known && before != running || !known && edges.AtStart {
			seen = append(seen, sighting{name, value.DictOf(name, value.DictOf("running", running), "service_name", name)})
		}
	}
	return seen, nil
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

	bounds     map[string][2]float64
	wasOutside map[string]bool
}

func newLoad(settings *value.Dict) (sensor, error) {
	made, err := bind.Into[load](settings)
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
	return &made, err
}

func (l *load) look(ctx context.Context, env *call.Env) ([]sighting, error) {
	result, err := env.Call(ctx, "status.loadavg", nil, nil)
	if err != nil {
		return nil, err
	}
	now, _ := result.Value.(*value.Dict)
	averages := value.DictOf("1m", now.At("1-min"), "5m", now.At("5-min"), "15m", now.At("15-min"))
	first, tell := l.wasOutside == nil, false
	outside := map[string]bool{}
	for period, bounds := range l.bounds {
		average, err := bind.Number(averages.At(period))
		if err != nil {
			return nil, err
		}
		outside[period] = average < bounds[0] || average > bounds[1]
		tell = tell || outside[period] && (!l.OnlyChanges || !l.wasOutside[period] && (!first || l.AtStart))
	}
	if l.wasOutside = outside; !tell {
		return nil, nil
	}
	return []sighting{{"", averages}}, nil
}
