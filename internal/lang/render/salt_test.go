package render_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"brine/internal/lang/render"
	"brine/internal/lang/source"
)

// recorded returns the templates of testdata/salt.txt, each with what Salt 3007.1 made of it: a JSON string, or "error".
func recorded(t testing.TB) (cases [][2]string) {
	t.Helper()
	data, err := os.ReadFile("testdata/salt.txt")
	if err != nil {
		t.Fatal(err)
	}
	for entry := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
		template, result, _ := strings.Cut(entry, "\n")
		cases = append(cases, [2]string{template, result})
	}
	return cases
}

func TestTemplatesGiveWhatSaltGives(t *testing.T) {
	local := time.Local
	time.Local = time.UTC
	defer func() { time.Local = local }()
	renderer := newRenderer(t, render.Settings{})
	for _, c := range recorded(t) {
		document, err := renderer.Data(t.Context(), tree{}, snippet(c[0]))
		var want string
		if json.Unmarshal([]byte(c[1]), &want) != nil {
			if source.PositionOf(err).File == nil {
				t.Errorf("%s\n got %q, %v\nwant an error with a place", c[0], document.Data, err)
			}
		} else if document.Data != want {
			t.Errorf("%s\n got %q, %v\nwant %q", c[0], document.Data, err, want)
		}
	}
}

// FuzzRender looks for panics and hangs, and for errors with no place, in the parser and the evaluator.
func FuzzRender(f *testing.F) {
	for _, c := range recorded(f) {
		f.Add(c[0], false)
	}
	f.Add("% for x in [1]: ## c\n  {% raw %} a\n{% endraw %}\n% endfor\n{% include 'lib' %}", true)
	f.Add("{% extends 'lib' %}{% block b %}{{ super() }}{% endblock %}{% from 'lib' import m with context %}", true)
	plain, unusual := newRenderer(f, render.Settings{}), newRenderer(f, lineSettings())
	files := tree{"lib": "{% macro m(a) %}{{ a }}{% endmacro %}{% block b %}x{% endblock %}"}
	f.Fuzz(func(t *testing.T, text string, useUnusual bool) {
		renderer := plain
		if useUnusual {
			renderer = unusual
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		document, err := renderer.Data(ctx, files, snippet(text))
		if err == nil {
			_ = document.Locator.Locate(len(text) / 2).Quote()
		} else if ctx.Err() == nil && source.PositionOf(err).File == nil {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
