// Package target decides which machines an expression means, for top files, jobs and match.* alike.
package target

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"brine/internal/lang/glob"
	"brine/internal/lang/pyre"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

// Machine is what a target is matched against. Grains and Pillar are called only if the target reads them.
type Machine struct {
	ID     string
	Grains func() *value.Dict
	Pillar func() *value.Dict
}

// Matcher is a compiled target. It is safe for concurrent use.
type Matcher func(Machine) bool

// Options are what a target needs beside its own text.
type Options struct {
	// Nodegroups is the setting of that name. It may be nil.
	Nodegroups *value.Dict
	// Delimiter separates the keys of a grain or pillar. It defaults to ":".
	Delimiter string
}

// Kinds lists the types of target.
func Kinds() []string {
	return []string{"glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact", "ipcidr", "compound", "nodegroup"}
}

// Compile checks a target of one of the Kinds. The expression is text or, for list and compound, also a list.
func Compile(kind string, expression value.Value, options Options) (Matcher, error) {
	compiler := compiler{Options: options}
	return compiler.compile(kind, expression, cmp.Or(options.Delimiter, value.Delimiter))
}

// IDs returns the names in a target of the kind "list".
func IDs(expression value.Value) []string {
	if text, ok := expression.(string); ok {
		return strings.FieldsFunc(text, func(char rune) bool { return char == ',' || char == ' ' })
	}
	var ids []string
	for _, item := range value.OneOrMany(expression) {
		ids = append(ids, value.Str(item))
	}
	return ids
}

type compiler struct {
	Options
	// open holds the nodegroups being expanded, and terms counts what they expand to.
	open  []string
	terms int
}

func (c *compiler) compile(kind string, expression value.Value, delimiter string) (Matcher, error) {
	text := value.Str(expression)
	switch kind {
	case "glob":
		return func(machine Machine) bool { return glob.Match(text, machine.ID) }, nil
	case "pcre":
		matches, err := regexTest(text, 0)
		return func(machine Machine) bool { return matches(machine.ID) }, err
	case "list":
		listed := map[string]bool{}
		for _, id := range IDs(expression) {
			listed[id] = true
		}
		return func(machine Machine) bool { return listed[machine.ID] }, nil
	case "grain", "grain_pcre":
		query, err := newQuery(text, delimiter, strings.TrimPrefix(kind, "grain"))
		return func(machine Machine) bool { return query.matches(machine.Grains(), 0) }, err
	case "pillar", "pillar_pcre", "pillar_exact":
		query, err := newQuery(text, delimiter, strings.TrimPrefix(kind, "pillar"))
		return func(machine Machine) bool { return query.matches(machine.Pillar(), 0) }, err
	case "ipcidr":
		return subnet(text)
	case "compound":
		return c.compound(words(expression))
	case "nodegroup":
		return c.nodegroup(text)
	}
	return nil, fmt.Errorf("unknown type of target %q%s", kind, source.Suggest(kind, Kinds()))
}

func regexTest(pattern string, flags pyre.Flags) (func(string) bool, error) {
	regex, err := pyre.Compile(pattern, flags)
	return func(text string) bool {
		// A search that times out has not shown a match.
		match, _ := regex.Match(text)
		return match != nil
	}, err
}

func subnet(text string) (Matcher, error) {
	network, err := netip.ParsePrefix(text)
	if address, plainErr := netip.ParseAddr(text); plainErr == nil {
		network, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not an IP address or a subnet such as 10.0.0.0/8", text)
	}
	grain := "ipv6"
	if network.Addr().Is4() {
		grain = "ipv4"
	}
	return func(machine Machine) bool {
		for _, item := range value.OneOrMany(machine.Grains().At(grain)) {
			if address, err := netip.ParseAddr(value.Str(item)); err == nil && network.Contains(address.WithZone("")) {
				return true
			}
		}
		return false
	}, nil
}
