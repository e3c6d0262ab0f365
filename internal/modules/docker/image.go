package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

type image struct {
	ID     string
	Config Config
}

// ImagePresent ensures that the machine has an image, by pulling, building or loading it.
type ImagePresent struct {
	// Name is the image.
	Name string `salt:"name,required"`
	// Tag is its tag, if the name has none.
	Tag string `salt:"tag"`
	// Build is a folder to build it from.
	Build string `salt:"build"`
	// Dockerfile is the file to build, relative to that folder.
	Dockerfile string `salt:"dockerfile"`
	// BuildArgs are the build's arguments.
	BuildArgs pairs `salt:"buildargs"`
	// Cache, if False, builds without the cache.
	Cache bool `salt:"cache" default:"true"`
	// Load is the path of an archive to load it from.
	Load string `salt:"load"`
	// Force gets it again on every run.
	Force bool `salt:"force"`

	_ bind.Ignored     `salt:"client_timeout insecure_registry saltenv"`
	_ bind.Unsupported `salt:"sls base pillar pillarenv"`
}

func (a ImagePresent) obtain(ctx context.Context, daemon engine, reference string) error {
	command := process.Command{Args: []string{"pull", "--quiet", "--", reference}}
	if a.Build != "" {
		command.Args = []string{"build", "--quiet", "--tag=" + reference, "--no-cache=" + strconv.FormatBool(!a.Cache)}
		if !filepath.IsAbs(a.Dockerfile) {
			a.Dockerfile = filepath.Join(a.Build, cmp.Or(a.Dockerfile, "Dockerfile"))
		}
		// An argument may be a secret, so its value travels in the environment, unless the program itself would heed it there.
		for _, pair := range a.BuildArgs.joined("=") {
			if name, _, _ := strings.Cut(pair, "="); name != "PATH" && name != "HOME" && !strings.HasPrefix(name, "DOCKER_") {
				command.Env = append(command.Env, pair)
				pair = name
			}
			command.Args = append(command.Args, "--build-arg="+pair)
		}
		command.Args = append(command.Args, "--file="+a.Dockerfile, "--", a.Build)
	}
	if a.Load != "" {
		command.Args = []string{"load", "--quiet", "--input=" + a.Load}
	}
	said, err := daemon.program(ctx, command)
	if words := strings.Fields(said); err == nil && a.Load != "" && words != nil && !strings.Contains(said, "Loaded image: "+reference+"\n") {
		_, err = daemon.program(ctx, process.Command{Args: []string{"tag", "--", words[len(words)-1], reference}})
	}
	return err
}

// Plan implements call.State.
func (a ImagePresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	reference, done := a.Name, "pulled"
	if !strings.ContainsAny(filepath.Base(a.Name), ":@") {
		reference += ":" + cmp.Or(a.Tag, "latest")
	}
	switch {
	case a.Build != "" && a.Load != "":
		return call.Plan{}, errors.New("give only one of build and load")
	case strings.Contains(a.Load, "://"):
		return call.Plan{}, fmt.Errorf("an address for load %w: fetch it with file.managed", bind.ErrUnsupported)
	case a.Build != "":
		done = "built"
	case a.Load != "":
		done = "loaded"
	}
	daemon, held, err := look[image](ctx, env, "image", reference)
	if err != nil {
		return cannotLook(err)
	}
	if held != nil && !a.Force {
		return call.Unchanged("Image " + reference + " already present")
	}
	return call.Plan{Comment: "Image " + reference + " will be " + done, Apply: func(ctx context.Context) (call.Report, error) {
		if err := a.obtain(ctx, daemon, reference); err != nil {
			return call.Report{}, err
		}
		now, err := inspect[image](ctx, daemon, "image", reference)
		switch {
		case now == nil || err != nil:
			return call.Report{}, cmp.Or(err, fmt.Errorf("the image %s was not %s", reference, done))
		case held != nil && held.ID == now.ID:
			return call.Report{Comment: "Image '" + a.Name + "' was " + done + ", but there were no changes"}, nil
		}
		return call.Report{Comment: "Image '" + reference + "' was " + done, Changes: value.DictOf("Id", now.ID, "Image", reference)}, nil
	}}, nil
}

// Watch implements call.Watcher. It gets the image again.
func (a ImagePresent) Watch(ctx context.Context, env *call.Env, _ []string) (call.Plan, error) {
	a.Force = true
	return a.Plan(ctx, env)
}

// ImageAbsent ensures that the machine does not have some images.
type ImageAbsent struct {
	// Name is the image.
	Name string `salt:"name"`
	// Images are several, in its place.
	Images []string `salt:"images"`
	// Force removes one that a stopped container uses.
	Force bool `salt:"force"`
}

// Plan implements call.State.
func (a ImageAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if a.Images == nil {
		a.Images = []string{a.Name}
	}
	daemon, err := connect(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	var present []string
	for _, name := range a.Images {
		if held, err := inspect[image](ctx, daemon, "image", name); err != nil {
			return cannotLook(err)
		} else if held != nil {
			present = append(present, name)
		}
	}
	if present == nil {
		return call.Unchanged("Image " + strings.Join(a.Images, ", ") + " is not present")
	}
	subject := "Image " + strings.Join(present, ", ")
	return call.Pending(
		subject+" will be removed",
		subject+" was removed",
		value.DictOf("Tags", value.ListOf(present)),
		func(ctx context.Context) (err error) {
			for _, name := range present {
				err = errors.Join(err, daemon.remove(ctx, path("image", name, "")+"?force="+strconv.FormatBool(a.Force)))
			}
			return err
		},
	)
}
