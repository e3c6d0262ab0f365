// Package call is where functions are declared and found, and defines the context that a job runs in.
package call

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"

	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Function is the bound arguments of an execution function. Package bind describes the tags.
type Function interface {
	// Run returns the function's value, or a job.Result to give a retcode or an outputter with it.
	Run(ctx context.Context, env *Env) (value.Value, error)
}

// ErrUnknown marks a call of a function that does not exist.
var ErrUnknown = errors.New("is not available")

// Declaration is one function or state: everything about it derives from its struct.
type Declaration struct {
	Name string
	Type reflect.Type
	// ReadOnly says that the function changes nothing, so running it twice does no harm.
	ReadOnly bool
	// Templating says that it changes nothing itself, though a template that it renders may.
	Templating bool
	// Doc is the documentation of a tree's own function. Brine's are in the reference manual.
	Doc string

	once sync.Once
	spec *bind.Spec
}

// Spec describes the arguments.
func (d *Declaration) Spec() *bind.Spec {
	d.once.Do(func() { d.spec = bind.NewSpec(d.Type) })
	return d.spec
}

// Catalog holds the declarations of one kind by name.
type Catalog map[string]*Declaration

// Names lists the catalog in order.
func (c Catalog) Names() []string {
	return slices.Sorted(maps.Keys(c))
}

// Find returns a declaration, or an error that is ErrUnknown and suggests a name.
func (c Catalog) Find(name string) (*Declaration, error) {
	if declaration := c[name]; declaration != nil {
		return declaration, nil
	}
	return nil, unknownError{name, c}
}

// unknownError looks for a suggestion only when it is shown: templates often test for a function.
type unknownError struct {
	name  string
	among Catalog
}

func (e unknownError) Error() string {
	if lacksOnThisSystem(e.name) {
		return fmt.Sprintf("'%s' %v on Windows", e.name, ErrUnknown)
	}
	if family := unsupportedFamily(e.name); family != "" {
		return fmt.Sprintf("'%s' %v: the %s modules are unsupported", e.name, ErrUnknown, family)
	}
	return fmt.Sprintf("'%s' %v%s", e.name, ErrUnknown, source.Suggest(e.name, e.among.Names()))
}

func (e unknownError) Unwrap() error { return ErrUnknown }

func (c Catalog) add(structType reflect.Type, readOnly bool, names []string) {
	for _, name := range names {
		if c[name] != nil {
			panic("call: " + name + " is declared twice")
		}
		if !lacksOnThisSystem(name) {
			c[name] = &Declaration{Name: name, Type: structType, ReadOnly: readOnly}
		}
	}
}

// Registry holds everything that a user can call. It does not change once it is in use.
type Registry struct {
	Functions Catalog
	States    Catalog
	// Extensions, if set, finds the functions and states that a tree brings.
	Extensions Extensions
}

// NewRegistry returns the registry that the given packages' Register functions fill.
func NewRegistry(registers ...func(*Registry)) *Registry {
	registry := &Registry{Functions: make(Catalog, 1024), States: make(Catalog, 256)}
	for _, register := range registers {
		register(registry)
	}
	return registry
}

// AddFunction declares an execution function that may change the machine. Further names are aliases.
func AddFunction[T Function](r *Registry, names ...string) {
	r.Functions.add(reflect.TypeFor[T](), false, names)
}

// AddQuery declares an execution function that changes nothing.
func AddQuery[T Function](r *Registry, names ...string) {
	r.Functions.add(reflect.TypeFor[T](), true, names)
}

// AddTemplating declares an execution function that only renders templates.
func AddTemplating[T Function](r *Registry, names ...string) {
	AddFunction[T](r, names...)
	for _, name := range names {
		r.Functions[name].Templating = true
	}
}

// AddState declares a state function.
func AddState[T State](r *Registry, names ...string) {
	r.States.add(reflect.TypeFor[T](), false, names)
}

// Call runs an execution function from inside a job. Its retcode is returned, and goes nowhere else.
func (e *Env) Call(ctx context.Context, name string, args []value.Value, kwargs *value.Dict) (job.Result, error) {
	declaration, err := e.FindFunction(ctx, name)
	if err != nil {
		return job.Result{}, err
	}
	bound, err := declaration.Spec().Bind(args, kwargs.Entries())
	if err != nil {
		return job.Result{}, fmt.Errorf("%s: %w", name, err)
	}
	inner := *e
	inner.Function, inner.builtInOnly = name, false
	if !declaration.ReadOnly && !declaration.Templating {
		if e.Inert {
			return job.Result{}, fmt.Errorf("the call %w", ErrInert)
		}
		if err := e.Writes.Sync(); err != nil {
			return job.Result{}, err
		}
		inner.Writes = nil
		defer e.Changed()
	}
	if inner.depth++; inner.depth > maxCallDepth {
		return job.Result{}, fmt.Errorf("%s: functions call each other more than %d deep", name, maxCallDepth)
	}
	returned, err := bound.(Function).Run(ctx, &inner)
	if result, ok := returned.(job.Result); ok {
		return result, err
	}
	return job.Result{Value: returned}, err
}

// A template can call a function that renders a template, without end.
const maxCallDepth = 32

// Run runs a job's outermost function and settles its verdict. The error, if the function raised one,
// is in the result too. A panic fails this job alone.
func Run(ctx context.Context, env *Env, name string, args []value.Value, kwargs *value.Dict) (job.Result, error) {
	// Whatever the job started for its own use, such as Python, ends with it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var result job.Result
	err := env.Protect(func() (err error) {
		if result, err = env.Call(ctx, name, args, kwargs); err == nil {
			result.Value = value.Plain(result.Value)
		}
		return err
	})
	if ctx.Err() != nil && err == nil && result.Succeeded() {
		err = fmt.Errorf("the job was interrupted: %w", context.Cause(ctx))
	}
	return job.Verdict(result, err), err
}

// Protect runs work and turns a panic into an error.
func (e *Env) Protect(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			e.Log.Debug("panic", "jid", e.JID, "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in Brine, please report it (-l debug shows where): %v", cause)
		}
	}()
	defer value.Recover(&err)
	return work()
}
