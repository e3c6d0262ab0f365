package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

const (
	sourcesList   = "/etc/apt/sources.list"
	sourcesFolder = "/etc/apt/sources.list.d/"
)

// aptSource is one line of a sources.list file, or one that a stanza stands for.
type aptSource struct {
	disabled        bool
	kind, uri, dist string
	options, comps  []string
	comment         string
	// file and index place the line.
	file   string
	index  int
	stanza stanza
}

func parseAptSource(line string) (source aptSource, ok bool) {
	line = strings.TrimSpace(line)
	source.disabled = strings.HasPrefix(line, "#")
	line, comment, _ := strings.Cut(strings.TrimLeft(line, "# \t"), "#")
	source.comment = strings.TrimSpace(comment)
	fields := strings.Fields(line)
	if len(fields) > 1 && strings.HasPrefix(fields[1], "[") {
		_, rest, _ := strings.Cut(line, "[")
		options, rest, _ := strings.Cut(rest, "]")
		source.options = strings.Fields(options)
		fields = append(fields[:1], strings.Fields(rest)...)
	}
	if len(fields) < 3 || fields[0] != "deb" && fields[0] != "deb-src" || !strings.Contains(fields[1], ":") {
		return source, false
	}
	source.kind, source.uri, source.dist, source.comps = fields[0], fields[1], fields[2], fields[3:]
	return source, true
}

func (s aptSource) String() string {
	words := []string{s.kind}
	if s.disabled {
		words = []string{"#", s.kind}
	}
	if len(s.options) > 0 {
		words = append(words, "["+strings.Join(s.options, " ")+"]")
	}
	words = append(append(words, s.uri, s.dist), s.comps...)
	if s.comment != "" {
		words = append(words, "#", s.comment)
	}
	return strings.Join(words, " ")
}

// canonical spells the source so that order and a last slash make no difference.
func (s aptSource) canonical() string {
	s.options, s.comps = slices.Sorted(slices.Values(s.options)), slices.Sorted(slices.Values(s.comps))
	s.uri = strings.TrimRight(s.uri, "/")
	return s.String()
}

func (s aptSource) option(name string) string {
	for _, option := range s.options {
		if text, ok := strings.CutPrefix(option, name+"="); ok {
			return text
		}
	}
	return ""
}

func (s *aptSource) setOption(name, text string) {
	if text != "" && text != s.option(name) {
		s.options = append(slices.DeleteFunc(s.options, func(option string) bool { return strings.HasPrefix(option, name+"=") }), name+"="+text)
	}
}

// overlaps reports whether two lines are for the same repository.
func (s aptSource) overlaps(other aptSource) bool {
	return s.kind == other.kind && s.dist == other.dist && strings.TrimRight(s.uri, "/") == strings.TrimRight(other.uri, "/") &&
		(len(s.comps) == 0 || slices.ContainsFunc(s.comps, func(comp string) bool { return slices.Contains(other.comps, comp) }))
}

func (s aptSource) describe() *value.Dict {
	architectures := strings.FieldsFunc(s.option("arch"), func(char rune) bool { return char == ',' })
	return value.DictOf("file", s.file, "comps", value.ListOf(s.comps), "disabled", s.disabled, "dist", s.dist, "type", s.kind,
		"uri", s.uri, "line", s.String(), "architectures", value.ListOf(architectures), "signedby", s.option("signed-by"))
}

type aptStore struct{ env *call.Env }

// read returns every source, and the lines of every file.
func (aptStore) read() (sources []aptSource, files map[string][]string, err error) {
	paths, _ := filepath.Glob(sourcesFolder + "*.list")
	deb822, _ := filepath.Glob(sourcesFolder + "*.sources")
	files = map[string][]string{}
	for _, path := range slices.Concat([]string{sourcesList}, paths, deb822) {
		if files[path], err = readLines(path); err != nil {
			return nil, nil, err
		}
		if isDeb822(path) {
			sources = append(sources, parseStanzas(path, files[path])...)
			continue
		}
		for index, line := range files[path] {
			if source, ok := parseAptSource(line); ok {
				source.file, source.index = path, index
				sources = append(sources, source)
			}
		}
	}
	return sources, files, nil
}

// find returns the lines for the same repository as one: first those that are in use.
func (a aptStore) find(wanted aptSource) ([]aptSource, map[string][]string, error) {
	sources, files, err := a.read()
	var used, unused []aptSource
	for _, source := range sources {
		if wanted.overlaps(source) && source.disabled {
			unused = append(unused, source)
		} else if wanted.overlaps(source) {
			used = append(used, source)
		}
	}
	return append(used, unused...), files, err
}

func parseName(name string) (aptSource, error) {
	source, ok := parseAptSource(name)
	if !ok || strings.Contains(strings.TrimSpace(name), "\n") {
		return source, fmt.Errorf("%q is not a line of sources.list, such as: deb https://deb.debian.org/debian stable main", name)
	}
	return source, nil
}

func (a aptStore) list() (*value.Dict, error) {
	sources, _, err := a.read()
	byAddress := &value.Dict{}
	for _, source := range sources {
		byAddress.Set(source.uri, value.NewList(append(value.OneOrMany(byAddress.At(source.uri)), source.describe())...))
	}
	return byAddress, err
}

func (a aptStore) get(name string) (*value.Dict, error) {
	if strings.HasPrefix(name, "ppa:") {
		if file := ppaFile(name); file != "" {
			return value.DictOf("file", file), nil
		}
		return nil, nil
	}
	wanted, err := parseName(name)
	if err != nil {
		return nil, err
	}
	found, _, err := a.find(wanted)
	if len(found) == 0 {
		return nil, err
	}
	return found[0].describe(), nil
}

// ppaFile returns the file, of either format, in which a PPA is in use.
func ppaFile(name string) string {
	lists, _ := filepath.Glob(sourcesFolder + "*.list")
	stanzas, _ := filepath.Glob(sourcesFolder + "*.sources")
	for _, path := range append(lists, stanzas...) {
		lines, _ := readLines(path)
		if slices.ContainsFunc(lines, func(line string) bool {
			return !strings.HasPrefix(line, "#") && strings.Contains(line, ".net/"+strings.TrimPrefix(name, "ppa:")+"/ubuntu")
		}) {
			return path
		}
	}
	return ""
}

// wantedSource is the state's line with its other arguments laid over it.
func wantedSource(state Managed) (aptSource, error) {
	wanted, err := parseName(state.Name)
	wanted.disabled, wanted.dist, wanted.file = wanted.disabled || !state.enabled(), cmp.Or(state.Dist, wanted.dist), state.File
	wanted.comment = cmp.Or(strings.Join(strings.Fields(strings.Join(state.Comments, " ")), " "), wanted.comment)
	if len(state.Comps) > 0 {
		wanted.comps = state.Comps
	}
	wanted.setOption("arch", strings.Join(state.Architectures, ","))
	wanted.setOption("signed-by", state.SignedBy)
	return wanted, err
}

func (a aptStore) put(state Managed) (edit, error) {
	if strings.HasPrefix(state.Name, "ppa:") {
		return ppaEdit(state.Name, state.enabled()), nil
	}
	if state.CleanFile && state.File == "" {
		return edit{}, errors.New(`"clean_file" needs "file"`)
	}
	state.File = cmp.Or(state.File, sourcesList)
	wanted, err := wantedSource(state)
	if err == nil {
		err = state.check()
	}
	if err != nil {
		return edit{}, err
	}
	found, files, err := a.find(wanted)
	if err != nil {
		return edit{}, err
	}
	change := edit{after: wanted.describe()}
	keyring := cmp.Or(wanted.option("signed-by"), state.trustedPath())
	installKey := func(ctx context.Context) error { return state.install(ctx, a.env, keyring) }
	settled := slices.ContainsFunc(found, func(source aptSource) bool { return source.satisfies(wanted) })
	switch inStanza := len(found) > 0 && found[0].stanza != nil; {
	case wanted.disabled:
		change.files = rewriteStanzas(files, wanted.comps, func(source aptSource) bool { return !source.disabled && wanted.overlaps(source) },
			func(own stanza) stanza { return own.with("Enabled", "no") })
		if inStanza {
			found[0].disabled = true
			change.after, settled = found[0].describe(), true
		}
	case inStanza:
		var after aptSource
		change.files, after = putInStanza(wanted, found, files)
		change.after, settled = after.describe(), true
	}
	if settled {
		if state.given() && (len(change.files) > 0 || wanted.option("signed-by") != "" && !safefile.Stat(keyring).Exists()) {
			change.prepare = installKey
		}
		return change, nil
	}
	if state.given() {
		change.prepare = installKey
	}
	if change.files == nil {
		change.files = map[string]string{}
	}
	if len(found) > 0 && (!state.CleanFile || found[0].file != state.File) {
		files[found[0].file][found[0].index] = wanted.String()
		change.files[found[0].file] = linefile.Join(files[found[0].file])
		return change, nil
	}
	if isDeb822(state.File) {
		return edit{}, fmt.Errorf("%s cannot hold a line of sources.list: give a file that ends in .list", state.File)
	}
	var kept []string
	if !state.CleanFile {
		kept, err = readLines(state.File)
	}
	change.files[state.File] = linefile.Join(append(kept, wanted.String()))
	return change, err
}

// satisfies reports whether a line is as wanted. Its comment matters only if one is wanted.
func (s aptSource) satisfies(wanted aptSource) bool {
	if wanted.comment == "" {
		s.comment = ""
	}
	return s.canonical() == wanted.canonical()
}

func ppaEdit(name string, wanted bool) edit {
	switch present := ppaFile(name) != ""; {
	case wanted && !present:
		return edit{command: []string{"add-apt-repository", "--yes", name}}
	case !wanted && present:
		return edit{command: []string{"add-apt-repository", "--yes", "--remove", name}}
	}
	return edit{}
}

func (a aptStore) drop(name string) (edit, error) {
	if strings.HasPrefix(name, "ppa:") {
		return ppaEdit(name, false), nil
	}
	unwanted, err := parseName(name)
	if err != nil {
		return edit{}, err
	}
	sources, files, err := a.read()
	inStanza := func(source aptSource) bool {
		return unwanted.overlaps(source) && (unwanted.option("arch") == "" || unwanted.option("arch") == source.option("arch"))
	}
	change := edit{files: rewriteStanzas(files, unwanted.comps, inStanza, func(stanza) stanza { return nil })}
	for _, source := range slices.Backward(sources) {
		if source.stanza != nil || !unwanted.overlaps(source) || unwanted.option("arch") != source.option("arch") {
			continue
		}
		lines := files[source.file]
		source.comps = slices.DeleteFunc(source.comps, func(comp string) bool { return slices.Contains(unwanted.comps, comp) })
		lines[source.index] = source.String()
		if len(source.comps) == 0 || len(unwanted.comps) == 0 {
			lines = slices.Delete(lines, source.index, source.index+1)
		}
		files[source.file], change.files[source.file] = lines, linefile.Join(lines)
		if source.file == sourcesList && len(lines) == 0 {
			change.files[sourcesList] = "\n"
		}
	}
	return change, err
}
