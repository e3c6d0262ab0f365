// Package textwrap breaks text into lines where Python's textwrap does.
package textwrap

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Wrap fills lines of a size, breaking at spaces, after hyphens, and inside words that fit no line.
func Wrap(text string, size int) []string {
	var wrapped []string
	for pieces := wrapPieces(text); len(pieces) > 0; {
		if len(wrapped) > 0 && pieces[0][0] == ' ' {
			pieces = pieces[1:]
		}
		var line []rune
		for len(pieces) > 0 && len(line)+len(pieces[0]) <= size {
			line, pieces = append(line, pieces[0]...), pieces[1:]
		}
		if len(pieces) > 0 && len(pieces[0]) > size {
			head := string(pieces[0][:size-len(line)])
			if hyphen := strings.LastIndexByte(head, '-'); hyphen > 0 && strings.Trim(head[:hyphen], "-") != "" {
				head = head[:hyphen+1]
			}
			line, pieces[0] = append(line, []rune(head)...), pieces[0][utf8.RuneCountInString(head):]
		}
		if trimmed := strings.TrimRight(string(line), " "); trimmed != "" {
			wrapped = append(wrapped, trimmed)
		}
	}
	return wrapped
}

// wrapPieces divides text into runs of spaces, and words or their hyphenated parts.
func wrapPieces(text string) [][]rune {
	const tabSize = 8
	var chars []rune
	lineStart := 0
	for _, char := range text {
		switch char {
		case '\n':
			chars = append(chars, ' ')
			lineStart = len(chars)
		case '\t':
			chars = append(chars, []rune(strings.Repeat(" ", tabSize-(len(chars)-lineStart)%tabSize))...)
		default:
			chars = append(chars, char)
		}
	}
	letter := func(i int) bool { return 0 <= i && i < len(chars) && (unicode.IsLetter(chars[i]) || chars[i] == '_') }
	hyphen := func(i int) bool { return 0 <= i && i < len(chars) && chars[i] == '-' }
	var pieces [][]rune
	start := 0
	for i := 1; i <= len(chars); i++ {
		afterHyphen := hyphen(i-1) && letter(i-2) && (letter(i-3) || hyphen(i-3) && letter(i-4)) &&
			letter(i) && (letter(i+1) || hyphen(i+1) && letter(i+2))
		if i == len(chars) || afterHyphen || (chars[i] == ' ') != (chars[i-1] == ' ') {
			pieces, start = append(pieces, chars[start:i]), i
		}
	}
	return pieces
}
