package filter

import (
	"slices"
	"strings"
	"unicode"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

// wrapper breaks lines where Python's textwrap does.
type wrapper struct {
	width                    int
	breakWords, breakHyphens bool
}

func wordWrap(c *py.Call) Value {
	w := wrapper{width: c.IntOr("width", 79), breakWords: value.Truthy(c.ValueOr("break_long_words", true))}
	newline := c.TextOr("wrapstring", "\n")
	w.breakHyphens = value.Truthy(c.ValueOr("break_on_hyphens", true))
	if w.width <= 0 {
		py.Fail("wordwrap needs a width above 0")
	}
	return py.Join(py.SplitLines(c.SelfText(), false), newline, func(paragraph string) string {
		return py.Join(w.wrap(w.pieces([]rune(paragraph))), newline, func(line []rune) string { return string(line) })
	})
}

func isBlank(char rune) bool {
	return char == ' ' || (char >= '\t' && char <= '\r')
}

func isBlankPiece(piece []rune) bool {
	return !slices.ContainsFunc(piece, func(char rune) bool { return !py.IsSpace(char) })
}

// pieces cuts text at every place where a line may end.
func (w wrapper) pieces(text []rune) (pieces [][]rune) {
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isBlank(text[i]) != isBlank(text[i-1]) || (w.breakHyphens && breaksAtHyphen(text, i)) {
			pieces, start = append(pieces, text[start:i]), i
			py.CheckItems(len(pieces))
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

func (w wrapper) wrap(pieces [][]rune) (lines [][]rune) {
	for len(pieces) > 0 {
		if len(lines) > 0 && isBlankPiece(pieces[0][:min(len(pieces[0]), w.width+1)]) && isBlankPiece(pieces[0]) {
			pieces = pieces[1:]
		}
		var line, last []rune
		for len(pieces) > 0 && len(line)+len(pieces[0]) <= w.width {
			line, last, pieces = append(line, pieces[0]...), pieces[0], pieces[1:]
		}
		if len(pieces) > 0 && len(pieces[0]) > w.width && (w.breakWords || len(line) == 0) {
			end := w.fittingPart(pieces[0], w.width-len(line))
			line, last = append(line, pieces[0][:end]...), pieces[0][:end]
			if pieces[0] = pieces[0][end:]; len(pieces[0]) == 0 {
				pieces = pieces[1:]
			}
		}
		if isBlankPiece(last) {
			line = line[:len(line)-len(last)]
		}
		if len(line) > 0 {
			lines = append(lines, line)
			py.CheckItems(len(lines))
		}
	}
	return lines
}

// fittingPart returns how much of a word that is wider than any line goes on this one.
func (w wrapper) fittingPart(word []rune, room int) int {
	if !w.breakWords {
		return len(word)
	}
	for end := room; end > 1 && w.breakHyphens; end-- {
		if word[end-1] == '-' && slices.ContainsFunc(word[:end], func(char rune) bool { return char != '-' }) {
			return end
		}
	}
	return room
}
