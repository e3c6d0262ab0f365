package msgpack

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"brine/internal/lang/json"
	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func TestStoredDictsAreStreamedAsPlainOnesAreDumped(t *testing.T) {
	machines := &value.Dict{}
	for i := range 400 {
		changes := value.DictOf("diff", strings.Repeat("a line é\n", i), "words", strings.Repeat("some words ", i%30), "none", &value.Dict{})
		machines.Set(fmt.Sprint("web", i), value.DictOf("steps", value.NewList(changes, i), "result", true))
	}
	machines.Set("empty", &value.Dict{})
	data, err := Marshal[value.Value](machines)
	if err != nil {
		t.Fatal(err)
	}
	check := func(name string, stream func(io.Writer, value.Value) ([]byte, error)) {
		whole, wholeErr := stream(nil, machines)
		stored, _ := Outline[value.Value](data, 1)
		var parts bytes.Buffer
		rest, err := stream(&parts, stored)
		if err != nil || wholeErr != nil || parts.Len() == 0 || parts.String()+string(rest) != string(whole) {
			t.Errorf("%s: %d+%d bytes differ from the %d of the whole: %v, %v", name, parts.Len(), len(rest), len(whole), err, wholeErr)
		}
	}
	for _, options := range []json.DumpOptions{{}, {Indent: new(4), SortKeys: true}} {
		check("json", func(to io.Writer, v value.Value) ([]byte, error) { return json.Stream(to, v, options) })
	}
	for _, options := range []yaml.DumpOptions{{}, {Layout: yaml.Block}} {
		check("yaml", func(to io.Writer, v value.Value) ([]byte, error) { return yaml.Stream(to, v, options) })
	}
}
