package py

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/jinja/syntax"
	"brine/internal/lang/value"
)

func textMethods() Table {
	return Table{
		"upper": Converter(Upper), "lower": Converter(Lower), "capitalize": Converter(Capitalize),
		"title": Converter(title), "swapcase": Converter(swapCase),
		"casefold": Converter(func(text string) string { return strings.ToLower(Upper(text)) }),

		"isalpha": every(unicode.IsLetter), "isdecimal": every(unicode.IsDigit), "isnumeric": every(unicode.IsNumber),
		"isspace": every(IsSpace), "isdigit": every(isDigit),
		"isalnum": every(func(char rune) bool { return unicode.IsLetter(char) || unicode.IsNumber(char) }),
		"islower": Converter(IsLower), "isupper": Converter(IsUpper),
		"istitle":      Converter(func(text string) bool { return strings.ContainsFunc(text, isCased) && title(text) == text }),
		"isascii":      Converter(isASCII),
		"isprintable":  Converter(func(text string) bool { return all(text, unicode.IsPrint) }),
		"isidentifier": Converter(isIdentifier),

		"strip":  stripper(strings.TrimFunc),
		"lstrip": stripper(strings.TrimLeftFunc), "rstrip": stripper(strings.TrimRightFunc),
		"removeprefix": func(c *Call) Value { return strings.TrimPrefix(c.SelfText(), c.Text("prefix")) },
		"removesuffix": func(c *Call) Value { return strings.TrimSuffix(c.SelfText(), c.Text("suffix")) },

		"startswith": affixTest(strings.HasPrefix), "endswith": affixTest(strings.HasSuffix),
		"find": finder(strings.Index, false), "rfind": finder(strings.LastIndex, false),
		"index": finder(strings.Index, true), "rindex": finder(strings.LastIndex, true),
		"count": countText,

		"split": splitter(false), "rsplit": splitter(true),
		"partition": partitioner(false), "rpartition": partitioner(true),
		"splitlines": func(c *Call) Value { return value.ListOf(SplitLines(c.SelfText(), c.Flag("keepends"))) },
		"join":       joinText,
		"replace":    func(c *Call) Value { return Replace(c.SelfText(), c.Text("old"), c.Text("new"), c.IntOr("count", -1)) },

		"ljust": padder('<'), "rjust": padder('>'), "zfill": zeroFill, "expandtabs": expandTabs,
		"center": func(c *Call) Value { return Center(c.SelfText(), c.Int("width"), fillArgument(c)) },

		"format":     func(c *Call) Value { return c.braceFormat(c.SelfText(), c.Rest(), c.Keywords(), false) },
		"format_map": func(c *Call) Value { return c.braceFormat(c.SelfText(), nil, c.NeedDict(c.Value("mapping")), false) },
		"maketrans":  makeTranslation, "translate": translate,
		"encode": func(c *Call) Value {
			return Encode(c.SelfText(), c.TextOr("encoding", "utf-8"), c.TextOr("errors", "strict"))
		},
	}
}

// Converter makes a method or a filter of a function of text.
func Converter[T any](convert func(string) T) Func {
	return func(c *Call) Value { return convert(c.SelfText()) }
}

// IsSpace is str.isspace for one character.
func IsSpace(char rune) bool {
	return syntax.IsSpace(char)
}

// TrimSpace is str.strip.
func TrimSpace(text string) string {
	return strings.TrimFunc(text, IsSpace)
}

// Strippable reads the argument of strip, and returns the test of what is to be stripped.
func (c *Call) Strippable() func(rune) bool {
	chars := c.ValueOr("chars", nil)
	if chars == nil {
		return IsSpace
	}
	set := c.NeedText(chars)
	return func(char rune) bool {
		c.Work(len(set))
		return strings.ContainsRune(set, char)
	}
}

func stripper(trim func(string, func(rune) bool) string) Func {
	return func(c *Call) Value { return trim(c.SelfText(), c.Strippable()) }
}

// window reads the start and end arguments of a search. It returns that part of Self and its index, or -1.
func window(c *Call) (string, int) {
	text := c.SelfText()
	start := c.IntOr("start", 0)
	end := c.IntOr("end", math.MaxInt)
	if start == 0 && end == math.MaxInt {
		return text, 0
	}
	length := utf8.RuneCountInString(text)
	picked := newSpan(length, start, end, nil)
	if start > length || picked.start > picked.stop {
		return "", -1
	}
	return text[byteOffset(text, picked.start):byteOffset(text, picked.stop)], picked.start
}

func affixTest(has func(text, affix string) bool) Func {
	return func(c *Call) Value {
		wanted := c.Value("affix")
		text, start := window(c)
		matches := func(affix Value) bool { return has(text, c.NeedText(affix)) && start >= 0 }
		if choices, ok := wanted.(value.Tuple); ok {
			return slices.ContainsFunc(choices, matches)
		}
		return matches(wanted)
	}
}

func finder(search func(text, part string) int, required bool) Func {
	return func(c *Call) Value {
		part := c.Text("sub")
		text, start := window(c)
		if offset := search(text, part); offset >= 0 && start >= 0 {
			return start + utf8.RuneCountInString(text[:offset])
		}
		if required {
			Fail("the text does not contain %q", part)
		}
		return -1
	}
}

func countText(c *Call) Value {
	part := c.Text("sub")
	if text, start := window(c); start >= 0 {
		return strings.Count(text, part)
	}
	return 0
}

func separator(c *Call, given Value) string {
	text := c.NeedText(given)
	if text == "" {
		Fail("the separator of %s cannot be empty", c.Name)
	}
	return text
}

func cut(text, separator string, fromRight bool) (part, rest string, found bool) {
	if !fromRight {
		return strings.Cut(text, separator)
	}
	if index := strings.LastIndex(text, separator); index >= 0 {
		return text[index+len(separator):], text[:index], true
	}
	return text, "", false
}

func splitter(fromRight bool) Func {
	return func(c *Call) Value {
		text := c.SelfText()
		given := c.ValueOr("sep", nil)
		limit := c.IntOr("maxsplit", -1)
		var parts []Value
		if given == nil {
			parts = splitWords(text, limit, fromRight)
		} else {
			mark := separator(c, given)
			parts = make([]Value, 0, min(strings.Count(text, mark)+1, MaxItems))
			for ; limit != 0; limit-- {
				part, rest, found := cut(text, mark, fromRight)
				if !found {
					break
				}
				parts = append(parts, part)
				text = rest
				CheckItems(len(parts))
			}
			parts = append(parts, text)
		}
		if fromRight {
			slices.Reverse(parts)
		}
		return value.NewList(parts...)
	}
}

func splitWords(text string, limit int, fromRight bool) (words []Value) {
	trim := strings.TrimLeftFunc
	if fromRight {
		trim = strings.TrimRightFunc
	}
	for text = trim(text, IsSpace); text != ""; limit-- {
		rest := ""
		if limit != 0 {
			rest = trim(text, func(char rune) bool { return !IsSpace(char) })
		}
		if fromRight {
			words = append(words, text[len(rest):])
		} else {
			words = append(words, text[:len(text)-len(rest)])
		}
		CheckItems(len(words))
		text = trim(rest, IsSpace)
	}
	return words
}

func partitioner(fromRight bool) Func {
	return func(c *Call) Value {
		mark := separator(c, c.Value("sep"))
		part, rest, found := cut(c.SelfText(), mark, fromRight)
		if !found {
			mark = ""
		}
		if fromRight {
			return value.Tuple{rest, mark, part}
		}
		return value.Tuple{part, mark, rest}
	}
}

// SplitLines is str.splitlines.
func SplitLines(text string, keepEnds bool) (lines []string) {
	for text != "" {
		end := strings.IndexFunc(text, isLineBreak)
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines = append(lines, text[:end])
		text = text[next:]
		CheckItems(len(lines))
	}
	return lines
}

func isLineBreak(char rune) bool {
	return (char >= '\n' && char <= '\r') || (char >= 0x1c && char <= 0x1e) || char == 0x85 || char == 0x2028 || char == 0x2029
}

func joinText(c *Call) Value {
	return Join(Items(c.Value("iterable")), c.SelfText(), c.NeedText)
}

// Join joins the text of items, and stops as soon as the result is too large.
func Join[T any](items []T, separator string, text func(T) string) string {
	var joined strings.Builder
	for i, item := range items {
		if i > 0 {
			joined.WriteString(separator)
		}
		joined.WriteString(text(item))
		CheckText(joined.Len())
	}
	return joined.String()
}

// Replace is str.replace. A negative limit is none.
func Replace(text, old, replacement string, limit int) string {
	if growth := len(replacement) - len(old); growth > 0 {
		count := strings.Count(text, old)
		if limit >= 0 {
			count = min(count, limit)
		}
		CheckText(len(text) + count*growth)
	}
	return strings.Replace(text, old, replacement, limit)
}

// pad fills text out to width, aligned by '<', '>' or '^'.
func pad(text string, width int, align byte, fill string) string {
	missing := max(width, 0) - utf8.RuneCountInString(text)
	left := 0
	switch align {
	case '>':
		left = missing
	case '^':
		left = missing / 2
	}
	return Repeat(fill, left) + text + Repeat(fill, missing-left)
}

func fillArgument(c *Call) string {
	fill := c.TextOr("fillchar", " ")
	if utf8.RuneCountInString(fill) != 1 {
		Fail("%s fills with exactly one character", c.Name)
	}
	return fill
}

func padder(align byte) Func {
	return func(c *Call) Value { return pad(c.SelfText(), c.Int("width"), align, fillArgument(c)) }
}

// Center is str.center, which puts an odd character on the left if width is odd.
func Center(text string, width int, fill string) string {
	if width%2 == 1 {
		text = pad(text, width-1, '^', fill)
		return pad(text, width, '>', fill)
	}
	return pad(text, width, '^', fill)
}

func zeroFill(c *Call) Value {
	sign, digits := cutSign(c.SelfText())
	return sign + pad(digits, max(c.Int("width"), 0)-len(sign), '>', "0")
}

func expandTabs(c *Call) Value {
	size := c.IntOr("tabsize", 8)
	column := 0
	var expanded strings.Builder
	for _, char := range c.SelfText() {
		if char != '\t' {
			expanded.WriteRune(char)
			column++
			if char == '\n' || char == '\r' {
				column = 0
			}
		} else if size > 0 {
			expanded.WriteString(Repeat(" ", size-column%size))
			column = 0
			CheckText(expanded.Len())
		}
	}
	return expanded.String()
}

func makeTranslation(c *Call) Value {
	table := value.NewDict(0)
	from := c.Value("x")
	if pairs, ok := from.(*value.Dict); ok {
		for key, replacement := range pairs.All() {
			if text, ok := Text(key); ok {
				char, _ := utf8.DecodeRuneInString(text)
				key = int(char)
			}
			table.Set(key, replacement)
		}
		return table
	}
	old, replacements := []rune(c.NeedText(from)), []rune(c.Text("y"))
	if len(old) != len(replacements) {
		Fail("the first two arguments of maketrans must be of one length")
	}
	for i, char := range old {
		table.Set(int(char), int(replacements[i]))
	}
	for _, char := range c.TextOr("z", "") {
		table.Set(int(char), nil)
	}
	return table
}

func translate(c *Call) Value {
	table := c.NeedDict(c.Value("table"))
	return Join([]rune(c.SelfText()), "", func(char rune) string {
		replacement, found := table.Lookup(int(char))
		if code, ok := replacement.(int); ok {
			char = rune(code)
		} else if replacement != nil {
			return c.NeedText(replacement)
		} else if found {
			return ""
		}
		return string(char)
	})
}
