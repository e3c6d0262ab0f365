package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"brine/internal/lang/value"
)

// Match is one place where a pattern matched. Group 0 is the whole match.
type Match struct {
	Regexp *Regexp
	// Text is all of the text that was searched.
	Text  string
	spans []int
}

// Span returns a group's byte offsets in Text, or -1 twice if it took no part in the match.
func (m *Match) Span(group int) (start, end int) {
	return m.spans[2*group], m.spans[2*group+1]
}

// Group returns a group's text, or "" if it took no part in the match.
func (m *Match) Group(group int) string {
	start, end := m.Span(group)
	if start < 0 {
		return ""
	}
	return m.Text[start:end]
}

// Value returns a group's text, or nil if it took no part in the match.
func (m *Match) Value(group int) value.Value {
	if start, _ := m.Span(group); start < 0 {
		return nil
	}
	return m.Group(group)
}

// Groups returns the Value of every group from 1 on.
func (m *Match) Groups() value.Tuple {
	groups := make(value.Tuple, m.Regexp.NumGroups())
	for i := range groups {
		groups[i] = m.Value(i + 1)
	}
	return groups
}

// subject is a text as the engine reads it.
type subject struct {
	text    string
	chars   []rune
	offsets []int32 // each character's byte offset; nil when every character is one byte
}

// A byte that is not UTF-8 is read as a lone surrogate, as Python's surrogateescape does.
const escapedByteBase = 0xdc00

func decode(text string) (char rune, size int) {
	char, size = utf8.DecodeRuneInString(text)
	if char == utf8.RuneError && size == 1 {
		char = escapedByteBase + rune(text[0])
	}
	return char, size
}

func newSubject(text string) *subject {
	read := &subject{text: text, chars: make([]rune, utf8.RuneCountInString(text))}
	if len(read.chars) != len(text) {
		read.offsets = make([]int32, len(read.chars)+1)
		read.offsets[len(read.chars)] = int32(len(text))
	}
	for i, offset := 0, 0; offset < len(text); i++ {
		char := rune(text[offset])
		size := 1
		if char >= utf8.RuneSelf {
			char, size = decode(text[offset:])
		}
		read.chars[i] = char
		if read.offsets != nil {
			read.offsets[i] = int32(offset)
		}
		offset += size
	}
	return read
}

func (s *subject) offset(index int) int {
	if s.offsets == nil {
		return index
	}
	return int(s.offsets[index])
}

// find returns the first match at or after the character from, and the character after it.
func (r *Regexp) find(way program, in *subject, from int) (found *Match, next int, err error) {
	engine, err := way()
	if err != nil {
		return nil, 0, err
	}
	err = engine.FindRunesMatches(in.chars, from, func(view regexp2.MatchView) bool {
		found = &Match{Regexp: r, Text: in.text, spans: slices.Repeat([]int{-1}, 2*len(r.names))}
		for group := range r.names {
			if index, length, ok := view.GroupRange(group); ok {
				found.spans[2*group], found.spans[2*group+1] = in.offset(index), in.offset(index+length)
			}
		}
		index, length, _ := view.GroupRange(0)
		next = index + length
		return false
	})
	switch {
	case errors.Is(err, regexp2.ErrMatchTimeout):
		// The engine's own message quotes the text, which may be secret.
		return nil, 0, fmt.Errorf("the regular expression '%s' took more than %s to match", r.pattern, Timeout)
	case err != nil:
		return nil, 0, fmt.Errorf("the regular expression '%s' cannot be matched: %w", r.pattern, err)
	}
	return found, next, nil
}

func (r *Regexp) first(way program, text string) (*Match, error) {
	found, _, err := r.find(way, newSubject(text), 0)
	return found, err
}

// Search returns the first match anywhere in text, or nil.
func (r *Regexp) Search(text string) (*Match, error) {
	return r.first(r.anywhere, text)
}

// Match returns the match at the start of text, or nil.
func (r *Regexp) Match(text string) (*Match, error) {
	return r.first(r.atStart, text)
}

// FullMatch returns the match of the whole of text, or nil.
func (r *Regexp) FullMatch(text string) (*Match, error) {
	return r.first(r.whole, text)
}

// each visits the first count matches, or all if count is 0.
func (r *Regexp) each(text string, count int, visit func(*Match) error) error {
	in := newSubject(text)
	from := 0
	afterEmpty := false
	for seen := 0; (count == 0 || seen < count) && from <= len(in.chars); {
		way := r.anywhere
		if afterEmpty {
			way = r.notEmptyHere // Python tries for a longer match at the same place before it moves on.
		}
		found, next, err := r.find(way, in, from)
		if err != nil || found == nil && !afterEmpty {
			return err
		}
		if found == nil {
			from++
			afterEmpty = false
			continue
		}
		if err := visit(found); err != nil {
			return err
		}
		from = next
		afterEmpty = found.Group(0) == ""
		seen++
	}
	return nil
}

// FindAll returns every match, as re.finditer does.
func (r *Regexp) FindAll(text string) ([]*Match, error) {
	var matches []*Match
	err := r.each(text, 0, func(found *Match) error {
		matches = append(matches, found)
		return nil
	})
	return matches, err
}

// Sub replaces the first count matches (all if count is 0) with a template, in which \1 and \g<name>
// stand for groups. It also returns how many it replaced.
func (r *Regexp) Sub(text, template string, count int) (string, int, error) {
	parts, err := r.parseTemplate(template)
	if err != nil {
		return "", 0, err
	}
	return r.SubFunc(text, func(found *Match) (string, error) { return parts.expand(found), nil }, count)
}

// SubFunc is Sub with a function that makes each replacement.
func (r *Regexp) SubFunc(text string, replace func(*Match) (string, error), count int) (string, int, error) {
	var out strings.Builder
	copied, replaced := 0, 0
	err := r.each(text, count, func(found *Match) error {
		replacement, err := replace(found)
		if err != nil {
			return err
		}
		if out.Len()+len(replacement) > value.MaxText {
			return fmt.Errorf("replacing '%s' makes more than %d MiB of text", r.pattern, value.MaxText>>20)
		}
		start, end := found.Span(0)
		out.WriteString(text[copied:start])
		out.WriteString(replacement)
		copied = end
		replaced++
		return nil
	})
	if err != nil || replaced == 0 {
		return text, 0, err
	}
	out.WriteString(text[copied:])
	return out.String(), replaced, nil
}

// Split cuts text at the first count matches (all if count is 0).
// As in Python, the Value of each group comes between the pieces.
func (r *Regexp) Split(text string, count int) ([]value.Value, error) {
	var pieces []value.Value
	copied := 0
	err := r.each(text, count, func(found *Match) error {
		start, end := found.Span(0)
		pieces = append(append(pieces, text[copied:start]), found.Groups()...)
		copied = end
		return nil
	})
	return append(pieces, text[copied:]), err
}
