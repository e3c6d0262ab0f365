package yaml

import (
	"encoding/base64"
	"net/url"
	"strings"

	"brine/internal/lang/value"
)

const standardTags = "tag:yaml.org,2002:"

// properties are the &anchor and the !tag before a value.
type properties struct {
	start  int
	anchor *anchor
	tag    string
}

type anchor struct {
	value value.Value
	// start is how far the document had come, with its aliases written out. size is 0 until the value ends.
	start, size int
}

func isNameChar(char byte) bool {
	return isDigit(char) || 'a' <= char|0x20 && char|0x20 <= 'z' || char == '_' || char == '-'
}

func (p *parser) readProperties() *properties {
	var all *properties
	for char := p.peek(0); char == '&' || char == '!'; char = p.peek(0) {
		one := &properties{start: p.pos}
		if char == '&' {
			one.anchor = p.readAnchor()
		} else {
			one.tag = p.readTag()
		}
		all = p.combine(all, one)
		p.skipBlanks()
		if p.flowDepth > 0 {
			p.skip()
		}
	}
	return all
}

func (p *parser) combine(first, second *properties) *properties {
	switch {
	case first == nil:
		return second
	case second == nil:
	case first.anchor != nil && second.anchor != nil, first.tag != "" && second.tag != "":
		p.fail(second.start, "a value can have only one anchor and one tag; if this is text, put it in quotes")
	case second.anchor != nil:
		first.anchor = second.anchor
		first.tag += second.tag
	default:
		first.tag = second.tag
	}
	return first
}

// readName reads &name or *name.
func (p *parser) readName() string {
	start := p.pos
	for p.consume(1); isNameChar(p.peek(0)); {
		p.pos++
	}
	if p.pos == start+1 || !startsWithSpace(p.text[p.pos:]) && strings.IndexByte("?:,]}%@`", p.peek(0)) < 0 {
		p.fail(start, "%c must be followed by the name of an anchor; if this is text, put it in quotes", p.text[start])
	}
	return p.text[start+1 : p.pos]
}

func (p *parser) readAnchor() *anchor {
	start := p.pos
	name := p.readName()
	if p.anchors[name] != nil {
		p.fail(start, "the anchor &%s is defined twice", name)
	}
	if p.anchors == nil {
		p.anchors = map[string]*anchor{}
	}
	p.anchors[name] = &anchor{start: start + p.aliased}
	return p.anchors[name]
}

func (p *parser) remember(v value.Value, with *properties) value.Value {
	if with != nil && with.anchor != nil {
		with.anchor.value = v
		with.anchor.size = p.pos + p.aliased - with.anchor.start
	}
	return v
}

func (p *parser) alias() value.Value {
	start := p.pos
	name := p.readName()
	found := p.anchors[name]
	switch {
	case found == nil:
		p.fail(start, "no anchor &%s comes before this alias; if it is text, put it in quotes", name)
	case found.size == 0:
		p.fail(start, "the alias *%s is inside the value that it stands for", name)
	}
	p.aliased += found.size
	if p.aliased > MaxAliased {
		p.fail(start, "aliases repeat more than %d MiB of YAML", MaxAliased>>20)
	}
	return found.value
}

func (p *parser) readTag() string {
	start := p.pos
	punctuation := ";/?:@&=+$.%!~*'()"
	verbatim := p.peek(1) == '<'
	p.consume(1)
	if verbatim {
		punctuation += ",[]"
		p.pos++
	}
	for isNameChar(p.peek(0)) || strings.IndexByte(punctuation, p.peek(0)) >= 0 {
		p.pos++
	}
	tag := p.expandTag(p.text[start:p.pos])
	if verbatim && p.peek(0) == '>' && p.pos > start+len("!<") {
		tag = p.text[start+len("!<") : p.pos]
		p.pos++
	}
	tag, err := url.PathUnescape(tag)
	if err != nil || !startsWithSpace(p.text[p.pos:]) && (p.flowDepth == 0 || p.peek(0) != ',') {
		p.fail(start, "! starts a tag in YAML; if this is text, put it in quotes")
	}
	return tag
}

func (p *parser) expandTag(tag string) string {
	size := strings.IndexByte(tag[1:], '!') + 2
	if prefix, ok := p.tagHandles[tag[:size]]; ok && tag != "!" {
		return prefix + tag[size:]
	}
	if name, ok := strings.CutPrefix(tag, "!!"); ok {
		return standardTags + name
	}
	return tag
}

// standardName returns "str" for !!str, and "" for a tag that is not one of YAML's own.
func (with *properties) standardName() string {
	if name, ok := strings.CutPrefix(with.tag, standardTags); ok {
		return name
	}
	return ""
}

func (p *parser) failTag(with *properties) {
	p.fail(with.start, "the tag %s is unknown or does not fit this value; if it is text, put it in quotes",
		strings.Replace(with.tag, standardTags, "!!", 1))
}

func (p *parser) taggedScalar(text string, with *properties) value.Value {
	if with.tag == "!" {
		return p.typed(text, with.start)
	}
	switch with.standardName() {
	case "str", "python/unicode", "timestamp":
		return text
	case "null":
		return nil
	case "bool":
		if flag, _ := keyword(strings.ToLower(text)); flag != nil {
			return flag
		}
	case "int":
		if number, err := parseInt(text); err == nil {
			return number
		}
	case "float":
		if number, err := parseFloat(text); err == nil {
			return number
		}
	case "binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			p.fail(with.start, "the text after the tag !!binary is not base64: %w", err)
		}
		return value.Bytes(data)
	}
	p.failTag(with)
	return nil
}

// decorate applies properties to a list or a dict.
func (p *parser) decorate(collection value.Value, with *properties) value.Value {
	if with == nil || with.tag == "" || with.tag == "!" {
		return p.remember(collection, with)
	}
	dict, isDict := collection.(*value.Dict)
	switch name := with.standardName(); {
	case isDict && (name == "map" || name == "omap"), !isDict && name == "seq":
	case isDict && name == "set":
		collection = value.NewList(dict.Keys()...)
	case !isDict && (name == "omap" || name == "pairs"):
		items, _ := value.Items(collection)
		for i, item := range items {
			pair, _ := item.(*value.Dict)
			if pair.Len() != 1 {
				p.failTag(with)
			}
			items[i] = value.Tuple{pair.Entries()[0].Key, pair.Entries()[0].Value}
		}
	default:
		p.failTag(with)
	}
	return p.remember(collection, with)
}
