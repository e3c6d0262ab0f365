package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxNesting = 200

// translation rewrites Python's syntax as the engine's, which is that of .NET.
// Named groups become plain ones, so that all groups are numbered from left to right.
type translation struct {
	rest   string
	out    strings.Builder
	flags  Flags   // of the whole pattern
	scopes []Flags // in force outside any group, and then in each open group
	names  []string
}

func translate(pattern string, flags Flags) (*translation, error) {
	if flags&Locale != 0 {
		return nil, errors.New("cannot use LOCALE flag with a str pattern")
	}
	t := &translation{rest: pattern, flags: flags, scopes: []Flags{flags}, names: []string{""}}
	for t.rest != "" {
		if err := t.step(); err != nil {
			return nil, err
		}
		if t.flags != flags {
			return translate(pattern, t.flags) // (?i) applies to the whole pattern, wherever it stands.
		}
	}
	if len(t.scopes) > 1 {
		return nil, errors.New("missing ), unterminated subpattern")
	}
	return t, nil
}

func (t *translation) active() Flags {
	return t.scopes[len(t.scopes)-1]
}

func (t *translation) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translation) takeUntil(end string) (string, error) {
	taken, rest, found := strings.Cut(t.rest, end)
	if !found {
		return "", fmt.Errorf("missing %s", end)
	}
	t.rest = rest
	return taken, nil
}

func (t *translation) next() rune {
	char, size := decode(t.rest)
	t.rest = t.rest[size:]
	return char
}

func (t *translation) literal(char rune) {
	if char > 0xffff || char < utf8.RuneSelf && (isLetter(byte(char)) || isDigit(byte(char))) {
		t.out.WriteRune(char)
		return
	}
	fmt.Fprintf(&t.out, `\u%04x`, char)
}

func (t *translation) step() error {
	char := t.next()
	verbose := t.active()&Verbose != 0
	switch {
	case char == '\\':
		return t.escape(false)
	case char == '[':
		return t.class()
	case char == '(':
		return t.group()
	case char == ')':
		if len(t.scopes) == 1 {
			return errors.New("unbalanced parenthesis")
		}
		t.scopes = t.scopes[:len(t.scopes)-1]
		t.out.WriteByte(')')
	case char == '{':
		t.repeat()
	case verbose && char == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case verbose && strings.ContainsRune(" \t\n\r\v\f", char):
	case strings.ContainsRune(".^$*+?|", char):
		t.out.WriteRune(char)
	default:
		t.literal(char)
	}
	return nil
}

// repeat reads what follows a {, which is literal unless it starts a count.
func (t *translation) repeat() {
	size := countWhile(t.rest, len(t.rest), func(char byte) bool { return isDigit(char) || char == ',' })
	counts := t.rest[:size]
	if counts == "" || strings.Count(counts, ",") > 1 || !t.take(counts+"}") {
		t.literal('{')
		return
	}
	t.out.WriteString("{0" + counts + "}")
}

func (t *translation) class() error {
	t.out.WriteByte('[')
	if t.take("^") {
		t.out.WriteByte('^')
	}
	for first := true; first || !t.take("]"); first = false {
		if err := t.classMember(); err != nil {
			return err
		}
		if !strings.HasPrefix(t.rest, "-]") && t.take("-") {
			t.out.WriteByte('-')
			if err := t.classMember(); err != nil {
				return err
			}
		}
	}
	t.out.WriteByte(']')
	return nil
}

func (t *translation) classMember() error {
	if t.rest == "" {
		return errors.New("unterminated character set")
	}
	if t.take(`\`) {
		return t.escape(true)
	}
	t.literal(t.next())
	return nil
}

func (t *translation) escape(inClass bool) error {
	if t.rest == "" {
		return errors.New("bad escape (end of pattern)")
	}
	if char, size := octalEscape(t.rest, inClass); size > 0 {
		t.rest = t.rest[size:]
		t.literal(char)
		return nil
	}
	if size := countWhile(t.rest, 2, isDigit); size > 0 && !inClass {
		number := t.rest[:size]
		t.rest = t.rest[size:]
		return t.reference(`\k<%d>`, number)
	}
	char := t.next()
	switch {
	case strings.ContainsRune("afnrtv", char), char == 'b' && inClass, char == 'A' && !inClass:
		t.out.WriteString(`\` + string(char))
	case strings.ContainsRune("dDsSwW", char):
		t.category(char, inClass)
	case (char == 'b' || char == 'B') && !inClass:
		t.boundary(char)
	case char == 'Z' && !inClass:
		t.out.WriteString(`\z`)
	case strings.ContainsRune("xuU", char):
		return t.codePoint(char)
	case char < utf8.RuneSelf && (isLetter(byte(char)) || isDigit(byte(char))):
		return fmt.Errorf(`bad escape \%c`, char)
	default:
		t.literal(char)
	}
	return nil
}

func (t *translation) codePoint(kind rune) error {
	size := 2 << strings.IndexRune("xuU", kind)
	code, err := strconv.ParseUint(t.rest[:min(size, len(t.rest))], 16, 32)
	if err != nil || len(t.rest) < size || code > unicode.MaxRune {
		return fmt.Errorf(`incomplete escape \%c`, kind)
	}
	t.rest = t.rest[size:]
	t.literal(rune(code))
	return nil
}

func (t *translation) category(kind rune, inClass bool) {
	if t.active()&ASCII == 0 {
		t.out.WriteString(`\` + string(kind))
		return
	}
	const beyond = "-\U0010ffff"
	members := [...]string{
		`0-9`, `\x00-/:` + beyond,
		`\t-\r `, `\x00-\x08\x0e-\x1f!` + beyond,
		`0-9A-Z_a-z`, `\x00-/:-@\x5b-\x5e\x60{` + beyond,
	}[strings.IndexRune("dDsSwW", kind)]
	if !inClass {
		members = "(?-i:[" + members + "])"
	}
	t.out.WriteString(members)
}

func (t *translation) boundary(kind rune) {
	const word = `[0-9A-Z_a-z]`
	const edge = `(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `))`
	switch {
	case t.active()&ASCII == 0:
		t.out.WriteString(`\` + string(kind))
	case kind == 'b':
		t.out.WriteString(`(?:` + edge)
	default:
		t.out.WriteString(`(?!` + edge)
	}
}

func (t *translation) reference(format, name string) error {
	number, err := groupNumber(t.names, name)
	fmt.Fprintf(&t.out, format, number)
	return err
}

func (t *translation) open(opening string, flags Flags) error {
	if len(t.scopes) > maxNesting {
		return fmt.Errorf("groups nest more than %d deep", maxNesting)
	}
	t.out.WriteString(opening)
	t.scopes = append(t.scopes, flags)
	return nil
}

// group reads what follows a (.
func (t *translation) group() error {
	if !t.take("?") {
		t.names = append(t.names, "")
		return t.open("(", t.active())
	}
	for _, kind := range []string{":", "=", "!", "<=", "<!", ">"} {
		if t.take(kind) {
			return t.open("(?"+kind, t.active())
		}
	}
	switch {
	case t.take("P<"):
		return t.namedGroup()
	case t.take("#"):
		_, err := t.takeUntil(")")
		return err
	case t.take("P="):
		name, err := t.takeUntil(")")
		if err != nil {
			return err
		}
		return t.reference(`\k<%d>`, name)
	case t.take("("):
		name, err := t.takeUntil(")")
		if err != nil {
			return err
		}
		return errors.Join(t.reference(`(?(%d)`, name), t.open("", t.active()))
	}
	return t.inlineFlags()
}

func (t *translation) namedGroup() error {
	name, err := t.takeUntil(">")
	notInName := func(char rune) bool { return char != '_' && !unicode.IsLetter(char) && !unicode.IsDigit(char) }
	switch {
	case err != nil:
		return err
	case name == "" || isDigit(name[0]) || strings.ContainsFunc(name, notInName):
		return fmt.Errorf("bad group name '%s'", name)
	case slices.Contains(t.names, name):
		return fmt.Errorf("redefinition of group name '%s'", name)
	}
	t.names = append(t.names, name)
	return t.open("(", t.active())
}

// inlineFlags reads the rest of (?i) or (?i-s:.
func (t *translation) inlineFlags() error {
	var added, removed Flags
	opening := "(?"
	changed := &added
	for t.rest != "" {
		char := t.next()
		switch {
		case char == ')' && added != 0 && changed == &added:
			t.flags |= added
			return nil
		case char == ':':
			return t.open(strings.TrimSuffix(opening, "-")+":", (t.active()|added)&^removed)
		case char == '-' && changed == &added:
			changed = &removed
		case strings.ContainsRune("aimsux", char):
			flag, _ := ParseFlag(string(char))
			*changed |= flag
		default:
			return fmt.Errorf("unknown extension ?%c", char)
		}
		if strings.ContainsRune("ims-", char) {
			opening += string(char)
		}
	}
	return errors.New("unexpected end of pattern")
}
