package render

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// functions is the variable `salt`: a mapping of every execution function by its name.
type functions struct {
	py.Opaque
	job *job
}

func newFunctions(j *job) *functions {
	return &functions{py.Opaque{Kind: "salt"}, j}
}

// Attr answers salt['module.function'], salt.module and the methods of a mapping.
func (s *functions) Attr(name string) (value.Value, bool) {
	switch {
	case strings.Contains(name, "."):
		return py.NewFunction(name, nil, callFunction), s.job.host.HasFunction(name)
	case name == "keys":
		return py.NewFunction(name, nil, func(*py.Call) value.Value { return value.NewList(s.Items()...) }), true
	case name == "get":
		return py.NewFunction(name, nil, s.get), true
	}
	prefix := name + "."
	exists := slices.ContainsFunc(s.job.host.FunctionNames(), func(known string) bool { return strings.HasPrefix(known, prefix) })
	return &module{py.Opaque{Kind: "module"}, s, prefix}, exists
}

// Dotted answers salt.module.function without a search for the module.
func (s *functions) Dotted(name string) value.Value {
	if function, ok := s.Attr(name); ok {
		return function
	}
	return &py.Undefined{Lenient: s.job.renderer.settings.AllowUndefined, Explain: func() string { return s.ExplainMissing(name) }}
}

func (s *functions) get(c *py.Call) value.Value {
	found, ok := s.Attr(c.Text("key"))
	if fallback := c.ValueOr("default", nil); !ok {
		return fallback
	}
	return found
}

func (s *functions) ExplainMissing(name string) string {
	return fmt.Sprintf("the function %q is not available%s", name, source.Suggest(name, s.job.host.FunctionNames()))
}

func (s *functions) Contains(name value.Value) bool {
	return s.job.host.HasFunction(value.Str(name))
}

func (s *functions) Items() []value.Value {
	return value.ListOf(s.job.host.FunctionNames()).Items
}

// module is salt.NAME.
type module struct {
	py.Opaque
	all    *functions
	prefix string
}

func (m *module) Attr(name string) (value.Value, bool) {
	return m.all.Attr(m.prefix + name)
}

func (m *module) ExplainMissing(name string) string {
	return m.all.ExplainMissing(m.prefix + name)
}

func callFunction(c *py.Call) value.Value {
	args := c.Rest()
	kwargs := c.Keywords()
	py.ToData(value.Tuple{value.Tuple(args), kwargs}, func(object value.Object) value.Value {
		undefined, isUndefined := object.(*py.Undefined)
		switch {
		case onlyCarries(c.Name) && (len(args) == 0 || args[0] != object):
			return object
		case isUndefined && strings.HasPrefix(c.Name, "log."):
			return undefined.Explain()
		case isUndefined:
			return undefined.Str()
		}
		return py.Plain(object)
	})
	return c.CallFunction(c.Name, args, kwargs)
}

// onlyCarries reports whether a function only picks among its arguments. In Salt an undefined
// default, or an undefined value in a branch of a map, is an error only if the template then uses it.
func onlyCarries(function string) bool {
	switch function {
	case "pillar.get", "grains.get", "config.get", "grains.filter_by", "pillar.filter_by", "match.filter_by",
		"slsutil.merge", "slsutil.merge_all", "slsutil.update", "defaults.merge", "defaults.update", "defaults.deepcopy":
		return true
	}
	return false
}
