package py

import (
	"strings"

	"brine/internal/lang/value"
)

// percentFormatter is the state of one `format % operand`.
type percentFormatter struct {
	rest    string
	operand Value
	args    []Value
	escape  bool
}

func percentFormat(format string, operand Value, escape bool) string {
	p := percentFormatter{rest: format, operand: operand, args: []Value{operand}, escape: escape}
	if tuple, ok := operand.(value.Tuple); ok {
		p.args = tuple
	} else if group, ok := operand.(*Group); ok {
		p.args = group.pair
	}
	var result strings.Builder
	for {
		before, after, found := strings.Cut(p.rest, "%")
		result.WriteString(before)
		p.rest = after
		if !found {
			break
		}
		result.WriteString(p.field())
		CheckText(result.Len())
	}
	switch operand.(type) {
	case *value.Dict, *value.List, *Undefined:
		// Python takes anything with keys or indexes for a mapping, which need not be used.
	default:
		if len(p.args) > 0 {
			Fail("the format has fewer fields than it was given values")
		}
	}
	return result.String()
}

func (p *percentFormatter) next() Value {
	if len(p.args) == 0 {
		Fail("the format has more fields than it was given values")
	}
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *percentFormatter) size() int {
	if takeByte(&p.rest, "*") != 0 {
		return max(CheckText(NeedInt(p.next())), -MaxText)
	}
	number, _ := takeNumber(&p.rest)
	return number
}

func (p *percentFormatter) selectKey() {
	var key string
	key, p.rest, _ = strings.Cut(p.rest, ")")
	dict, isDict := p.operand.(*value.Dict)
	if !isDict {
		Defined(p.operand)
		Fail("a format with named fields needs a dict")
	}
	p.args = []Value{namedField(dict, key)}
}

func (p *percentFormatter) readSpec() spec {
	layout := spec{fill: " ", align: '>', precision: -1}
	rest := strings.TrimLeft(p.rest, "-+ #0")
	flags := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	layout.alternate = strings.Contains(flags, "#")
	if strings.Contains(flags, "+") {
		layout.sign = "+"
	} else if strings.Contains(flags, " ") {
		layout.sign = " "
	}
	layout.width = p.size()
	if takeByte(&p.rest, ".") != 0 {
		layout.precision = max(p.size(), 0)
	}
	takeByte(&p.rest, "hlL")
	layout.verb = takeByte(&p.rest, "srcadiuoxXeEfFgG")
	if layout.verb == 0 {
		Fail(`the format has a "%%" that starts no field; write "%%%%" for the sign itself`)
	}
	if strings.Contains(flags, "-") || layout.width < 0 {
		layout.align = '<'
		layout.width = max(layout.width, -layout.width)
	} else if strings.Contains(flags, "0") && strings.IndexByte("srca", layout.verb) < 0 {
		layout.align, layout.fill = '=', "0"
	}
	return layout
}

func (p *percentFormatter) field() string {
	switch takeByte(&p.rest, "%(") {
	case '%':
		return "%"
	case '(':
		p.selectKey()
	}
	layout := p.readSpec()
	arg := p.next()
	switch layout.verb {
	case 's', 'r', 'a':
		text := convert(arg, layout.verb)
		if p.escape && !IsMarkup(arg) {
			text = string(Escape(text))
		}
		return layout.layOutText(text)
	case 'c':
		return layout.layOutText(character(arg))
	case 'd', 'i', 'u':
		if number, ok := arg.(float64); ok {
			arg = Truncate(number)
		}
	case 'o', 'x', 'X':
	default:
		return layout.layOutFloat(NeedFloat(arg))
	}
	number, ok := Big(arg)
	if !ok {
		NeedInt(arg)
	}
	return layout.layOutInt(number)
}
