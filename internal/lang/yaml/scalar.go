package yaml

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// plain reads a scalar without quotes, and the white space after it. It goes on over lines indented past parent.
func (p *parser) plain(parent int) string {
	line := p.plainLine()
	var folded []byte
	for {
		gap := p.pos
		if !p.skipToPlainLine(parent) {
			break
		}
		if folded == nil {
			folded = append(folded, line...)
		}
		folded = append(appendFolded(folded, p.text[gap:p.pos]), p.plainLine()...)
	}
	if folded == nil {
		return line
	}
	return string(folded)
}

// plainLine reads the part of a plain scalar that is on this line.
func (p *parser) plainLine() string {
	stops := uint8(endsWord)
	if p.flowDepth > 0 {
		stops |= flowSyntax
	}
	start := p.pos
	for p.skipUntil(stops); !p.atPlainEnd(); p.skipUntil(stops) {
		p.pos++
	}
	end := p.pos
	for end > start && isBlank(p.text[end-1]) {
		end--
	}
	p.mayNest = false
	return p.text[start:end]
}

func (p *parser) atPlainEnd() bool {
	switch char := p.peek(0); char {
	case 0, '\n':
		return true
	case ' ', '\t':
		return p.peek(1) == '#'
	case ':':
		if p.flowDepth > 0 && (p.peek(1) == '?' || classes[p.peek(1)]&flowSyntax != 0) {
			p.fail(p.pos, "put a space after this colon, or put the text in quotes")
		}
		return p.atIndicator(':')
	default:
		return p.flowDepth > 0 && classes[char]&flowSyntax != 0 || p.atLineEnd()
	}
}

// skipToPlainLine passes line ends, and reports whether a plain scalar goes on after them.
func (p *parser) skipToPlainLine(parent int) bool {
	for p.takeBreak() != "" {
		p.skipSpaces()
		if p.peek(0) == '\t' {
			if p.column() <= parent {
				p.failTab()
			}
			p.skipBlanks()
		}
	}
	return p.mayNest && (p.flowDepth > 0 || p.column() > parent) && p.peek(0) != '#' && !p.atMarker() && !p.atPlainEnd()
}

// appendFolded appends what the white space between two lines stands for:
// a space for one line break, and otherwise all but the first.
func appendFolded(out []byte, gap string) []byte {
	between := parser{text: gap}
	first := between.takeBreak()
	size := len(out)
	if first != "\n" {
		out = append(out, first...)
	}
	out = between.appendBlankLines(out)
	if len(out) == size {
		return append(out, ' ')
	}
	return out
}

func (p *parser) appendBlankLines(out []byte) []byte {
	for p.skipBlanks(); p.pos < len(p.text) && p.atLineEnd(); p.skipBlanks() {
		out = append(out, p.takeBreak()...)
	}
	return out
}

func (p *parser) quoted(quote byte) string {
	opening := p.pos
	var out []byte
	p.pos++
	for copied := p.pos; ; {
		p.skipUntil(endsQuoted)
		switch char, pending := p.peek(0), p.text[copied:p.pos]; {
		case char == 0:
			p.fail(opening, "this quote is never closed")
		case char == '\'' && quote == '\'' && p.peek(1) == '\'':
			out = append(append(out, pending...), '\'')
			p.pos += 2
		case char == quote:
			p.consume(1)
			if len(out) == 0 {
				return pending
			}
			return string(append(out, pending...))
		case char == '\\' && quote == '"':
			out = p.appendEscape(append(out, pending...))
		case p.atLineEnd():
			gap := p.pos
			p.appendBlankLines(nil)
			out = appendFolded(append(out, strings.TrimRight(pending, " \t")...), p.text[gap:p.pos])
		default:
			p.pos++
			continue
		}
		copied = p.pos
		if p.atMarker() {
			p.fail(opening, "this quote is not closed before the document ends")
		}
	}
}

// The letters that may follow a backslash, and what they stand for. Dump uses the first writtenEscapes.
const (
	escapeLetters  = "0abtnvfre\"\\N_LP /\t"
	writtenEscapes = 15
)

var escapedChars = [len(escapeLetters)]rune{
	0, '\a', '\b', '\t', '\n', '\v', '\f', '\r', 0x1b, '"', '\\', 0x85, 0xa0, 0x2028, 0x2029, ' ', '/', '\t',
}

func (p *parser) appendEscape(out []byte) []byte {
	start := p.pos
	p.pos++
	if p.takeBreak() != "" {
		return p.appendBlankLines(out)
	}
	if i := strings.IndexByte(escapeLetters, p.peek(0)); i >= 0 {
		p.pos++
		return utf8.AppendRune(out, escapedChars[i])
	}
	if i := strings.IndexByte("xuU", p.peek(0)); i >= 0 && p.peek(2<<i) != 0 {
		p.pos += 1 + 2<<i
		code, err := strconv.ParseUint(p.text[start+2:p.pos], 16, 31)
		if err == nil && utf8.ValidRune(rune(code)) {
			return utf8.AppendRune(out, rune(code))
		}
	}
	p.fail(start, `this is not an escape that YAML knows; write a backslash as \\, or use single quotes`)
	return nil
}

// blockScalar reads | or > and the lines under it.
func (p *parser) blockScalar(parent int) string {
	folds := p.peek(0) == '>'
	chomping, indent := p.blockHeader(parent)
	var buffer [512]byte
	out := buffer[:0]
	blankLines, deepest := p.blockBlankLines(nil, indent)
	if indent == 0 {
		indent = max(deepest, parent+1, 1)
	}
	lineEnd := ""
	wasIndented := false
	for p.column() == indent && p.peek(0) != 0 {
		indented := isBlank(p.peek(0))
		if !folds || lineEnd != "\n" || wasIndented || indented {
			out = append(out, lineEnd...)
		} else if len(blankLines) == 0 {
			out = append(out, ' ')
		}
		start := p.pos
		p.skipToLineEnd()
		out = append(append(out, blankLines...), p.text[start:p.pos]...)
		lineEnd = p.takeBreak()
		wasIndented = indented
		blankLines, _ = p.blockBlankLines(blankLines[:0], indent)
	}
	if chomping != '-' {
		out = append(out, lineEnd...)
	}
	if chomping == '+' {
		out = append(out, blankLines...)
	}
	return string(out)
}

// blockHeader reads the line of | or >. The indent is 0 if the first line of text is to set it.
func (p *parser) blockHeader(parent int) (chomping byte, indent int) {
	start := p.pos
	for p.pos++; ; p.pos++ {
		if char := p.peek(0); (char == '+' || char == '-') && chomping == 0 {
			chomping = char
		} else if '1' <= char && char <= '9' && indent == 0 {
			indent = max(parent, 0) + int(char-'0')
		} else {
			break
		}
	}
	p.skipBlanks()
	if p.peek(0) == '#' {
		p.skipToLineEnd()
	}
	if !p.atLineEnd() {
		p.fail(start, "the text after %c must start on the next line; if %[1]c is part of it, put it in quotes", p.text[start])
	}
	p.takeBreak()
	return chomping, indent
}

// blockBlankLines passes empty lines and the indentation of the next, and returns the deepest column that it reached.
func (p *parser) blockBlankLines(out []byte, indent int) (_ []byte, deepest int) {
	for {
		start := p.pos
		p.skipSpaces()
		if indent > 0 && p.column() >= indent {
			p.pos = max(start, p.lineStart+indent)
		} else if p.peek(0) == '\t' {
			p.failTab()
		}
		deepest = max(deepest, p.column())
		lineEnd := p.takeBreak()
		if lineEnd == "" {
			return out, deepest
		}
		out = append(out, lineEnd...)
	}
}
