package filter

import (
	"slices"

	"brine/internal/lang/glob"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

func patternFilters() py.Table {
	return py.Table{
		"regex_search": groupsOf((*pyre.Regexp).Search), "regex_match": groupsOf((*pyre.Regexp).Match),
		"regex_replace": regexReplace, "regex_escape": py.Converter(pyre.Escape),
		"check_whitelist_blacklist": checkLists,
	}
}

// pattern compiles text with the flags that the call's last arguments give.
func pattern(c *py.Call, text string) *pyre.Regexp {
	var flags pyre.Flags
	if c.Flag("ignorecase") {
		flags |= pyre.IgnoreCase
	}
	if c.Flag("multiline") {
		flags |= pyre.Multiline
	}
	// One match can take long, so the clock is read before each.
	c.Work(py.WorkPerCheck)
	return py.Must(pyre.Compile(text, flags))
}

func matchesWhole(pattern, text string) bool {
	return py.Must(py.Must(pyre.Compile(pattern, 0)).FullMatch(text)) != nil
}

func groupsOf(find func(*pyre.Regexp, string) (*pyre.Match, error)) py.Func {
	return func(c *py.Call) Value {
		if match := py.Must(find(pattern(c, c.Text("rgx")), c.SelfText())); match != nil {
			return match.Groups()
		}
		return nil
	}
}

func regexReplace(c *py.Call) Value {
	text, replacement := c.Text("rgx"), c.Text("val")
	replaced, _, err := pattern(c, text).Sub(c.SelfText(), replacement, 0)
	return py.Must(replaced, err)
}

func checkLists(c *py.Call) Value {
	patterns := func(name string) (texts []string) {
		if given := c.ValueOr(name, nil); value.Truthy(given) {
			for _, item := range py.Items(asSequence(given)) {
				texts = append(texts, c.NeedText(item))
			}
		}
		return texts
	}
	return Permitted(c.SelfText(), patterns("whitelist"), patterns("blacklist"))
}

// Permitted reports whether name matches none of denied and, unless it is empty, one of allowed.
// Each pattern is tried as a glob, and then as a regular expression for the whole name.
func Permitted(name string, allowed, denied []string) bool {
	matches := func(pattern string) bool {
		if glob.Match(pattern, name) {
			return true
		}
		expression, err := pyre.Compile(`\A`+pattern+`\Z`, 0)
		if err != nil {
			return false
		}
		match, _ := expression.Match(name) // A search that is given up has not matched.
		return match != nil
	}
	return !slices.ContainsFunc(denied, matches) && (len(allowed) == 0 || slices.ContainsFunc(allowed, matches))
}
