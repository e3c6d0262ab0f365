package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/ui/cli"
)

const statesPerFormula = 50

// formula is shaped as the public ones are: a map.jinja over defaults and pillar, a loop, templates and requisites.
var formula = map[string]string{
	"defaults.yaml": "default: {mode: '0644', workers: 4, sites: {}}\n",
	"map.jinja": `{% import_yaml tpldir ~ '/defaults.yaml' as defaults %}
{% set app = salt['grains.filter_by'](defaults, merge=salt['pillar.get'](tpldir, {}), base='default') %}`,
	"static.conf": strings.Repeat("key = value\n", 100),
	"site.conf.j2": `# {{ grains.id }} on {{ grains.os }}
workers {{ workers }};
{% for key, value in site.options | dictsort %}{{ key | upper }} {{ value }};
{% endfor %}`,
	"init.sls": `{% from tpldir ~ '/map.jinja' import app with context %}
{% set home = opts.root_dir ~ '/out/' ~ tpldir %}
{{ tpldir }}-home:
  file.directory:
    - name: {{ home }}
    - makedirs: true
{% for name, site in app.sites.items() %}
{{ tpldir }}-{{ name }}:
  file.managed:
    - name: {{ home }}/{{ name }}.conf
    - mode: '{{ app.mode }}'
{% if loop.index is even %}
    - source: salt://{{ tpldir }}/site.conf.j2
    - template: jinja
    - context: {site: {{ site | json }}, workers: {{ app.workers }}}
{% else %}
    - source: salt://{{ tpldir }}/static.conf
{% endif %}
    - require:
      - file: {{ tpldir }}-home
{% endfor %}
{{ tpldir }}-reload:
  cmd.run:
    - name: echo reload {{ tpldir }}
    - onchanges:
      - file: {{ home }}/*.conf
`,
}

// writeTree makes a configuration folder with a state tree and a pillar in it.
func writeTree(b *testing.B, states int) string {
	b.Helper()
	root := b.TempDir()
	files := map[string]string{
		"minion": fmt.Sprintf("id: box\nroot_dir: %[1]s\nfile_roots: {base: [%[1]s/salt]}\npillar_roots: {base: [%[1]s/pillar]}\n", root),
	}
	top := "base:\n  '*':\n"
	for number := range states / statesPerFormula {
		name := fmt.Sprint("app", number)
		top += "    - " + name + "\n"
		for file, text := range formula {
			files["salt/"+name+"/"+file] = text
		}
		pillar := name + ":\n  sites:\n"
		for site := range statesPerFormula - 2 {
			pillar += fmt.Sprintf("    s%[1]d: {options: {port: %[1]d, a: 1, b: 2, c: 3, d: 4, e: 5, f: 6}}\n", site)
		}
		files["pillar/"+name+".sls"] = pillar
	}
	files["salt/top.sls"], files["pillar/top.sls"] = top, top
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	return root
}

func runBrine(b *testing.B, args ...string) {
	b.Helper()
	var complaints bytes.Buffer
	app := &cli.App{Registry: modules(), Stdout: io.Discard, Stderr: &complaints}
	if status := app.Main(b.Context(), append([]string{"brine"}, args...)); status != 0 {
		b.Fatalf("exit status %d: %s", status, &complaints)
	}
}

func BenchmarkStateApply(b *testing.B) {
	for _, states := range []int{1000, 10000} {
		root := writeTree(b, states)
		apply := []string{"call", "--local", "-c", root, "--out=json", "state.apply"}
		b.Run(fmt.Sprint("first/", states), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				if err := os.RemoveAll(filepath.Join(root, "out")); err != nil {
					b.Fatal(err)
				}
				b.StartTimer()
				runBrine(b, apply...)
			}
		})
		b.Run(fmt.Sprint("unchanged/", states), func(b *testing.B) {
			runBrine(b, apply...)
			for b.Loop() {
				runBrine(b, apply...)
			}
		})
	}
}
