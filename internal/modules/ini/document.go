package ini

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/lang/value"
)

// entry is an option or, if it has no key, a line that is kept as it is.
type entry struct {
	indent, key, text string
}

// section is a named part of a file. The part before the first heading has no name.
type section struct {
	name    string
	entries []entry
}

// document is an INI file. It is written with one space around each separator and a blank line before each heading.
type document struct {
	separator string
	sections  []*section
}

func parse(text, separator string) *document {
	doc := &document{separator: separator}
	current := doc.ensure("")
	indent := -1 // of the last option
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		bare := strings.TrimSpace(line)
		option, isOption := doc.parseOption(line)
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		switch last := len(current.entries) - 1; {
		case len(bare) > 2 && bare[0] == '[' && bare[len(bare)-1] == ']':
			current.trim()
			current, indent = doc.open(bare[1:len(bare)-1]), -1
		case bare == "" && last < 0:
		case bare == "" || bare[0] == '#' || bare[0] == ';':
			current.entries = append(current.entries, entry{text: line})
		case indent >= 0 && depth > indent:
			current.entries[last].text += "\n" + line
		case isOption:
			current.entries = append(current.entries, option)
			indent = depth
		default:
			current.entries = append(current.entries, entry{text: line})
		}
	}
	current.trim()
	return doc
}

// open returns the section that a heading starts. A repeated heading, as of WireGuard's peers, stays as a line of the first.
func (d *document) open(name string) *section {
	if earlier := d.find(name); earlier != nil {
		earlier.entries = append(earlier.entries, entry{}, entry{text: "[" + name + "]"})
	}
	return d.ensure(name)
}

func (d *document) parseOption(line string) (entry, bool) {
	bare := strings.TrimLeft(line, " \t")
	key, text, found := strings.Cut(bare, d.separator)
	key = strings.TrimSpace(key)
	return entry{line[:len(line)-len(bare)], key, strings.TrimLeft(text, " \t")}, found && key != ""
}

// trim drops the blank lines that end a section.
func (s *section) trim() {
	for last := len(s.entries) - 1; last >= 0 && s.entries[last].key == "" && strings.TrimSpace(s.entries[last].text) == ""; last-- {
		s.entries = s.entries[:last]
	}
}

func (d *document) String() string {
	var out strings.Builder
	separator := " " + d.separator + " "
	if d.separator == " " {
		separator = " "
	}
	for _, part := range d.sections {
		if part.name != "" {
			if out.Len() > 0 {
				out.WriteByte('\n')
			}
			out.WriteString("[" + part.name + "]\n")
		}
		for _, line := range part.entries {
			if line.key != "" {
				out.WriteString(line.indent + line.key + separator)
			}
			out.WriteString(line.text + "\n")
		}
	}
	return out.String()
}

func (d *document) find(name string) *section {
	if at := slices.IndexFunc(d.sections, func(part *section) bool { return part.name == name }); at >= 0 {
		return d.sections[at]
	}
	return nil
}

func (d *document) ensure(name string) *section {
	if d.find(name) == nil {
		d.sections = append(d.sections, &section{name: name})
	}
	return d.find(name)
}

// removeSection returns the options that the section had, or nil if there was none.
func (d *document) removeSection(name string) *value.Dict {
	found := d.find(name)
	if found == nil || name == "" {
		return nil
	}
	d.sections = slices.DeleteFunc(d.sections, func(part *section) bool { return part == found })
	return found.options()
}

// options returns a section's options. Of two with one key, the later counts.
func (s *section) options() *value.Dict {
	options := &value.Dict{}
	for i := 0; s != nil && i < len(s.entries); i++ {
		if line := s.entries[i]; line.key != "" {
			options.Set(line.key, line.text)
		}
	}
	return options
}

// remove returns the value that the option had, or nil.
func (s *section) remove(key string) value.Value {
	old := s.options().At(key)
	if old != nil {
		s.entries = slices.DeleteFunc(s.entries, func(line entry) bool { return line.key == key })
	}
	return old
}

func beforeAndAfter(before, after value.Value) *value.Dict {
	return value.DictOf("before", before, "after", after)
}

// setOption records in changes what it changed. A new option takes the place of one that is commented out with #.
func (d *document) setOption(part *section, key string, wanted value.Value, changes *value.Dict) error {
	text := value.Str(wanted)
	if _, nested := wanted.(*value.Dict); nested || key == "" || strings.ContainsAny(key, "\r\n") {
		return fmt.Errorf("%q is not a valid option", key)
	}
	// A value is read back without the white space around it.
	old := part.options().At(key)
	if old != nil && strings.TrimSpace(value.Str(old)) == strings.TrimSpace(text) {
		return nil
	}
	changes.Set(key, beforeAndAfter(old, text))
	for i, line := range slices.Backward(part.entries) {
		if line.key == key {
			part.entries[i].text = text
			return nil
		}
	}
	added := entry{key: key, text: text}
	if first := slices.IndexFunc(part.entries, func(line entry) bool { return line.key != "" }); first >= 0 {
		added.indent = part.entries[first].indent
	}
	at := slices.IndexFunc(part.entries, func(line entry) bool {
		commented, isOption := d.parseOption(strings.TrimLeft(line.text, "#"))
		return line.key == "" && strings.HasPrefix(line.text, "#") && isOption && commented.key == key && !strings.Contains(line.text, "\n")
	})
	if at < 0 {
		part.entries = append(part.entries, added)
	} else {
		part.entries[at] = added
	}
	return nil
}

// update sets top-level options and the options of sections, and returns what changed.
// With strict, it also removes the other options at the top level and of those sections.
func (d *document) update(wanted *value.Dict, strict bool) (*value.Dict, error) {
	changes := &value.Dict{}
	if strict && wanted.Len() > 0 {
		d.find("").keepOnly(wanted, changes)
	}
	for key, item := range wanted.All() {
		name := value.Str(key)
		options, isSection := item.(*value.Dict)
		if !isSection {
			if err := d.setOption(d.find(""), name, item, changes); err != nil {
				return nil, err
			}
			continue
		}
		isNew := d.find(name) == nil
		part, own := d.ensure(name), &value.Dict{}
		if strict {
			part.keepOnly(options, own)
		}
		for option, text := range options.All() {
			if err := d.setOption(part, value.Str(option), text, own); err != nil {
				return nil, err
			}
		}
		if isNew {
			own = beforeAndAfter(nil, part.options())
		}
		if own.Len() > 0 {
			changes.Set(name, own)
		}
	}
	return changes, nil
}

func (s *section) keepOnly(wanted, changes *value.Dict) {
	names := wanted.Names()
	for _, key := range s.options().Names() {
		if !slices.Contains(names, key) {
			changes.Set(key, beforeAndAfter(s.remove(key), nil))
		}
	}
}
