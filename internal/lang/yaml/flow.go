package yaml

import "brine/internal/lang/value"

// flowCollection parses [...] or {...}, which may go on at any indentation.
func (p *parser) flowCollection(parent int) value.Value {
	opening := p.pos
	firstItem := len(p.items)
	firstEntry := len(p.entries)
	closer := byte('}')
	if p.peek(0) == '[' {
		closer = ']'
	}
	p.enter()
	p.flowDepth++
	p.pos++
	for p.skip(); p.peek(0) != closer; p.skip() {
		if p.atDocumentEnd() {
			p.fail(opening, "this %c is never closed", p.text[opening])
		}
		p.flowMember(parent, closer == ']')
		p.skip()
		if p.peek(0) == ',' {
			p.pos++
		} else if p.peek(0) != closer && !p.atDocumentEnd() {
			p.fail(p.pos, "expected , or %c here, to go with the %c on line %d", closer, p.text[opening], p.locate(opening).Line())
		}
	}
	p.flowDepth--
	p.consume(1)
	if closer == ']' {
		return p.closeList(firstItem)
	}
	return p.closeMap(firstEntry)
}

func (p *parser) flowMember(parent int, inList bool) {
	var read node
	explicit := p.peek(0) == '?'
	if explicit {
		p.pos++
		p.optionalFlowNode(&read, parent)
		p.skip()
	} else {
		p.readNode(&read, parent)
	}
	hasValue := explicit && p.peek(0) == ':' || p.atColonOf(&read)
	if inList && !explicit && !hasValue {
		p.items = append(p.items, p.resolve(&read))
		return
	}
	key := p.resolveKey(&read)
	first := len(p.entries)
	if inList {
		p.enter() // [a: b] holds a map of one key.
	}
	var item node
	if hasValue {
		p.pos++
		p.optionalFlowNode(&item, parent)
	}
	p.addEntry(key, p.resolve(&item), read.start)
	if inList {
		p.items = append(p.items, p.closeMap(first))
	}
}

func (p *parser) optionalFlowNode(read *node, parent int) {
	p.skip()
	read.start = p.pos
	if !p.atFlowSeparator() && !p.atDocumentEnd() {
		p.readNode(read, parent)
	}
}

func (p *parser) atFlowSeparator() bool {
	char := p.peek(0)
	return char == ',' || char == ']' || char == '}' || char == ':'
}
