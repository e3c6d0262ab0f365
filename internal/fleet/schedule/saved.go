package schedule

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/config"
	"brine/internal/host/lock"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const savedFormat = 1

// Saved is what schedule.* has changed. It lies over the settings and the pillar, and the daemon notices it within a second.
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
	return safefile.Write(File(settings), packed, 0o600)
}

// Over returns the jobs by name, and whether the schedule as a whole is on. Each source is a `schedule` key's value, and later ones win.
func (s Saved) Over(sources ...value.Value) (jobs *value.Dict, enabled bool) {
	jobs = &value.Dict{}
	for _, source := range append(sources, s.Jobs) {
		more, _ := source.(*value.Dict)
		jobs.Update(more.Clone())
	}
	enabled = s.Switches.At(allJobs) == true || s.Switches.At(allJobs) == nil && jobs.At(allJobs) != false
	for _, name := range jobs.Names() {
		// Salt keeps jobs of its own under such names.
		if name == allJobs || strings.HasPrefix(name, "__") || jobs.At(name) == nil {
			jobs.Delete(name)
		} else if written, ok := jobs.At(name).(*value.Dict); ok && s.Switches.Has(name) {
			written.Set("enabled", s.Switches.At(name))
		}
	}
	return jobs, enabled
}

// Check returns the faults of the setting `schedule`.
func Check(settings *config.Config) error {
	jobs, _ := Saved{}.Over(settings.Values.At("schedule"))
	var faults []error
	for _, name := range jobs.Names() {
		if _, err := Parse(jobs.At(name)); err != nil {
			faults = append(faults, settings.Errorf("schedule", "the scheduled job %q: %w", name, err))
		}
	}
	return errors.Join(faults...)
}
