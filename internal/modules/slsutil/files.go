package slsutil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Render renders a file or a text through a pipe of renderers, and returns the result.
type Render struct {
	// Path is a salt:// address, a URL, or a path on this machine.
	Path string `salt:"path"`
	// Text is rendered in place of a file.
	Text string `salt:"string,literal"`
	// Pipe is the pipe to use if there is no "#!" line.
	Pipe string `salt:"default_renderer" default:"jinja|yaml"`
	// Saltenv is the environment of the file and its imports.
	Saltenv string `salt:"saltenv,keyword"`
	// Variables are given to the template.
	Variables *value.Dict `salt:",extra"`
}

// Run implements call.Function.
func (a Render) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if (a.Path == "") == (a.Text == "") {
		return nil, errors.New("give either `path` or `string`")
	}
	input := render.Input{
		File:      &source.File{Name: "<text>", Text: a.Text},
		Saltenv:   cmp.Or(a.Saltenv, env.SourceEnv()),
		Pipe:      a.Pipe,
		Variables: a.Variables,
	}
	if a.Path != "" {
		if err := a.read(ctx, env, &input); err != nil {
			return nil, err
		}
	}
	document, err := env.RenderData(ctx, input)
	return document.Data, err
}

func (a Render) read(ctx context.Context, env *call.Env, input *render.Input) (err error) {
	if address, ok := call.ParseAddress(a.Path, input.Saltenv); ok {
		input.Path, input.Saltenv = address.Path, address.Saltenv
		input.File, err = env.Tree.Read(ctx, address.Saltenv, address.Path)
		return err
	}
	local := strings.TrimPrefix(a.Path, "file://")
	if strings.Contains(local, "://") {
		cached, err := env.Call(ctx, "cp.cache_file", []value.Value{a.Path}, nil)
		if err != nil {
			return err
		}
		local = value.Str(cached.Value)
	}
	text, err := os.ReadFile(local)
	input.File = &source.File{Name: a.Path, Text: string(text)}
	return err
}

// Exists reports whether the state tree has a file, a folder or either at a path, as the function's name says.
type Exists struct {
	// Path is relative to the root of the tree.
	Path string `salt:"path,required"`
	// Saltenv is the environment to look in.
	Saltenv string `salt:"saltenv" default:"base"`
}

// Run implements call.Function.
func (a Exists) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	entry, found, err := a.find(ctx, env)
	unwanted := "slsutil.dir_exists"
	if entry.Mode.IsDir() {
		unwanted = "slsutil.file_exists"
	}
	return found && env.Function != unwanted, err
}

func (a Exists) find(ctx context.Context, env *call.Env) (call.FileEntry, bool, error) {
	entries, err := env.Tree.List(ctx, a.Saltenv, a.Path)
	if len(entries) == 0 || entries[0].Path != a.Path {
		return call.FileEntry{}, false, err
	}
	return entries[0], true, err
}

// FindUp returns the path of the nearest file of some name, in a folder of the tree or above it.
type FindUp struct {
	// Start is the folder to look in first.
	Start string `salt:"startpath,required"`
	// Names are the names to look for, in order.
	Names []string `salt:"filenames,required"`
	// Saltenv is the environment to look in.
	Saltenv string `salt:"saltenv" default:"base"`
}

// Run implements call.Function.
func (a FindUp) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	for folder := path.Clean(a.Start); ; folder = path.Dir(folder) {
		for _, name := range a.Names {
			if entry, found, err := (Exists{path.Join(folder, name), a.Saltenv}).find(ctx, env); found || err != nil {
				return entry.Path, err
			}
		}
		if folder == path.Dir(folder) {
			return nil, fmt.Errorf("neither %q nor a folder above it has %s", a.Start, strings.Join(a.Names, " or "))
		}
	}
}
