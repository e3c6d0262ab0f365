// Package glob matches shell patterns as Python's fnmatch does. Unlike path.Match,
// "*" crosses "/", a backslash is an ordinary character, and no pattern is an error.
package glob

import (
	"strings"
	"unicode/utf8"
)

// IsPattern reports whether text holds a wildcard.
func IsPattern(text string) bool {
	return strings.ContainsAny(text, "*?[")
}

// Prefix returns the part of pattern before its first wildcard.
func Prefix(pattern string) string {
	if end := strings.IndexAny(pattern, "*?["); end >= 0 {
		return pattern[:end]
	}
	return pattern
}

// Filter returns the names that match pattern.
func Filter(pattern string, names []string) []string {
	var matched []string
	for _, name := range names {
		if Match(pattern, name) {
			matched = append(matched, name)
		}
	}
	return matched
}

// Match reports whether all of name matches pattern.
func Match(pattern, name string) bool {
	// Only the latest star is ever retried, which bounds the time by the product of the lengths.
	var afterStar, starName string
	var starred bool
	for name != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			pattern = rest
			afterStar = rest
			starName = name
			starred = true
			continue
		}
		char, size := utf8.DecodeRuneInString(name)
		if rest, ok := matchOne(pattern, char); ok {
			pattern = rest
			name = name[size:]
			continue
		}
		if !starred {
			return false
		}
		_, size = utf8.DecodeRuneInString(starName)
		starName = starName[size:]
		pattern, name = afterStar, starName
	}
	return strings.TrimLeft(pattern, "*") == ""
}

// matchOne matches the first element of pattern and returns what follows it.
func matchOne(pattern string, char rune) (string, bool) {
	if pattern == "" {
		return "", false
	}
	wanted, size := utf8.DecodeRuneInString(pattern)
	if wanted == '[' {
		members, negated := strings.CutPrefix(pattern[1:], "!")
		// The first member may be "]" itself.
		if members != "" {
			if end := strings.IndexByte(members[1:], ']') + 1; end > 0 {
				return members[end+1:], inClass([]rune(members[:end]), char) != negated
			}
		}
	}
	return pattern[size:], wanted == '?' || wanted == char
}

func inClass(members []rune, char rune) bool {
	for len(members) > 0 {
		low := members[0]
		high := members[0]
		width := 1
		if len(members) >= 3 && members[1] == '-' {
			high = members[2]
			width = 3
		}
		if low <= char && char <= high {
			return true
		}
		members = members[width:]
	}
	return false
}
