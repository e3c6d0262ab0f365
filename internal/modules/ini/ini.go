// Package ini reads and changes INI files.
package ini

import (
	"context"
	"errors"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/charset"
	"brine/internal/lang/value"
	"brine/internal/modules/file"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddState[OptionsPresent](r, "ini.options_present")
	call.AddState[OptionsAbsent](r, "ini.options_absent")
	call.AddState[SectionsPresent](r, "ini.sections_present")
	call.AddState[SectionsAbsent](r, "ini.sections_absent")
	call.AddQuery[GetIni](r, "ini.get_ini")
	call.AddQuery[GetSection](r, "ini.get_section")
	call.AddQuery[GetOption](r, "ini.get_option")
	call.AddFunction[SetOption](r, "ini.set_option")
	call.AddFunction[RemoveOption](r, "ini.remove_option")
	call.AddFunction[RemoveSection](r, "ini.remove_section")
}

// Syntax holds the arguments that say how a file is written.
type Syntax struct {
	// Separator stands between an option and its value.
	Separator string `salt:"separator" default:"="`
	// Encoding is the file's encoding, if not UTF-8.
	Encoding string `salt:"encoding"`
}

// edit reads a file, which may be missing, and lets change work on it. save is nil if nothing changed.
func (s Syntax) edit(path file.Path, change func(*document) (value.Value, error)) (result value.Value, save func() error, err error) {
	text, err := safefile.ReadText(string(path))
	switch {
	case s.Separator == "":
		return nil, nil, errors.New("the separator is empty")
	case err != nil && !safefile.IsMissing(err):
		return nil, nil, err
	case s.Encoding != "":
		if text, err = charset.Decode(text, s.Encoding); err != nil {
			return nil, nil, err
		}
	}
	doc := parse(text, s.Separator)
	before := doc.String()
	result, err = change(doc)
	after := doc.String()
	if err != nil || after == before {
		return result, nil, err
	}
	if strings.Contains(text, "\r\n") {
		after = strings.ReplaceAll(after, "\n", "\r\n")
	}
	if strings.HasPrefix(text, "\ufeff") {
		after = "\ufeff" + after
	}
	if s.Encoding != "" {
		after, err = charset.Encode(after, s.Encoding, "strict")
	}
	return result, func() error { return safefile.ReplaceText(string(path), after) }, err
}

func (s Syntax) run(path file.Path, change func(*document) (value.Value, error)) (value.Value, error) {
	result, save, err := s.edit(path, change)
	if err == nil && save != nil {
		err = save()
	}
	return result, err
}

// plan predicts no changes, as Salt does not, and names them in its comment.
func (s Syntax) plan(path file.Path, change func(*document) (*value.Dict, error)) (call.Plan, error) {
	var changes *value.Dict
	_, save, err := s.edit(path, func(doc *document) (_ value.Value, err error) {
		changes, err = change(doc)
		return nil, err
	})
	if err != nil || save == nil {
		return call.Plan{Comment: "No anomaly detected"}, err
	}
	return call.Plan{Comment: "These would change: " + strings.Join(changes.Names(), ", "), Apply: func(context.Context) (call.Report, error) {
		if err := save(); err != nil {
			return call.Report{}, err
		}
		return call.Report{Comment: "Changes take effect", Changes: changes}, nil
	}}, nil
}

// OptionsPresent sets options in an INI file, which it creates if need be.
type OptionsPresent struct {
	// Name is the file's path.
	Name file.Path `salt:"name,required"`
	// Sections maps each section to its options. Another value is a top-level option.
	Sections *value.Dict `salt:"sections"`
	Syntax
	// Strict removes the other options of those sections, and at the top level.
	Strict bool `salt:"strict"`
}

// Plan implements call.State.
func (a OptionsPresent) Plan(context.Context, *call.Env) (call.Plan, error) {
	return a.plan(a.Name, func(doc *document) (*value.Dict, error) { return doc.update(a.Sections, a.Strict) })
}

// OptionsAbsent removes options from an INI file.
type OptionsAbsent struct {
	// Name is the file's path.
	Name file.Path `salt:"name,required"`
	// Sections maps each section to a list of its options. A key with another value is a top-level option.
	Sections *value.Dict `salt:"sections"`
	Syntax
}

// Plan implements call.State.
func (a OptionsAbsent) Plan(context.Context, *call.Env) (call.Plan, error) {
	return a.plan(a.Name, func(doc *document) (*value.Dict, error) {
		changes := &value.Dict{}
		for key, listed := range a.Sections.All() {
			name, removed := value.Str(key), &value.Dict{}
			options := value.OneOrMany(listed)
			if dict, ok := listed.(*value.Dict); ok {
				options = dict.Keys()
			}
			for _, option := range options {
				if old := doc.find(name).remove(value.Str(option)); old != nil {
					removed.Set(value.Str(option), old)
					changes.Set(name, removed)
				}
			}
			if _, isList := value.Items(listed); !isList && doc.find(name) == nil {
				if old := doc.find("").remove(name); old != nil {
					changes.Set(name, old)
				}
			}
		}
		return changes, nil
	})
}

// names is a list of sections, which may be written as a dict's keys.
type names []string

// Bind implements bind.Binder.
func (n *names) Bind(arg value.Value) error {
	items := value.OneOrMany(arg)
	if dict, ok := arg.(*value.Dict); ok {
		items = dict.Keys()
	}
	*n = nil
	for _, item := range items {
		name, err := bind.Text(item)
		*n = append(*n, name)
		if err != nil {
			return err
		}
	}
	return nil
}

// SectionsPresent adds empty sections to an INI file, where they are missing.
type SectionsPresent struct {
	// Name is the file's path.
	Name file.Path `salt:"name,required"`
	// Sections lists the sections.
	Sections names `salt:"sections"`
	Syntax
}

// Plan implements call.State.
func (a SectionsPresent) Plan(context.Context, *call.Env) (call.Plan, error) {
	wanted := &value.Dict{}
	for _, name := range a.Sections {
		wanted.Set(name, &value.Dict{})
	}
	return a.plan(a.Name, func(doc *document) (*value.Dict, error) { return doc.update(wanted, false) })
}

// SectionsAbsent removes sections from an INI file.
type SectionsAbsent SectionsPresent

// Plan implements call.State.
func (a SectionsAbsent) Plan(context.Context, *call.Env) (call.Plan, error) {
	return a.plan(a.Name, func(doc *document) (*value.Dict, error) {
		changes := &value.Dict{}
		for _, name := range a.Sections {
			if old := doc.removeSection(name); old != nil {
				changes.Set(name, old)
			}
		}
		return changes, nil
	})
}

// GetIni returns all of an INI file's options, by section.
type GetIni struct {
	// File is the file's path.
	File file.Path `salt:"file_name,required"`
	Syntax
}

// Run implements call.Function.
func (a GetIni) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.File, func(doc *document) (value.Value, error) {
		all := doc.find("").options()
		for _, part := range doc.sections[1:] {
			all.Set(part.name, part.options())
		}
		return all, nil
	})
}

// GetSection returns the options of one section.
type GetSection struct {
	// File is the file's path.
	File file.Path `salt:"file_name,required"`
	// Section is the section's name.
	Section string `salt:"section,required"`
	Syntax
}

// Run implements call.Function.
func (a GetSection) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.File, func(doc *document) (value.Value, error) { return doc.find(a.Section).options(), nil })
}

// RemoveSection removes a section, and returns the options that it had, or null.
type RemoveSection GetSection

// Run implements call.Function.
func (a RemoveSection) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.File, func(doc *document) (value.Value, error) {
		if old := doc.removeSection(a.Section); old != nil {
			return old, nil
		}
		return nil, nil
	})
}

// GetOption returns the value of one option, or null.
type GetOption struct {
	// File is the file's path.
	File file.Path `salt:"file_name,required"`
	// Section is the section's name, or null for the top level.
	Section string `salt:"section,required"`
	// Option is the option's name.
	Option string `salt:"option,required"`
	Syntax
}

// Run implements call.Function.
func (a GetOption) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.File, func(doc *document) (value.Value, error) { return doc.find(a.Section).options().At(a.Option), nil })
}

// RemoveOption removes one option, and returns the value that it had, or null.
type RemoveOption GetOption

// Run implements call.Function.
func (a RemoveOption) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.File, func(doc *document) (value.Value, error) { return doc.find(a.Section).remove(a.Option), nil })
}

// SetOption sets options, and returns each one that changed with its value before and after.
type SetOption struct {
	// File is the file's path.
	File file.Path `salt:"file_name,required"`
	// Sections maps each section to its options. Another value is a top-level option.
	Sections *value.Dict `salt:"sections"`
	Syntax
}

// Run implements call.Function.
func (a SetOption) Run(context.Context, *call.Env) (value.Value, error) {
	return a.run(a.File, func(doc *document) (value.Value, error) { return doc.update(a.Sections, false) })
}
