package syntax

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

const (
	// MaxTokens is how many words, signs and runs of text one template may have.
	MaxTokens = 2_000_000
	// MaxNesting is how deeply tags and expressions may nest.
	MaxNesting = 500
)

type kind uint8

const (
	endOfFile kind = iota
	textToken
	printStart
	printEnd
	tagStart
	tagEnd
	nameToken
	signToken
	stringToken
	numberToken
)

type token struct {
	kind   kind
	offset int
	text   string
	number value.Value
}

type construct uint8

const (
	blockConstruct construct = iota
	commentConstruct
	lineCommentConstruct
	lineStatementConstruct
	printConstruct
)

// opener is one of the strings that end plain text, and where it next occurs.
type opener struct {
	construct construct
	text      string
	// start is where the construct begins, which for the line forms is before their indentation.
	start, end int
}

type lexer struct {
	Options
	file    *source.File
	text    string
	offset  int
	openers []opener
	tokens  []token
}

// failure carries a syntax error up to Parse.
type failure struct{ err error }

func fail(file *source.File, offset int, format string, args ...any) {
	panic(failure{file.Locate(offset).Errorf(format, args...)})
}

func tokenize(file *source.File, options Options) []token {
	l := lexer{Options: options, file: file, text: file.Text}
	if !options.KeepTrailingNewline {
		l.text = strings.TrimSuffix(l.text, "\n")
	}
	l.addOpener(printConstruct, l.VariableStart)
	l.addOpener(lineStatementConstruct, l.LineStatementPrefix)
	l.addOpener(lineCommentConstruct, l.LineCommentPrefix)
	l.addOpener(commentConstruct, l.CommentStart)
	l.addOpener(blockConstruct, l.BlockStart)
	// Of two that start at one place, the longer wins.
	slices.SortStableFunc(l.openers, func(a, b opener) int { return cmp.Compare(len(b.text), len(a.text)) })
	for l.offset < len(l.text) {
		l.lexTextAndConstruct()
	}
	return append(l.tokens, token{kind: endOfFile, offset: len(l.text)})
}

func (l *lexer) addOpener(opens construct, text string) {
	if text != "" {
		l.openers = append(l.openers, opener{construct: opens, text: text, start: -1})
	}
}

func (l *lexer) emit(next token) {
	if len(l.tokens) >= MaxTokens {
		fail(l.file, next.offset, "the template has more than %d tokens", MaxTokens)
	}
	l.tokens = append(l.tokens, next)
}

func (l *lexer) rest() string {
	return l.text[l.offset:]
}

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.offset += len(prefix)
	}
	return found
}

// IsSpace is Python's idea of white space.
func IsSpace(char rune) bool {
	return unicode.IsSpace(char) || (char >= 0x1c && char <= 0x1f)
}

func (l *lexer) skipSpace() {
	l.offset = len(l.text) - len(strings.TrimLeftFunc(l.rest(), IsSpace))
}

func (l *lexer) atLineStart(offset int) bool {
	return offset == 0 || l.text[offset-1] == '\n'
}

// find moves an opener to its next occurrence, or past the end of the text.
func (l *lexer) find(o *opener) {
	for from := l.offset; ; {
		index := strings.Index(l.text[from:], o.text)
		if index < 0 {
			o.start = len(l.text) + 1
			return
		}
		o.start, o.end = from+index, from+index+len(o.text)
		from = o.start + 1
		before := l.text[l.offset:o.start]
		switch o.construct {
		case lineCommentConstruct:
			o.start = l.offset + len(strings.TrimRightFunc(before, func(char rune) bool { return char != '\n' && IsSpace(char) }))
			// As in Jinja, a tag that has trimmed the space before a comment makes it text.
			if !l.atLineStart(o.start) && IsSpace(rune(l.text[o.start-1])) && l.text[o.start-1] < utf8.RuneSelf {
				continue
			}
		case lineStatementConstruct:
			o.start = l.offset + len(strings.TrimRight(before, " \t\v"))
			if !l.atLineStart(o.start) {
				continue
			}
		}
		return
	}
}

func (l *lexer) nextOpener() *opener {
	var first *opener
	for i := range l.openers {
		candidate := &l.openers[i]
		if candidate.start < l.offset {
			l.find(candidate)
		}
		if first == nil || candidate.start < first.start {
			first = candidate
		}
	}
	return first
}

func (l *lexer) lexTextAndConstruct() {
	next := l.nextOpener()
	if next.start > len(l.text) {
		l.emitText(l.offset, len(l.text), "+")
		l.offset = len(l.text)
		return
	}
	from := l.offset
	l.offset = next.end
	sign := l.skipSign()
	if sign == "" && next.construct == printConstruct {
		sign = "+"
	}
	l.emitText(from, next.start, sign)
	switch next.construct {
	case commentConstruct:
		l.lexComment(next.start)
	case lineCommentConstruct:
		line, _, _ := strings.Cut(l.rest(), "\n")
		l.offset += len(line)
	case lineStatementConstruct:
		l.lexTag(next.start, tagStart, tagEnd, l.skipLineEnd)
	case printConstruct:
		l.lexTag(next.start, printStart, printEnd, func() bool { return l.skipTrimmingEnd(l.VariableEnd) || l.skip(l.VariableEnd) })
	case blockConstruct:
		if !l.lexRaw(next.start) {
			l.lexTag(next.start, tagStart, tagEnd, func() bool { return l.skipEnd(l.BlockEnd) })
		}
	}
}

func (l *lexer) skipSign() string {
	if l.skip("-") || l.skip("+") {
		return l.text[l.offset-1 : l.offset]
	}
	return ""
}

// emitText emits plain text, trimmed as the sign on the tag after it asks.
func (l *lexer) emitText(from, to int, sign string) {
	text := l.text[from:to]
	if sign == "-" {
		text = strings.TrimRightFunc(text, IsSpace)
	} else if sign == "" && l.LstripBlocks {
		lineStart := strings.LastIndexByte(text, '\n') + 1
		if l.atLineStart(from+lineStart) && strings.TrimLeftFunc(text[lineStart:], IsSpace) == "" {
			text = text[:lineStart]
		}
	}
	if text != "" {
		l.emit(token{kind: textToken, offset: from, text: strings.ReplaceAll(text, "\n", l.Newline)})
	}
}

func (l *lexer) skipSigned(sign, end string) bool {
	rest, signed := strings.CutPrefix(l.rest(), sign)
	return signed && strings.HasPrefix(rest, end) && l.skip(sign) && l.skip(end)
}

func (l *lexer) skipTrimmingEnd(end string) bool {
	found := l.skipSigned("-", end)
	if found {
		l.skipSpace()
	}
	return found
}

// skipEnd passes the end of a tag or a comment, and the white space that it takes with it.
func (l *lexer) skipEnd(end string) bool {
	if l.skipSigned("+", end) || l.skipTrimmingEnd(end) {
		return true
	}
	found := l.skip(end)
	if found && l.TrimBlocks {
		l.skip("\n")
	}
	return found
}

// skipLineEnd passes the end of a line statement, and any blank lines after it.
func (l *lexer) skipLineEnd() bool {
	from := l.offset
	l.skipSpace()
	if l.offset == len(l.text) {
		return true
	}
	newline := strings.LastIndexByte(l.text[from:l.offset], '\n')
	l.offset = from + newline + 1
	return newline >= 0
}

func (l *lexer) lexComment(start int) {
	index := strings.Index(l.rest(), l.CommentEnd)
	if index < 0 {
		fail(l.file, start, "this comment has no closing %q", l.CommentEnd)
	}
	l.offset += index
	if index > 0 && (l.text[l.offset-1] == '+' || l.text[l.offset-1] == '-') {
		l.offset--
	}
	l.skipEnd(l.CommentEnd)
}

func (l *lexer) skipWord(word string) bool {
	l.skipSpace()
	found := l.skip(word)
	l.skipSpace()
	return found
}

// lexRaw reads a raw block, if the tag just opened is one.
func (l *lexer) lexRaw(start int) bool {
	if !l.skipRawTag() {
		return false
	}
	for from := l.offset; ; {
		index := strings.Index(l.rest(), l.BlockStart)
		if index < 0 {
			fail(l.file, start, `this "raw" has no "endraw"`)
		}
		to := l.offset + index
		l.offset = to + len(l.BlockStart)
		if sign := l.skipSign(); l.skipWord("endraw") && l.skipEnd(l.BlockEnd) {
			l.emitText(from, to, sign)
			return true
		}
		l.offset = to + 1
	}
}

func (l *lexer) skipRawTag() bool {
	from := l.offset
	if l.skipWord("raw") && (l.skipTrimmingEnd(l.BlockEnd) || l.skip(l.BlockEnd)) {
		return true
	}
	l.offset = from
	return false
}

// lexTag reads the tokens of one tag. Inside brackets nothing ends it.
func (l *lexer) lexTag(start int, first, last kind, skipEnd func() bool) {
	l.emit(token{kind: first, offset: start})
	var brackets []token
	for {
		offset := l.offset
		if len(brackets) == 0 && skipEnd() {
			l.emit(token{kind: last, offset: offset})
			return
		}
		if offset == len(l.text) {
			if len(brackets) > 0 {
				start = brackets[len(brackets)-1].offset
			}
			fail(l.file, start, "this is never closed")
		}
		l.skipSpace()
		if l.offset == offset {
			next := l.lexToken()
			brackets = l.balance(brackets, next)
			l.emit(next)
		}
	}
}

func (l *lexer) balance(open []token, next token) []token {
	const opening, closing = "([{", ")]}"
	if next.kind != signToken {
		return open
	}
	if strings.Contains(opening, next.text) {
		return append(open, next)
	}
	if !strings.Contains(closing, next.text) {
		return open
	}
	if len(open) == 0 {
		fail(l.file, next.offset, "unexpected %q", next.text)
	}
	if wanted := closing[strings.Index(opening, open[len(open)-1].text)]; wanted != next.text[0] {
		fail(l.file, next.offset, "unexpected %q; expected %q", next.text, string(wanted))
	}
	return open[:len(open)-1]
}
