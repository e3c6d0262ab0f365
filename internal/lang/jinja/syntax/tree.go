package syntax

import "brine/internal/lang/value"

// Node is an expression or a statement.
type Node interface {
	Offset() int
}

// At is the byte offset of a node in its template.
type At int

// Offset returns the offset as an int.
func (a At) Offset() int { return int(a) }

// CapturedName is the variable through which the filters of a Capture read its text. No template can spell it.
const CapturedName = "(captured)"

// Expressions.
type (
	// Const is a literal that cannot change.
	Const struct {
		At
		Value value.Value
	}
	// Name is a variable.
	Name struct {
		At
		Name string
	}
	// List is [a, b].
	List struct {
		At
		Items []Node
	}
	// Tuple is (a, b).
	Tuple struct {
		At
		Items []Node
	}
	// Dict is {a: b}.
	Dict struct {
		At
		Keys, Values []Node
	}
	// Attr is of.name.
	Attr struct {
		At
		Of   Node
		Name string
	}
	// Index is of[key].
	Index struct {
		At
		Of, Key Node
	}
	// Slice is of[start:stop:step].
	Slice struct {
		At
		Of, Start, Stop, Step Node
	}
	// Call is callee(args).
	Call struct {
		At
		Callee Node
		Args   Args
	}
	// Filter is `of | name(args)` or, for a test, `of is name(args)`.
	Filter struct {
		At
		Of     Node
		Name   string
		Args   Args
		IsTest bool
	}
	// Unary is -of, +of or not of.
	Unary struct {
		At
		Operator string
		Of       Node
	}
	// Binary is arithmetic, `and` or `or`.
	Binary struct {
		At
		Operator    string
		Left, Right Node
	}
	// Concat is a ~ b ~ c.
	Concat struct {
		At
		Parts []Node
	}
	// Compare is a chain such as a < b <= c, which has one more operand than operators.
	Compare struct {
		At
		Operators []string
		Operands  []Node
	}
	// Conditional is `then if test else otherwise`. Otherwise may be nil.
	Conditional struct {
		At
		Test, Then, Otherwise Node
	}
)

// Args are the arguments of a call, filter or test.
type Args struct {
	Positional []Node
	Names      []string
	Named      []Node
	// Star and DoubleStar are *args and **kwargs, or nil.
	Star, DoubleStar Node
}

// Statements.
type (
	// Text is output as it stands.
	Text struct {
		At
		Text string
	}
	// Print is {{ value }}.
	Print struct {
		At
		Value Node
	}
	// Do evaluates a value and drops it.
	Do struct {
		At
		Value Node
	}
	// Group is statements that share the scope around them.
	Group struct {
		At
		Body []Node
	}
	// If runs the body of the first test that holds.
	If struct {
		At
		Tests     []Node
		Bodies    [][]Node
		Otherwise []Node
	}
	// For is a loop. Test may be nil.
	For struct {
		At
		Target, Over, Test Node
		Recursive          bool
		Body, Otherwise    []Node
	}
	// Jump is break or continue.
	Jump struct {
		At
		IsBreak bool
	}
	// Set assigns to a Name, the Attr of a namespace, or a Tuple of those.
	Set struct {
		At
		Target, Value Node
	}
	// Capture renders Body as CapturedName, then assigns Value to Target, or prints it if there is none.
	Capture struct {
		At
		Target, Value Node
		Body          []Node
		// IsData says that the text is about to be parsed, and so must remember where it was written.
		IsData bool
	}
	// With runs Body in a scope of its own.
	With struct {
		At
		Targets, Values []Node
		Body            []Node
	}
	// Autoescape turns HTML escaping on or off for Body.
	Autoescape struct {
		At
		Enabled Node
		Body    []Node
	}
	// Macro defines a macro. Defaults has a nil for each parameter without one.
	Macro struct {
		At
		Name       string
		Parameters []string
		Defaults   []Node
		Body       []Node
	}
	// CallBlock makes Call with Caller as its caller.
	CallBlock struct {
		At
		Caller *Macro
		Call   *Call
	}
	// Block is a part that a child template may replace.
	Block struct {
		At
		Name             string
		Scoped, Required bool
		Body             []Node
	}
	// Extends names the parent template.
	Extends struct {
		At
		Template Node
	}
	// Include prints another template.
	Include struct {
		At
		Template                   Node
		IgnoreMissing, WithContext bool
	}
	// Import binds another template to Target, or else its Names to Aliases.
	Import struct {
		At
		Template       Node
		Target         string
		Names, Aliases []string
		WithContext    bool
	}
)
