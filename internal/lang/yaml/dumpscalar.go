package yaml

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"brine/internal/lang/value"
)

const base64LineLength = 76

// scalar is a value spelled as text.
type scalar struct {
	text   string
	isText bool // as opposed to a number or a keyword
	binary bool
}

// asBinary also takes text that is not UTF-8, which YAML can carry in no other way.
func asBinary(v value.Value) (string, bool) {
	switch v := v.(type) {
	case value.Bytes:
		return string(v), true
	case string:
		return v, !utf8.ValidString(v)
	}
	return "", false
}

func represent(v value.Value) scalar {
	if data, ok := asBinary(v); ok {
		var lines []byte
		for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(data)), base64LineLength) {
			lines = append(append(lines, line...), '\n')
		}
		return scalar{text: string(lines), binary: true}
	}
	switch v := v.(type) {
	case string:
		return scalar{text: v, isText: true}
	case nil:
		return scalar{text: "null"}
	case bool:
		return scalar{text: strconv.FormatBool(v)}
	case int, *big.Int:
		return scalar{text: value.Str(v)}
	case float64:
		return scalar{text: spellFloat(v)}
	}
	if kind := value.TypeName(v); kind == "date" || kind == "datetime" {
		return scalar{text: value.Str(v)}
	}
	return scalar{text: "NULL"} // What Salt writes for any other object, such as an undefined variable.
}

func spellFloat(number float64) string {
	switch text := value.Str(number); {
	case text == "nan", text == "inf":
		return "." + text
	case text == "-inf":
		return "-.inf"
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1)
	default:
		return text
	}
}

func isBreak(char rune) bool {
	return char == '\n' || char == '\r' || char == 0x85 || char == 0x2028 || char == 0x2029
}

// needsEscape reports whether only double quotes can hold char.
func (d *dumper) needsEscape(char rune) bool {
	if char < utf8.RuneSelf {
		return char < ' ' && char != '\n' || char == 0x7f
	}
	return d.EscapeUnicode || char < 0xa0 || char == 0xfeff || char > 0xfffd
}

// traits are what limits the ways in which a text can be written.
type traits struct {
	multiline       bool
	needsEscapes    bool // or has a space before a line break, which only escapes can keep
	spaceAfterBreak bool
}

func (d *dumper) traitsOf(text string) (found traits) {
	if value.IsPlainASCII(text) {
		return found
	}
	var previous rune
	for _, char := range text {
		found.multiline = found.multiline || isBreak(char)
		found.needsEscapes = found.needsEscapes || d.needsEscape(char) || previous == ' ' && isBreak(char)
		found.spaceAfterBreak = found.spaceAfterBreak || char == ' ' && isBreak(previous)
		previous = char
	}
	return found
}

// looksLikeSyntax reports whether a line of text would be misread without quotes.
func looksLikeSyntax(text string, inFlow bool) bool {
	switch first, last := text[0], text[len(text)-1]; {
	case first == ' ', last == ' ', last == ':', strings.HasPrefix(text, "---"), strings.HasPrefix(text, "..."):
		return true
	case strings.Contains(text, ": "), strings.Contains(text, " #"), inFlow && strings.ContainsAny(text, ",?[]{}:"):
		return true
	case first == '-', first == '?', first == ':':
		return startsWithSpace(text[1:])
	default:
		return classes[first]&indicator != 0
	}
}

func (d *dumper) styleOf(s scalar, at place) byte {
	style := d.Style
	found := d.traitsOf(s.text)
	if s.binary {
		style = '|'
	}
	switch {
	case found.needsEscapes, at.simpleKey && found.multiline:
		return '"'
	case style == '|' || style == '>':
		if s.text == "" || strings.HasSuffix(s.text, " ") || at.inFlow || at.simpleKey {
			return '"'
		}
		return style
	case style == '"', found.spaceAfterBreak:
		return '"'
	case style == 0 && !found.multiline && (!s.isText || readsAsText(s.text)) && !looksLikeSyntax(s.text, at.inFlow):
		return 0
	}
	return '\''
}

func (d *dumper) scalar(s scalar, at place) {
	style := d.styleOf(s, at)
	indent := d.flowIndent(at)
	if s.binary {
		d.mark("!!binary")
	} else if !s.isText && style != 0 {
		d.mark("!")
	}
	folds := !at.simpleKey
	switch style {
	case 0:
		d.mark("")
		d.writeFlowText(s.text, indent, folds)
	case '\'':
		d.singleQuoted(s.text, indent, folds)
	case '"':
		d.doubleQuoted(s.text, indent, folds)
	default:
		d.blockText(s.text, style, indent)
	}
}

// mayFoldAt reports whether text[i] is the first of some spaces inside the text, on a line that is full.
func (d *dumper) mayFoldAt(text string, i int) bool {
	return text[i] == ' ' && d.column > d.Width && 0 < i && i < len(text)-1 && text[i-1] != ' '
}

// writeFlowText writes the inside of a plain or single-quoted scalar.
func (d *dumper) writeFlowText(text string, indent int, folds bool) {
	if text != "" && d.column+len(text) <= d.Width && value.IsPlainASCII(text) {
		d.write(text)
		return
	}
	afterBreak := false
	for i, char := range text {
		breaks := isBreak(char) && char != '\r' // Only SingleQuote lets one through.
		switch {
		case folds && d.mayFoldAt(text, i) && text[i+1] != ' ':
			d.startLine(indent)
		case breaks:
			if char == '\n' && !afterBreak {
				d.lineBreak('\n') // One alone would be read as a space.
			}
			d.lineBreak(char)
		default:
			if afterBreak {
				d.startLine(indent)
			}
			d.writeChar(char)
		}
		afterBreak = breaks
	}
	if afterBreak {
		d.startLine(indent)
	}
}

func (d *dumper) singleQuoted(text string, indent int, folds bool) {
	d.mark("'")
	d.writeFlowText(strings.ReplaceAll(text, "'", "''"), indent, folds)
	d.write("'")
}

func (d *dumper) doubleQuoted(text string, indent int, folds bool) {
	d.mark(`"`)
	for i, char := range text {
		switch {
		case d.needsEscape(char) || isBreak(char) || char == '"' || char == '\\':
			d.write(escape(char))
		case folds && d.mayFoldAt(text, i):
			d.startLine(indent)
			if text[i+1] == ' ' {
				d.write(`\`)
			}
		default:
			d.writeChar(char)
		}
	}
	d.write(`"`)
}

func escape(char rune) string {
	switch i := slices.Index(escapedChars[:writtenEscapes], char); {
	case i >= 0:
		return `\` + escapeLetters[i:i+1]
	case char <= 0xff:
		return fmt.Sprintf(`\x%02X`, char)
	case char <= 0xffff:
		return fmt.Sprintf(`\u%04X`, char)
	}
	return fmt.Sprintf(`\U%08X`, char)
}

func (d *dumper) blockHeader(text string, style byte) {
	d.mark(string(style))
	if startsWithSpace(text) {
		d.write(strconv.Itoa(d.Indent))
	}
	body := strings.TrimRightFunc(text, isBreak)
	breaks := utf8.RuneCountInString(text[len(body):])
	d.openEnded = breaks > 1 || body == ""
	if breaks == 0 {
		d.write("-")
	} else if d.openEnded {
		d.write("+")
	}
	d.lineBreak('\n')
}

func (d *dumper) blockText(text string, style byte, indent int) {
	d.blockHeader(text, style)
	folds := style == '>'
	afterBreak := true
	lineIndented := true
	for i, char := range text {
		switch {
		case isBreak(char):
			if folds && char == '\n' && !afterBreak && !lineIndented && !startsWithSpace(strings.TrimLeftFunc(text[i:], isBreak)) {
				d.lineBreak('\n')
			}
			d.lineBreak(char)
		case afterBreak:
			d.startLine(indent)
			d.writeChar(char)
			lineIndented = char == ' '
		case folds && char == ' ' && d.column > d.Width && text[i+1] != ' ':
			d.startLine(indent)
		default:
			d.writeChar(char)
		}
		afterBreak = isBreak(char)
	}
}
