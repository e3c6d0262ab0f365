// Package jinja runs Jinja templates as Salt sets them up. A template is compiled once, to closures
// whose variables are numbered slots, and may then be rendered by many goroutines at once.
package jinja

import (
	"context"
	"fmt"
	"slices"

	"brine/internal/lang/jinja/filter"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Value is any value that a template can hold.
type Value = value.Value

// Engine compiles templates.
type Engine struct {
	library *py.Library
}

// NewEngine returns an engine with the filters, tests and global functions of Jinja and Salt.
func NewEngine() *Engine {
	library := py.NewLibrary()
	library.Filters = filter.Filters()
	library.Tests = filter.Tests()
	library.Globals = filter.Globals()
	return &Engine{library}
}

// Template is compiled text. It does not know its file, so files with the same text can share it.
type Template struct {
	text    string
	library *py.Library
	root    *function
	blocks  map[string]*block
	// inherits is set if the template has blocks or a parent, which see its top-level variables.
	inherits bool
}

// Compile parses and compiles a file.
func (e *Engine) Compile(file *source.File, options syntax.Options) (template *Template, err error) {
	if len(file.Text) > py.MaxText {
		return nil, file.Locate(0).Errorf("the template is larger than %d MiB", py.MaxText>>20)
	}
	template = &Template{text: syntax.NormalizeNewlines(file.Text), library: e.library}
	file = &source.File{Name: file.Name, Text: template.text}
	body, err := syntax.Parse(file, options)
	if err != nil {
		return nil, err
	}
	defer py.Recover(&err)
	c := compiler{file: file, template: template}
	template.root = c.root(body)
	return template, nil
}

// Source is a template as one render loaded it.
type Source struct {
	// Name is the path that the template was asked for by, and Folder is where its relative imports start.
	Name, Folder string

	template *Template
	file     *source.File
	// shared is the one evaluation that all imports without context use.
	shared *module
}

// NewSource pairs a template with the file that it was compiled from.
func NewSource(template *Template, file *source.File, name, folder string) *Source {
	if file.Text != template.text {
		file = &source.File{Name: file.Name, Text: template.text}
	}
	return &Source{Name: name, Folder: folder, template: template, file: file}
}

// Environment is what one render can reach outside its templates. Its methods may call py.Fail.
type Environment interface {
	py.Host
	// Global returns a variable of Salt's context. imported is the template
	// that was loaded without context, if the one that asks is or descends from that.
	Global(name string, imported *Source) (Value, bool)
	// GlobalNames lists the names that Global knows.
	GlobalNames() []string
	// Load returns a template, always as the same Source, or an error that is fs.ErrNotExist.
	Load(name string, from *Source) (*Source, error)
}

// Settings are the choices of one render.
type Settings struct {
	// Lenient makes an undefined value empty rather than an error.
	Lenient bool
	// Locate records where each part of the output was written.
	Locate bool
	// Suffix is added to the output.
	Suffix string
}

// run is one render.
type run struct {
	py.Runtime
	writer
	environment Environment
	// current is the innermost call. A failure leaves it as it was, which gives the error its place.
	current *frame
}

// Render runs a template.
func Render(ctx context.Context, environment Environment, main *Source, settings Settings) (*Output, error) {
	const usualOutput = 64 << 10
	r := &run{environment: environment}
	r.Runtime = py.Runtime{Context: ctx, Library: main.template.library, Host: environment, Lenient: settings.Lenient}
	r.writer = writer{text: make([]byte, 0, min(2*len(main.file.Text), usualOutput)), locating: settings.Locate}
	if err := r.try(main); err != nil {
		return nil, r.place(err)
	}
	return &Output{Text: string(append(r.text, settings.Suffix...)), spans: r.spans, file: main.file}, nil
}

func (r *run) try(main *Source) (err error) {
	defer py.Recover(&err)
	r.render(main, &globals{})
	return nil
}

// place puts err where the render stopped, with the calls that led there.
func (r *run) place(err error) error {
	for f := r.current; f != nil; f = f.caller {
		here := f.position()
		if placed, ok := err.(*source.Error); ok && f == r.current && sameLine(placed.Position, here) { //nolint:errorlint // As Wrap does.
			continue
		}
		err = here.Wrap(err)
	}
	return err
}

func sameLine(a, b source.Position) bool {
	return a.File == b.File && a.Line() == b.Line()
}

// globals is what a template sees beyond its own variables.
type globals struct {
	// assigned holds the top-level variables, when blocks, a parent or an importer will want them.
	assigned *value.Dict
	// private marks those that were themselves imported, and so cannot be imported again.
	private map[string]bool
	// handed holds the variables of the templates that passed on their context, outermost first.
	handed   []*value.Dict
	imported *Source
	// blocks holds the versions of each block, the youngest template's first.
	blocks map[string][]blockVersion
}

// handOn returns the globals for a template or block that is to see locals as well.
func (g *globals) handOn(locals *value.Dict) *globals {
	handed := slices.Clip(g.handed)
	if g.blocks != nil {
		handed = append(handed, g.assigned.Copy())
	}
	return &globals{handed: append(handed, locals), imported: g.imported}
}

// frame is one run of a template's top level, or of a macro, a block or a recursive loop.
type frame struct {
	*run
	slots   []Value
	source  *Source
	globals *globals
	// outer is the frame that the code was written inside; caller is the one that is waiting for it.
	outer, caller *frame
	// at is the offset of the operation in progress.
	at int
	// parent is the template that this one has extended.
	parent *Source
	// escaping is set inside an autoescape tag.
	escaping bool
}

// enter starts a frame, which leave ends.
func (r *run) enter(code *function, from *Source, seen *globals, outer *frame) *frame {
	r.Enter()
	f := &frame{run: r, slots: make([]Value, code.slots), source: from, globals: seen, outer: outer, caller: r.current}
	f.clear(0, code.slots)
	r.current = f
	return f
}

func (f *frame) leave() {
	f.current = f.caller
	f.Leave()
}

func (f *frame) position() source.Position {
	return f.source.file.Locate(f.at)
}

// global looks a name up beyond the template's own variables.
func (f *frame) global(name string) (Value, bool) {
	if found, ok := f.globals.assigned.Get(name); ok {
		return found, true
	}
	for i := len(f.globals.handed) - 1; i >= 0; i-- {
		if found, ok := f.globals.handed[i].Get(name); ok {
			return found, true
		}
	}
	if found, ok := f.environment.Global(name, f.globals.imported); ok {
		return found, true
	}
	switch name {
	case "self":
		return &blockSet{py.Opaque{Kind: "template"}, f}, true
	case "show_full_context":
		return py.NewFunction(name, nil, f.showContext), true
	}
	found, ok := f.Library.Globals[name]
	return found, ok
}

func (f *frame) globalNames() []string {
	names := slices.Concat(f.environment.GlobalNames(), f.globals.assigned.Names())
	for _, handed := range f.globals.handed {
		names = append(names, handed.Names()...)
	}
	return names
}

func (f *frame) showContext(*py.Call) Value {
	shown := value.NewDict(0)
	for _, name := range f.globalNames() {
		if found, ok := f.global(name); ok {
			shown.Set(name, value.Plain(value.Clone(found)))
		}
	}
	return shown
}

// undefinedName is the value of a variable that nothing has set.
func (f *frame) undefinedName(name string, at int, visible *scope) Value {
	return &py.Undefined{Lenient: f.Lenient, At: f.source.file.Locate(at), Explain: func() string {
		return fmt.Sprintf("%q is undefined%s", name, source.Suggest(name, append(visible.names(), f.globalNames()...)))
	}}
}
