package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/lang/glob"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

const (
	maxTerms   = 100_000
	maxNesting = 100
)

func words(expression value.Value) []string {
	var split []string
	for _, item := range value.OneOrMany(expression) {
		if _, isText := expression.(string); isText {
			return strings.Fields(value.Str(item))
		}
		split = append(split, value.Str(item))
	}
	return split
}

func isOperator(word string) bool {
	return word == "and" || word == "or" || word == "not" || word == "(" || word == ")"
}

// splitTerm reads "G@os:Debian", or "G|@os|Debian" with its own delimiter. Any other word is a glob.
func splitTerm(word string) (kind, pattern, delimiter string) {
	kinds := map[byte]string{'G': "grain", 'P': "grain_pcre", 'I': "pillar", 'J': "pillar_pcre",
		'L': "list", 'N': "nodegroup", 'S': "ipcidr", 'E': "pcre", 'R': "range"}
	switch {
	case len(word) > 3 && word[2] == '@' && strings.ContainsAny(word[:1], "GPIJ") && word[1] != '@':
		return kinds[word[0]], word[3:], word[1:2]
	case len(word) > 2 && word[1] == '@' && kinds[word[0]] != "":
		return kinds[word[0]], word[2:], value.Delimiter
	}
	return "glob", word, value.Delimiter
}

// ProbesPillar reports whether a target could spell out a secret in the pillar, a letter at a time.
func ProbesPillar(kind string, expression value.Value) bool {
	if kind != "compound" {
		return kind == "pillar_pcre" || kind == "pillar" && glob.IsPattern(value.Str(expression))
	}
	return slices.ContainsFunc(words(expression), func(word string) bool {
		kind, pattern, _ := splitTerm(word)
		return ProbesPillar(kind, pattern)
	})
}

func (c *compiler) nodegroup(name string) (Matcher, error) {
	definition, ok := c.Nodegroups.Get(name)
	if !ok {
		return nil, fmt.Errorf("%w %q%s", ErrNoNodegroup, name, source.Suggest(name, c.Nodegroups.Names()))
	}
	if slices.Contains(c.open, name) {
		return nil, fmt.Errorf("the nodegroups contain each other: %s -> %s", strings.Join(c.open, " -> "), name)
	}
	c.open = append(c.open, name)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	members := words(definition)
	isPlain := func(word string) bool {
		kind, _, _ := splitTerm(word)
		return kind == "glob" && !isOperator(word) && !strings.Contains(word, "*")
	}
	if slices.ContainsFunc(members, func(word string) bool { return !isPlain(word) }) {
		return c.compound(members)
	}
	// Bare names are a list of ids, or of regular expressions if one has their signs.
	if strings.ContainsAny(strings.Join(members, ""), `([{\?}])`) {
		return c.compile("pcre", strings.Join(members, "|"), "")
	}
	return c.compile("list", strings.Join(members, ","), "")
}

// ErrNoNodegroup marks a target that names a nodegroup which the settings lack.
var ErrNoNodegroup = errors.New("there is no nodegroup")

// expression parses words with Python's precedence: not, then and, then or.
type expression struct {
	*compiler
	words []string
	depth int
}

func (c *compiler) compound(words []string) (Matcher, error) {
	parser := expression{compiler: c, words: words}
	matcher, err := parser.anyOf()
	if err == nil && len(parser.words) > 0 {
		err = fmt.Errorf("expected `and` or `or` before %q", parser.words[0])
	}
	if err != nil && len(words) > 1 && len(c.open) == 0 {
		err = fmt.Errorf("in the target %q: %w", strings.Join(words, " "), err)
	}
	return matcher, err
}

func (e *expression) next(word string) bool {
	return len(e.words) > 0 && e.words[0] == word
}

func (e *expression) take(word string) bool {
	found := e.next(word)
	if found {
		e.words = e.words[1:]
	}
	return found
}

func (e *expression) anyOf() (Matcher, error) {
	return joined(e.allOf, func() bool { return e.take("or") }, true)
}

func (e *expression) allOf() (Matcher, error) {
	// "a not b" means "a and not b".
	return joined(e.term, func() bool { return e.take("and") || e.next("not") }, false)
}

// joined matches as soon as one operand gives decisive.
func joined(operand func() (Matcher, error), more func() bool, decisive bool) (Matcher, error) {
	var operands []Matcher
	for len(operands) == 0 || more() {
		matcher, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, matcher)
	}
	return func(machine Machine) bool {
		for _, matches := range operands {
			if matches(machine) == decisive {
				return decisive
			}
		}
		return !decisive
	}, nil
}

func (e *expression) term() (Matcher, error) {
	e.depth++
	defer func() { e.depth-- }()
	if e.terms++; e.terms > maxTerms || e.depth > maxNesting {
		return nil, fmt.Errorf("a target may have %d terms, nested %d deep", maxTerms, maxNesting)
	}
	switch {
	case len(e.words) == 0:
		return nil, errors.New("a term is missing at the end")
	case e.take("not"):
		negated, err := e.term()
		return func(machine Machine) bool { return !negated(machine) }, err
	case e.take("("):
		inner, err := e.anyOf()
		if err == nil && !e.take(")") {
			err = errors.New("a `)` is missing; parentheses need spaces around them")
		}
		return inner, err
	case isOperator(e.words[0]):
		return nil, fmt.Errorf("a term is missing before %q", e.words[0])
	}
	kind, pattern, delimiter := splitTerm(e.words[0])
	e.words = e.words[1:]
	return e.compile(kind, pattern, delimiter)
}
