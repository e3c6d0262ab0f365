package file

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ncruces/go-strftime"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// RetentionSchedule thins out a folder of backups.
type RetentionSchedule struct {
	// Name is the folder.
	Name Path `salt:"name,required"`
	// Retain says how many to keep, or `all`, for each of most_recent, first_of_hour,
	// first_of_day, first_of_week, first_of_month and first_of_year.
	Retain *value.Dict `salt:"retain,required"`
	// Format reads a backup's time from its name, and leaves other names alone. The default is the time of last change.
	Format string           `salt:"strptime_format"`
	_      bind.Unsupported `salt:"timezone"`
}

// Plan implements call.State.
func (a RetentionSchedule) Plan(context.Context, *call.Env) (call.Plan, error) {
	taken := map[string]time.Time{}
	ignored := []string{".", ".."}
	err := safefile.At(string(a.Name), true, func(folder *safefile.Place) error {
		return folder.Each(func(place *safefile.Place) error {
			name := filepath.Base(place.Path)
			if a.Format == "" {
				taken[name] = place.Info().Modified
			} else if when, err := strftime.Parse(a.Format, name); err == nil {
				taken[name] = when
			} else {
				ignored = append(ignored, name)
			}
			return nil
		})
	})
	if err != nil {
		return call.Plan{}, err
	}
	kept, err := a.choose(taken)
	var retained, deleted, paths []string
	for name := range taken {
		if kept[name] {
			retained = append(retained, name)
		} else {
			deleted = append(deleted, name)
			paths = append(paths, filepath.Join(string(a.Name), name))
		}
	}
	summary := strconv.Itoa(len(deleted)) + " backups %s removed from %s."
	if err != nil || len(deleted) == 0 {
		return call.Plan{Comment: fmt.Sprintf(summary, "were", a.Name)}, err
	}
	descending := func(names []string) *value.List {
		slices.Sort(names)
		slices.Reverse(names)
		return value.ListOf(names)
	}
	changes := value.DictOf("retained", descending(retained), "deleted", descending(deleted), "ignored", descending(ignored))
	return change(
		fmt.Sprintf(summary, "would have been", a.Name),
		fmt.Sprintf(summary, "were", a.Name),
		changes,
		func() error { return removeEach(paths) },
	)
}

// choose keeps, for each rule, the oldest backup of each of the latest periods.
func (a RetentionSchedule) choose(taken map[string]time.Time) (map[string]bool, error) {
	periods := map[string]string{
		"first_of_year": "%Y", "first_of_month": "%Y%m", "first_of_week": "%Y%V", "first_of_day": "%Y%m%d",
		"first_of_hour": "%Y%m%d%H", "most_recent": "each",
	}
	oldestFirst := slices.Sorted(maps.Keys(taken))
	slices.SortStableFunc(oldestFirst, func(one, other string) int { return taken[one].Compare(taken[other]) })
	kept := map[string]bool{}
	for rule, wanted := range a.Retain.All() {
		count, err := strconv.Atoi(value.Str(wanted))
		if wanted == "all" {
			count, err = len(taken), nil
		}
		period := periods[value.Str(rule)]
		if period == "" || err != nil || count < 0 {
			return nil, fmt.Errorf("retain has a bad rule: %s: %s", value.Str(rule), value.Str(wanted))
		}
		if rule == "first_of_week" {
			count++ // The week around New Year counts twice.
		}
		firsts := slices.CompactFunc(slices.Clone(oldestFirst), func(one, other string) bool {
			return rule != "most_recent" && strftime.Format(period, taken[one]) == strftime.Format(period, taken[other])
		})
		for _, name := range firsts[max(len(firsts)-count, 0):] {
			kept[name] = true
		}
	}
	return kept, nil
}
