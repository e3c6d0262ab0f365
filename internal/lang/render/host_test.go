package render_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

var errRefused = errors.New("refused")

// tree is a Host whose files are in memory.
type tree map[string]string

func (t tree) ReadFile(_ context.Context, _, path string) (*source.File, error) {
	text, ok := t[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return &source.File{Name: path, Text: text}, nil
}

func (tree) FunctionNames() []string {
	return []string{"pillar.get", "test.echo", "test.refuse"}
}

func (t tree) HasFunction(name string) bool {
	return slices.Contains(t.FunctionNames(), name)
}

func (t tree) CallFunction(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	args = append(args, kwargs.At("text"), nil)
	switch name {
	case "test.echo":
		return args[0], nil
	case "pillar.get":
		pillar, _ := t.Variable(ctx, "pillar")
		if found, ok := value.Traverse(pillar, value.Str(args[0]), value.Delimiter); ok {
			return found, nil
		}
		return args[1], nil
	}
	return nil, errRefused
}

func (tree) Variable(_ context.Context, name string) (*value.Dict, error) {
	if name == "pillar" {
		pillar, _, err := yaml.LoadOrdered("site: {b: 1, a: {z: 1, c: 2}}", nil)
		return pillar.(*value.Dict), err
	}
	return value.DictOf("id", "box"), nil
}

// Decrypt takes the text between the armor's lines for the secret.
func (tree) Decrypt(_ context.Context, armored string) (string, error) {
	secret := strings.TrimSpace(strings.Split(armored, "-----")[2])
	if secret == "bad" {
		return "", errRefused
	}
	return secret + "\n", nil
}

func newRenderer(t testing.TB, settings render.Settings) *render.Renderer {
	t.Helper()
	renderer, err := render.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	return renderer
}

func snippet(text string) render.Input {
	return render.Input{File: &source.File{Name: "t.jinja", Text: text}, Saltenv: "base", Pipe: "jinja"}
}

func stateFile(files tree, path string) render.Input {
	return render.Input{File: &source.File{Name: path, Text: files[path]}, Path: path, Saltenv: "base", SLS: "app"}
}
