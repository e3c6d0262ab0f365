package repo

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/host/linefile"
	"brine/internal/lang/value"
)

// iniStore keeps each repository in a section of a file, as dnf, yum, zypper and pacman do.
// It edits single lines, so that comments and repeated keys stay.
type iniStore struct {
	pattern        string
	zypper, pacman bool
}

// section is lines[start:end] of a file, from its heading to its last setting.
type section struct {
	name, file string
	lines      []string
	start, end int
}

func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line[0] == ';'
}

func (s iniStore) sections() ([]section, error) {
	paths, _ := filepath.Glob(s.pattern)
	var sections []section
	for _, path := range paths {
		lines, err := readLines(path)
		if err != nil {
			return nil, err
		}
		for index, line := range lines {
			if name, _, closed := strings.Cut(line, "]"); closed && strings.HasPrefix(name, "[") {
				sections = append(sections, section{name[1:], path, lines, index, index + 1})
			} else if last := len(sections) - 1; last >= 0 && sections[last].file == path && !isRemark(line) {
				sections[last].end = index + 1
			}
		}
	}
	return slices.DeleteFunc(sections, func(each section) bool { return s.pacman && each.name == "options" }), nil
}

func (s iniStore) find(name string) (*section, error) {
	sections, err := s.sections()
	if index := slices.IndexFunc(sections, func(each section) bool { return each.name == name }); index >= 0 {
		return &sections[index], nil
	}
	return nil, err
}

// setting is lines[start:end]: a key, and the indented lines that continue its value.
type setting struct {
	key, text  string
	start, end int
}

func (s *section) settings() []setting {
	var settings []setting
	for index := s.start + 1; index < s.end; index++ {
		line, last := s.lines[index], len(settings)-1
		if isRemark(line) {
			continue
		} else if last >= 0 && (line[0] == ' ' || line[0] == '\t') {
			settings[last].text, settings[last].end = settings[last].text+"\n"+strings.TrimSpace(line), index+1
		} else if key, text, ok := strings.Cut(line, "="); ok {
			settings = append(settings, setting{strings.TrimSpace(key), strings.TrimSpace(text), index, index + 1})
		}
	}
	return settings
}

func (s *section) describe() *value.Dict {
	description := value.DictOf("file", s.file)
	for _, each := range s.settings() {
		description.Set(each.key, each.text)
	}
	return description
}

// set gives a key a value, and reports whether that is a change.
func (s *section) set(key string, wanted value.Value) bool {
	old := setting{start: s.end, end: s.end}
	for _, each := range s.settings() {
		if each.key == key {
			old = each
		}
	}
	var parts []string
	for _, part := range value.OneOrMany(wanted) {
		parts = append(parts, strings.Split(strings.TrimSpace(value.Str(part)), "\n")...)
	}
	flag, isFlag := wanted.(bool)
	if isFlag {
		parts = []string{map[bool]string{false: "0", true: "1"}[flag]}
	}
	if old.key != "" && (old.text == strings.Join(parts, "\n") || isFlag && isTrue(old.text) == flag) {
		return false
	}
	lines := strings.Split(key+"="+strings.Join(parts, "\n  "), "\n")
	s.lines = slices.Replace(s.lines, old.start, old.end, lines...)
	s.end += len(lines) - (old.end - old.start)
	return true
}

func (s iniStore) list() (*value.Dict, error) {
	sections, err := s.sections()
	all := &value.Dict{}
	for _, each := range sections {
		all.Set(each.name, each.describe())
	}
	return all, err
}

func (s iniStore) get(name string) (*value.Dict, error) {
	found, err := s.find(name)
	if found == nil {
		return nil, err
	}
	return found.describe(), nil
}

func (s iniStore) create(state Managed) (*section, error) {
	if state.Name == "" || strings.ContainsAny(state.Name, "/[]\n") {
		return nil, fmt.Errorf("%q is not the id of a repository", state.Name)
	}
	if !slices.ContainsFunc([]string{"baseurl", "url", "mirrorlist", "metalink", "Server", "Include"}, state.Settings.Has) {
		return nil, fmt.Errorf("the new repository %s needs an address, such as baseurl", state.Name)
	}
	path := strings.Replace(s.pattern, "*", state.Name, 1)
	lines, err := readLines(path)
	for _, comment := range state.Comments {
		lines = append(lines, "# "+strings.Join(strings.Fields(strings.TrimLeft(comment, "#")), " "))
	}
	return &section{state.Name, path, append(lines, "["+state.Name+"]"), len(lines), len(lines) + 1}, err
}

func (s iniStore) put(state Managed) (edit, error) {
	if s.pacman && !state.enabled() {
		return s.drop(state.Name)
	}
	target, err := s.find(state.Name)
	if target == nil && err == nil {
		target, err = s.create(state)
	}
	if err != nil {
		return edit{}, err
	}
	wanted, current := &value.Dict{}, target.describe()
	if !s.pacman {
		wanted.Set("name", cmp.Or(state.HumanName, state.Name))
		if current.Has("enabled") || !current.Has("name") || !state.enabled() {
			wanted.Set("enabled", state.enabled())
		}
	}
	if s.zypper && state.Refresh != nil {
		wanted.Set("autorefresh", *state.Refresh)
	}
	wanted.Update(state.Settings)
	changed := false
	for key, setting := range wanted.All() {
		if s.zypper && key == "url" {
			key = "baseurl"
		}
		changed = setting != nil && target.set(value.Str(key), setting) || changed
	}
	if !changed {
		return edit{}, nil
	}
	change := edit{after: target.describe(), files: map[string]string{target.file: linefile.Join(target.lines)}}
	if s.zypper && state.GPGAutoImport {
		change.command = []string{"zypper", "--non-interactive", "--gpg-auto-import-keys", "refresh", "--", state.Name}
	}
	return change, nil
}

func (s iniStore) drop(name string) (edit, error) {
	found, err := s.find(name)
	if found == nil {
		return edit{}, err
	}
	lines := slices.Delete(found.lines, found.start, found.end)
	if !slices.ContainsFunc(lines, func(line string) bool { return !isRemark(line) }) {
		lines = nil
	}
	return edit{files: map[string]string{found.file: linefile.Join(lines)}}, nil
}
