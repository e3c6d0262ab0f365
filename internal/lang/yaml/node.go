package yaml

import "brine/internal/lang/value"

type nodeKind uint8

const (
	emptyNode nodeKind = iota
	plainNode
	textNode // quoted, or after | or >
	flowNode
	aliasNode
)

// node is what was read before it is known whether it is a key, and which properties it has.
type node struct {
	kind       nodeKind
	start      int
	text       string
	value      value.Value
	properties *properties
}

// mergeKey stands for << until its map is closed.
type mergeKey struct{}

// readNode reads anything but a block list or map. It is empty only after an anchor or a tag.
func (p *parser) readNode(read *node, parent int) {
	read.start = p.pos
	if char := p.peek(0); char == '&' || char == '!' {
		read.properties = p.readProperties()
		if p.atLineEnd() || p.peek(0) == '#' || p.atIndicator(':') || p.flowDepth > 0 && p.atFlowSeparator() {
			return
		}
	}
	switch char := p.peek(0); {
	case classes[char]&indicator == 0 && !p.atMarker(), p.indicatorStartsText():
		read.kind = plainNode
		read.text = p.plain(parent)
	case char == '\'' || char == '"':
		read.kind = textNode
		read.text = p.quoted(char)
	case char == '[' || char == '{':
		read.kind = flowNode
		read.value = p.flowCollection(parent)
	case (char == '|' || char == '>') && p.flowDepth == 0:
		read.kind = textNode
		read.text = p.blockScalar(parent)
	case char == '*':
		read.kind = aliasNode
		read.value = p.alias()
	case char == '-' && p.flowDepth == 0:
		p.fail(p.pos, `a list cannot start on the line of its key; move it to the next line, or put the "-" in quotes`)
	default:
		p.fail(p.pos, "a value cannot start with %c; if it is text, put it in quotes", char)
	}
}

func (p *parser) indicatorStartsText() bool {
	char := p.peek(0)
	return (char == '-' || p.flowDepth == 0 && (char == '?' || char == ':')) && !p.atIndicator(char) && !p.atMarker()
}

func (p *parser) resolve(read *node) value.Value {
	switch {
	case read.kind == aliasNode && read.properties != nil:
		p.fail(read.start, "an alias cannot have an anchor or a tag")
	case read.kind >= flowNode:
		return p.decorate(read.value, read.properties)
	case read.kind == emptyNode && read.properties != nil && read.properties.tag == "!":
		return p.remember("", read.properties)
	case read.properties != nil && read.properties.tag != "":
		return p.remember(p.taggedScalar(read.text, read.properties), read.properties)
	case read.kind == textNode:
		return p.remember(p.words.Of(read.text), read.properties)
	}
	return p.remember(p.typed(read.text, read.start), read.properties)
}

// typed gives a plain scalar its type.
func (p *parser) typed(text string, offset int) value.Value {
	if constant, ok := keyword(text); ok {
		return constant
	}
	if !isNumber(text) {
		return p.words.Of(text)
	}
	number, err := parseNumber(text)
	if err != nil {
		p.fail(offset, "%w", err)
	}
	return number
}

func (p *parser) resolveKey(read *node) value.Value {
	tag := ""
	if read.properties != nil {
		tag = read.properties.tag
	}
	if read.text == "<<" && (tag == "" && read.kind == plainNode || tag == "!" || tag == standardTags+"merge") {
		return mergeKey{}
	}
	return p.checkKey(p.resolve(read), read.start)
}

func (p *parser) checkKey(key value.Value, offset int) value.Value {
	switch key.(type) {
	case *value.Dict:
		p.fail(offset, "a map cannot be a key; is this a {{ }} that no template filled in?")
	case *value.List:
		p.fail(offset, "a list cannot be a key; if it is text, put it in quotes")
	}
	return key
}

func (p *parser) addEntry(key, item value.Value, offset int) {
	p.entries = append(p.entries, value.Entry{Key: key, Value: item, Offset: offset})
}

func (p *parser) closeList(first int) value.Value {
	list := &value.List{Items: make([]value.Value, len(p.items)-first)}
	copy(list.Items, p.items[first:])
	p.items = p.items[:first]
	p.depth--
	return list
}

func (p *parser) closeMap(first int) value.Value {
	entries := p.entries[first:]
	dict := value.NewDict(len(entries))
	var merged []*value.Dict
	for i, entry := range entries {
		if _, isMerge := entry.Key.(mergeKey); isMerge {
			merged = p.appendMerged(merged, entry)
		} else if dict.Put(entry) {
			p.failDuplicate(entry, entries[:i])
		}
	}
	if merged != nil {
		dict = merge(merged, dict)
	}
	dict.Ordered = p.ordered
	p.entries = p.entries[:first]
	p.depth--
	return dict
}

func (p *parser) failDuplicate(entry value.Entry, earlier []value.Entry) {
	for _, other := range earlier {
		if value.Equal(other.Key, entry.Key) {
			p.fail(entry.Offset, "found conflicting ID '%s': the same key is at %s", value.Str(entry.Key), p.locate(other.Offset))
		}
	}
	p.fail(entry.Offset, "found conflicting ID '%s'", value.Str(entry.Key))
}

// appendMerged adds the maps under a << key, weakest first.
func (p *parser) appendMerged(merged []*value.Dict, entry value.Entry) []*value.Dict {
	sources, isList := value.Items(entry.Value)
	if !isList {
		sources = []value.Value{entry.Value}
	}
	for i := len(sources) - 1; i >= 0; i-- {
		dict, ok := sources[i].(*value.Dict)
		if !ok {
			p.fail(entry.Offset, "<< merges a map or a list of maps, not a value of type %s", value.TypeName(sources[i]))
		}
		merged = append(merged, dict)
	}
	return merged
}

// merge puts the merged keys first, without those that the map sets itself.
func merge(merged []*value.Dict, own *value.Dict) *value.Dict {
	all := value.NewDict(merged[0].Len() + own.Len())
	for _, dict := range merged {
		for _, entry := range dict.Entries() {
			if _, overridden := own.Lookup(entry.Key); !overridden {
				all.Put(entry)
			}
		}
	}
	all.Update(own)
	return all
}
