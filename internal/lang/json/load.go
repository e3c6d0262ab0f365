// Package json reads and writes JSON as Python's json module does.
package json

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// MaxDigits is the length of the longest whole number, as in Python.
const MaxDigits = 4300

type parser struct {
	text    string
	pos     int
	at      source.Locator
	depth   int
	items   []value.Value // of the open lists, so that each is allocated once at its final size
	entries []value.Entry // the same for dicts
}

// Load parses one JSON value. Errors are placed with at, or in the text itself if at is nil.
// Strings in the result share memory with text.
func Load(text string, at source.Locator) (value.Value, error) {
	p := parser{text: text, at: at}
	if len(text) > value.MaxText {
		return nil, p.errorf("the JSON is larger than %d MiB", value.MaxText>>20)
	}
	p.take("\ufeff")
	loaded, err := p.value()
	if err != nil {
		return nil, err
	}
	p.peek()
	if p.pos < len(text) {
		return nil, p.expected("the end of the text")
	}
	return loaded, nil
}

func (p *parser) errorf(format string, args ...any) error {
	if p.at == nil {
		p.at = &source.File{Name: "<json>", Text: p.text}
	}
	return p.at.Locate(p.pos).Errorf(format, args...)
}

func (p *parser) expected(what string) error {
	found := "the end of the text"
	if char, size := utf8.DecodeRuneInString(p.text[p.pos:]); size > 0 {
		found = fmt.Sprintf("%q", char)
	}
	return p.errorf("invalid JSON: expected %s, found %s", what, found)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.pos < len(p.text); p.pos++ {
		if char := p.text[p.pos]; char != ' ' && char != '\n' && char != '\t' && char != '\r' {
			return char
		}
	}
	return 0
}

func (p *parser) take(word string) bool {
	found := strings.HasPrefix(p.text[p.pos:], word)
	if found {
		p.pos += len(word)
	}
	return found
}

func (p *parser) value() (value.Value, error) {
	switch char := p.peek(); {
	case char == '"':
		return p.string()
	case char == '{':
		return p.dict()
	case char == '[':
		return p.list()
	case p.take("true"):
		return true, nil
	case p.take("false"):
		return false, nil
	case p.take("null"):
		return nil, nil
	case p.take("NaN"):
		return math.NaN(), nil
	case p.take("Infinity"):
		return math.Inf(1), nil
	case p.take("-Infinity"):
		return math.Inf(-1), nil
	}
	return p.number()
}

// members calls read for each member of the collection that starts here.
func (p *parser) members(closer byte, read func() error) error {
	p.depth++
	if p.depth > value.MaxDepth {
		return p.errorf("the JSON nests more than %d levels deep", value.MaxDepth)
	}
	p.pos++
	for first := true; p.peek() != closer; first = false {
		if !first && !p.take(",") {
			return p.expected("',' or '" + string(closer) + "'")
		}
		if err := read(); err != nil {
			return err
		}
	}
	p.pos++
	p.depth--
	return nil
}

func (p *parser) list() (value.Value, error) {
	first := len(p.items)
	err := p.members(']', func() error {
		item, err := p.value()
		p.items = append(p.items, item)
		return err
	})
	list := value.ListOf(p.items[first:])
	p.items = p.items[:first]
	return list, err
}

func (p *parser) dict() (value.Value, error) {
	first := len(p.entries)
	if err := p.members('}', p.entry); err != nil {
		return nil, err
	}
	dict := value.NewDict(len(p.entries) - first)
	for _, entry := range p.entries[first:] {
		dict.Put(entry)
	}
	p.entries = p.entries[:first]
	return dict, nil
}

func (p *parser) entry() error {
	if p.peek() != '"' {
		return p.expected("a key in double quotes")
	}
	offset := p.pos
	key, err := p.string()
	if err != nil {
		return err
	}
	if p.peek() != ':' {
		return p.expected("':'")
	}
	p.pos++
	item, err := p.value()
	p.entries = append(p.entries, value.Entry{Key: key, Value: item, Offset: offset})
	return err
}

func (p *parser) digits() bool {
	start := p.pos
	for p.pos < len(p.text) && '0' <= p.text[p.pos] && p.text[p.pos] <= '9' {
		p.pos++
	}
	return p.pos > start
}

func (p *parser) number() (value.Value, error) {
	start := p.pos
	p.take("-")
	if !p.take("0") && !p.digits() {
		return nil, p.expected("a value")
	}
	wholeEnd := p.pos
	if p.take(".") && !p.digits() {
		return nil, p.expected("a digit")
	}
	if p.take("e") || p.take("E") {
		if !p.take("+") {
			p.take("-")
		}
		if !p.digits() {
			return nil, p.expected("a digit")
		}
	}
	text := p.text[start:p.pos]
	if p.pos > wholeEnd {
		number, _ := strconv.ParseFloat(text, 64) // Out of range is infinity, as in Python.
		return number, nil
	}
	if number, err := strconv.Atoi(text); err == nil {
		return number, nil
	}
	if len(text) > MaxDigits {
		return nil, p.errorf("a number has more than %d digits", MaxDigits)
	}
	number, _ := new(big.Int).SetString(text, 10)
	return number, nil
}

func (p *parser) string() (string, error) {
	opening := p.pos
	var unescaped []byte
	for p.pos++; ; {
		text, start, end := p.text, p.pos, p.pos
		for end < len(text) && text[end] != '"' && text[end] != '\\' && text[end] >= ' ' {
			end++
		}
		p.pos = end
		switch {
		case end == len(text):
			p.pos = opening
			return "", p.errorf("invalid JSON: this string is never closed")
		case text[end] < ' ':
			return "", p.errorf("invalid JSON: %q must be escaped inside a string", text[end])
		case text[end] == '"':
			p.pos++
			if unescaped == nil {
				return text[start:end], nil
			}
			return string(append(unescaped, text[start:end]...)), nil
		}
		var ok bool
		unescaped, ok = p.appendEscape(append(unescaped, text[start:end]...))
		if !ok {
			return "", p.errorf(`invalid JSON: unknown escape; write a backslash as \\`)
		}
	}
}

func (p *parser) appendEscape(out []byte) ([]byte, bool) {
	if p.pos+1 < len(p.text) {
		if i := strings.IndexByte(escapeLetters, p.text[p.pos+1]); i >= 0 {
			p.pos += 2
			return append(out, escapedChars[i]), true
		}
	}
	char, ok := codeUnit(p.text[p.pos:])
	if !ok {
		return nil, false
	}
	p.pos += len(`\u0000`)
	if !utf16.IsSurrogate(char) {
		return utf8.AppendRune(out, char), true
	}
	low, _ := codeUnit(p.text[p.pos:])
	if pair := utf16.DecodeRune(char, low); pair != utf8.RuneError {
		p.pos += len(`\u0000`)
		return utf8.AppendRune(out, pair), true
	}
	if char&^0x7f == escapedByteBase+utf8.RuneSelf {
		return append(out, byte(char)), true
	}
	return utf8.AppendRune(out, utf8.RuneError), true
}

// codeUnit reads \uXXXX.
func codeUnit(text string) (rune, bool) {
	if len(text) < len(`\u0000`) || text[:2] != `\u` {
		return 0, false
	}
	code, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(code), err == nil
}
