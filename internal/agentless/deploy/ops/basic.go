package ops

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

var errBackReference = errors.New(`back-references such as \1 are not supported in a pattern`)

// compileBasic compiles a POSIX basic regular expression, with GNU's additions, as grep and sed take them.
func compileBasic(pattern string, ignoreCase bool) (*regexp.Regexp, error) {
	basic := basicTranslator{rest: pattern, atom: noAtom, atStart: true}
	var err error
	for basic.rest != "" && err == nil {
		err = basic.next()
	}
	var compiled *regexp.Regexp
	if err == nil {
		compiled, err = regexp.Compile(flag(ignoreCase, "(?i)") + string(basic.out))
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %q: %w", pattern, err)
	}
	compiled.Longest()
	return compiled, nil
}

const noAtom = -1

// basicTranslator rewrites a basic regular expression in Go's syntax.
type basicTranslator struct {
	rest string
	out  []byte
	// atom is where, in out, the thing that a `*` would repeat begins. groups has the same for each open group.
	atom   int
	groups []int
	// atStart is true where `^` is an anchor.
	atStart, repeated bool
}

var basicSyntax = sync.OnceValue(func() (syntax struct{ bracket, member, interval *regexp.Regexp }) {
	const member = `\[:\w+:\]|\[\..\.\]|\[=.=\]`
	syntax.bracket = regexp.MustCompile(`^\[(\^?\]?)((?:` + member + `|[^\]])*)\]`)
	syntax.member = regexp.MustCompile(member + `|[\\\[]`)
	syntax.interval = regexp.MustCompile(`^0*(\d*)(?:(,)(\d*))?\\\}`)
	return syntax
})

func (b *basicTranslator) take() string {
	_, size := utf8.DecodeRuneInString(b.rest)
	char := b.rest[:size]
	b.rest = b.rest[size:]
	return char
}

func (b *basicTranslator) addAtom(text string) {
	b.atom, b.repeated = len(b.out), false
	b.out = append(b.out, text...)
}

func (b *basicTranslator) addOperator(text string) {
	b.atom, b.out = noAtom, append(b.out, text...)
}

// repeat groups what is already repeated, since Go refuses `a**` and gives `a+?` another meaning.
func (b *basicTranslator) repeat(operator string) {
	if b.repeated {
		b.out = append(b.out[:b.atom], "(?:"+string(b.out[b.atom:])+")"...)
	}
	b.out, b.repeated = append(b.out, operator...), true
}

func (b *basicTranslator) next() error {
	if b.rest[0] == '[' {
		return b.bracket()
	}
	atStart := b.atStart
	b.atStart = false
	switch char := b.take(); {
	case char == `\`:
		return b.escape(b.take())
	case char == ".":
		b.addAtom(char)
	case char == "*" && b.atom != noAtom:
		b.repeat(char)
	case char == "^" && atStart, char == "$" && (b.rest == "" || strings.HasPrefix(b.rest, `\)`) || strings.HasPrefix(b.rest, `\|`)):
		b.addOperator(char)
	default:
		b.addAtom(regexp.QuoteMeta(char))
	}
	return nil
}

func (b *basicTranslator) escape(char string) error {
	switch {
	case char == "":
		return errors.New("it ends in a backslash")
	case strings.ContainsAny(char, "123456789"):
		return errBackReference
	case char == "(":
		b.groups = append(b.groups, len(b.out))
		fallthrough
	case char == "|":
		b.addOperator(char)
		b.atStart = true
	case char == ")":
		last := len(b.groups) - 1
		if last < 0 {
			return errors.New(`a \) has no \(`)
		}
		b.addAtom(char)
		b.atom, b.groups = b.groups[last], b.groups[:last]
	case (char == "+" || char == "?") && b.atom != noAtom:
		b.repeat(char)
	case char == "{" && b.atom != noAtom:
		return b.interval()
	case strings.ContainsAny(char, "<>bB`'"):
		b.addOperator(cmp.Or(map[string]string{"B": `\B`, "`": "^", "'": "$"}[char], `\b`))
	case char == "s" || char == "S":
		b.addAtom("[" + flag(char == "S", "^") + "[:space:]]")
	case strings.ContainsAny(char, "wWnt"):
		b.addAtom(`\` + char)
	default:
		b.addAtom(regexp.QuoteMeta(char))
	}
	return nil
}

func (b *basicTranslator) interval() error {
	match := basicSyntax().interval.FindStringSubmatch(b.rest)
	if match == nil || match[0] == `\}` {
		return errors.New(`a \{ must be followed by a count and \}`)
	}
	b.rest = b.rest[len(match[0]):]
	most := cmp.Or(strings.TrimLeft(match[3], "0"), flag(match[3] != "", "0"))
	b.repeat("{" + cmp.Or(match[1], "0") + match[2] + most + "}")
	return nil
}

// bracket translates `[...]`, where a backslash is an ordinary character.
func (b *basicTranslator) bracket() error {
	match := basicSyntax().bracket.FindStringSubmatch(b.rest)
	if match == nil || match[0] == "[]" || match[0] == "[^]" {
		return errors.New("a [ has no ]")
	}
	members := basicSyntax().member.ReplaceAllStringFunc(match[2], func(member string) string {
		if strings.HasPrefix(member, "[:") {
			return member
		}
		if len(member) > 1 {
			member = member[2:]
		}
		char, _ := utf8.DecodeRuneInString(member)
		return fmt.Sprintf(`\x{%x}`, char)
	})
	b.rest, b.atStart = b.rest[len(match[0]):], false
	b.addAtom("[" + match[1] + members + "]")
	return nil
}
