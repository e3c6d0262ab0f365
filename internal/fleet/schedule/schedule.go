package schedule

import (
	"errors"
	"strings"

	"brine/internal/config"
	"brine/internal/fleet/overlay"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

const settingKey = "schedule"

// File holds what schedule.* has changed.
func File(settings *config.Config) overlay.File {
	return overlay.FileNamed(settings, "schedule")
}

// Schedule is a machine's jobs.
type Schedule struct {
	// Jobs holds each by its name, as it was written.
	Jobs *value.Dict
	// Enabled says whether the schedule as a whole is on.
	Enabled bool
	// shared holds the keys that stand beside the jobs, and apply to each that lacks its own.
	shared *value.Dict
}

func isShared(name string) bool {
	return name == "splay" || name == "skip_during_range" || name == "skip_function"
}

// isReserved reports whether a name cannot be a job's. Salt keeps jobs of its own under names that start with __.
func isReserved(name string) bool {
	return name == overlay.Enabled || isShared(name) || strings.HasPrefix(name, "__")
}

// Of returns the schedule that changes make of the settings' and the pillar's. pillar may be nil.
func Of(settings *config.Config, pillar *value.Dict, changes overlay.Changes) Schedule {
	return sortOut(changes.Over(settings, settingKey, pillar))
}

// sortOut tells the jobs from the keys that stand beside them.
func sortOut(jobs *value.Dict) Schedule {
	merged := Schedule{Jobs: &value.Dict{}, Enabled: jobs.At(overlay.Enabled) != false, shared: &value.Dict{}}
	for key, written := range jobs.All() {
		name := value.Str(key)
		if isShared(name) {
			merged.shared.Set(name, written)
		} else if !isReserved(name) && written != nil {
			merged.Jobs.Set(name, written)
		}
	}
	return merged
}

// job returns one as it runs: with the shared keys.
func (s Schedule) job(name string) value.Value {
	own, ok := s.Jobs.At(name).(*value.Dict)
	if !ok {
		return s.Jobs.At(name)
	}
	whole := own.Copy()
	for key, shared := range s.shared.All() {
		// Salt saves `splay: null` for a job that has none of its own.
		if own.At(value.Str(key)) == nil {
			whole.Set(key, shared)
		}
	}
	return whole
}

// Check returns the faults of the setting `schedule`.
func Check(settings *config.Config) error {
	written := settings.Values.At(settingKey)
	if _, ok := written.(*value.Dict); !ok && value.Truthy(written) {
		return settings.Errorf(settingKey, "schedule %w", bind.Mismatch("a dict of jobs by name", written))
	}
	all := Of(settings, nil, overlay.Changes{})
	var faults []error
	for _, name := range all.Jobs.Names() {
		if _, err := Parse(all.job(name)); err != nil {
			faults = append(faults, settings.Errorf(settingKey, "the scheduled job %q: %w", name, err))
		}
	}
	return errors.Join(faults...)
}
