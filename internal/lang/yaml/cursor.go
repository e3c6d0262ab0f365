package yaml

import "strings"

// What a byte can mean to the parser.
const (
	unusual    = 1 << iota // not printable ASCII, a tab or a line end
	mayBreak               // can start a line break
	endsWord               // can end a word of a plain scalar
	flowSyntax             // ends a plain scalar between [] or {}
	indicator              // cannot simply start a plain scalar
	endsQuoted             // needs a closer look between quotes
)

var classes = func() (table [256]uint8) {
	mark := func(class uint8, chars string) {
		for i := range len(chars) {
			table[chars[i]] |= class
		}
	}
	for char := range table {
		if char < ' ' && char != '\t' && char != '\n' && char != '\r' || char > '~' {
			table[char] = unusual
		}
	}
	mark(mayBreak|endsWord|endsQuoted, "\n\r\xc2\xe2")
	mark(endsWord, " \t:")
	mark(flowSyntax, ",[]{}")
	mark(indicator, "-?:,[]{}#&*!|>'\"%@`\x00")
	mark(endsQuoted, `'"\`)
	return table
}()

// breakSize returns the size of the line break that text starts with, or 0. YAML 1.1 has six.
func breakSize(text string) int {
	switch {
	case text == "" || classes[text[0]]&mayBreak == 0:
		return 0
	case text[0] == '\n':
		return 1
	case strings.HasPrefix(text, "\r\n"), strings.HasPrefix(text, "\u0085"):
		return 2
	case text[0] == '\r':
		return 1
	case strings.HasPrefix(text, "\u2028"), strings.HasPrefix(text, "\u2029"):
		return 3
	}
	return 0
}

func isBlank(char byte) bool {
	return char == ' ' || char == '\t'
}

// startsWithSpace reports whether text is empty or starts with a blank or a line break.
func startsWithSpace(text string) bool {
	return text == "" || isBlank(text[0]) || breakSize(text) > 0
}

// peek returns the byte that lies ahead of the position, or 0 past the end.
func (p *parser) peek(ahead int) byte {
	if i := p.pos + ahead; i < len(p.text) {
		return p.text[i]
	}
	return 0
}

// column counts bytes. Only ASCII can come before a place where the column matters.
func (p *parser) column() int {
	return p.pos - p.lineStart
}

func (p *parser) consume(size int) {
	p.pos += size
	p.mayNest = false
}

// atIndicator reports whether char stands alone here, as in "- " and ": ".
func (p *parser) atIndicator(char byte) bool {
	return p.peek(0) == char && startsWithSpace(p.text[p.pos+1:])
}

// atMarker reports whether a document starts or ends here.
func (p *parser) atMarker() bool {
	if p.pos != p.lineStart {
		return false
	}
	rest := p.text[p.pos:]
	return (strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "...")) && startsWithSpace(rest[3:])
}

func (p *parser) atDocumentEnd() bool {
	return p.pos == len(p.text) || p.atMarker()
}

func (p *parser) atLineEnd() bool {
	return p.pos == len(p.text) || breakSize(p.text[p.pos:]) > 0
}

// skipUntil moves to the next byte of a class.
func (p *parser) skipUntil(class uint8) {
	text, i := p.text, p.pos
	for i < len(text) && classes[text[i]]&class == 0 {
		i++
	}
	p.pos = i
}

func (p *parser) skipSpaces() {
	text, i := p.text, p.pos
	for i < len(text) && text[i] == ' ' {
		i++
	}
	p.pos = i
}

func (p *parser) skipBlanks() {
	for isBlank(p.peek(0)) {
		p.pos++
	}
}

func (p *parser) skipToLineEnd() {
	for p.skipUntil(mayBreak); !p.atLineEnd(); p.skipUntil(mayBreak) {
		p.pos++
	}
}

// takeBreak passes a line break and returns what it stands for in a scalar, or "" if there is none.
func (p *parser) takeBreak() string {
	size := breakSize(p.text[p.pos:])
	if size == 0 {
		return ""
	}
	p.pos += size
	p.lineStart = p.pos
	p.mayNest = true
	if size == len("\u2028") {
		return p.text[p.pos-size : p.pos]
	}
	return "\n"
}

// skip moves past white space and comments.
func (p *parser) skip() {
	for {
		p.skipSpaces()
		switch char := p.peek(0); {
		case char == '#':
			p.skipToLineEnd()
		case char == '\t':
			if p.mayNest && p.flowDepth == 0 {
				p.failTab()
			}
			p.pos++
		case classes[char]&mayBreak == 0 || p.takeBreak() == "":
			return
		}
	}
}

func (p *parser) failTab() {
	p.fail(p.pos, "a tab cannot indent YAML; use spaces")
}
