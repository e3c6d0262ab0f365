// Package filter holds the filters, tests and global functions of Jinja and of Salt.
package filter

import (
	"maps"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// Value is any value that a template can hold.
type Value = value.Value

// Filters returns every filter. Where Salt replaces one of Jinja's, it is Salt's.
func Filters() py.Table {
	all := make(py.Table, 200)
	for _, table := range []py.Table{
		textFilters(), htmlFilters(), numberFilters(), sequenceFilters(), selectionFilters(), setFilters(), tupleFilters(),
		serialFilters(), nestedFilters(), patternFilters(), digestFilters(), randomFilters(), addressFilters(), machineFilters(),
	} {
		maps.Copy(all, table)
	}
	return all
}

// of makes a filter or test of a function that takes only the value.
func of[T any](function func(Value) T) py.Func {
	return func(c *py.Call) Value { return function(c.Self) }
}

// ofStr makes a filter or test of a function of the value's str(). Markup stays Markup.
func ofStr(function func(string) string) py.Func {
	return func(c *py.Call) Value { return keepMarkup(c.Self, function(value.Str(c.Self))) }
}

func keepMarkup(model Value, text string) Value {
	if py.IsMarkup(model) {
		return py.Markup(text)
	}
	return text
}

func is[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}

// mapItems returns a list of what convert makes of each item.
func mapItems[From, To any](items []From, convert func(From) To) *value.List {
	list := &value.List{Items: make([]Value, len(items))}
	for i, item := range items {
		list.Items[i] = convert(item)
	}
	return list
}

// keepItems returns a list of the items that pass a test.
func keepItems(items []Value, keep func(Value) bool) *value.List {
	list := value.NewList()
	for _, item := range items {
		if keep(item) {
			list.Append(item)
		}
	}
	return list
}
