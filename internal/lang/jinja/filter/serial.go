package filter

import (
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/json"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func serialFilters() py.Table {
	return py.Table{
		"yaml": func(c *py.Call) Value { return toYAML(c.Self, c.ValueOr("flow_style", true)) },
		"json": toJSON, "tojson": toHTMLSafeJSON, "xml": toXML, "json_query": queryJSON,
		"pprint": of(prettyPrint), "python": of(func(v Value) py.Markup { return py.Markup(prettyPrint(v)) }),
		"dict_to_sls_yaml_params": toStateArguments,

		"yaml_dquote": of(func(v Value) string { return yaml.DoubleQuote(value.Str(v)) }),
		"yaml_squote": of(func(v Value) string { return yaml.SingleQuote(value.Str(v)) }),
		"yaml_encode": of(func(v Value) string { return py.Must(yaml.Encode(py.Plain(v))) }),

		"load_yaml": func(c *py.Call) Value { return load(c, c.Host.LoadYAML) },
		"load_json": func(c *py.Call) Value { return load(c, json.Load) },
		"load_text": func(c *py.Call) Value {
			if is[source.Locator](c.Self) {
				return value.Str(c.Self)
			}
			return c.Self
		},
		"json_encode_dict": encodeAll, "json_decode_dict": encodeAll, "json_encode_list": encodeAll, "json_decode_list": encodeAll,
	}
}

// toYAML writes an undefined value as NULL, since trees that work in Salt rely on that.
func toYAML(v, flowStyle Value) Value {
	return py.Markup(py.Must(yaml.Filter(py.Carried(v), yaml.LayoutOf(flowStyle))))
}

func toStateArguments(c *py.Call) Value {
	arguments := mapItems(c.NeedDict(c.Self).Entries(), func(entry value.Entry) Value { return value.DictOf(entry.Key, entry.Value) })
	return toYAML(arguments, c.ValueOr("flow_style", false))
}

func readIndent(c *py.Call) *int {
	if given := c.ValueOr("indent", nil); given != nil {
		return new(py.CheckItems(max(py.NeedInt(given), 0)))
	}
	return nil
}

func toJSON(c *py.Call) Value {
	options := json.DumpOptions{SortKeys: value.Truthy(c.ValueOr("sort_keys", true)), Indent: readIndent(c)}
	return py.Markup(py.Must(json.Dump(py.Plain(c.Self), options)))
}

func toHTMLSafeJSON(c *py.Call) Value {
	options := json.DumpOptions{Indent: readIndent(c), SortKeys: c.Flag("sort_keys"), EnsureASCII: value.Truthy(c.ValueOr("ensure_ascii", true))}
	if given := c.ValueOr("separators", nil); given != nil {
		pair := py.Unpack(given, 2)
		options.ItemSeparator, options.KeySeparator = c.NeedText(pair[0]), c.NeedText(pair[1])
	}
	text := py.Must(json.Dump(py.Plain(c.Self), options))
	if !strings.ContainsAny(text, "<>&'") {
		return text
	}
	return strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(text)
}

// load parses Self. The text of an import or a block knows where it was written, and errors are placed there.
func load(c *py.Call, parse func(text string, at source.Locator) (Value, error)) Value {
	if at, ok := c.Self.(source.Locator); ok {
		return py.Must(parse(value.Str(c.Self), at))
	}
	file := &source.File{Name: "<text>", Text: c.NeedBytes(c.Self)}
	data, err := parse(file.Text, file)
	if err != nil {
		py.Fail("%s: %w", c.Name, err)
	}
	return data
}

// encodeAll turns every text in a collection into bytes.
func encodeAll(c *py.Call) Value {
	encode := encoder(c)
	var walk value.Walk
	var convert func(v Value) Value
	convert = func(v Value) Value {
		dict, isDict := v.(*value.Dict)
		items, isList := value.Items(v)
		if !isDict && !isList {
			return encode(v, false)
		}
		walk.Enter(dict.Len() + len(items))
		defer walk.Leave()
		c.Step(dict.Len() + len(items))
		if isList {
			return mapItems(items, convert)
		}
		encoded := value.NewDict(dict.Len())
		for key, item := range dict.All() {
			encoded.Set(encode(key, false), convert(item))
		}
		return encoded
	}
	return convert(c.Self)
}
