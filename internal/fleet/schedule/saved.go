package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/host/bell"
	"brine/internal/host/lock"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

const savedFormat = 1

// Saved is what schedule.* has changed. It lies over the settings and the pillar.
type Saved struct {
	Format int `msg:"format"`
	// Jobs holds null for a job of the settings that was deleted.
	Jobs *value.Dict `msg:"jobs"`
	// Switches turns jobs on or off by name. The name "enabled" stands for all.
	Switches *value.Dict `msg:"switches"`
}

const allJobs = "enabled"

// File is where a machine keeps its Saved.
func File(settings *config.Config) string {
	return filepath.Join(settings.StateDir(), "schedule")
}

// Bell is rung when File has changed.
func Bell(settings *config.Config) string {
	return filepath.Join(settings.RunDir(), "schedule.bell")
}

// Read returns what is saved, which at first is nothing.
func Read(settings *config.Config) (Saved, error) {
	packed, err := os.ReadFile(File(settings))
	if errors.Is(err, fs.ErrNotExist) {
		return Saved{Format: savedFormat, Jobs: &value.Dict{}, Switches: &value.Dict{}}, nil
	} else if err != nil {
		return Saved{}, err
	}
	saved, err := job.Unpack[Saved](packed)
	if err != nil || saved.Format > savedFormat {
		return saved, errors.Join(fmt.Errorf("%s is damaged, or from a later release of Brine", File(settings)), err)
	}
	saved.Jobs, saved.Switches = saved.Jobs.Copy(), saved.Switches.Copy()
	return saved, nil
}

func change(ctx context.Context, settings *config.Config, edit func(Saved)) error {
	held, err := lock.Take(ctx, File(settings)+".lock", time.Minute)
	if err != nil {
		return err
	}
	defer held.Close()
	saved, err := Read(settings)
	if err != nil {
		return err
	}
	edit(saved)
	packed, err := job.Pack(saved)
	if err != nil {
		return err
	}
	defer bell.Ring(Bell(settings))
	return safefile.Write(File(settings), packed, 0o600)
}

// remove deletes a job, and hides it if the settings have it.
func (s Saved) remove(settings *config.Config, name string) {
	s.Switches.Delete(name)
	s.Jobs.Delete(name)
	if fromSettings, _ := settings.Values.At("schedule").(*value.Dict); fromSettings.Has(name) {
		s.Jobs.Set(name, nil)
	}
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
	return name == allJobs || isShared(name) || strings.HasPrefix(name, "__")
}

// Over lays what is saved over the settings' `schedule`, and that over the pillar's. pillar may be nil.
func (s Saved) Over(settings *config.Config, pillar *value.Dict) Schedule {
	jobs := &value.Dict{}
	for _, source := range []value.Value{pillar.At("schedule"), settings.Values.At("schedule"), s.Jobs} {
		more, _ := source.(*value.Dict)
		jobs.Update(more.Clone())
	}
	merged := Schedule{Jobs: &value.Dict{}, Enabled: cmp.Or(s.Switches.At(allJobs), jobs.At(allJobs)) != false, shared: &value.Dict{}}
	for key, written := range jobs.All() {
		name := value.Str(key)
		if dict, ok := written.(*value.Dict); ok && s.Switches.Has(name) {
			dict.Set("enabled", s.Switches.At(name))
		}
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
	written := settings.Values.At("schedule")
	if _, ok := written.(*value.Dict); !ok && value.Truthy(written) {
		return settings.Errorf("schedule", "schedule %w", bind.Mismatch("a dict of jobs by name", written))
	}
	all := Saved{}.Over(settings, nil)
	var faults []error
	for _, name := range all.Jobs.Names() {
		if _, err := Parse(all.job(name)); err != nil {
			faults = append(faults, settings.Errorf("schedule", "the scheduled job %q: %w", name, err))
		}
	}
	return errors.Join(faults...)
}
