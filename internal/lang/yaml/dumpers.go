package yaml

import (
	"fmt"
	"strings"

	"brine/internal/lang/value"
)

// Filter is the yaml filter of templates.
func Filter(v value.Value, layout Layout) (string, error) {
	text, err := Dump(v, DumpOptions{Layout: layout})
	return strings.TrimSpace(text), err
}

// Serialize is Salt's yaml serializer, as in slsutil.serialize and file.serialize. The text has no last newline.
// The arguments, which may be nil, are those of yaml.dump, such as default_flow_style.
func Serialize(v value.Value, arguments *value.Dict) (string, error) {
	options := DumpOptions{Keys: SortAll, EscapeUnicode: true}
	for name, argument := range arguments.All() {
		if err := options.set(value.Str(name), argument); err != nil {
			return "", err
		}
	}
	text, err := Dump(v, options)
	if body, ended := strings.CutSuffix(text, "\n...\n"); ended {
		return body, err
	}
	return strings.TrimSuffix(text, "\n"), err
}

// LayoutOf returns the layout for a value of default_flow_style.
func LayoutOf(flowStyle value.Value) Layout {
	switch {
	case flowStyle == nil:
		return Mixed
	case value.Truthy(flowStyle):
		return Flow
	}
	return Block
}

func (o *DumpOptions) set(name string, argument value.Value) error {
	number, isNumber := argument.(int)
	text, _ := argument.(string)
	isSet := value.Truthy(argument)
	switch {
	case name == "default_flow_style":
		o.Layout = LayoutOf(argument)
	case name == "sort_keys" && isSet:
		o.Keys = SortAll
	case name == "sort_keys":
		o.Keys = SortNone
	case name == "allow_unicode":
		o.EscapeUnicode = !isSet
	case name == "explicit_start":
		o.ExplicitStart = isSet
	case name == "explicit_end":
		o.ExplicitEnd = isSet
	case name == "indent" && (isNumber || !isSet):
		o.Indent = number
	case name == "width" && (isNumber || !isSet):
		o.Width = number
	case name == "default_style" && len(text) == 1 && consistsOf(text, `'"|>`):
		o.Style = text[0]
	case (name == "default_style" || name == "canonical") && !isSet:
	default:
		return fmt.Errorf("the YAML serializer does not support %s=%s", name, value.Repr(argument))
	}
	return nil
}

// Encode is the yaml_encode filter: one scalar, with text always in double quotes.
func Encode(v value.Value) (string, error) {
	spelled := represent(v)
	if isCollection(v) || spelled.text == "NULL" && !spelled.isText {
		return "", fmt.Errorf("yaml_encode takes a scalar, not a value of type %s", value.TypeName(v))
	}
	if spelled.isText {
		return DoubleQuote(spelled.text), nil
	}
	return spelled.text, nil
}

// DoubleQuote is the yaml_dquote filter: text on one line, in ASCII.
func DoubleQuote(text string) string {
	d := dumper{DumpOptions: DumpOptions{EscapeUnicode: true}, page: page{spaced: true}}
	d.doubleQuoted(text, 0, false)
	return string(d.out)
}

// SingleQuote is the yaml_squote filter.
func SingleQuote(text string) string {
	d := dumper{page: page{spaced: true}}
	d.singleQuoted(text, 0, false)
	return string(d.out)
}
