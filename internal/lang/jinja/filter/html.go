package filter

import (
	"net/url"
	"slices"
	"strings"

	"brine/internal/lang/jinja/py"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

func htmlFilters() py.Table {
	return py.Table{
		"escape": of(py.Escape), "e": of(py.Escape),
		"forceescape": of(func(v Value) py.Markup { return py.Escape(value.Str(v)) }),
		"safe":        of(func(v Value) py.Markup { return py.Markup(value.Str(v)) }),
		"striptags":   of(func(v Value) string { return py.StripTags(value.Str(v)) }),
		"urlencode":   urlEncode, "xmlattr": xmlAttributes, "urlize": linkURLs,
	}
}

func markupIfEscaping(c *py.Call, html string) Value {
	if c.Escaping {
		return py.Markup(html)
	}
	return html
}

func urlEncode(c *py.Call) Value {
	escape := func(v Value) string {
		if data, ok := v.(value.Bytes); ok {
			v = string(data)
		}
		return url.QueryEscape(value.Str(v))
	}
	if py.IsText(c.Self) || !py.IsIterable(c.Self) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(escape(c.Self))
	}
	if dict, ok := c.Self.(*value.Dict); ok {
		c.Self = value.Tuple(py.Pairs(dict))
	}
	return py.Join(py.Items(c.Self), "&", func(item Value) string { return py.Join(py.Unpack(item, 2), "=", escape) })
}

func xmlAttributes(c *py.Call) Value {
	attributes := py.Join(c.NeedDict(c.Self).Entries(), "", func(entry value.Entry) string {
		if entry.Value == nil || py.IsUndefined(entry.Value) {
			return ""
		}
		if strings.ContainsAny(c.NeedText(entry.Key), " \t\n\v\f\r/>=") {
			py.Fail("%s is not the name of an attribute", value.Repr(entry.Key))
		}
		return " " + string(py.Escape(entry.Key)) + `="` + string(py.Escape(entry.Value)) + `"`
	})
	if !value.Truthy(c.ValueOr("autospace", true)) {
		attributes = strings.TrimPrefix(attributes, " ")
	}
	return markupIfEscaping(c, attributes)
}

// linker turns the addresses in escaped text into links.
type linker struct {
	limit      int
	attributes string
	schemes    []Value
}

func linkURLs(c *py.Call) Value {
	l := linker{limit: c.IntOr("trim_url_limit", -1)}
	relations := []string{"noopener"}
	if c.Flag("nofollow") {
		relations = append(relations, "nofollow")
	}
	target := c.TextOr("target", "")
	relations = append(relations, strings.Fields(c.TextOr("rel", ""))...)
	slices.Sort(relations)
	l.attributes = ` rel="` + string(py.Escape(strings.Join(slices.Compact(relations), " "))) + `"`
	if target != "" {
		l.attributes += ` target="` + string(py.Escape(target)) + `"`
	}
	l.schemes = value.OneOrMany(c.ValueOr("extra_schemes", nil))
	linked, _, err := py.Must(pyre.Compile(`\S+`, 0)).SubFunc(string(py.Escape(c.Self)), func(word *pyre.Match) (string, error) {
		c.Step(1)
		return l.linkWord(word.Group(0)), nil
	}, 0)
	return markupIfEscaping(c, py.Must(linked, err))
}

func (l linker) linkWord(word string) string {
	parts := py.Must(py.Must(pyre.Compile(`((?:[(]|&lt;)*)(.*?)((?:[).,]|&gt;)*)`, 0)).FullMatch(word))
	head, address, tail := parts.Group(1), parts.Group(2), parts.Group(3)
	for _, pair := range [][2]string{{"(", ")"}, {"&lt;", "&gt;"}} {
		for open := strings.Count(address, pair[0]) - strings.Count(address, pair[1]); open > 0; open-- {
			if inside, rest, found := strings.Cut(tail, pair[1]); found {
				address = address + inside + pair[1]
				tail = rest
			}
		}
	}
	return head + l.link(address) + tail
}

func (l linker) link(address string) string {
	const (
		named   = `(https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})`
		bare    = `([\w%-]{2,63}\.)+(com|edu|gov|info|int|mil|net|org)`
		numeric = `https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\])`
		web     = `(?i)(` + named + `|` + bare + `|` + numeric + `)(:\d{1,5})?([/?#].*)?`
		email   = `(?!www\.)[^@:]\S*@\w[\w.-]*\.\w+`
	)
	mailbox := strings.TrimPrefix(address, "mailto:")
	switch {
	case matchesWhole(web, address):
		href := address
		shown := []rune(address)
		if !strings.HasPrefix(href, "http://") && !strings.HasPrefix(href, "https://") {
			href = "https://" + href
		}
		if l.limit >= 0 && len(shown) > l.limit {
			address = string(shown[:l.limit]) + "..."
		}
		return `<a href="` + href + `"` + l.attributes + ">" + address + "</a>"
	case !strings.Contains(mailbox, ":") && matchesWhole(email, mailbox):
		return `<a href="mailto:` + mailbox + `">` + mailbox + "</a>"
	}
	for _, scheme := range l.schemes {
		if rest, found := strings.CutPrefix(address, value.Str(scheme)); found && rest != "" {
			return `<a href="` + address + `"` + l.attributes + ">" + address + "</a>"
		}
	}
	return address
}
