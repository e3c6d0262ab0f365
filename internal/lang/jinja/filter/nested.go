package filter

import (
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

func nestedFilters() py.Table {
	return py.Table{
		"traverse": traverse, "to_entries": toEntries, "from_entries": fromEntries, "mysql_to_dict": tableToDict,
		"set_dict_key_value":    keyChanger(""),
		"update_dict_key_value": keyChanger("update"),
		"append_dict_key_value": keyChanger("append"),
		"extend_dict_key_value": keyChanger("extend"),
	}
}

func traverse(c *py.Call) Value {
	key := c.Value("key")
	fallback := c.ValueOr("default", nil)
	delimiter := c.TextOr("delimiter", value.Delimiter)
	py.Defined(c.Self, key)
	steps := value.OneOrMany(key)
	if path, ok := py.Text(key); ok && delimiter != "" {
		steps = value.ListOf(strings.Split(path, delimiter)).Items
	}
	found := c.Self
	for _, step := range steps {
		var ok bool
		if dict, isDict := found.(*value.Dict); isDict && !py.IsText(step) {
			found, ok = dict.Lookup(py.Key(step))
		} else {
			found, ok = value.Child(found, value.Str(step))
		}
		if !ok {
			return fallback
		}
	}
	return found
}

// keyChanger makes a filter that calls a method of the value at a path, or with no method replaces it.
func keyChanger(method string) py.Func {
	return func(c *py.Call) Value {
		path := c.Text("keys")
		operand := c.Value("value")
		delimiter := c.TextOr("delimiter", value.Delimiter)
		ordered := c.Flag("ordered_dict")
		keys := strings.Split(path, delimiter)
		dict := c.NeedDict(c.Self)
		if delimiter == "" || len(keys) > value.MaxDepth {
			py.Fail("%s needs a delimiter, and at most %d keys", c.Name, value.MaxDepth)
		}
		for _, key := range keys[:len(keys)-1] {
			inner, ok := dict.At(key).(*value.Dict)
			if !ok {
				inner = &value.Dict{Ordered: ordered}
				dict.Set(key, inner)
			}
			dict = inner
		}
		key := keys[len(keys)-1]
		switch {
		case method == "":
			dict.Set(key, operand)
			return c.Self
		case dict.At(key) != nil:
		case method == "update":
			dict.Set(key, &value.Dict{Ordered: ordered})
		default:
			dict.Set(key, value.NewList())
		}
		c.Apply(py.AsFunc(c.Attr(dict.At(key), method)), method, nil, []Value{operand}, nil)
		return c.Self
	}
}

func toEntries(c *py.Call) Value {
	if list, ok := c.Self.(*value.List); ok {
		index := -1
		return mapItems(list.Items, func(item Value) Value {
			index++
			return value.DictOf("key", index, "value", item)
		})
	}
	return mapItems(c.NeedDict(c.Self).Entries(), func(entry value.Entry) Value { return value.DictOf("key", entry.Key, "value", entry.Value) })
}

func fromEntries(c *py.Call) Value {
	dict := value.NewDict(0)
	for _, item := range py.Items(c.Self) {
		entry := value.NewDict(2)
		for name, field := range c.NeedDict(item).All() {
			entry.Set(folded(name, false), field)
		}
		for _, key := range []Value{entry.At("key"), entry.At("name")} {
			if value.Truthy(key) {
				dict.Set(py.Key(key), entry.At("value"))
				break
			}
		}
	}
	return dict
}

// tableToDict reads the lines of a table that the mysql client drew, into rows by one column.
func tableToDict(c *py.Call) Value {
	column := c.Text("key")
	rows := value.NewDict(0)
	var headings []string
	for _, item := range py.Items(c.Self) {
		line := c.NeedText(item)
		cells := strings.Split(line, "|")
		if strings.HasPrefix(line, "+") || len(cells) < 2 {
			continue
		}
		cells = cells[1 : len(cells)-1]
		if headings == nil {
			headings = cells
			continue
		}
		row := value.NewDict(len(cells))
		for i := range min(len(cells), len(headings)) {
			row.Set(py.TrimSpace(headings[i]), toNumber(py.TrimSpace(cells[i])))
		}
		if !row.Has(column) {
			py.Fail("the table has no column %q", column)
		}
		rows.Set(row.At(column), row)
	}
	return rows
}
