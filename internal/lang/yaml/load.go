// Package yaml reads and writes Salt's dialect of YAML: libyaml's grammar with Salt's scalar types.
package yaml

import (
	"strings"
	"unicode/utf8"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

const (
	// MaxSize is the size in bytes of the largest document.
	MaxSize = value.MaxText
	// MaxAliased is how many bytes a document would grow by if every alias were written out.
	MaxAliased = 32 << 20

	// A key without "? " before it has at most this many characters, on one line.
	maxKeyLength = 1024

	byteOrderMark = "\ufeff"
)

// Load parses one document. Errors are placed with at, or in the text itself if at is nil.
// Strings in the result share memory with text, and an alias is the same list or dict as its anchor.
func Load(text string, at source.Locator) (value.Value, error) {
	p := parser{text: text, at: at}
	return p.load()
}

// LoadOrdered is Load with every dict marked Ordered, as Salt's yaml renderer gives them. It also says whether there was an alias.
func LoadOrdered(text string, at source.Locator) (loaded value.Value, aliased bool, err error) {
	p := parser{text: text, at: at, ordered: true}
	loaded, err = p.load()
	return loaded, p.aliased > 0, err
}

// parser descends through the text once. A fault unwinds it with a panic that load recovers.
type parser struct {
	text      string
	at        source.Locator
	ordered   bool
	pos       int
	lineStart int
	// mayNest says that a block list or map may start here: first on a line, or after "- " or "? ".
	mayNest   bool
	depth     int
	flowDepth int

	// The members of open collections wait here, so that each is allocated once at its final size.
	items   []value.Value
	entries []value.Entry
	words   value.Words

	anchors    map[string]*anchor
	aliased    int
	tagHandles map[string]string
}

type fault struct{ err error }

func (p *parser) fail(offset int, format string, args ...any) {
	if p.nearNoBreakSpace(offset) {
		format += " (a colon on this line or the one above is followed by a no-break space, which YAML takes as text)"
	}
	panic(fault{p.locate(offset).Errorf(format, args...)})
}

// nearNoBreakSpace looks for what text that was copied from a web page often has, and no editor shows.
func (p *parser) nearNoBreakSpace(offset int) bool {
	offset = min(offset, len(p.text))
	thisLine := strings.LastIndexByte(p.text[:offset], '\n')
	lineAbove := strings.LastIndexByte(p.text[:max(thisLine, 0)], '\n')
	rest, _, _ := strings.Cut(p.text[offset:], "\n")
	return strings.Contains(p.text[lineAbove+1:offset+len(rest)], ":\u00a0")
}

func (p *parser) locate(offset int) source.Position {
	if p.at == nil {
		p.at = &source.File{Name: "<yaml>", Text: p.text}
	}
	return p.at.Locate(offset)
}

func (p *parser) load() (loaded value.Value, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case fault:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	p.checkCharacters()
	return p.document(), nil
}

// checkCharacters refuses what YAML forbids, which also leaves the byte 0 free to mean the end.
func (p *parser) checkCharacters() {
	text := p.text
	if len(text) > MaxSize {
		p.fail(0, "the YAML is larger than %d MiB", MaxSize>>20)
	}
	for i := 0; i < len(text); {
		if classes[text[i]]&unusual == 0 {
			i++
			continue
		}
		char, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case char == utf8.RuneError && size == 1:
			p.fail(i, "the byte 0x%02x is not UTF-8; save the file as UTF-8", text[i])
		case char < 0xa0 && char != 0x85, char == 0xfffe, char == 0xffff:
			p.fail(i, `YAML does not allow the control character %U; write it as "\u%04x" in double quotes`, char, char)
		}
		i += size
	}
}

func (p *parser) document() value.Value {
	if strings.HasPrefix(p.text, byteOrderMark) {
		p.pos, p.lineStart = len(byteOrderMark), len(byteOrderMark)
	}
	p.mayNest = true
	p.skip()
	first := p.pos
	for p.column() == 0 && p.peek(0) == '%' {
		p.directive()
	}
	switch {
	case p.atMarker() && p.peek(0) == '-':
		p.consume(len("---"))
	case p.pos > first:
		p.fail(p.pos, `expected "---" after the %% directive`)
	case p.atMarker():
		p.fail(p.pos, `"..." ends a document, but none has started`)
	}
	root := p.blockNode(-1, false)
	for p.skip(); p.atMarker() && p.peek(0) == '.'; p.skip() {
		p.consume(len("..."))
	}
	if p.atMarker() {
		p.fail(p.pos, "a second YAML document starts here, but only one is allowed")
	}
	if p.peek(0) != 0 {
		p.failMisplaced()
	}
	return root
}

func (p *parser) directive() {
	start := p.pos
	p.skipToLineEnd()
	line, _, _ := strings.Cut(p.text[start:p.pos], "#")
	switch words := strings.Fields(line); {
	case len(words) == 2 && words[0] == "%YAML" && (words[1] == "1.1" || words[1] == "1.2"):
	case len(words) == 3 && words[0] == "%TAG" && words[1][0] == '!' && strings.HasSuffix(words[1], "!"):
		if p.tagHandles == nil {
			p.tagHandles = map[string]string{}
		}
		p.tagHandles[words[1]] = words[2]
	default:
		p.fail(start, "unknown YAML directive; put text that starts with %% in quotes")
	}
	p.skip()
}

func (p *parser) enter() {
	p.depth++
	if p.depth > value.MaxDepth {
		p.fail(p.pos, "the YAML nests more than %d levels deep", value.MaxDepth)
	}
}

// ParseArgument gives a command-line argument the type that Salt gives it.
// Whatever is not clearly something else stays text.
func ParseArgument(text string) value.Value {
	trimmed := strings.TrimSpace(text)
	switch {
	case text == "None":
		return nil
	case trimmed == "", trimmed == "---", text == "|", text == "!", strings.ContainsAny(text, "\t\r\n"):
		return text
	case strings.Contains(text, "_") && strings.Trim(trimmed, "0123456789_") == "":
		return text
	}
	loaded, err := Load(text, nil)
	if err != nil {
		return text
	}
	hasComment := strings.Contains(text, "#")
	typed := true
	switch loaded.(type) {
	case nil, string:
		typed = !hasComment
	case *value.Dict:
		typed = hasComment || text[0] == '{'
	case *value.List:
		typed = hasComment || text[0] == '['
	case value.Bytes:
		typed = hasComment
	}
	if typed {
		return loaded
	}
	return text
}
