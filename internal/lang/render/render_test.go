package render_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"brine/internal/lang/render"
	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

func lineSettings() render.Settings {
	return render.Settings{
		TrimBlocks: true, LstripBlocks: true, AllowUndefined: true,
		JinjaEnv: value.DictOf("line_statement_prefix", "%", "line_comment_prefix", "##"),
	}
}

func TestPipes(t *testing.T) {
	const secret = "-----BEGIN PGP MESSAGE----- s3 -----END PGP MESSAGE-----"
	renderer := newRenderer(t, render.Settings{})
	for text, want := range map[string]string{
		"a: {{ 1 + 1 }}":                        "{'a': 2}",
		" \n":                                   "{}",
		"{# nothing #}":                         "{}",
		"\ufeff#!yaml\r\na: '{{ x }}'\r\n":      "{'a': '{{ x }}'}",
		"#!json_jinja\n[{{ 1 }}]":               "[1]",
		"#!/bin/sh\na: 1":                       "{'a': 1}",
		"#!jinja\r\n{{ 1 }}\r\n":                `'#!jinja\r\n1\r\n'`,
		"#!text\n{{":                            `'#!text\n{{'`,
		"#!yaml|gpg\na: [x " + secret + "]":     "{'a': ['x s3']}",
		"#!gpg | yaml\na: " + secret + "\nb: 1": "{'a': 's3', 'b': 1}",
	} {
		document, err := renderer.Data(t.Context(), tree{}, stateFile(tree{"a.sls": text}, "a.sls"))
		if got := value.Repr(document.Data); got != want || err != nil {
			t.Errorf("%q gave %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestOptions(t *testing.T) {
	for _, c := range []struct {
		settings   render.Settings
		text, want string
	}{
		{lineSettings(), "  {% if 1 %}\n  a\n  {%+ endif +%}\nb\n  {# c #}\n  {{ nope }}|", "  a\n  \nb\n  |"},
		{lineSettings(), "  % for x in [1,\n 2]:\n\n{{ x }} % a  ## b\n% endfor\n", "1 % a\n2 % a\n\n"},
		{render.Settings{JinjaEnv: value.DictOf("newline_sequence", "\r\n", "KEEP_TRAILING_NEWLINE", true)}, "a\nb\n", "a\r\nb\r\n\n"},
		{render.Settings{JinjaEnv: value.DictOf("block_start_string", "<%", "variable_start_string", "<%=", "variable_end_string", "%>",
			"block_end_string", "%>")}, "<% if 1 %><%= 2 %>{{<% endif %>", "2{{"},
		{render.Settings{JinjaSLSEnv: value.DictOf("trim_blocks", true)}, "{% if 1 %}\na{% endif %}", "\na"},
		{render.Settings{}, "\ufeffa\r\n{{ sls is defined }}\r\n", "\ufeffa\nFalse\n"},
	} {
		if got, err := newRenderer(t, c.settings).Text(t.Context(), tree{}, "jinja", snippet(c.text)); got != c.want {
			t.Errorf("%q gave %q, %v; want %q", c.text, got, err, c.want)
		}
	}
}

func TestErrorsSayWhereAndWhat(t *testing.T) {
	files := tree{
		"app/lib.jinja": "{% set port = 80 %}\n{% macro bad() %}{{ 1 // 0 }}{% endmacro %}\n{% macro pair() %}b: c: d{% endmacro %}",
		"app/bad.yaml":  "{% set x = 1 %}\na: 1\n b: 2\n",
		"app/open":      "\n{% if 1 %}",
	}
	renderer := newRenderer(t, render.Settings{Denied: []string{"json"}})
	for text, want := range map[string]string{
		"\r\n{{ grians.id }}":                               `app/init.sls:2:4: "grians" is undefined; did you mean "grains"?`,
		"{% set x = pillar.sitte %}\n{{ x }}":               `app/init.sls:1:19: this dict has no key "sitte"; did you mean "site"?|reached from app/init.sls:2:4`,
		"{{ 'a'.splitt() }}":                                `:1:8: this str has no attribute "splitt"; did you mean "split"?`,
		"{{ 1 | yamll }}":                                   `:1:8: unknown filter "yamll"; did you mean "yaml"?`,
		"{{ 1 is strng }}":                                  `:1:9: unknown test "strng"; did you mean "string"?`,
		"{{ salt.test.ecko(1) }}":                           `:1:14: the function "test.ecko" is not available; did you mean "test.echo"?`,
		"{% for x in y %}\n{% endif %}":                     `:2:4: unexpected "endif": the "for" on line 1 needs "endfor" first`,
		"{% from './lib.jinja' import prot %}{{ prot }}":    `app/lib.jinja does not set "prot"`,
		"{% import 'app/lib.jinja' as l %}\n{{ l.bad() }}":  `app/lib.jinja:2:23: division by zero|reached from app/init.sls:2:6`,
		"{% import 'app/lib.jinja' as l %}\n{{ l.pair() }}": `app/lib.jinja:3:23: `,
		"{% import_yaml './bad.yaml' as d %}":               `app/bad.yaml:3:3: |reached from app/init.sls:1:4`,
		"{% load_yaml as d %}\na: b: c\n{% endload %}":      `app/init.sls:2:5: `,
		"{% include 'app/open' %}":                          `app/open:2:4: this "if" has no "endif"|reached from app/init.sls:1:12`,
		"{% include '../../etc/passwd' ignore missing %}[":  `app/init.sls:1:`,
		"{% for i in [1, 2] %}\n\nk: {{ i }}\n{% endfor %}": `app/init.sls:3:1: `,
		"#!stateconf\n":                                     `app/init.sls:1:1: the renderer "stateconf" is not supported`,
		"#!yaml_mako\n":                                     `the renderer "mako" is not supported`,
		"#!json\n{}":                                        `forbids the renderer "json"`,
		"#!yaml|jinja\na: 1":                                `the renderer jinja needs text`,
		"{{ salt['pillar.get'](x, 1) }}":                    `"x" is undefined`,
		"{{ salt['pillar.get']('absent', x) }}":             `"x" is undefined`,
		"{{ salt['test.echo'](x) }}":                        `"x" is undefined`,
		"#!yaml|gpg\nk: -----BEGIN PGP MESSAGE----- bad -----END PGP MESSAGE-----": `app/init.sls:2:1: refused`,
	} {
		files["app/init.sls"] = text
		_, err := renderer.Data(t.Context(), files, stateFile(files, "app/init.sls"))
		for part := range strings.SplitSeq(want, "|") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%q gave %v; want %s", text, err, part)
			}
		}
	}
}

func TestCausesStayReachable(t *testing.T) {
	renderer := newRenderer(t, render.Settings{})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	files := tree{"lib": "{% do salt['test.refuse']() %}"}
	if _, err := renderer.Data(t.Context(), files, snippet("{% import 'lib' as l %}")); !errors.Is(err, errRefused) {
		t.Errorf("a function's error became %v", err)
	}
	if _, err := renderer.Data(t.Context(), files, snippet("{% import 'absent' as l %}")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file became %v", err)
	}
	if _, err := renderer.Data(cancelled, files, snippet("a")); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling became %v", err)
	}
}

func TestKeysAreLocatedInTheTemplate(t *testing.T) {
	files := tree{"a.sls": "{% for i in [1, 2] %}\n{# gap #}\nk{{ i }}: 1\n{% endfor %}\n{% include 'b' %}\n{{ 'last' }}: 1", "b": "\n\ninner: 1"}
	document, err := newRenderer(t, render.Settings{}).Data(t.Context(), files, stateFile(files, "a.sls"))
	if err != nil {
		t.Fatal(err)
	}
	var places []string
	for _, entry := range document.Data.(*value.Dict).Entries() {
		places = append(places, document.Locator.Locate(entry.Offset).String())
	}
	if got, want := strings.Join(places, " "), "a.sls:3:1 a.sls:3:1 b:3:1 a.sls:6:4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLoadedYAMLIsFreshEachTime(t *testing.T) {
	renderer, files := newRenderer(t, render.Settings{}), tree{"d.yaml": "l: [1]"}
	for range 2 {
		got, err := renderer.Text(t.Context(), files, "jinja", snippet("{% import_yaml 'd.yaml' as d %}{% do d.l.append(2) %}{{ d }}"))
		if got != "{'l': [1, 2]}" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestExplodingTemplatesEnd(t *testing.T) {
	const grow = "{% set n = namespace(v=START) %}{% for i in range(100000) %}{% set n.v = NEXT %}{% endfor %}{{ END }}"
	growing := func(start, next, end string) string {
		return strings.NewReplacer("START", start, "NEXT", next, "END", end).Replace(grow)
	}
	renderer := newRenderer(t, render.Settings{})
	for text, want := range map[string]string{
		"{% for a in range(99999) %}{% for b in range(200) %}{% for c in range(200) %}{% endfor %}{% endfor %}{% endfor %}": "endless",
		"{% set l = [1] %}{% for x in l %}{% do l.append(x) %}{% endfor %}":                                                 "items",
		"{% for i in range(99999) %}{{ 'x' * 9999 }}{% endfor %}":                                                           "output is larger",
		"{% include 'self' %}":  "nest more than",
		"{% extends 'child' %}": "nest more than",
		"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}": "nest more than",
		"{{ 'x' * 10 ** 12 }}":         "larger than",
		"{{ [1] * 10 ** 12 }}":         "items",
		"{{ 9 ** (9 ** 9) }}":          "bits",
		"{{ '%999999999999d' % 1 }}":   "larger than",
		"{{ '::/0' | network_hosts }}": "items",
		"{{ " + strings.Repeat("(", 9999) + "1" + strings.Repeat(")", 9999) + " }}": "nest more than",
		"{{ 1" + strings.Repeat(" + 1", 9999) + " }}":                               "nest more than",
		"{{ 1" + strings.Repeat(" | abs", 9999) + " }}":                             "nest more than",
		strings.Repeat("{% if 1 %}", 9999):                                          "nest more than",
		growing("'x'", "n.v ~ n.v", "1"):                                            "larger than",
		growing("2", "n.v * n.v", "1"):                                              "bits",
		growing("1", "[n.v, n.v]", "n.v"):                                           "levels deep",
		growing("1", "(n.v,)", "{n.v: 1}"):                                          "levels deep",
		growing("[1]", "n.v | select", "n.v | list"):                                "nest more than",
		growing("1", "namespace(a=n.v)", "n.v"):                                     "nest more than",
		growing("1", "[n.v, 'x' * 1000000]", "1"):                                   "memory",
	} {
		files := tree{"self": "{% include 'self' %}", "child": "{% extends 'child' %}"}
		_, err := renderer.Data(t.Context(), files, snippet(text))
		if source.PositionOf(err).File == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gave %.200v; want %q", text, err, want)
		}
	}
}

func TestPrintedDataReadsBackAsItself(t *testing.T) {
	renderer := newRenderer(t, render.Settings{})
	rapid.Check(t, func(check *rapid.T) {
		data := value.NewList(
			rapid.String().Draw(check, "text"),
			rapid.Int().Draw(check, "int"),
			rapid.Float64Range(-1e300, 1e300).Draw(check, "float"),
		)
		got, err := renderer.Text(t.Context(), tree{}, "jinja", snippet("{{ "+value.Repr(data)+" }}"))
		if got != value.Repr(data) {
			check.Fatalf("got %s, %v; want %s", got, err, value.Repr(data))
		}
	})
}

func BenchmarkSmallTemplate(b *testing.B) {
	renderer := newRenderer(b, render.Settings{})
	input := snippet("# {{ name }}\nlisten {{ port + 1 }}\n{% for h in ['a', 'b'] %}server {{ h | upper }}\n{% endfor %}")
	input.Variables = value.DictOf("name", "web", "port", 80)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := renderer.Text(b.Context(), tree{}, "jinja", input); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStateFileWithMap(b *testing.B) {
	files := tree{
		"app/defaults.yaml": strings.Repeat("# a comment\n", 50) + "pkg: {name: app}\nports: [80, 443]\n",
		"app/map.jinja":     "{% import_yaml tpldir ~ '/defaults.yaml' as app %}{% do app.update(salt['pillar.get']('site', {})) %}",
		"app/init.sls": "{% from tpldir.split('/')[0] ~ '/map.jinja' import app with context %}{% for port in app.ports %}\n" +
			"{{ app.pkg.name }}-{{ port }}:\n  test.nop:\n    - context: {{ app | json }}\n{% endfor %}",
	}
	renderer := newRenderer(b, render.Settings{})
	b.ReportAllocs()
	for b.Loop() {
		if _, err := renderer.Data(b.Context(), files, stateFile(files, "app/init.sls")); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOnlyAFileThatNeedsNoHostIsSealed(t *testing.T) {
	for text, want := range map[string]bool{
		"a: 1": true, "a: {{ 1 + 1 }}": true, "a: [": false,
		"a: {{ grains.get('id') }}": false, "a: {{ 'test.ping' in salt }}": false, "{% include 'b' ignore missing %}": false, "#!py\n": false,
	} {
		if _, sealed := newRenderer(t, render.Settings{}).Sealed(t.Context(), stateFile(tree{"a.sls": text}, "a.sls")); sealed != want {
			t.Errorf("%q: sealed is %v", text, sealed)
		}
	}
}

func TestDataWithAnAliasIsShared(t *testing.T) {
	for text, want := range map[string]bool{"a: [x*y]": true, "a: &a []\nb: *a": false, "a: &a {b: []}\nc: {<<: *a}": false} {
		files := tree{"a.sls": text}
		if document, err := newRenderer(t, render.Settings{}).Data(t.Context(), files, stateFile(files, "a.sls")); err != nil || document.Unshared != want {
			t.Errorf("%q: unshared is %v, with the error %v", text, document.Unshared, err)
		}
	}
}

func TestADraftLacksOnlyAKeyThatItCannotHave(t *testing.T) {
	for text, want := range map[string]bool{"a: 1": true, "include: []": false, "{{ 'inc' }}lude: []": false, `"\x69nclude": []`: false, "#!json\n{}": false} {
		files := tree{"a.sls": text}
		if lacks := newRenderer(t, render.Settings{}).Begin(t.Context(), files, stateFile(files, "a.sls")).Lacks("include"); lacks != want {
			t.Errorf("%q: lacks is %v", text, lacks)
		}
	}
}
