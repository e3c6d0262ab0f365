package deploy

import (
	"context"
	"strings"

	"brine/internal/compile/roots"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// referenceKey marks a Python object that is not plain data. It stays in Python, and a template asks about it there.
const referenceKey = "__reference__"

// Render implements ops.Host. Includes start from the working folder.
func (h *host) Render(ctx context.Context, name, text string, variables, options *value.Dict) (string, error) {
	renderer, err := h.deploy.renderer(options)
	if err != nil {
		return "", err
	}
	link := objects{ctx, h}
	all := link.resolve(h.Objects.Clone()).(*value.Dict)
	all.Update(link.resolve(variables.Clone()).(*value.Dict))
	env := h.deploy.env.Fork()
	tree := env.NewTree(roots.FromFolders(value.DictOf("base", ".")))
	input := render.Input{File: &source.File{Name: name, Text: text}, Path: name, Saltenv: "base", Variables: all}
	return renderer.Text(ctx, env.TemplateHost(ctx, tree), "jinja", input)
}

func (d *Deploy) renderer(options *value.Dict) (*render.Renderer, error) {
	key := value.Repr(options)
	if held, ok := d.renderers.Load(key); ok {
		return held.(*render.Renderer), nil
	}
	chosen := value.DictOf("keep_trailing_newline", true)
	chosen.Update(options)
	renderer, err := render.New(render.Settings{JinjaEnv: chosen, JinjaNewlines: true})
	if err == nil {
		d.renderers.Store(key, renderer)
	}
	return renderer, err
}

// objects links one render to Python.
type objects struct {
	ctx  context.Context
	host *host
}

func (o objects) resolve(item value.Value) value.Value {
	items, _ := value.Items(item)
	for i := range items {
		items[i] = o.resolve(items[i])
	}
	dict, _ := item.(*value.Dict)
	if reference, ok := dict.Get(referenceKey); ok {
		return &object{o, reference}
	}
	entries := dict.Entries()
	for i := range entries {
		entries[i].Value = o.resolve(entries[i].Value)
	}
	return item
}

// object is a Python object as a template sees it.
type object struct {
	objects
	reference value.Value
}

func (o *object) ask(function string, params ...value.Value) value.Value {
	return o.resolve(py.Must(o.host.deploy.python(o.ctx, function, append(params, "name", o.host.Name, "reference", o.reference)...)))
}

func (o *object) inspect(aspect string) value.Value { return o.ask("inspect", "aspect", aspect) }
func (o *object) TypeName() string                  { return "object" }
func (o *object) Str() string                       { return value.Str(o.inspect("str")) }
func (o *object) Repr() string                      { return value.Str(o.inspect("repr")) }
func (o *object) Truthy() bool                      { return o.inspect("bool") == true }
func (o *object) Items() []value.Value              { return value.OneOrMany(o.inspect("list")) }

// Equal implements value.Equaler. Python gives one object one reference.
func (o *object) Equal(other value.Value) bool {
	same, ok := other.(*object)
	return ok && same.reference == o.reference
}

// Attr implements py.Attributed.
func (o *object) Attr(name string) (value.Value, bool) {
	if strings.HasPrefix(name, "__") {
		return nil, false
	}
	found, _ := value.Items(o.ask("attribute", "attribute", name))
	return append(found, nil)[0], len(found) > 0
}

// Call implements py.Callable.
func (o *object) Call(c *py.Call) value.Value {
	args := value.MapLeaves(value.NewList(value.NewList(c.Rest()...), c.Keywords().Copy()), &value.Walk{}, func(leaf value.Value) value.Value {
		if given, ok := leaf.(*object); ok {
			return value.DictOf(referenceKey, given.reference)
		}
		return leaf
	}).(*value.List)
	return o.ask("invoke", "args", args.Items[0], "kwargs", args.Items[1])
}
