package filter

import (
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// xmlWriter writes Salt's form of XML: a dict's scalars are attributes, and a list repeats its element.
type xmlWriter struct {
	strings.Builder
	walk    value.Walk
	escaper *strings.Replacer
}

func toXML(c *py.Call) Value {
	entries := c.NeedDict(py.Plain(c.Self)).Entries()
	if len(entries) == 0 || is[*value.List](entries[len(entries)-1].Value) {
		py.Fail("xml needs a dict whose key is the one root element")
	}
	w := xmlWriter{escaper: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")}
	w.WriteString(`<?xml version="1.0" ?>` + "\n")
	w.element(entries[len(entries)-1], "")
	return py.Markup(w.String())
}

func xmlName(key Value) string {
	name, _ := py.Text(key)
	if !matchesWhole(`[^\W\d][\w.:-]*`, name) {
		py.Fail("%s is not a name in XML", value.Repr(key))
	}
	return name
}

func (w *xmlWriter) element(entry value.Entry, margin string) {
	w.walk.Enter(1)
	defer w.walk.Leave()
	py.CheckText(w.Len())
	if items, ok := value.Items(entry.Value); ok {
		for _, item := range items {
			w.element(value.Entry{Key: entry.Key, Value: item}, margin)
		}
		return
	}
	name := xmlName(entry.Key)
	w.WriteString(margin + "<" + name)
	dict, isDict := entry.Value.(*value.Dict)
	var children []value.Entry
	for _, member := range dict.Entries() {
		if is[*value.Dict](member.Value) || is[*value.List](member.Value) {
			children = append(children, member)
		} else {
			w.WriteString(" " + xmlName(member.Key) + `="` + w.escaper.Replace(value.Str(member.Value)) + `"`)
		}
	}
	switch {
	case !isDict && entry.Value != "":
		w.WriteString(">" + w.escaper.Replace(value.Str(entry.Value)) + "</" + name + ">\n")
	case len(children) == 0:
		w.WriteString("/>\n")
	default:
		w.WriteString(">\n")
		for _, child := range children {
			w.element(child, margin+" ")
		}
		w.WriteString(margin + "</" + name + ">\n")
	}
}
