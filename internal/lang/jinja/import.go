package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// render writes a template, and then the parents that it extends.
func (r *run) render(from *Source, seen *globals) {
	if from.template.inherits {
		seen.addBlocks(from)
	}
	f := r.enter(from.template.root, from, seen, nil)
	from.template.root.body(f)
	if f.parent != nil {
		r.render(f.parent, seen)
	}
	f.leave()
}

// module is an imported template: its text, and the variables and macros of its top level.
type module struct {
	*Output
	globals *globals
}

func (m *module) Attr(name string) (Value, bool) {
	if strings.HasPrefix(name, "_") || m.globals.private[name] {
		return nil, false
	}
	return m.globals.assigned.Get(name)
}

func (m *module) ExplainMissing(name string) string {
	if m.globals.private[name] {
		return fmt.Sprintf("%s only imports %q; import it from the file that sets it", m.file.Name, name)
	}
	return fmt.Sprintf("%s does not set %q%s", m.file.Name, name, source.Suggest(name, m.globals.assigned.Names()))
}

func (r *run) evaluate(from *Source, seen *globals) *module {
	seen.assigned = value.NewDict(0)
	output := r.located(from.file, func() { r.render(from, seen) })
	r.Charge(output.Text)
	return &module{output, seen}
}

// sharedModule evaluates a template without context, once in a render.
func (r *run) sharedModule(from *Source) *module {
	if from.shared == nil {
		from.shared = r.evaluate(from, &globals{imported: from})
	}
	return from.shared
}

// load returns the first of the named templates that exists.
func (f *frame) load(names ...Value) (found *Source, err error) {
	err = fmt.Errorf("no template is named: %w", fs.ErrNotExist)
	for _, name := range names {
		path, ok := py.Text(name)
		if !ok {
			py.Defined(name)
			py.Fail("the name of a template must be text, not a value of type %s", value.TypeName(name))
		}
		f.Outside(func() { found, err = f.environment.Load(path, f.source) })
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return found, err
}

// loader compiles the name of one template that must exist.
func (c *compiler) loader(node syntax.Node) func(f *frame) *Source {
	name := c.expression(node)
	at := node.Offset()
	return func(f *frame) *Source {
		path := name(f)
		f.at = at
		return py.Must(f.load(path))
	}
}

func (c *compiler) include(node *syntax.Include) statement {
	name := c.expression(node.Template)
	locals := c.locals()
	at := node.Template.Offset()
	return func(f *frame) flow {
		names := []Value{name(f)}
		if choices, ok := value.Items(names[0]); ok {
			names = slices.DeleteFunc(slices.Clone(choices), py.IsUndefined)
		}
		f.at = at
		included, err := f.load(names...)
		if node.IgnoreMissing && errors.Is(err, fs.ErrNotExist) {
			return onward
		}
		py.Check(err)
		if node.WithContext {
			f.render(included, f.globals.handOn(locals(f)))
		} else {
			f.write(f.sharedModule(included).Text, at, false)
		}
		return onward
	}
}

func (c *compiler) importTag(node *syntax.Import) statement {
	load := c.loader(node.Template)
	locals := c.locals()
	private := func(name string) assignment { return c.store(name, true) }
	aliases := compileEach(node.Aliases, private)
	var whole assignment
	if node.Target != "" {
		whole = private(node.Target)
	}
	return func(f *frame) flow {
		var imported *module
		if from := load(f); node.WithContext {
			imported = f.evaluate(from, f.globals.handOn(locals(f)))
		} else {
			imported = f.sharedModule(from)
		}
		if whole != nil {
			whole(f, imported)
		}
		for i, assign := range aliases {
			assign(f, f.placed(f.Attr(imported, node.Names[i])))
		}
		return onward
	}
}
