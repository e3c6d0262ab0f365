// Package diff shows the difference between two texts as Salt's results do.
package diff

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/pmezard/go-difflib/difflib"
	"golang.org/x/text/encoding/charmap"
)

// MaxSize is the size in bytes of the largest text whose lines are compared.
const MaxSize = 4 << 20

// Python's way of matching lines can take quadratic time, so longer texts are matched another way.
const maxExactLines = 10_000

// Unified returns a unified diff with empty file names, or "" if the texts are equal.
func Unified(before, after string) string {
	return Named("", "", before, after)
}

// Named is Unified with file names.
func Named(beforeName, afterName, before, after string) string {
	switch {
	case before == after:
		return ""
	case max(len(before), len(after)) > MaxSize:
		return "Replace large file"
	}
	old, updated := lines(before), lines(after)
	if len(old)+len(updated) > maxExactLines {
		return udiff.Unified(beforeName, afterName, strings.Join(old, ""), strings.Join(updated, ""))
	}
	var out strings.Builder
	write := func(mark byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(mark)
			out.WriteString(line)
		}
	}
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", beforeName, afterName)
	for _, hunk := range difflib.NewMatcher(old, updated).GetGroupedOpCodes(3) {
		first, last := hunk[0], hunk[len(hunk)-1]
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", span(first.I1, last.I2), span(first.J1, last.J2))
		for _, edit := range hunk {
			if edit.Tag == 'e' {
				write(' ', old[edit.I1:edit.I2])
				continue
			}
			write('-', old[edit.I1:edit.I2])
			write('+', updated[edit.J1:edit.J2])
		}
	}
	return out.String()
}

// Files is Named for the content of files, which may be binary.
func Files(beforeName, afterName, before, after string) string {
	if summary := Binary(before, after); summary != "" && before != after {
		return summary
	}
	return Named(beforeName, afterName, before, after)
}

// Binary describes the change between files that start so, or returns "" if both are text.
func Binary(before, after string) string {
	switch wasText, isText := IsText(before), IsText(after); {
	case wasText && isText:
		return ""
	case wasText:
		return "Replace text file with binary file"
	case isText:
		return "Replace binary file with text file"
	}
	return "Replace binary file"
}

// SampleSize is how much of a file IsText reads.
const SampleSize = 512

// IsText judges a file by its start: it has no NUL, and is UTF-8 or mostly ASCII.
func IsText(content string) bool {
	sample := content[:min(len(content), SampleSize)]
	if strings.Contains(sample, "\x00") {
		return false
	}
	// The sample may end inside a character.
	if len(sample)-len(strings.ToValidUTF8(sample, "")) < utf8.UTFMax && len(sample) == SampleSize || utf8.ValidString(sample) {
		return true
	}
	odd := 0
	for _, char := range []byte(sample) {
		if (char < ' ' || char > '~') && !strings.ContainsRune("\n\r\t\f\b", rune(char)) {
			odd++
		}
	}
	return odd*10 <= len(sample)*3
}

// lines shows a line that is not UTF-8 as Latin-1, so that a result is always text.
func lines(text string) []string {
	split := slices.Collect(strings.Lines(text))
	for i, line := range split {
		if !utf8.ValidString(line) {
			split[i], _ = charmap.ISO8859_1.NewDecoder().String(line)
		}
	}
	return split
}

func span(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}
