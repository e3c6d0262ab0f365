// Package beacon watches a minion's machine, and tells the master of what it sees as events.
package beacon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// sighting is one event. Its tag is put after salt/beacon/ID/NAME/.
type sighting struct {
	tag  string
	data *value.Dict
}

// sensor is one kind of beacon. One goroutine uses it.
type sensor interface {
	// look returns what has happened since the last look.
	look(ctx context.Context, env *call.Env) ([]sighting, error)
}

// A sensor that is a recorder has its sightings queued for it by the system, whether or not it looks.
type recorder interface {
	sensor
	// merge drops those of one interval's sightings that need not be told.
	merge(seen []sighting) []sighting
}

type common struct {
	Kind     string        `salt:"beacon_module"`
	Interval time.Duration `salt:"interval" default:"1"`
	Enabled  bool          `salt:"enabled" default:"true"`
	Pause    bool          `salt:"disable_during_state_run"`
	Once     bool          `salt:"run_once"`
	// Own holds the settings of the kind.
	Own *value.Dict `salt:",extra"`
}

// Beacon is one entry of the setting `beacons`.
type Beacon struct {
	common
	name   string
	sensor sensor
}

// Parse reads the setting. It returns the beacons that it could read, with the faults of the others.
func Parse(setting value.Value) ([]*Beacon, error) {
	all, ok := setting.(*value.Dict)
	if !ok && setting != nil {
		return nil, fmt.Errorf("beacons %w", bind.Mismatch("a dict", setting))
	}
	var beacons []*Beacon
	var faults []error
	for _, name := range all.Names() {
		if name == overlay.Enabled || all.At(overlay.Enabled) == false {
			continue
		}
		if parsed, err := parseOne(name, all.At(name)); err != nil {
			faults = append(faults, fmt.Errorf("the beacon %q: %w", name, err))
		} else if parsed.Enabled {
			beacons = append(beacons, parsed)
		}
	}
	return beacons, errors.Join(faults...)
}

func parseOne(name string, listed value.Value) (*Beacon, error) {
	parsed := &Beacon{name: name}
	keywords, err := call.Keywords(listed)
	if err != nil {
		return nil, err
	}
	if parsed.common, err = bind.Into[common](keywords); err != nil {
		return nil, err
	}
	if parsed.Kind == "" {
		parsed.Kind = name
	}
	newSensor := kinds()[parsed.Kind]
	if newSensor == nil {
		return nil, fmt.Errorf("this kind %w, which has %s", bind.ErrUnsupported, strings.Join(kindNames(), ", "))
	}
	parsed.sensor, err = newSensor(parsed.Own)
	return parsed, err
}

func kinds() map[string]func(options *value.Dict) (sensor, error) {
	return map[string]func(*value.Dict) (sensor, error){
		"diskusage": newDiskUsage,
		"inotify":   newInotify,
		"load":      newLoad,
		"service":   newServices,
	}
}

func kindNames() []string {
	return slices.Sorted(maps.Keys(kinds()))
}
