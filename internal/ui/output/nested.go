package output

import (
	"strings"

	"brine/internal/lang/value"
)

const (
	rule       = "----------"
	nestedStep = 4
)

// tree writes values in the nested form.
type tree struct {
	*printer
	keyColor, listColor string
}

func (p *printer) nested(data value.Value) error {
	t := tree{p, p.colors.cyan, p.colors.green}
	if p.Retcode != 0 {
		t.keyColor, t.listColor = p.colors.red, p.colors.red
	}
	t.node(data, p.NestedIndent, "")
	return nil
}

func (t tree) node(data value.Value, indent int, bullet string) {
	margin := spaces(indent)
	if text, ok := asText(data); ok {
		for line := range lines(text) {
			t.write(margin, t.colors.green, bullet, t.safe(line), t.colors.end, "\n")
			bullet = spaces(len(bullet))
		}
		return
	}
	switch data := data.(type) {
	case *value.Dict:
		t.dict(data.Peek(), indent)
	case *value.List:
		t.list(data.Items, indent)
	case value.Tuple:
		t.list(data, indent)
	default:
		t.write(margin, t.colors.lightYellow, bullet, t.show(data), t.colors.end, "\n")
	}
}

func (t tree) list(items []value.Value, indent int) {
	for _, item := range items {
		switch item.(type) {
		case *value.Dict, *value.List, value.Tuple:
			t.write(spaces(indent), t.listColor, "|_", t.colors.end, "\n")
			t.node(item, indent+2, "")
		default:
			t.node(item, indent, "- ")
		}
	}
}

func (t tree) dict(dict *value.Dict, indent int) {
	margin, entries := spaces(indent), dict.Entries()
	if indent > 0 {
		t.write(margin, t.keyColor, rule, t.colors.end, "\n")
	}
	if len(entries) > 1 && !dict.Ordered {
		entries = sorted(dict)
	}
	for _, entry := range entries {
		if inner, _ := entry.Value.(*value.Dict); indent == t.NestedIndent || inner.IsStored() {
			t.flush()
		}
		t.write(margin, t.keyColor, t.show(entry.Key), t.colors.end, ":\n")
		t.node(entry.Value, indent+nestedStep, "")
	}
}

// noReturn shows why minions did not answer.
func (p *printer) noReturn(data value.Value) error {
	p.reasons(data, 0)
	return nil
}

func (p *printer) reasons(data value.Value, indent int) {
	switch data := data.(type) {
	case string:
		for line := range strings.SplitSeq(p.safe(data), "\n") {
			p.line(p.colors.red, spaces(indent), line)
		}
	case *value.Dict:
		for _, entry := range sorted(data) {
			p.write(p.colors.cyan, spaces(indent), p.show(entry.Key), p.colors.end, ":\n")
			p.reasons(entry.Value, indent+nestedStep)
		}
	}
}
