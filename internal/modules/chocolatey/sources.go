package chocolatey

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

type feed struct{ name, location, disabled, user, priority string }

type feedsKey struct{}

func feeds(ctx context.Context, env *call.Env) ([]feed, error) {
	return call.Observed(env, feedsKey{}, func() (found []feed, _ error) {
		result, err := choco(ctx, env, options{"source", "list", "--limit-output"}, codeNothingToDo)
		for _, row := range rows(result.text, 6) {
			found = append(found, feed{name: row[0], location: row[1], disabled: row[2], user: row[3], priority: row[5]})
		}
		return found, err
	})
}

// describeFeeds has Salt's keys, colons and all.
func describeFeeds(all []feed) *value.Dict {
	described := &value.Dict{}
	for _, each := range all {
		described.Set(each.name, value.DictOf("URL: ", each.location, "Disabled", each.disabled, "User: ", each.user, "Priority", each.priority))
	}
	return described
}

// ListSources describes the feeds that Chocolatey has.
type ListSources struct{}

// Run implements call.Function.
func (ListSources) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	all, err := feeds(ctx, env)
	return describeFeeds(all), err
}

// Feed is the arguments that describe a source.
type Feed struct {
	// Name is what to call the feed.
	Name string `salt:"name,required"`
	// Location is its address or folder.
	Location string `salt:"source_location,required"`
	// User logs in to it.
	User string `salt:"username"`
	// Password is the user's. Chocolatey takes it only on its command line.
	Password string `salt:"password"`
}

// AddSource adds a feed or replaces it, and returns what Chocolatey printed.
type AddSource struct {
	Feed
	// Priority puts lower numbers first, and 0 last.
	Priority *int `salt:"priority"`
}

// Run implements call.Function.
func (a AddSource) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	args := options{"source", "add"}.with("--name", a.Name).with("--source", a.Location).with("--user", a.User).with("--password", a.Password)
	if a.Priority != nil {
		args = args.with("--priority", strconv.Itoa(*a.Priority))
	}
	env.AddSecrets(a.Password)
	result, err := choco(ctx, env, args, codeNothingToDo)
	return result.text, err
}

// SwitchSource turns a feed on or off, as the function's name says, and returns what Chocolatey printed.
type SwitchSource struct {
	// Name is the feed.
	Name string `salt:"name,required"`
}

// Run implements call.Function.
func (a SwitchSource) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	verb := strings.TrimSuffix(strings.TrimPrefix(env.Function, "chocolatey."), "_source")
	result, err := choco(ctx, env, options{"source", verb}.with("--name", a.Name), codeNothingToDo)
	return result.text, err
}

// SourcePresent ensures that Chocolatey has a feed, with the location, user and priority given.
type SourcePresent struct {
	Feed
	// Force sets the feed on every run, which is the way to change only its password.
	Force bool `salt:"force"`
	// Priority puts lower numbers first, and 0 last.
	Priority *int `salt:"priority"`
}

// Plan implements call.State.
func (a SourcePresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	before, err := feeds(ctx, env)
	if err != nil {
		return call.CannotLook(err)
	}
	would := a.Name + " will be added"
	if at := slices.IndexFunc(before, func(known feed) bool { return strings.EqualFold(known.name, a.Name) }); at >= 0 {
		have := before[at]
		priority, _ := strconv.Atoi(have.priority)
		a.Priority, would = cmp.Or(a.Priority, &priority), a.Name+" will be updated"
		if !a.Force && have.location == a.Location && have.user == cmp.Or(a.User, have.user) && priority == *a.Priority {
			return call.Unchanged(a.Name + " is already present")
		}
	}
	return call.Plan{Comment: would, Apply: func(ctx context.Context) (call.Report, error) {
		if _, err := (AddSource{a.Feed, a.Priority}).Run(ctx, env); err != nil {
			return call.Report{}, err
		}
		env.Changed()
		after, err := feeds(ctx, env)
		if err != nil {
			return call.Report{}, err
		}
		return call.Report{Comment: "Source " + a.Name + " added successfully", Changes: difference(describeFeeds(before), describeFeeds(after))}, nil
	}}, nil
}
