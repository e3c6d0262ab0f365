package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/internal/host/process"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// RenderData renders a file through its pipe of renderers. Its imports come from e.Tree.
func (e *Env) RenderData(ctx context.Context, input render.Input) (render.Document, error) {
	return e.Renderer.Data(ctx, e.TemplateHost(ctx, e.Tree), input)
}

// RenderText renders a file with one template engine, as `template: jinja` asks.
func (e *Env) RenderText(ctx context.Context, engine string, input render.Input) (string, error) {
	return e.Renderer.Text(ctx, e.TemplateHost(ctx, e.Tree), engine, input)
}

// TemplateHost lets templates reach this job, and import from tree.
func (e *Env) TemplateHost(ctx context.Context, tree *Tree) render.Host {
	return templateHost{e, tree, ctx}
}

type templateHost struct {
	env  *Env
	tree *Tree
	// ctx is that of the render, for the methods that are given none.
	ctx context.Context
}

func (h templateHost) ReadFile(ctx context.Context, saltenv, path string) (*source.File, error) {
	return h.tree.Read(ctx, saltenv, path)
}

func (h templateHost) HasFunction(name string) bool {
	// If it cannot be told, the call will say why.
	_, err := h.env.FindFunction(h.ctx, name)
	return !errors.Is(err, ErrUnknown)
}

func (h templateHost) FunctionNames() []string {
	all, _ := h.env.Catalog(h.ctx, false)
	return all.Names()
}

// RunPython implements render.PythonHost.
func (h templateHost) RunPython(ctx context.Context, input render.Input) (value.Value, error) {
	if h.env.Registry.Extensions == nil {
		return nil, errors.New("Python is not available here") //nolint:staticcheck // A name.
	}
	return h.env.Registry.Extensions.Render(ctx, h.env, input)
}

func (h templateHost) CallFunction(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	caller := *h.env
	caller.FromTemplate = true
	result, err := caller.Call(ctx, name, args, kwargs)
	return result.Value, err
}

func (h templateHost) Variable(ctx context.Context, name string) (*value.Dict, error) {
	switch name {
	case "grains":
		return h.env.Grains(), nil
	case "pillar":
		return h.env.Pillar(ctx)
	}
	return h.env.Opts(), nil
}

// Decrypt drives gpg, since only gpg can read the private keys of a current keyring.
func (h templateHost) Decrypt(ctx context.Context, armored string) (string, error) {
	settings := h.env.Config
	keyring := settings.Path(cmp.Or(settings.Text("gpg_keydir"), "gpgkeys"))
	output, err := h.env.Succeed(ctx, process.Command{
		Args:  []string{"gpg", "--homedir", keyring, "--batch", "--no-tty", "--quiet", "--decrypt"},
		Stdin: strings.NewReader(armored),
	})
	if err != nil {
		return "", fmt.Errorf("cannot decrypt with the keys in %s: %w", keyring, err)
	}
	h.env.AddSecrets(strings.TrimSpace(output.Stdout))
	return output.Stdout, nil
}
