package py

import (
	"errors"
	"fmt"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Undefined stands for a name, key or attribute that does not exist. Using it is an error,
// except that a lenient one prints as nothing, is false and is empty.
type Undefined struct {
	Lenient bool
	// Explain is called only for an error, so it may be slow.
	Explain func() string
	// At is where the template asked for the value, if that is known.
	At source.Position
}

// Undefined returns an undefined value with a fixed explanation.
func (r *Runtime) Undefined(explanation string) *Undefined {
	return &Undefined{Lenient: r.Lenient, Explain: func() string { return explanation }}
}

// Missing returns the undefined value for a key or attribute that owner lacks.
func (r *Runtime) Missing(owner, key Value) *Undefined {
	return &Undefined{Lenient: r.Lenient, Explain: func() string {
		if explainer, ok := owner.(interface{ ExplainMissing(name string) string }); ok {
			return explainer.ExplainMissing(value.Str(key))
		}
		name, isName := Text(key)
		if !isName {
			return fmt.Sprintf("this %s has no item %s", value.TypeName(owner), value.Repr(key))
		}
		noun := "attribute"
		known := r.Library.Methods(owner).Names()
		if dict, ok := owner.(*value.Dict); ok {
			noun = "key"
			known = append(dict.Names(), known...)
		} else if lister, ok := owner.(interface{ AttrNames() []string }); ok {
			known = lister.AttrNames()
		}
		return fmt.Sprintf("this %s has no %s %q%s", value.TypeName(owner), noun, name, source.Suggest(name, known))
	}}
}

// IsUndefined reports whether v is undefined.
func IsUndefined(v Value) bool {
	_, undefined := v.(*Undefined)
	return undefined
}

// Defined fails if any of values is undefined, leniently or not.
func Defined(values ...Value) {
	for _, v := range values {
		if undefined, ok := v.(*Undefined); ok {
			Check(undefined.At.Wrap(errors.New(undefined.Explain())))
		}
	}
}

func (u *Undefined) use() {
	if !u.Lenient {
		Defined(u)
	}
}

// TypeName returns Jinja's name for the type.
func (*Undefined) TypeName() string { return "Undefined" }

// Repr never fails, as in Jinja.
func (u *Undefined) Repr() string { return u.TypeName() }

// Str fails, or returns nothing.
func (u *Undefined) Str() string {
	u.use()
	return ""
}

// Truthy fails, or returns false.
func (u *Undefined) Truthy() bool {
	u.use()
	return false
}

// Equal fails, or reports whether other is undefined too.
func (u *Undefined) Equal(other Value) bool {
	u.use()
	return IsUndefined(other)
}

// Items fails, or returns nothing.
func (u *Undefined) Items() []Value {
	u.use()
	return nil
}
