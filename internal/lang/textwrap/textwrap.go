// Package textwrap breaks text into lines where Python's textwrap does.
package textwrap

import (
	"slices"
	"strings"
	"unicode"
)

// Wrap fills lines of a size, breaking at spaces, after hyphens, and inside words that fit no line.
func Wrap(text string, size int) []string {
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
	return Wrapper{Width: max(size, 1)}.Lines(string(chars))
}

// Wrapper says how to break lines. Width must be above 0.
type Wrapper struct {
	Width int
	// KeepWords lets a word that fits no line stick out, and KeepHyphens allows no break after a hyphen.
	KeepWords, KeepHyphens bool
}

func isWordChar(char rune) bool {
	return char == '_' || unicode.IsLetter(char) || unicode.IsNumber(char)
}

func isBlank(char rune) bool {
	return char == ' ' || (char >= '\t' && char <= '\r')
}

func isBlankPiece(piece []rune) bool {
	return !slices.ContainsFunc(piece, func(char rune) bool { return !unicode.IsSpace(char) })
}

// pieces cuts text at every place where a line may end.
func (w Wrapper) pieces(text []rune) (pieces [][]rune) {
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isBlank(text[i]) != isBlank(text[i-1]) || (!w.KeepHyphens && breaksAtHyphen(text, i)) {
			pieces = append(pieces, text[start:i])
			start = i
		}
	}
	return pieces
}

// breaksAtHyphen reports whether a line may end before text[i]: after a hyphen between words, or around a dash.
func breaksAtHyphen(text []rune, i int) bool {
	at := func(index int) rune {
		if index < 0 || index >= len(text) {
			return ' '
		}
		return text[index]
	}
	letter := func(index int) bool { return isWordChar(at(index)) && !unicode.IsDigit(at(index)) }
	if at(i-1) == '-' && letter(i-2) && letter(i) {
		return (letter(i-3) || (at(i-3) == '-' && letter(i-4))) && (letter(i+1) || (at(i+1) == '-' && letter(i+2)))
	}
	if (at(i-1) == '-') == (at(i) == '-') {
		return false
	}
	start, end := i, i
	for at(start-1) == '-' {
		start--
	}
	for at(end) == '-' {
		end++
	}
	return end-start >= 2 && isWordChar(at(end)) && (isWordChar(at(start-1)) || strings.ContainsRune(`!"'&.,?`, at(start-1)))
}

// Lines breaks one paragraph, leaving its white space as it is.
func (w Wrapper) Lines(text string) (lines []string) {
	for pieces := w.pieces([]rune(text)); len(pieces) > 0; {
		if len(lines) > 0 && isBlankPiece(pieces[0]) {
			pieces = pieces[1:]
		}
		var line, last []rune
		for len(pieces) > 0 && len(line)+len(pieces[0]) <= w.Width {
			line = append(line, pieces[0]...)
			last = pieces[0]
			pieces = pieces[1:]
		}
		if len(pieces) > 0 && len(pieces[0]) > w.Width && (!w.KeepWords || len(line) == 0) {
			end := w.fittingPart(pieces[0], w.Width-len(line))
			line = append(line, pieces[0][:end]...)
			last = pieces[0][:end]
			pieces[0] = pieces[0][end:]
			if len(pieces[0]) == 0 {
				pieces = pieces[1:]
			}
		}
		if isBlankPiece(last) {
			line = line[:len(line)-len(last)]
		}
		if len(line) > 0 {
			lines = append(lines, string(line))
		}
	}
	return lines
}

// fittingPart returns how much of a word that is wider than any line goes on this one.
func (w Wrapper) fittingPart(word []rune, room int) int {
	if w.KeepWords {
		return len(word)
	}
	for end := room; end > 1 && !w.KeepHyphens; end-- {
		if word[end-1] == '-' && slices.ContainsFunc(word[:end], func(char rune) bool { return char != '-' }) {
			return end
		}
	}
	return room
}
