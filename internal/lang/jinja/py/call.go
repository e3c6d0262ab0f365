package py

import (
	"slices"

	"brine/internal/lang/value"
)

// Func is a filter, a test, a method or a global function. It reads its arguments from the call in
// the order of its parameters, and any that it leaves unread are an error. It must not keep the call.
type Func func(c *Call) Value

// Callable is a value that a template can call.
type Callable interface {
	Call(c *Call) Value
}

// Call is one call of a Func.
type Call struct {
	*Runtime
	Name string
	// Self is what a filter or test is applied to, or the owner of a method.
	Self Value
	// Args and Named are the arguments that have not been read yet. Named may be nil.
	Args  []Value
	Named *value.Dict
	// Escaping is set for a filter inside an autoescape tag.
	Escaping bool

	space [4]Value
	spare *Call
}

// NewCall starts a call, to which the caller adds arguments before Run.
func (r *Runtime) NewCall(name string, self Value) *Call {
	call := r.spareCalls
	if call == nil {
		call = &Call{Runtime: r}
	}
	r.spareCalls = call.spare
	call.Name = name
	call.Self = self
	call.Args = call.space[:0]
	call.Named = nil
	call.Escaping = false
	return call
}

// Run makes the call, and ends its life.
func (c *Call) Run(function Func) Value {
	result := function(c)
	if len(c.Args) > 0 {
		Fail("%s was given %d more arguments than it takes", c.Name, len(c.Args))
	}
	if c.Named.Len() > 0 {
		Fail("%s does not take the argument %q here", c.Name, c.Named.Names()[0])
	}
	c.Charge(result)
	c.spare = c.spareCalls
	c.spareCalls = c
	return result
}

// Apply calls function with arguments that are at hand. named may be nil.
func (r *Runtime) Apply(function Func, name string, self Value, args []Value, named *value.Dict) Value {
	call := r.NewCall(name, self)
	call.Args = append(call.Args, args...)
	if named.Len() > 0 {
		call.Named = named.Copy()
	}
	return call.Run(function)
}

// AsFunc returns the Func that calls v.
func AsFunc(v Value) Func {
	callable, ok := v.(Callable)
	if !ok {
		Defined(v)
		Fail("a value of type %s cannot be called", value.TypeName(v))
	}
	return callable.Call
}

// Optional reads the next parameter, if it was given.
func (c *Call) Optional(name string) (Value, bool) {
	if len(c.Args) > 0 {
		arg := c.Args[0]
		c.Args = c.Args[1:]
		return arg, true
	}
	return c.Keyword(name)
}

// Keyword reads a parameter that can be given only by name.
func (c *Call) Keyword(name string) (Value, bool) {
	if !c.Named.Has(name) {
		return nil, false
	}
	return c.Named.Delete(name)
}

// Value reads the next parameter, which is required.
func (c *Call) Value(name string) Value {
	arg, given := c.Optional(name)
	if !given {
		Fail("%s needs the argument %q", c.Name, name)
	}
	return arg
}

// ValueOr reads the next parameter, or returns fallback.
func (c *Call) ValueOr(name string, fallback Value) Value {
	if arg, given := c.Optional(name); given {
		return arg
	}
	return fallback
}

// Text reads the next parameter, which must be text.
func (c *Call) Text(name string) string {
	return c.NeedText(c.Value(name))
}

// TextOr reads the next parameter as text. If it is absent or None, the result is fallback.
func (c *Call) TextOr(name, fallback string) string {
	if arg := c.ValueOr(name, nil); arg != nil {
		return c.NeedText(arg)
	}
	return fallback
}

// Int reads the next parameter, which must be an integer.
func (c *Call) Int(name string) int {
	return NeedInt(c.Value(name))
}

// IntOr reads the next parameter as an integer. If it is absent or None, the result is fallback.
func (c *Call) IntOr(name string, fallback int) int {
	if arg := c.ValueOr(name, nil); arg != nil {
		return NeedInt(arg)
	}
	return fallback
}

// Flag reads the next parameter as a condition that is false unless given.
func (c *Call) Flag(name string) bool {
	return value.Truthy(c.ValueOr(name, false))
}

// Rest reads all the positional arguments that are left.
func (c *Call) Rest() []Value {
	rest := slices.Clone(c.Args)
	c.Args = nil
	return rest
}

// Keywords reads all the named arguments that are left. The result may be nil.
func (c *Call) Keywords() *value.Dict {
	named := c.Named
	c.Named = nil
	return named
}

// NeedText returns v, which must be text.
func (c *Call) NeedText(v Value) string {
	text, ok := Text(v)
	if !ok {
		Defined(v)
		Fail("%s needs text, not a value of type %s", c.Name, value.TypeName(v))
	}
	return text
}

// NeedBytes returns v, which must be text or bytes.
func (c *Call) NeedBytes(v Value) string {
	if data, ok := v.(value.Bytes); ok {
		return string(data)
	}
	return c.NeedText(v)
}

// NeedDict returns v, which must be a dict.
func (c *Call) NeedDict(v Value) *value.Dict {
	dict, ok := v.(*value.Dict)
	if !ok {
		Defined(v)
		Fail("%s needs a dict, not a value of type %s", c.Name, value.TypeName(v))
	}
	return dict
}

// SelfText returns Self, which must be text.
func (c *Call) SelfText() string {
	return c.NeedText(c.Self)
}

// Opaque makes an Object of a type that is always true, and prints only as its kind.
type Opaque struct {
	Kind string
}

// TypeName returns the kind.
func (o Opaque) TypeName() string { return o.Kind }

// Str returns the kind in angle brackets.
func (o Opaque) Str() string { return "<" + o.Kind + ">" }

// Repr is Str.
func (o Opaque) Repr() string { return o.Str() }

// Truthy returns true.
func (Opaque) Truthy() bool { return true }

// Function is a Func as a value: a global function, or a method with its owner.
type Function struct {
	Opaque
	name string
	self Value
	run  Func
}

// NewFunction makes a value of a Func.
func NewFunction(name string, self Value, run Func) *Function {
	return &Function{Opaque{"function"}, name, self, run}
}

// Str names the function.
func (f *Function) Str() string { return "<function " + f.name + ">" }

// Repr is Str.
func (f *Function) Repr() string { return f.Str() }

// Call runs the function.
func (f *Function) Call(c *Call) Value {
	c.Name, c.Self = f.name, f.self
	c.Enter()
	result := f.run(c)
	c.Leave()
	return result
}
