package yaml

import (
	"unicode/utf8"

	"brine/internal/lang/value"
)

// blockNode parses a value inside a block collection whose members start at the column parent.
// Under a key, a list may start at that same column.
func (p *parser) blockNode(parent int, underKey bool) value.Value {
	var outer *properties // on earlier lines, so they belong to a map that starts here and not to its first key
	for {
		p.skip()
		column := p.column()
		mayNest := p.mayNest
		switch {
		case p.atDocumentEnd(), column < parent:
			return p.resolve(&node{start: p.pos, properties: outer})
		case mayNest && p.atIndicator('-') && (column > parent || underKey):
			return p.decorate(p.blockList(column, column == parent), outer)
		case column == parent && p.peek(0) != '|' && p.peek(0) != '>':
			return p.resolve(&node{start: p.pos, properties: outer})
		case mayNest && p.atIndicator('?'):
			return p.decorate(p.blockMap(column, nil), outer)
		}
		var read node
		p.readNode(&read, parent)
		if mayNest && p.atColonOf(&read) {
			return p.decorate(p.blockMap(column, &read), outer)
		}
		outer = p.combine(outer, read.properties)
		if read.kind != emptyNode || !p.atLineEnd() && p.peek(0) != '#' {
			read.properties = outer
			return p.resolve(&read)
		}
	}
}

// atColonOf reports whether what was just read is a key.
func (p *parser) atColonOf(key *node) bool {
	if key.start < p.lineStart {
		return false
	}
	p.skipBlanks()
	if p.peek(0) != ':' || p.flowDepth == 0 && !p.atIndicator(':') {
		return false
	}
	if p.pos-key.start > maxKeyLength && utf8.RuneCountInString(p.text[key.start:p.pos]) > maxKeyLength {
		p.fail(key.start, "a key is longer than %d characters", maxKeyLength)
	}
	return true
}

// nextMember moves on, and reports whether it is still inside the collection at column.
func (p *parser) nextMember(column int) bool {
	p.skip()
	if p.atDocumentEnd() {
		return false
	}
	if !p.mayNest || p.column() > column {
		p.failMisplaced()
	}
	return p.column() == column
}

func (p *parser) failMisplaced() {
	switch {
	case p.atIndicator(':'):
		p.fail(p.pos, `": " is not allowed here; put a value that contains it in quotes, or line this key up with the others`)
	case p.mayNest:
		p.fail(p.pos, "this line does not line up with the keys or list items above it")
	}
	p.fail(p.pos, "text follows the end of a value; if it is all one value, put the whole of it in quotes")
}

// afterIndicator parses the value that follows "- ", "? " or the ": " that answers it.
func (p *parser) afterIndicator(column int, underKey bool) value.Value {
	p.pos++
	return p.blockNode(column, underKey)
}

// blockList parses "- " items. A flush list shares its column with the keys of the map around it.
func (p *parser) blockList(column int, flush bool) value.Value {
	p.enter()
	first := len(p.items)
	for more := true; more; more = p.nextMember(column) {
		if !p.atIndicator('-') {
			if flush {
				break
			}
			p.fail(p.pos, `expected "- " here, as this line is level with the list items above it`)
		}
		item := p.afterIndicator(column, false)
		p.items = append(p.items, item)
	}
	return p.closeList(first)
}

// blockMap parses keys and values. The caller may have had to read the first key to know that this is a map.
func (p *parser) blockMap(column int, firstKey *node) value.Value {
	p.enter()
	first := len(p.entries)
	if firstKey != nil {
		p.blockEntry(column, firstKey)
	}
	for p.nextMember(column) {
		switch {
		case p.atIndicator('?'):
			p.explicitEntry(column)
		case p.atIndicator('-'):
			p.fail(p.pos, "expected a key here, as this list item is level with the keys above it")
		default:
			var key node
			p.readNode(&key, column)
			if !p.atColonOf(&key) {
				p.fail(key.start, `expected "key: value" here; is a colon or the space after it missing, or the indentation wrong?`)
			}
			p.blockEntry(column, &key)
		}
	}
	return p.closeMap(first)
}

func (p *parser) blockEntry(column int, read *node) {
	key := p.resolveKey(read)
	p.consume(len(":"))
	p.addEntry(key, p.blockNode(column, true), read.start)
}

func (p *parser) explicitEntry(column int) {
	start := p.pos
	key := p.checkKey(p.afterIndicator(column, true), start)
	var item value.Value
	if p.nextMember(column) && p.atIndicator(':') {
		item = p.afterIndicator(column, true)
	}
	p.addEntry(key, item, start)
}
