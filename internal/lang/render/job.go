package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"brine/internal/lang/jinja"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

// job is one render of one file: the jinja.Environment that gives it Salt's context.
type job struct {
	renderer *Renderer
	ctx      context.Context
	host     Host
	input    Input
	// isPipe is set for a file that goes through renderers, as opposed to a managed file's template.
	isPipe bool

	options              *syntax.Options
	loaded               map[loadKey]*jinja.Source
	salt                 *functions
	grains, pillar, opts *value.Dict
}

type templateKey struct {
	text    string
	options *syntax.Options
}

// loadKey is a template as it is asked for. The folder is set only for a relative name.
type loadKey struct {
	name, folder string
}

func (j *job) render(locate bool) (*jinja.Output, error) {
	j.options = &j.renderer.textOptions
	if sls, _ := j.sls(); sls != "" {
		j.options = &j.renderer.slsOptions
	}
	main, err := j.compile(j.input.File, j.input.Path, j.folder())
	if err != nil {
		return nil, err
	}
	settings := jinja.Settings{Lenient: j.renderer.settings.AllowUndefined, Locate: locate}
	if strings.HasSuffix(j.input.File.Text, "\n") && !j.renderer.settings.JinjaNewlines {
		settings.Suffix = "\n"
	}
	output, err := jinja.Render(j.ctx, j, main, settings)
	return output, whileRunning(err)
}

// folder is where the main template's relative imports start.
func (j *job) folder() string {
	if folder, ok := j.input.Variables.At("tpldir").(string); ok && !j.isPipe {
		return folder
	}
	if j.isPipe {
		return path.Dir(j.templateFile())
	}
	return path.Dir(j.input.Path)
}

func (j *job) compile(file *source.File, name, folder string) (*jinja.Source, error) {
	template, err := j.renderer.templates.get(templateKey{file.Text, j.options}, len(file.Text), func() (*jinja.Template, error) {
		return j.renderer.engine().Compile(file, *j.options)
	})
	if err != nil {
		return nil, whileCompiling(err)
	}
	return jinja.NewSource(template, file, name, folder), nil
}

// Load reads a template of the tree. As in Salt, one that is named relatively keeps its importer's folder.
func (j *job) Load(name string, from *jinja.Source) (*jinja.Source, error) {
	key := loadKey{name: name}
	treePath := strings.TrimPrefix(path.Clean(name), "/")
	folder := path.Dir(name)
	if first, _, _ := strings.Cut(name, "/"); first == "." || first == ".." {
		key.folder = from.Folder
		treePath = path.Join(from.Folder, name)
		folder = from.Folder
	}
	if loaded, ok := j.loaded[key]; ok {
		return loaded, nil
	}
	if !fs.ValidPath(treePath) {
		return nil, notFoundError{name, j.input.Saltenv}
	}
	file, err := j.host.ReadFile(j.ctx, j.input.Saltenv, treePath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFoundError{treePath, j.input.Saltenv}
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the template %q: %w", treePath, err)
	}
	if j.isPipe {
		file = withoutBOM(file)
	}
	loaded, err := j.compile(file, name, folder)
	if err != nil {
		return nil, err
	}
	if j.loaded == nil {
		j.loaded = map[loadKey]*jinja.Source{}
	}
	j.loaded[key] = loaded
	return loaded, nil
}

type notFoundError struct {
	path, saltenv string
}

func (e notFoundError) Error() string {
	return fmt.Sprintf("the template %q is not in the environment %q", e.path, e.saltenv)
}

func (notFoundError) Unwrap() error {
	return fs.ErrNotExist
}

// CallFunction runs an execution function.
func (j *job) CallFunction(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	return j.host.CallFunction(ctx, name, args, kwargs)
}

// LoadYAML parses each text once, since every SLS of a formula imports the same defaults.
func (j *job) LoadYAML(text string, at source.Locator) (value.Value, error) {
	data, err := j.renderer.documents.get(text, len(text), func() (value.Value, error) { return yaml.Load(text, at) })
	return value.Clone(data), err
}

func (j *job) hostVariable(name string, held **value.Dict) value.Value {
	if *held == nil {
		*held = py.Must(j.host.Variable(j.ctx, name))
		if *held == nil {
			*held = value.NewDict(0)
		}
	}
	return *held
}
