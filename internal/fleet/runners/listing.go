package runners

import (
	"context"
	"errors"
	"slices"
	"time"

	"brine/internal/call"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
)

// filter picks jobs. Each part that is given must match.
type filter struct {
	functions, targets []string
	metadata           *value.Dict
	start, end         moment
}

// moment is a time in UTC, unless it says otherwise.
type moment struct {
	time.Time
}

// Bind implements bind.Binder.
func (m *moment) Bind(arg value.Value) (err error) {
	if arg == nil {
		return nil
	}
	for _, day := range []string{"2006-01-02", "2006, Jan 2", "2006/01/02", "Jan 2 2006", "Jan 2, 2006", "2 Jan 2006"} {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", "T15:04:05Z07:00"} {
			if m.Time, err = time.Parse(day+clock, value.Str(arg)); err == nil {
				return nil
			}
		}
	}
	return bind.Mismatch("a time such as 2027-03-16 19:00", arg)
}

func (f filter) matches(record *job.Job) bool {
	anyMatch := func(patterns []string, names value.Value) bool {
		return patterns == nil || slices.ContainsFunc(value.OneOrMany(names), func(name value.Value) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, value.Str(name)) })
		})
	}
	have, _ := record.Request.Metadata.(*value.Dict)
	tagged := f.metadata == nil || slices.ContainsFunc(f.metadata.Entries(), func(wanted value.Entry) bool {
		found, ok := have.Lookup(wanted.Key)
		return ok && value.Equal(found, wanted.Value)
	})
	return tagged && anyMatch(f.functions, record.Request.Calls.Function()) && anyMatch(f.targets, record.Request.Target)
}

// newest returns up to count matching jobs, or all if count is negative, oldest first.
func (f filter) newest(ctx context.Context, count int) ([]*job.Job, error) {
	before := ""
	if !f.end.IsZero() {
		before = job.JIDAt(f.end.Add(time.Microsecond))
	}
	var found []*job.Job
	err := job.Walk(ctx, masterOf(ctx).Store(), before, func(record *job.Job) bool {
		if len(found) == count || record.Started().Before(f.start.Time) {
			return false
		}
		if f.matches(record) {
			found = append(found, record)
		}
		return len(found) != count
	})
	slices.Reverse(found)
	return found, err
}

// ListJobs lists the records of jobs, oldest first.
type ListJobs struct {
	storeOptions
	Outputter string `salt:"outputter,keyword"`
	// Metadata matches a job that has any of its keys with the same value.
	Metadata *value.Dict `salt:"search_metadata,keyword"`
	// Functions and Targets are globs.
	Functions bind.CommaList `salt:"search_function,keyword"`
	Targets   bind.CommaList `salt:"search_target,keyword"`
	Start     moment         `salt:"start_time,keyword"`
	End       moment         `salt:"end_time,keyword"`
}

// Run implements call.Function.
func (a ListJobs) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	found, err := filter{a.Functions, a.Targets, a.Metadata, a.Start, a.End}.newest(ctx, -1)
	listed := value.NewDict(len(found))
	for _, record := range found {
		listed.Set(record.JID, record.Describe())
	}
	return job.Result{Value: listed, Outputter: a.Outputter}, err
}

// ListJobsFilter lists the records of the latest jobs, oldest first.
type ListJobsFilter struct {
	Count int `salt:"count,required"`
	// Nothing polls with saltutil.find_job, so there are no such jobs to hide.
	_ bind.Ignored `salt:"filter_find_job"`
	storeOptions
	Outputter string `salt:"outputter,keyword"`
}

// Run implements call.Function.
func (a ListJobsFilter) Run(ctx context.Context, _ *call.Env) (value.Value, error) {
	if a.Count < 0 {
		return nil, errors.New("the count is negative")
	}
	found, err := filter{}.newest(ctx, a.Count)
	listed := value.NewList()
	for _, record := range found {
		described := record.Describe()
		described.Set("JID", record.JID)
		listed.Append(described)
	}
	return job.Result{Value: listed, Outputter: a.Outputter}, err
}

// LastRun is jobs.print_job for the latest job that matches, or false if none does.
type LastRun struct {
	storeOptions
	Outputter string         `salt:"outputter,keyword"`
	Metadata  *value.Dict    `salt:"metadata,keyword"`
	Functions bind.CommaList `salt:"function,keyword"`
	Targets   bind.CommaList `salt:"target,keyword"`
}

// Run implements call.Function.
func (a LastRun) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found, err := filter{functions: a.Functions, targets: a.Targets, metadata: a.Metadata}.newest(ctx, 1)
	if err != nil || len(found) == 0 {
		return false, err
	}
	printed, err := PrintJob{oneJob{JID: found[0].JID}}.Run(ctx, env)
	return job.Result{Value: printed, Outputter: a.Outputter}, err
}
