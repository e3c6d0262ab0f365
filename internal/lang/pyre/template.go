package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A part of a replacement is some text and then a group, or -1 for none.
type part struct {
	text  string
	group int
}

type template []part

// Expand fills a replacement template with the match's groups.
func (m *Match) Expand(template string) (string, error) {
	parts, err := m.Regexp.parseTemplate(template)
	return parts.expand(m), err
}

func (t template) expand(found *Match) string {
	if len(t) == 1 && t[0].group < 0 {
		return t[0].text
	}
	var out strings.Builder
	for _, part := range t {
		out.WriteString(part.text)
		if part.group >= 0 {
			out.WriteString(found.Group(part.group))
		}
	}
	return out.String()
}

func (r *Regexp) parseTemplate(text string) (template, error) {
	var parts template
	for {
		literal, rest, found := strings.Cut(text, `\`)
		if !found {
			return append(parts, part{literal, -1}), nil
		}
		escaped, size, err := r.parseTemplateEscape(rest)
		if err != nil {
			return nil, fmt.Errorf("invalid replacement: %w", err)
		}
		parts = append(parts, part{literal + escaped.text, escaped.group})
		text = rest[size:]
	}
}

// parseTemplateEscape reads what follows a backslash.
func (r *Regexp) parseTemplateEscape(text string) (escaped part, size int, err error) {
	if text == "" {
		return part{}, 0, errors.New("bad escape (end of pattern)")
	}
	if char, size := octalEscape(text, false); size > 0 {
		return part{string(char), -1}, size, nil
	}
	if control := strings.IndexByte(`abfnrtv\`, text[0]); control >= 0 {
		return part{"\a\b\f\n\r\t\v\\"[control : control+1], -1}, 1, nil
	}
	switch {
	case isDigit(text[0]):
		size = countWhile(text, 2, isDigit)
		escaped.group, err = groupNumber(r.names, text[:size])
		return escaped, size, err
	case text[0] == 'g':
		name, _, closed := strings.Cut(text, ">")
		if !closed || !strings.HasPrefix(name, "g<") {
			return part{}, 0, errors.New(`\g needs a group between < and >`)
		}
		escaped.group, err = groupNumber(r.names, name[2:])
		return escaped, len(name) + 1, err
	case isLetter(text[0]):
		return part{}, 0, fmt.Errorf(`bad escape \%c`, text[0])
	}
	return part{`\`, -1}, 0, nil
}

// groupNumber finds a group by its name or its number.
func groupNumber(names []string, name string) (int, error) {
	if number, err := strconv.Atoi(name); err == nil {
		if number < 0 || number >= len(names) {
			return 0, fmt.Errorf("invalid group reference %d", number)
		}
		return number, nil
	}
	if number := slices.Index(names, name); number > 0 {
		return number, nil
	}
	return 0, fmt.Errorf("unknown group name '%s'", name)
}

// octalEscape reads the digits after a backslash, unless they are the number of a group.
func octalEscape(text string, inClass bool) (char rune, size int) {
	size = countWhile(text, 3, func(digit byte) bool { return '0' <= digit && digit <= '7' })
	if size == 0 || size < 3 && text[0] != '0' && !inClass {
		return 0, 0
	}
	code, _ := strconv.ParseInt(text[:size], 8, 32)
	return rune(code), size
}

func countWhile(text string, most int, accept func(byte) bool) int {
	count := 0
	for count < min(most, len(text)) && accept(text[count]) {
		count++
	}
	return count
}

func isDigit(char byte) bool {
	return '0' <= char && char <= '9'
}

func isLetter(char byte) bool {
	return 'a' <= char|0x20 && char|0x20 <= 'z'
}
