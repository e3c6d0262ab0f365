package docker

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// ContainerRun runs a new container once, on every run. It takes the settings of docker_container.running.
type ContainerRun struct {
	Container
	// Background does not wait for it to end.
	Background bool `salt:"bg"`
	// FailHard, if False, succeeds whatever its exit code.
	FailHard bool `salt:"failhard" default:"true"`
	// Replace removes a stopped container of the same name.
	Replace bool `salt:"replace"`
	// Force, with `replace`, removes a running one too.
	Force bool `salt:"force"`
}

// Plan implements call.State.
func (a ContainerRun) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	daemon, held, err := lookContainer(ctx, env, a.Name)
	switch {
	case err != nil:
		return cannotLook(err)
	case held != nil && !a.Replace:
		return call.Blocked(fmt.Errorf("the container %s exists: set replace to True to remove it", a.Name))
	case held != nil && held.State.Running && !a.Force:
		return call.Blocked(fmt.Errorf("the container %s is running: set force to True to remove it", a.Name))
	}
	return call.Plan{Comment: "Container would be run", Apply: func(ctx context.Context) (call.Report, error) {
		// The daemon would remove the container before its output was read.
		remove := a.AutoRemove && !a.Background
		a.AutoRemove = a.AutoRemove && a.Background
		from, err := inspect[image](ctx, daemon, "image", a.Image)
		if err != nil {
			return call.Report{}, err
		}
		made := &value.Dict{}
		if err := (ContainerRunning{Container: a.Container, Start: true}).apply(ctx, daemon, held, true, from == nil, made); err != nil {
			return call.Report{Changes: made}, err
		}
		id := value.Str(made.At("container_id").(*value.Dict).At("added"))
		report := call.Report{Comment: "Container was run in the background", Changes: value.DictOf("Id", id, "Name", a.Name)}
		if !a.Background {
			err = a.await(ctx, daemon, id, &report)
		}
		if remove {
			err = errors.Join(err, daemon.remove(context.WithoutCancel(ctx), path("container", id, "")+"?force=true"))
		}
		return report, err
	}}, nil
}

func (a ContainerRun) await(ctx context.Context, daemon engine, id string, report *call.Report) error {
	var ended struct{ StatusCode int }
	if err := daemon.send(ctx, http.MethodPost, path("container", id, "wait"), nil, &ended); err != nil {
		return err
	}
	report.Changes.Set("ExitCode", ended.StatusCode)
	if logs, err := daemon.program(ctx, process.Command{Args: []string{"logs", id}, MergeStderr: true}); err != nil {
		report.Warnings = []string{"The container's output cannot be read: " + err.Error()}
	} else {
		report.Changes.Set("Logs", logs)
	}
	report.Comment = fmt.Sprint("Container ran and exited with a return code of ", ended.StatusCode)
	if a.FailHard && ended.StatusCode != 0 {
		return errors.New(report.Comment)
	}
	return nil
}
