package repo

import (
	"brine/internal/host/linefile"
	"cmp"
	"maps"
	"slices"
	"strings"
)

// stanza is the lines of one paragraph of a deb822 `.sources` file, comments included.
type stanza []string

// optionFields are the options whose field has another name. sources.list(5) lists them.
func optionFields() map[string]string {
	return map[string]string{"arch": "Architectures", "lang": "Languages", "target": "Targets", "signed-by": "Signed-By", "trusted": "Trusted"}
}

func fieldOf(option string) string {
	for sign, suffix := range map[string]string{"+": "-Add", "-": "-Remove"} {
		if plain, ok := strings.CutSuffix(option, sign); ok {
			return fieldOf(plain) + suffix
		}
	}
	return cmp.Or(optionFields()[option], option)
}

// linesOf returns the numbers of a field's lines. Comments may lie between them.
func (s stanza) linesOf(field string) (numbers []int) {
	inside := false
	for number, line := range s {
		if line[0] == '#' {
			continue
		}
		if line[0] != ' ' && line[0] != '\t' {
			name, _, _ := strings.Cut(line, ":")
			inside = strings.EqualFold(strings.TrimSpace(name), field)
		}
		if inside {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (s stanza) get(field string) []string {
	var text strings.Builder
	for _, number := range s.linesOf(field) {
		text.WriteString(s[number] + "\n")
	}
	_, words, _ := strings.Cut(text.String(), ":")
	return strings.Fields(words)
}

// with returns a copy in which a field has some words.
func (s stanza) with(field string, words ...string) stanza {
	if slices.Equal(s.get(field), words) {
		return s
	}
	changed, place := slices.Clone(s), len(s)
	for _, number := range slices.Backward(s.linesOf(field)) {
		changed, place = slices.Delete(changed, number, number+1), number
	}
	return slices.Insert(changed, place, field+": "+strings.Join(words, " "))
}

// sources spells a stanza out as the lines that it stands for.
func (s stanza) sources(file string, index int) (sources []aptSource) {
	enabled := strings.ToLower(strings.Join(s.get("Enabled"), ""))
	source := aptSource{file: file, index: index, stanza: s, comps: s.get("Components"),
		disabled: slices.Contains([]string{"no", "false", "off", "0", "without", "disable"}, enabled)}
	for _, option := range slices.Sorted(maps.Keys(optionFields())) {
		// A key that is written in the stanza has no form as an option.
		if words := s.get(fieldOf(option)); !slices.Contains(words, "-----BEGIN") {
			source.setOption(option, strings.Join(words, ","))
		}
	}
	for _, source.kind = range s.get("Types") {
		for _, source.uri = range s.get("URIs") {
			for _, source.dist = range s.get("Suites") {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

func parseStanzas(file string, lines []string) (sources []aptSource) {
	start := 0
	for end := range len(lines) + 1 {
		if end == len(lines) || lines[end] == "" {
			sources = append(sources, stanza(lines[start:end]).sources(file, start)...)
			start = end + 1
		}
	}
	return sources
}

func without(words, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(unwanted, word) })
}

// rewrite returns a file's lines after change, which may return nil, has had the part of a stanza that is for some
// components of this source. A stanza stands for every combination of its words, so it is split to keep the others.
func (s aptSource) rewrite(lines, comps []string, change func(stanza) stanza) []string {
	var parts []stanza
	own := s.stanza
	narrow := func(field string, words ...string) {
		if others := without(own.get(field), words); len(others) > 0 {
			parts = append(parts, own.with(field, others...))
			own = slices.DeleteFunc(
				slices.Clone(own.with(field, without(own.get(field), others)...)),
				func(line string) bool { return line[0] == '#' },
			)
		}
	}
	narrow("Types", s.kind)
	narrow("URIs", s.uri)
	narrow("Suites", s.dist)
	if len(comps) > 0 {
		narrow("Components", comps...)
	}
	if changed := change(own); changed != nil {
		parts = append(parts, changed)
	}
	var written []string
	for _, part := range parts {
		if written != nil {
			written = append(written, "")
		}
		written = append(written, part...)
	}
	if parts == nil {
		written = slices.DeleteFunc(slices.Clone(own), func(line string) bool { return line[0] != '#' })
	}
	return slices.Concat(lines[:s.index], written, lines[s.index+len(s.stanza):])
}

// rewriteStanzas changes each source that is picked, and returns the new texts of their files. A changed source must not be picked again.
func rewriteStanzas(files map[string][]string, comps []string, pick func(aptSource) bool, change func(stanza) stanza) map[string]string {
	texts := map[string]string{}
	for path := range files {
		for isDeb822(path) {
			sources := parseStanzas(path, files[path])
			at := slices.IndexFunc(sources, pick)
			if at < 0 {
				break
			}
			files[path] = sources[at].rewrite(files[path], comps, change)
			texts[path] = linefile.Join(files[path])
		}
	}
	return texts
}

func isDeb822(path string) bool { return strings.HasSuffix(path, ".sources") }

// withOptions lays a line's options over a stanza. Those that the line does not give, such as the key, stay.
func (s stanza) withOptions(options []string) stanza {
	for _, option := range options {
		name, text, _ := strings.Cut(option, "=")
		field, words := fieldOf(name), strings.Split(text, ",")
		if held := s.get(field); len(without(held, words))+len(without(words, held)) > 0 {
			s = s.with(field, words...)
		}
	}
	return s
}

// putInStanza makes the first of the sources found, which is in a stanza, provide what is wanted.
func putInStanza(wanted aptSource, found []aptSource, files map[string][]string) (texts map[string]string, after aptSource) {
	held, missing := found[0], wanted.comps
	for _, source := range found {
		if !source.disabled || source.file == held.file && source.index == held.index {
			missing = without(missing, source.comps)
		}
	}
	change := func(own stanza) stanza {
		own = own.withOptions(wanted.options).with("Components", append(own.get("Components"), missing...)...)
		if held.disabled {
			own = own.with("Enabled", "yes")
		}
		return own
	}
	changed := change(held.stanza)
	if slices.Equal(changed, held.stanza) {
		return nil, held
	}
	var comps []string
	if held.disabled {
		comps = wanted.comps
	}
	lines := held.rewrite(files[held.file], comps, change)
	sources := slices.DeleteFunc(parseStanzas(held.file, lines), func(source aptSource) bool { return source.disabled || !wanted.overlaps(source) })
	return map[string]string{held.file: linefile.Join(lines)}, sources[0]
}
