package call

import (
	"context"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// State is the bound arguments of a state function.
//
// The engine keeps the arguments that every state takes (requisites, unless, onlyif, creates, retry,
// runas, umask, check_cmd and so on) to itself, unless the struct declares one by name. A state
// that declares check_cmd runs it itself.
type State interface {
	// Plan observes the machine and says what differs and how to fix it. It changes nothing.
	// An error fails the state, under test=True too, so what an earlier state could still
	// provide (a user, a parent folder, a package) is for Apply to miss.
	Plan(ctx context.Context, env *Env) (Plan, error)
}

// Watcher is a State with an action for when something that it watches or listens to has changed.
type Watcher interface {
	// Watch plans that action. changed names the watched states that set it off, as "module: ID".
	Watch(ctx context.Context, env *Env, changed []string) (Plan, error)
}

// Plan is what a state would do. test=True is the plan without its Apply.
type Plan struct {
	// Comment says what would be done or, with no Apply, that all is well.
	Comment string
	// Changes is the prediction. It is shown beside an error from Plan, too.
	Changes  *value.Dict
	Warnings []string
	// Apply makes the changes. It is nil when there are none to make.
	Apply func(ctx context.Context) (Report, error)
	// OnlyWrites says that Apply writes a file through Env.Writes, and does nothing that needs earlier files to be durable.
	OnlyWrites bool
}

// Report is what an Apply did.
type Report struct {
	Comment string
	// Changes is what was really changed. If it is nil, that is the planned changes, or none after an error.
	Changes  *value.Dict
	Warnings []string
	// StillWatch asks for the watch action although the state made changes of its own,
	// as a service does that was only enabled.
	StillWatch bool
	// Predicted says that the state was itself told to test, so its changes were not made.
	Predicted bool
	// OnlyAdded says that files were made and none was altered.
	OnlyAdded bool
	// JID names the job that did the work, if it was another.
	JID string
}

// Unchanged is the plan of a state that has nothing to do.
func Unchanged(comment string) (Plan, error) {
	return Plan{Comment: comment}, nil
}

// Execute applies a plan for an execution function that shares a state's code.
func Execute(ctx context.Context, plan Plan) (Report, error) {
	if plan.Apply == nil {
		return Report{Comment: plan.Comment, Changes: &value.Dict{}, Warnings: plan.Warnings}, nil
	}
	report, err := plan.Apply(ctx)
	if report.Changes == nil && err == nil {
		report.Changes = plan.Changes
	}
	if report.Changes == nil {
		report.Changes = &value.Dict{}
	}
	report.Warnings = append(plan.Warnings[:len(plan.Warnings):len(plan.Warnings)], report.Warnings...)
	return report, err
}

// Step is one state of a run, as its function may see it.
type Step struct {
	Module, Function string
	ID, Name         string
	SLS, Saltenv     string
	// Args holds every argument as it was written, requisites included.
	Args *value.Dict
	// Locator places Offset, where the state is declared, and the entries of Args.
	Locator source.Locator
	Offset  int
}

// Position returns where the state is declared.
func (s *Step) Position() source.Position {
	return s.Locator.Locate(s.Offset)
}
