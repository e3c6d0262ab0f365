package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Absent removes a file, a link, or a folder with all that it holds.
type Absent struct {
	// Name is the path to remove.
	Name Path `salt:"name,required"`
	others
}

// Plan implements call.State.
func (a Absent) Plan(context.Context, *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	switch {
	case err != nil:
		return call.Plan{}, err
	case filepath.Clean(path) == filepath.Dir(filepath.Clean(path)):
		return call.Plan{}, errors.New("refusing to remove " + filepath.Clean(path))
	case !safefile.Lstat(path).Exists():
		return call.Unchanged("File " + path + " is not present")
	}
	return change(path+" is set for removal", "Removed "+path, value.DictOf("removed", path), func() error { return safefile.RemoveAll(path) })
}

// change is the plan of an action that does just what it predicts.
func change(predicted, done string, changes *value.Dict, steps ...func() error) (call.Plan, error) {
	apply := func(context.Context) (call.Report, error) { return call.Report{Comment: done}, inOrder(steps...) }
	return call.Plan{Comment: predicted, Changes: changes, Apply: apply}, nil
}

// Exists fails unless a path exists. It changes nothing.
type Exists struct {
	// Name is the path.
	Name Path `salt:"name,required"`
	others
}

// Plan implements call.State.
func (a Exists) Plan(context.Context, *call.Env) (call.Plan, error) {
	if !safefile.Stat(string(a.Name)).Exists() {
		return call.Plan{}, fmt.Errorf("the path %s does not exist", a.Name)
	}
	return call.Unchanged("Path " + string(a.Name) + " exists")
}

// Missing fails if a path exists. It changes nothing.
type Missing Exists

// Plan implements call.State.
func (a Missing) Plan(context.Context, *call.Env) (call.Plan, error) {
	if safefile.Stat(string(a.Name)).Exists() {
		return call.Plan{}, fmt.Errorf("the path %s exists", a.Name)
	}
	return call.Unchanged("Path " + string(a.Name) + " is missing")
}
