// Package cron manages users' crontabs, through crontab(1).
package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/diff"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Register adds the cron module.
func Register(r *call.Registry) {
	call.AddState[Present](r, "cron.present")
	call.AddState[Absent](r, "cron.absent")
	call.AddState[EnvPresent](r, "cron.env_present")
	call.AddState[EnvAbsent](r, "cron.env_absent")
	call.AddState[File](r, "cron.file")
	call.AddFunction[SetJob](r, "cron.set_job")
	call.AddFunction[SetSpecial](r, "cron.set_special")
	call.AddFunction[RemoveJob](r, "cron.rm_job", "cron.rm")
	call.AddFunction[RemoveSpecial](r, "cron.rm_special")
	call.AddFunction[SetEnv](r, "cron.set_env")
	call.AddFunction[RemoveEnv](r, "cron.rm_env")
	call.AddFunction[WriteFile](r, "cron.write_cron_file")
	call.AddQuery[Raw](r, "cron.raw_cron")
	call.AddQuery[List](r, "cron.list_tab", "cron.ls")
	call.AddQuery[GetEntry](r, "cron.get_entry")
}

// What a change did, as the functions return it.
const (
	added   = "new"
	updated = "updated"
	removed = "removed"
	present = "present"
	absent  = "absent"
)

// edit is a change to one user's crontab.
type edit struct {
	user, label, name string
	change            func(*tab) (outcome string, err error)
}

func (e edit) prepare(ctx context.Context, env *call.Env) (outcome string, save func(context.Context) error, err error) {
	table, err := read(ctx, env, e.user)
	if err == nil {
		outcome, err = e.change(table)
	}
	if err != nil || outcome == present || outcome == absent {
		return outcome, nil, err
	}
	return outcome, func(ctx context.Context) error { return write(ctx, env, e.user, table.String()) }, nil
}

func (e edit) plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	outcome, save, err := e.prepare(ctx, env)
	subject := e.label + " " + e.name
	if save == nil {
		return call.Plan{Comment: subject + " already " + outcome}, err
	} else if outcome == added {
		outcome = "added"
	}
	return call.Action{
		Would:   subject + " is set to be " + outcome,
		Did:     subject + " " + outcome,
		Changes: value.DictOf(e.user, e.name),
		Do:      save,
	}.Plan()
}

func (e edit) run(ctx context.Context, env *call.Env) (value.Value, error) {
	outcome, save, err := e.prepare(ctx, env)
	if save != nil {
		err = save(ctx)
	}
	return outcome, err
}

// Schedule is when a job runs. A field may be `random`, or `LOW:HIGH` for a random number in that range: it is drawn once.
type Schedule struct {
	// Minute is the first field, as in crontab(5). Each field is `*` by default.
	Minute string `salt:"minute,literal"`
	// Hour is the second field.
	Hour string `salt:"hour,literal"`
	// Daymonth is the day of the month.
	Daymonth string `salt:"daymonth,literal"`
	// Month is the fourth field.
	Month string `salt:"month,literal"`
	// Dayweek is the day of the week.
	Dayweek string `salt:"dayweek,literal"`
}

func (s Schedule) fields() []string {
	return []string{s.Minute, s.Hour, s.Daymonth, s.Month, s.Dayweek}
}

// settle returns the five fields, keeping each random one that the job has drawn already.
func (s Schedule) settle(have []string) ([]string, error) {
	limits := [][2]int{{0, 59}, {0, 23}, {1, 28}, {1, 12}, {0, 6}}
	fields := s.fields()
	for i, field := range fields {
		field = cmp.Or(strings.ToLower(strings.TrimSpace(field)), "*")
		fields[i] = field
		if strings.ContainsAny(field, " \t\r\n") {
			return nil, fmt.Errorf("%s %q must be one word", fieldNames()[i], field)
		}
		drawn := "*"
		if len(have) == len(fields) {
			drawn = have[i]
		}
		low, high := limits[i][0], limits[i][1]
		if strings.Contains(field, ":") {
			if _, err := fmt.Sscanf(field, "%d:%d", &low, &high); err != nil || low < 0 || low > high || high > 59 {
				return nil, fmt.Errorf("%s %q must be a range such as 10:30", fieldNames()[i], field)
			} else if number, err := strconv.Atoi(drawn); err != nil || number < low || number > high {
				drawn = "*"
			}
		} else if field != "random" {
			continue
		}
		fields[i] = drawn
		if drawn == "*" {
			fields[i] = strconv.Itoa(low + rand.IntN(high-low+1))
		}
	}
	return fields, nil
}

// Notes are what a job has besides its times and command.
type Notes struct {
	// Commented keeps the job in the table, but disabled.
	Commented bool `salt:"commented"`
	// Comment goes above the job.
	Comment *string `salt:"comment"`
	Identity
}

// Identity tells jobs apart.
type Identity struct {
	// Identifier names the job, so that its command can change. For a state, the default is the command.
	Identifier bind.Optional `salt:"identifier"`
}

func (i Identity) or(fallback string) string {
	switch given := i.Identifier.Or(false); given {
	case false:
		return fallback
	case nil:
		return ""
	default:
		return strings.TrimSpace(value.Str(given))
	}
}

// Entry is the first arguments of the states.
type Entry struct {
	// Name is the command, or the variable's name.
	Name string `salt:"name,required"`
	// User is whose crontab it is in.
	User string `salt:"user" default:"root"`
}

// Present ensures that a crontab has a job.
type Present struct {
	Entry
	Schedule
	Notes
	// Special is a time such as `@reboot`, in place of the five fields.
	Special string `salt:"special,literal"`
}

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.edit(a.or(strings.TrimSpace(a.Name))).plan(ctx, env)
}

func (a Present) edit(identifier string) edit {
	command := strings.TrimSpace(a.Name)
	return edit{a.User, "Cron", command, func(table *tab) (_ string, err error) {
		var have job
		at := slices.IndexFunc(table.jobs, func(each job) bool { return each.matches(command, identifier) })
		if at >= 0 {
			have = table.jobs[at]
		}
		wanted := job{[]string{a.Special}, command, identifier, have.comment, a.Commented}
		if a.Comment != nil {
			wanted.comment = new(tidyComment(*a.Comment))
		}
		if a.Special == "" {
			wanted.when, err = a.settle(have.when)
		}
		if err := errors.Join(err, linefile.OneLine(command, identifier, a.Special)); err != nil {
			return "", err
		}
		line := strings.Join(wanted.when, " ") + " " + command
		if found, ok := parseJob(line); !ok || found.command != command {
			return "", fmt.Errorf("%q is not a line of a crontab", line)
		}
		switch {
		case at < 0:
			table.jobs = append(table.jobs, wanted)
			return added, nil
		case have.String() == wanted.String():
			return present, nil
		}
		table.jobs = append(slices.Delete(table.jobs, at, at+1), wanted)
		return updated, nil
	}}
}

// Absent ensures that a crontab does not have a job.
type Absent struct {
	Entry
	Identity
	// Special removes the job only if it has this time, such as `@reboot`.
	Special string       `salt:"special,literal"`
	_       bind.Ignored `salt:"minute hour daymonth month dayweek comment commented,keyword"`
}

// Plan implements call.State.
func (a Absent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	command := strings.TrimSpace(a.Name)
	return removal(a.User, command, a.or(command), func(each job) bool { return a.Special == "" || each.when[0] == a.Special }).plan(ctx, env)
}

func removal(user, command, identifier string, fits func(job) bool) edit {
	return edit{user, "Cron", command, func(table *tab) (string, error) {
		return deleteFrom(&table.jobs, func(each job) bool { return each.matches(command, identifier) && fits(each) }), nil
	}}
}

func deleteFrom[T any](items *[]T, unwanted func(T) bool) string {
	if !slices.ContainsFunc(*items, unwanted) {
		return absent
	}
	*items = slices.DeleteFunc(*items, unwanted)
	return removed
}

// EnvPresent ensures that a crontab sets a variable.
type EnvPresent struct {
	Entry
	// Value is its value.
	Value string `salt:"value,literal"`
}

// Plan implements call.State.
func (a EnvPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.edit().plan(ctx, env)
}

func (a EnvPresent) edit() edit {
	return edit{a.User, "Cron env", a.Name, func(table *tab) (string, error) {
		wanted := variable{a.Name, cmp.Or(strings.TrimSpace(a.Value), `""`)}
		if a.Name == "" || strings.ContainsAny(a.Name, "=#@* \t") || linefile.OneLine(a.Name, wanted.value) != nil {
			return "", fmt.Errorf("the variable %q needs a one-word name and a one-line value", a.Name)
		} else if slices.Contains(table.variables, wanted) {
			return present, nil
		}
		outcome := map[string]string{absent: added, removed: updated}[deleteFrom(&table.variables, a.isNamed)]
		table.variables = append(table.variables, wanted)
		return outcome, nil
	}}
}

func (e Entry) isNamed(each variable) bool { return each.name == e.Name }

// EnvAbsent ensures that a crontab does not set a variable.
type EnvAbsent struct{ Entry }

// Plan implements call.State.
func (a EnvAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.edit().plan(ctx, env)
}

func (a EnvAbsent) edit() edit {
	return edit{a.User, "Cron env", a.Name, func(table *tab) (string, error) { return deleteFrom(&table.variables, a.isNamed), nil }}
}

// File ensures that a user's whole crontab is a given file.
type File struct {
	// Name is the file's address.
	Name fetch.Choices `salt:"name,required"`
	// SourceHash is the digest of a download, or the address of a list of digests.
	SourceHash string `salt:"source_hash"`
	// SourceHashName is the name to look for in such a list.
	SourceHashName string `salt:"source_hash_name"`
	// User is whose crontab it is.
	User string `salt:"user" default:"root"`
	// Template is the engine that renders the file.
	Template string `salt:"template"`
	// Context holds variables for the template, over Defaults.
	Context *value.Dict `salt:"context"`
	// Replace, if false, leaves a crontab that has any content.
	Replace bool `salt:"replace" default:"true"`
	// Defaults holds variables for the template.
	Defaults *value.Dict      `salt:"defaults"`
	_        bind.Unsupported `salt:"backup,keyword"`
}

// Plan implements call.State.
func (a File) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	have, err := readText(ctx, env, a.User)
	if err != nil || have != "" && !a.Replace {
		return call.Plan{Comment: "User " + a.User + " already has a crontab"}, err
	}
	source, err := a.Name.First(ctx, env, fetch.Source{Hash: a.SourceHash, HashName: a.SourceHashName, NeedHash: true})
	if err != nil {
		return call.Plan{}, err
	}
	wanted, err := source.Render(ctx, env, a.Template, fetch.Variables(value.DictOf("user", a.User), a.Defaults, a.Context))
	subject := "Crontab for user " + a.User
	wanted = linefile.Join(linefile.Split(wanted))
	if err != nil || wanted == have {
		return call.Plan{Comment: subject + " is in the correct state"}, err
	}
	return call.Action{
		Would:   subject + " is set to be updated",
		Did:     subject + " was updated",
		Changes: value.DictOf("diff", diff.Unified(cmp.Or(have, "\n"), wanted)),
		Do:      func(ctx context.Context) error { return write(ctx, env, a.User, wanted) },
	}.Plan()
}
