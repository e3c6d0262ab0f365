package yaml

import (
	"strings"
	"testing"

	oracle "go.yaml.in/yaml/v3"

	"brine/internal/lang/value"
)

// fromNode gives the oracle's tree Salt's types. It reports false for what Salt treats in its own way.
func fromNode(node *oracle.Node) (value.Value, bool) {
	var members []value.Value
	for _, child := range node.Content {
		member, ok := fromNode(child)
		if !ok {
			return nil, false
		}
		members = append(members, member)
	}
	switch {
	case node.Kind == oracle.DocumentNode:
		return members[0], true
	case node.Kind == oracle.AliasNode:
		return fromNode(node.Alias)
	case node.Kind == oracle.SequenceNode:
		return value.NewList(members...), true
	case node.Kind == oracle.MappingNode:
		return value.DictOf(members...), true
	case node.Style != 0:
		return node.Value, true
	}
	return new(parser).typed(node.Value, 0), node.Value != "<<"
}

// The two grammars differ at their edges, so values are compared only where both accept the text.
func FuzzLoadAgainstYAMLv3(f *testing.F) {
	f.Add("a:\n- b: &x [1, {c: 'd''e'}]\n  ? f\n  : \"g\\n\n   h\"\n- >+\n  i\n\n   j\n- *x\n- k\n  l # m\r\n- |2-\n    n\n")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Load(text, nil)
		var root oracle.Node
		if err != nil || strings.ContainsAny(text, "!\ufeff") || oracle.Unmarshal([]byte(text), &root) != nil {
			return
		}
		if strings.ContainsAny(text, "[{") && strings.Contains(text, "?") {
			return // The oracle takes any ? between brackets for a key.
		}
		if want, ok := fromNode(&root); ok && value.Repr(got) != value.Repr(want) {
			t.Fatalf("%q: got %s, want %s", text, value.Repr(got), value.Repr(want))
		}
	})
}
