package yaml

import "unicode/utf8"

// page is the text that Dump has written so far.
type page struct {
	out       []byte
	column    int
	spaced    bool // what comes next needs no space before it
	indenting bool // the line holds only indentation and bullets
}

func (p *page) write(text string) {
	p.out = append(p.out, text...)
	p.column += utf8.RuneCountInString(text)
	p.spaced, p.indenting = false, false
}

func (p *page) writeChar(char rune) {
	p.out = utf8.AppendRune(p.out, char)
	p.column++
	p.spaced, p.indenting = false, false
}

// mark writes text with a space before it, if it needs one.
func (p *page) mark(text string) {
	if !p.spaced {
		p.write(" ")
	}
	p.write(text)
}

func (p *page) lineBreak(char rune) {
	p.out = utf8.AppendRune(p.out, char)
	p.column = 0
	p.spaced = true
	p.indenting = true
}

// startLine moves to a column, on a new line unless this one holds only bullets to the left of it.
func (p *page) startLine(indent int) {
	if !p.indenting || p.column > indent || p.column == indent && !p.spaced {
		p.lineBreak('\n')
	}
	for ; p.column < indent; p.column++ {
		p.out = append(p.out, ' ')
	}
	p.spaced = true
}

// bullet writes -, ? or :, after which a collection may start on the same line.
func (p *page) bullet(text string, indent int) {
	p.startLine(indent)
	p.write(text)
	p.indenting = true
}
