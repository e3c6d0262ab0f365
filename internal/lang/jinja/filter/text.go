package filter

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/textwrap"
	"brine/internal/lang/value"
)

func textFilters() py.Table {
	return py.Table{
		"upper": ofStr(py.Upper), "lower": ofStr(py.Lower), "capitalize": ofStr(py.Capitalize),
		"string": ofStr(func(text string) string { return text }),
		"title":  of(titleWords), "wordcount": of(countWords), "skip": of(func(Value) string { return "" }),
		"trim": trim, "replace": replace, "format": format, "indent": indent, "truncate": truncate, "wordwrap": wordWrap,
		"center": func(c *py.Call) Value {
			return keepMarkup(c.Self, py.Center(value.Str(c.Self), c.IntOr("width", 80), " "))
		},

		"quote": quote, "to_snake_case": py.Converter(snakeCase), "to_camelcase": camelCase, "path_join": joinPath,
		"contains_whitespace": py.Converter(func(text string) bool { return strings.ContainsFunc(text, py.IsSpace) }),
		"to_bytes":            func(c *py.Call) Value { return encoder(c)(c.Self, true) },
	}
}

// titleWords differs from str.title: only white space, a hyphen or an opening bracket starts a word.
func titleWords(v Value) string {
	atStart := true
	return strings.Map(func(char rune) rune {
		convert := unicode.ToLower
		if atStart {
			convert = unicode.ToUpper
		}
		atStart = py.IsSpace(char) || strings.ContainsRune("-([{<", char)
		return convert(char)
	}, value.Str(v))
}

func isWordChar(char rune) bool {
	return char == '_' || unicode.IsLetter(char) || unicode.IsNumber(char)
}

func countWords(v Value) (count int) {
	for range strings.FieldsFuncSeq(value.Str(v), func(char rune) bool { return !isWordChar(char) }) {
		count++
	}
	return count
}

func trim(c *py.Call) Value {
	return keepMarkup(c.Self, strings.TrimFunc(value.Str(c.Self), c.Strippable()))
}

func replace(c *py.Call) Value {
	old := c.Value("old")
	replacement := c.Value("new")
	count := c.IntOr("count", -1)
	if c.Escaping && (py.IsMarkup(c.Self) || py.IsMarkup(old) || py.IsMarkup(replacement)) {
		return py.Markup(py.Replace(string(py.Escape(c.Self)), value.Str(old), string(py.Escape(replacement)), count))
	}
	return py.Replace(value.Str(c.Self), value.Str(old), value.Str(replacement), count)
}

func format(c *py.Call) Value {
	text := keepMarkup(c.Self, value.Str(c.Self))
	if len(c.Args) == 0 && c.Named.Len() > 0 {
		return c.Modulo(text, c.Keywords())
	}
	return c.Modulo(text, value.Tuple(c.Rest()))
}

func indent(c *py.Call) Value {
	width := c.ValueOr("width", 4)
	first := c.Flag("first")
	blank := c.Flag("blank")
	margin, isText := py.Text(width)
	if !isText {
		margin = py.Repeat(" ", py.NeedInt(width))
	}
	index := -1
	return keepMarkup(c.Self, py.Join(py.SplitLines(c.SelfText()+"\n", false), "\n", func(line string) string {
		index++
		if (index == 0 && first) || (index > 0 && (blank || line != "")) {
			return margin + line
		}
		return line
	}))
}

func truncate(c *py.Call) Value {
	length := c.IntOr("length", 255)
	killWords := c.Flag("killwords")
	end := c.TextOr("end", "...")
	leeway := c.IntOr("leeway", 5)
	keep := length - utf8.RuneCountInString(end)
	if length < 0 || keep < 0 || leeway < 0 {
		py.Fail("truncate needs a length that fits its end, and a leeway that is not negative")
	}
	if size, ok := py.Len(c.Self); ok && size-leeway <= length {
		return c.Self
	}
	text := string([]rune(c.SelfText())[:keep])
	if space := strings.LastIndexByte(text, ' '); space >= 0 && !killWords {
		text = text[:space]
	}
	return c.Add(keepMarkup(c.Self, text), end)
}

func wordWrap(c *py.Call) Value {
	wrapper := textwrap.Wrapper{Width: c.IntOr("width", 79), KeepWords: !value.Truthy(c.ValueOr("break_long_words", true))}
	newline := c.TextOr("wrapstring", "\n")
	wrapper.KeepHyphens = !value.Truthy(c.ValueOr("break_on_hyphens", true))
	if wrapper.Width <= 0 {
		py.Fail("wordwrap needs a width above 0")
	}
	return py.Join(py.SplitLines(c.SelfText(), false), newline, func(paragraph string) string {
		c.Work(py.CheckItems(len(paragraph)))
		return py.Join(wrapper.Lines(paragraph), newline, func(line string) string { return line })
	})
}

func quote(c *py.Call) Value {
	if !value.Truthy(c.Self) {
		return "''"
	}
	return ShellQuote(c.SelfText())
}

// ShellQuote makes text one word of a POSIX shell, as Python's shlex.quote does.
func ShellQuote(text string) string {
	unsafe := func(char rune) bool {
		return char > unicode.MaxASCII || (!isWordChar(char) && !strings.ContainsRune("@%+=:,./-", char))
	}
	if text != "" && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

func snakeCase(text string) string {
	var snake strings.Builder
	chars := []rune(text)
	for i, char := range chars {
		if i > 0 && unicode.IsUpper(char) && (unicode.IsLower(chars[i-1]) || (i+1 < len(chars) && unicode.IsLower(chars[i+1]))) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(char))
	}
	return snake.String()
}

func camelCase(c *py.Call) Value {
	first, rest, _ := strings.Cut(c.SelfText(), "_")
	if c.Flag("uppercamel") {
		first = py.Capitalize(first)
	}
	return first + py.Join(strings.Split(rest, "_"), "", py.Capitalize)
}

func joinPath(c *py.Call) Value {
	c.Keyword("use_posixpath")
	parts := append([]Value{c.Self}, c.Rest()...)
	return path.Clean(py.Join(parts, "/", func(part Value) string { return path.Clean(c.NeedBytes(part)) }))
}

// encoder reads the arguments of an encoding filter, and returns what encodes one value.
func encoder(c *py.Call) func(v Value, required bool) Value {
	encoding, onError := c.TextOr("encoding", "utf-8"), c.TextOr("errors", "strict")
	return func(v Value, required bool) Value {
		if is[value.Bytes](v) || (!required && !py.IsText(v)) {
			return v
		}
		return py.Encode(c.NeedText(v), encoding, onError)
	}
}
