//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	local  = "call --local --out=json "
	remote = "exec --out=json box "
	// succeeded is in the JSON of each state that did.
	succeeded = `"result": true`

	statesPerFormula = 50
)

const formulaMap = `{% import_yaml tpldir ~ '/defaults.yaml' as defaults %}
{% set app = salt['grains.filter_by'](defaults, merge=salt['pillar.get'](tpldir, {}), base='default') %}
`

const formulaStates = `{% from tpldir ~ '/map.jinja' import app with context %}
{% set home = app.root ~ '/' ~ tpldir %}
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
    - source: salt://{{ tpldir }}/site.j2
    - template: jinja
    - context: {site: {{ site | json }}}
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
`

const formulaTemplate = `# {{ grains.id }}
listen {{ site.port }};
{% for key, value in site.options | dictsort %}{{ key | upper }} {{ value }};
{% endfor %}`

// lines returns between least and twice that many lines of settings.
func (s *site) lines(least int, indent string) string {
	var text strings.Builder
	for i := range least + s.random.IntN(least) {
		fmt.Fprintf(&text, "%soption%d: v%x\n", indent, i, s.random.Uint64())
	}
	return text.String()
}

func (s *site) writeTops(names []string) error {
	top := "base: {'*': [" + strings.Join(names, ", ") + "]}\n"
	return errors.Join(s.write("states/top.sls", top), s.write("pillar/top.sls", top))
}

func (s *site) writeFormula(name string) error {
	pillar := name + ":\n  sites:\n"
	for i := range statesPerFormula - 2 {
		pillar += fmt.Sprintf("    s%d:\n      port: %d\n      options:\n%s", i, s.random.IntN(65536), s.lines(4, "        "))
	}
	folder := "states/" + name + "/"
	return errors.Join(s.write("pillar/"+name+".sls", pillar), s.write(folder+"map.jinja", formulaMap), s.write(folder+"init.sls", formulaStates),
		s.write(folder+"defaults.yaml", "default: {root: ROOT/out, mode: '0644', sites: {}}\n"),
		s.write(folder+"site.j2", formulaTemplate), s.write(folder+"static.conf", s.lines(60, "")))
}

// timeApply times a state run from nothing and with no change, without a master and then through one.
func (s *site) timeApply(work string, first, again trial) error {
	for _, way := range [][2]string{{"masterless", local}, {"through a master", remote}} {
		first.work, again.work = work+", first run, "+way[0], work+", no change, "+way[0]
		first.line, again.line = way[1]+"state.apply", way[1]+"state.apply"
		if way[1] == remote {
			if err := errors.Join(os.Rename(filepath.Join(s.root, "out"), filepath.Join(s.root, "old")), s.serveFleet()); err != nil {
				return err
			}
		}
		if err := s.time(first, again); err != nil {
			return err
		}
	}
	return nil
}

func timeStates(s *site, states int) error {
	var names []string
	for i := range states / statesPerFormula {
		names = append(names, fmt.Sprint("app", i))
		if err := s.writeFormula(names[i]); err != nil {
			return err
		}
	}
	if err := s.writeTops(names); err != nil {
		return err
	}
	if err := s.time(trial{"`check`", "check", fmt.Sprint(states, " states"), 1}); err != nil {
		return err
	}
	return s.timeApply("`state.apply`", trial{mark: succeeded, count: states}, trial{mark: `"changes": {}`, count: states})
}

const pillarStates = `{% for name, account in pillar[sls].items() if account.uid is divisibleby 50 %}
{{ sls }}-{{ name }}:
  test.succeed_without_changes:
    - name: {{ salt['pillar.get'](sls ~ ':' ~ name ~ ':shell') }}
{% endfor %}`

func timePillar(s *site, megabytes int) error {
	const accountsPerFile = 2500 // They come to about 1 MB.
	var names []string
	for i := range megabytes {
		name := fmt.Sprint("team", i)
		var text strings.Builder
		text.WriteString(name + ":\n")
		for j := range accountsPerFile {
			fmt.Fprintf(
				&text,
				"  user%d:\n    uid: %d\n    shell: /bin/bash\n    groups: [staff, g%d]\n    settings:\n%s",
				j,
				j,
				j%97,
				s.lines(7, "      "),
			)
		}
		if err := errors.Join(s.write("pillar/"+name+".sls", text.String()), s.write("states/"+name+".sls", pillarStates)); err != nil {
			return err
		}
		names = append(names, name)
	}
	accounts := megabytes * accountsPerFile
	timeAll := func(way, prefix string) error {
		return s.time(
			trial{"`pillar.items`, " + way, prefix + "pillar.items", "/bin/bash", accounts},
			trial{"`pillar.get`, " + way, prefix + "pillar.get team0:user7:shell", "/bin/bash", 1},
			trial{"`state.apply`, " + way, prefix + "state.apply", succeeded, accounts / 50},
		)
	}
	if err := errors.Join(s.writeTops(names), timeAll("masterless", local), s.serveFleet()); err != nil {
		return err
	}
	return errors.Join(
		timeAll("through a master", remote),
		s.time(trial{"`pillar.items`, API", "client=local tgt=box fun=pillar.items", "/bin/bash", accounts}),
	)
}

func timeRecurse(s *site, files int) error {
	for i := range files {
		if err := s.write(fmt.Sprintf("states/site/d%d/d%d/f%d.conf", i/1000, i/50, i), s.lines(1+s.random.IntN(100), "")); err != nil {
			return err
		}
	}
	err := errors.Join(
		s.write("states/top.sls", "base: {'*': [copy]}\n"),
		s.write("states/copy.sls", "ROOT/out: {file.recurse: [source: salt://site, clean: true]}\n"),
	)
	if err != nil {
		return err
	}
	return s.timeApply("`file.recurse`", trial{mark: "New file", count: files}, trial{mark: "is in the correct state", count: 1})
}
