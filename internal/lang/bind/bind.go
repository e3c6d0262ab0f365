// Package bind fills typed structs from users' arguments and settings, by their tags.
//
// A field tagged `salt:"name"` takes the argument of that name, or the positional argument
// of its place in the struct. After the name, separated by commas, may come:
//
//	required   the argument must be given
//	alias=x    another name for it
//	keyword    it cannot be given by position
//	literal    False is the text "False", and not an optional string that is left out
//	quoted     a boolean for an optional string is an error, where neither reading would be what was meant
//	rest       a []value.Value that takes the remaining positional arguments
//	extra      a *value.Dict that takes unknown keywords, which are otherwise an error
//
// A `default:"..."` tag gives the value when the argument is absent or null; a null bool is false.
// The fields of an embedded struct count as the outer struct's own. convert.go lists the types.
package bind

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Unsupported is the type of a blank field for arguments that Salt honours and Brine does not.
// Its tag may list several names, separated by spaces. Giving one a true value is an error.
type Unsupported struct{}

// Ignored is the type of a blank field for arguments that cannot change a result, such as a log level.
type Ignored struct{}

// Error is a fault in one argument.
type Error struct {
	Name string
	// Offset is that of the argument's dict entry, or -1.
	Offset int
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Param describes one argument.
type Param struct {
	Name     string
	Aliases  []string
	Required bool
	Default  string
	Field    reflect.StructField
	// Owner is the struct that declares Field.
	Owner reflect.Type

	index []int
	set   setter
}

// Spec describes the arguments of one struct type.
type Spec struct {
	// Params are the arguments in their declared order.
	Params []*Param
	// Rest and Extra are the fields with those options, if any.
	Rest, Extra *Param

	defaults   reflect.Value
	positional []*Param
	required   []*Param
	byName     map[string]*Param
}

// NewSpec reads the tags of a struct type. It panics on a bad tag, which is a fault in Brine.
func NewSpec(structType reflect.Type) *Spec {
	spec := &Spec{defaults: reflect.New(structType).Elem(), byName: map[string]*Param{}}
	spec.addFields(structType, nil)
	return spec
}

func (s *Spec) addFields(owner reflect.Type, prefix []int) {
	for field := range owner.Fields() {
		index := slices.Concat(prefix, field.Index)
		tag, tagged := field.Tag.Lookup("salt")
		if !tagged {
			if field.Anonymous && field.Type.Kind() == reflect.Struct {
				s.addFields(field.Type, index)
			}
			continue
		}
		options := strings.Split(tag, ",")
		for _, name := range strings.Split(options[0], " ") {
			s.add(&Param{Name: name, Default: field.Tag.Get("default"), Field: field, Owner: owner, index: index}, options[1:])
		}
	}
}

func (s *Spec) add(param *Param, options []string) {
	positional := s.Rest == nil
	optionalText := setOptionalText
	for _, option := range options {
		switch key, alias, _ := strings.Cut(option, "="); key {
		case "rest":
			s.Rest = param
			return
		case "extra":
			s.Extra = param
			return
		case "required":
			param.Required = true
			s.required = append(s.required, param)
		case "keyword":
			positional = false
		case "literal":
			optionalText = setText
		case "quoted":
			optionalText = setQuotedText
		case "alias":
			param.Aliases = append(param.Aliases, alias)
			s.byName[alias] = param
		default:
			panic(fmt.Sprintf("bind: unknown option %q on %s.%s", option, param.Owner, param.Field.Name))
		}
	}
	if s.byName[param.Name] != nil {
		panic(fmt.Sprintf("bind: %s declares %q twice", param.Owner, param.Name))
	}
	param.set = setterFor(param.Field.Type)
	if param.Field.Type == reflect.TypeFor[string]() && !param.Required && param.Default == "" {
		param.set = unlessNull(optionalText)
	}
	s.Params = append(s.Params, param)
	s.byName[param.Name] = param
	if positional {
		s.positional = append(s.positional, param)
	}
	if param.Default != "" {
		if err := param.set(s.defaults.FieldByIndex(param.index), defaultValue(param)); err != nil {
			panic(fmt.Sprintf("bind: default of %s.%s: %v", param.Owner, param.Field.Name, err))
		}
	}
}

// Takes reports whether the struct declares an argument.
func (s *Spec) Takes(name string) bool {
	return s.byName[name] != nil
}

// Names lists the declared arguments.
func (s *Spec) Names() []string {
	names := make([]string, len(s.Params))
	for i, param := range s.Params {
		names[i] = param.Name
	}
	return names
}

// Bind returns a pointer to a new struct that holds the arguments. Its error joins one *Error for each fault.
func (s *Spec) Bind(args []value.Value, keywords []value.Entry) (any, error) {
	pointer := reflect.New(s.defaults.Type())
	target := pointer.Elem()
	target.Set(s.defaults)
	if len(args) > len(s.positional) {
		if s.Rest == nil {
			return nil, &Error{Offset: -1, Err: fmt.Errorf("takes at most %d arguments by position, and got %d", len(s.positional), len(args))}
		}
		target.FieldByIndex(s.Rest.index).Set(reflect.ValueOf(args[len(s.positional):]))
		args = args[:len(s.positional)]
	}
	var faults []error
	for i, arg := range args {
		faults = appendFault(faults, s.positional[i].assign(target, arg, -1))
	}
	var extra *value.Dict
	if s.Extra != nil {
		extra = &value.Dict{}
		target.FieldByIndex(s.Extra.index).Set(reflect.ValueOf(extra))
	}
	for _, entry := range keywords {
		faults = appendFault(faults, s.bindKeyword(target, entry, s.positional[:len(args)], extra))
	}
	for _, param := range s.required {
		if !slices.Contains(s.positional[:len(args)], param) && !s.given(param, keywords) {
			faults = append(faults, &Error{param.Name, -1, fmt.Errorf("the argument %q is required", param.Name)})
		}
	}
	return pointer.Interface(), errors.Join(faults...)
}

func (s *Spec) bindKeyword(target reflect.Value, entry value.Entry, taken []*Param, extra *value.Dict) error {
	name := value.Str(entry.Key)
	param := s.byName[name]
	switch {
	case slices.Contains(taken, param):
		return &Error{name, entry.Offset, fmt.Errorf("the argument %q is given twice", name)}
	case param != nil:
		return param.assign(target, entry.Value, entry.Offset)
	case extra != nil:
		extra.Put(entry)
		return nil
	}
	return &Error{name, entry.Offset, fmt.Errorf("unknown argument %q%s", name, source.Suggest(name, s.Names()))}
}

func (s *Spec) given(param *Param, keywords []value.Entry) bool {
	return slices.ContainsFunc(keywords, func(entry value.Entry) bool { return s.byName[value.Str(entry.Key)] == param })
}

func (p *Param) assign(target reflect.Value, arg value.Value, offset int) error {
	if err := p.set(target.FieldByIndex(p.index), arg); err != nil {
		return &Error{p.Name, offset, fmt.Errorf("%q %w", p.Name, err)}
	}
	return nil
}

func appendFault(faults []error, err error) []error {
	if err == nil {
		return faults
	}
	return append(faults, err)
}

// Into binds keywords to a struct of type T. It reads T's tags each time, so it is for use outside loops.
func Into[T any](keywords *value.Dict) (T, error) {
	bound, err := NewSpec(reflect.TypeFor[T]()).Bind(nil, keywords.Entries())
	return *bound.(*T), err
}

// Known is Into for a dict that also holds other keys, such as a file of settings.
func Known[T any](settings *value.Dict) (T, error) {
	spec := NewSpec(reflect.TypeFor[T]())
	var known []value.Entry
	for _, entry := range settings.Entries() {
		if spec.Takes(value.Str(entry.Key)) {
			known = append(known, entry)
		}
	}
	bound, err := spec.Bind(nil, known)
	return *bound.(*T), err
}

// Faults returns each *Error in an error from this package.
func Faults(err error) []*Error {
	var faults []*Error
	switch err := err.(type) { //nolint:errorlint // This is the walk over the joined errors.
	case *Error:
		faults = append(faults, err)
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			faults = append(faults, Faults(part)...)
		}
	}
	return faults
}
