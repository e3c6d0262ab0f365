package target

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// A query of more parts than this is refused, since each can be a key or the start of the pattern.
const maxQueryParts = 32

// query is a grain or pillar target such as "site:city:os*". Any delimiter in it may be
// the one that ends the keys, so that a pattern can hold the delimiter too.
type query struct {
	parts     []string
	delimiter string
	// tests[i] matches a value against the parts from i to the end.
	tests []func(string) bool
}

// newQuery takes the style "", "_pcre" or "_exact". Values are compared without regard to case.
func newQuery(text, delimiter, style string) (*query, error) {
	parts := strings.Split(text, delimiter)
	if len(parts) < 2 || len(parts) > maxQueryParts {
		return nil, fmt.Errorf("%q must have the form key%svalue, with at most %d keys", text, delimiter, maxQueryParts)
	}
	compiled := &query{parts: parts, delimiter: delimiter, tests: make([]func(string) bool, len(parts))}
	var regexErr error
	usable := style != "_pcre"
	for i := 1; i < len(parts); i++ {
		pattern := strings.Join(parts[i:], delimiter)
		lower := strings.ToLower(pattern)
		switch style {
		case "_pcre":
			if test, err := regexTest(pattern, pyre.IgnoreCase); err == nil {
				compiled.tests[i], usable = test, true
			} else {
				compiled.tests[i], regexErr = func(string) bool { return false }, err
			}
		case "_exact":
			compiled.tests[i] = func(text string) bool { return strings.ToLower(text) == lower }
		default:
			compiled.tests[i] = func(text string) bool { return glob.Match(lower, strings.ToLower(text)) }
		}
	}
	if !usable {
		return nil, regexErr
	}
	return compiled, nil
}

// matches reports whether data satisfies the parts from index first on.
func (q *query) matches(data value.Value, first int) bool {
	if first == len(q.parts) {
		return false
	}
	if dict, ok := data.(*value.Dict); ok && first > 0 {
		if rest := strings.Join(q.parts[first:], q.delimiter); rest == "*" && dict.Len() > 0 || dict.Has(rest) {
			return true
		}
	}
	if items, ok := value.Items(data); ok {
		if slices.ContainsFunc(items, func(item value.Value) bool { return q.matches(item, first) }) {
			return true
		}
	} else if _, ok := data.(*value.Dict); !ok {
		return q.tests[first](value.Str(data))
	}
	return q.matchesBelow(data, first)
}

func (q *query) matchesBelow(data value.Value, first int) bool {
	if dict, ok := data.(*value.Dict); ok && q.parts[first] == "*" {
		return slices.ContainsFunc(dict.Entries(), func(entry value.Entry) bool { return q.matches(entry.Value, first+1) })
	}
	child, ok := value.Child(data, q.parts[first])
	return ok && q.matches(child, first+1)
}
